"""`berth snapshot` on files, and the format that it writes."""

import gzip
import json
import os
import stat
import threading
from pathlib import Path

import pytest
import yaml

from scheduler.analysis.world import World
from scheduler.cli.sources import read_cluster
from scheduler.model.errors import BerthError
from tests import builders
from tests.compatibility import SAMPLES
from tests.support.command_line import berth

SAMPLE = SAMPLES / "snapshot.json"


def opened(*paths):
    return read_cluster(list(paths), None, None, None)[0]


@pytest.mark.parametrize("name", ["copy.json", "copy.json.gz"])
def test_a_snapshot_of_a_snapshot_is_the_same_and_private(tmp_path, capsys, name):
    (tmp_path / name).write_text("old")
    assert berth("snapshot", tmp_path / name, "--from", SAMPLE) == 0
    written = (tmp_path / name).read_bytes()
    assert (gzip.decompress(written) if name.endswith("gz") else written) == SAMPLE.read_bytes()
    assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o600
    assert os.listdir(tmp_path) == [name]  # noqa: PTH208
    assert capsys.readouterr().err.endswith(f"Saved 1 node and 2 pods in {tmp_path / name}.\n")


@pytest.mark.parametrize("arguments", [[], ["-"]])
def test_standard_output_gets_the_snapshot_alone(capsys, arguments):
    assert berth("snapshot", *arguments, "--from", SAMPLE) == 0
    out, err = capsys.readouterr()
    assert out == SAMPLE.read_text()
    assert err.startswith("note: Missing events (you may not list them)")


def test_a_terminals_controls_are_escaped(tmp_path, capsys):
    labels = {"a": "\x1b[2J \x9b2J é"}
    node = builders.node("n1", labels=labels)
    (tmp_path / "a").write_text(json.dumps(node, ensure_ascii=False), encoding="utf-8")
    assert berth("snapshot", "--from", tmp_path / "a") == 0
    out = capsys.readouterr().out
    assert out.replace("\n", "").isprintable()
    assert json.loads(out)["items"][0]["metadata"]["labels"]["a"] == labels["a"]


def test_a_pipe_and_a_link_are_written_through(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    got = []
    reader = threading.Thread(target=lambda: got.append((tmp_path / "pipe").read_bytes()))
    reader.start()
    assert berth("snapshot", tmp_path / "pipe", "--from", SAMPLE) == 0
    reader.join()
    (tmp_path / "link").symlink_to("real")
    assert berth("snapshot", tmp_path / "link", "--from", SAMPLE) == 0
    assert got == [(tmp_path / "real").read_bytes()] == [SAMPLE.read_bytes()]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.json --from a.json", "a.json is also an input"),
        ("a.json --from .", "a.json is also an input"),
        ("a.json --kubeconfig a.json", "a.json is also an input"),
        ("a.json --from absent", "absent does not exist"),
        ("no/b.json --from a.json", "cannot write no/b.json: No such file"),
        (". --from a.json", "cannot write .: Is a directory"),
    ],
)
def test_a_failure_loses_nothing(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    Path("a.json").write_text("precious")
    assert berth("snapshot", *arguments.split()) == 1
    assert message in capsys.readouterr().err
    assert [(file.name, file.read_text()) for file in Path().iterdir()] == [("a.json", "precious")]


def test_no_cut_goes_unnoticed(tmp_path):
    whole = SAMPLE.read_text().rstrip()
    as_yaml = yaml.safe_dump(json.loads(whole), sort_keys=False)
    cuts = [whole[:end] for end in range(1, len(whole), 7)]
    for text in [*cuts, as_yaml[: as_yaml.rindex("\n- apiVersion")], as_yaml.split("items:")[0]]:
        (tmp_path / "cut").write_text(text)
        with pytest.raises(BerthError, match="cut short"):
            opened(tmp_path / "cut")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"apiVersion": "berth.dev/v2"}, "in the format berth.dev/v2, .* upgrade Berth"),
        ({"apiVersion": "berth.dev/v2", "items": {}}, "in the format berth.dev/v2"),
        ({"takenAt": "today"}, "takenAt: invalid"),
        ({"takenAt": "0001-01-01T00:00:00+23:00"}, "takenAt: "),
        ({"missing": ["Pod"]}, "missing: expected"),
    ],
)
def test_a_wrong_header(tmp_path, change, message):
    (tmp_path / "a").write_text(json.dumps(json.loads(SAMPLE.read_text()) | change))
    with pytest.raises(BerthError, match=message):
        opened(tmp_path / "a")


def test_a_later_file_changes_a_snapshot_and_says_so(tmp_path, capsys):
    (tmp_path / "a").write_text(json.dumps(builders.node("n1", "64")))
    snapshot = opened(SAMPLE, tmp_path / "a")
    assert snapshot.get("Node", "n1")["status"]["allocatable"]["cpu"] == "64"
    assert (snapshot.taken_at, list(snapshot.missing)) == (1767323045.5, ["Event"])
    assert capsys.readouterr().err == "note: given twice, and the later is used: Node n1\n"


HANDWRITTEN = """
kind: Pod
metadata: {name: web}
spec:
  priorityClassName: high
  containers: [{name: a, resources: {limits: {cpu: 2}}}]
---
kind: PriorityClass
metadata: {name: high}
value: 7
"""


def test_a_handwritten_pod_gets_the_servers_defaults(tmp_path):
    (tmp_path / "a").write_text(HANDWRITTEN)
    [pod] = World(opened(tmp_path / "a")).pending.values()
    assert (pod.request("cpu"), pod.priority, pod.scheduler_name) == (2000, 7, "default-scheduler")
    (tmp_path / "a").write_text(HANDWRITTEN.replace("resources", "resorces"))
    with pytest.raises(BerthError, match=r"line 2: Pod default/web: .*did you mean resources"):
        opened(tmp_path / "a")
