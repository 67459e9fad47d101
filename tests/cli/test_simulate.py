"""`berth simulate` as a process."""

import json
import os
import pty
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from scheduler.config.presets import PRESETS
from tests.builders import enabling, pod
from tests.generate.simulations import random_case

EXAMPLES = Path(__file__).parents[2] / "examples" / "simulate"
COMMAND = [sys.executable, "-m", "scheduler", "simulate"]
ENVIRONMENT = os.environ | {"KUBECONFIG": "/absent/kubeconfig"}
SHOP = ("--nodes=nodes.csv", "-f", "shop.yaml")


def simulate(*arguments, piped="", **environment):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        input=piped,
        cwd=EXAMPLES,
        env=ENVIRONMENT | environment,
        capture_output=True,
        text=True,
        check=False,
    )


def test_with_more_nodes_it_exits_with_0():
    done = simulate(*SHOP, "--drain=gpu-1,gpu-2", "--add-nodes=west-1=4", "-ojson")
    [variant] = json.loads(done.stdout)["variants"]
    assert (done.returncode, variant["ok"], len(variant["evictions"])) == (0, True, 2)
    assert list(variant) == [
        *("name", "ok", "seconds", "nodes", "resources", "waits"),
        *("pending", "blocked", "evictions", "placements"),
    ]


@pytest.mark.parametrize(
    ("flag", "status", "message"),
    [("--lose-zone=eats", 1, "did you mean east"), ("--from=shop.yaml", 2, "--nodes stands in")],
)
def test_a_mistake_has_another_status_and_keeps_the_old_report(tmp_path, flag, status, message):
    report = tmp_path / "report.html"
    report.write_text("old")
    done = simulate(*SHOP, flag, "--report", report)
    assert (done.returncode, done.stdout, report.read_text()) == (status, "", "old")
    assert message in done.stderr


def test_the_report_never_replaces_an_input(tmp_path):
    trace = shutil.copy(EXAMPLES / "jobs.csv", tmp_path)
    done = simulate("--nodes=nodes.csv", "--trace", trace, "--report", trace)
    assert (done.returncode, Path(trace).read_text()) == (1, (EXAMPLES / "jobs.csv").read_text())


def test_presets_are_compared_on_a_trace_that_a_spreadsheet_saved(tmp_path):
    saved = (EXAMPLES / "jobs.csv").read_text().replace(",", "\t").replace("\n", "\r\n")
    (tmp_path / "jobs.txt").write_bytes(saved.encode("utf-16"))
    presets = ("--preset=default", "--preset=binpack")
    done = simulate("--nodes=nodes.csv", "--trace", tmp_path / "jobs.txt", *presets, "-ojson")
    spread, packed = json.loads(done.stdout)["variants"]
    assert (spread["name"], packed["name"]) == ("default", "binpack")
    assert spread["waits"]["pods"] == packed["waits"]["pods"] == 48
    assert spread["placements"] != packed["placements"]


def test_one_seed_gives_the_same_bytes_in_every_process(tmp_path):
    case = random_case(2)
    for name, items in (("cluster", case.cluster), ("apply", case.apply)):
        listed = {"apiVersion": "v1", "kind": "List", "items": items}
        (tmp_path / f"{name}.json").write_text(json.dumps(listed))
    flags = [f"--from={tmp_path}/cluster.json", "-f", tmp_path / "apply.json", "--trace=-"]
    flags += [f"--drain={case.drain[0]}", f"--add-nodes={case.add[0]}", "--seed=5", "-ojson"]
    outputs = []
    for hash_seed in "12":
        report = tmp_path / f"{hash_seed}.html"
        done = simulate(*flags, "--report", report, piped=case.trace, PYTHONHASHSEED=hash_seed)
        assert json.loads(done.stdout)["variants"][0]["evictions"], done.stderr
        outputs.append((done.stdout, report.read_bytes()))
    assert outputs[0] == outputs[1]


def test_a_users_plugin_runs_with_what_it_fetched(tmp_path):
    plugin = tmp_path / "chosen.py"
    plugin.write_text(
        "from scheduler import NodePlugin, Reason\n"
        "class Chosen(NodePlugin):\n"
        "    def fetch(self):\n"
        "        return 'west-2'\n"
        "    def check(self, key, node):\n"
        "        return None if node.name == self.data else Reason('not chosen')\n"
    )
    (tmp_path / "config.json").write_text(json.dumps(enabling("Chosen")))
    flags = ["--plugin", plugin, "--config", tmp_path / "config.json", "-f", "-", "-ojson"]
    done = simulate("--nodes=nodes.csv", *flags, piped=json.dumps(pod("p")))
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["variants"][0]["placements"][0]["node"] == "west-2"


def test_a_name_cannot_drive_the_terminal():
    done = simulate("--nodes=nodes.csv", "--trace=-", piped="name,cpu,\x1b[1m\n\x1b[2Jx,99,")
    assert "\x1b" not in done.stdout
    assert r"\x1b[2Jx" in done.stdout


def test_a_terminal_gets_a_progress_bar():
    ours, theirs = pty.openpty()
    options = {"cwd": EXAMPLES, "env": ENVIRONMENT | {"TERM": "xterm"}, "stdout": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, *SHOP], stderr=theirs, **options) as process:
        os.close(theirs)
        drawn = b""
        with suppress(OSError):  # how Linux says that the other end has closed
            while chunk := os.read(ours, 4096):
                drawn += chunk
        os.close(ours)
        assert b"Simulating" in drawn
        assert b"Simulating" not in process.stdout.read()


def test_all_presets_are_compared_in_one_narrow_table():
    made = [sys.executable, EXAMPLES.parent / "presets" / "jobs.py"]
    lines = subprocess.run(made, capture_output=True, text=True, check=True).stdout.splitlines()
    flags = ("--nodes=../presets/nodes.csv", "--trace=-", "--preset=all", "--preset=pack")
    done = simulate(*flags, piped="\n".join(lines[:21]))
    table = done.stdout.partition("\n\n")[0].splitlines()
    compared = [name for name in PRESETS if name != "load"]
    assert (done.returncode, table[0].split()) == (0, compared)
    assert table[2].split() == ["Placed", *["20"] * len(compared)]
    assert max(map(len, table)) <= 100
