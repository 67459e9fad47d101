"""The code offers what the listings say, no less and no more."""

import gc
import json
import re
from unittest import mock

import pytest

from release.helm import ROOT
from tests.compatibility import SAMPLES
from tests.compatibility.surface import LISTINGS, SURFACES, complaints, listed, offered
from tests.compatibility.surface.outputs import paths_in
from tests.support.command_line import berth

FROM = "--from", SAMPLES / "snapshot-of-every-kind.json"
WEB = "-f", ROOT / "examples/web.yaml"


@pytest.fixture(autouse=True)
def collector():
    """The commands that end soon turn it off."""
    threshold = gc.get_threshold()
    yield
    gc.unfreeze()
    gc.set_threshold(*threshold)
    gc.enable()


@pytest.mark.parametrize("name", sorted({*SURFACES, *(each.stem for each in LISTINGS.iterdir())}))
def test_what_is_offered_is_what_is_listed(name):
    if found := complaints(offered(name), listed(name)):
        pytest.fail(f"listings/{name}.txt\n{found}", pytrace=False)


def test_a_change_is_told_from_an_addition():
    assert complaints({"a", "c"}, {"a", "b"}).splitlines() == [
        "This breaks the promise of docs/compatibility.md. Gone or changed:",
        "  b",
        "Not listed. To keep these for good, run `python -m tests.compatibility`:",
        "  c",
    ]


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ("explain POD", ["explain", "capped", *FROM]),
        ("explain -f", ["explain", *WEB, *FROM]),
        ("explain", ["explain", *FROM]),
        ("capacity POD", ["capacity", *WEB, *FROM]),
        ("capacity", ["capacity", "--trials=1", *FROM]),
        ("queues", ["queues", *FROM]),
        ("simulate", ["simulate", *WEB, *FROM]),
        ("plugins", ["plugins"]),
        ("config show", ["config", "show"]),
    ],
)
def test_a_command_prints_the_fields_of_its_listing(form, words, capsys):
    """The listing comes from types, so this holds it to what is really printed."""
    assert berth(*words, "-o", "json") == 0
    printed = json.loads(capsys.readouterr().out)
    lines = (re.match(rf"{form} (\.[^: ]+)", line) for line in listed("json-output"))
    paths = {line[1] for line in lines if line}
    assert set(printed) == {re.split(r"\W", path)[1] for path in paths}
    if form == "simulate":  # it alone is reshaped below the top
        assert set(paths_in(printed)) <= paths


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (0, ["--version"]),
        (0, ["explain", "capped", *FROM]),
        (0, ["simulate", *WEB, *FROM]),
        (1, ["explain", "absent", *FROM]),
        (1, ["config", "check", SAMPLES / "nodes.csv"]),
        (2, ["explain", "--no-such-flag"]),
        (2, ["explain", "-A", "capped", *FROM]),
        (2, ["capacity", "--max=1", *FROM]),
        (2, ["rightsize", "--history=1d", "--sample=1h"]),
        (2, ["simulate", "--nodes", SAMPLES / "nodes.csv", *FROM]),
        (2, ["ui", "--listen=nowhere", *FROM]),
        (3, ["simulate", *WEB, "--lose-zone=a", "--lose-zone=b", *FROM]),
    ],
)
def test_exit_statuses(status, words):
    with mock.patch("scheduler.cli.ui.prepare_process"), mock.patch("scheduler.cli.ui.logging"):
        assert berth(*words) == status


def test_an_interrupted_command_exits_with_130():
    with mock.patch("scheduler.cli.explain.read_cluster", side_effect=KeyboardInterrupt):
        assert berth("explain", *FROM) == 130
