"""`berth capacity`, on files."""

import json
import os
import subprocess
import sys

import pytest

from scheduler.analysis.capacity.headroom import MAX_COPIES
from scheduler.cli import capacity as command
from tests.builders import configuration, node, pod

ZONE = "topology.kubernetes.io/zone"


@pytest.fixture
def capacity(tmp_path):
    nodes = [node(f"n{index}", labels={ZONE: "east\x1b[2J"}) for index in range(12)]
    pods = [pod("web", nodeName="n0"), pod("huge", "9"), pod("old", "9", nodeName="n1")]
    (tmp_path / "cluster.json").write_text(json.dumps({"kind": "List", "items": nodes + pods}))

    def run(*arguments, piped=None):
        return subprocess.run(
            [sys.executable, "-m", "scheduler", "capacity", "--from=cluster.json", *arguments],
            input=json.dumps(piped),
            cwd=tmp_path,
            env=os.environ | {"KUBECONFIG": "/absent/kubeconfig"},
            capture_output=True,
            text=True,
            check=False,
        )

    return run


def test_copies_as_a_table(capacity):
    lines = capacity("pod/web").stdout.splitlines()
    assert lines[0] == "43 more pods like default/web fit, on 11 nodes."
    words = [line.split() for line in lines]
    assert ["Insufficient", "cpu", "12", "11"] in words
    assert ["east\\x1b[2J", "43"] in words
    assert "and 1 more, which -o json lists" in lines
    assert any(line.startswith("Missing ") for line in lines)


def test_copies_of_a_manifest_as_json(capacity):
    found = json.loads(capacity("-f", "-", "--max=5", "-o", "json", piped=pod("new")).stdout)
    assert (found["copies"], found["isCutShort"], found["limits"]) == (5, True, [])
    assert list(found) == [
        *("kind", "name", "schedulerName", "copies", "isCutShort", "byZone", "byNode", "limits"),
        "caveats",
    ]


def test_compaction_hides_no_pod_and_no_extender(capacity):
    extenders = [{"urlPrefix": "http://127.0.0.1:1/gpu", "filterVerb": "filter"}]
    text = capacity("--config=-", piped=configuration(extenders=extenders)).stdout
    assert text.startswith("Today's pods would fit on 2 of the 12 nodes.\n")
    assert "1 pod pending today (default/huge)" in text
    assert "no node would take it now; on its own: Insufficient cpu" in text
    assert "Not evaluated, and may refuse more: the extender http://127.0.0.1:1/gpu." in text


def test_compaction_as_json(capacity):
    found = json.loads(capacity("--preset=binpack", "--trials=2", "-o", "json").stdout)
    assert (found["trials"], found["staying"][0]["pod"]) == ([2, 2], "default/old")
    assert list(found) == [
        *("nodes", "needed", "trials", "precision", "lowerBound", "lowerBoundResource"),
        *("keptNodes", "limits", "schedulerNames", "repackedPods", "nodePods", "leavingPods"),
        *("pending", "staying", "unplaced", "caveats"),
    ]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["--max=1"], "needs a pod's name"), (["web", "--trials=1"], "--trials")],
)
def test_a_flag_of_the_other_form_is_refused(capacity, arguments, words):
    result = capacity(*arguments)
    assert (result.returncode, words in result.stderr) == (2, True)


def test_max_goes_as_far_as_the_count_can():
    assert command.MAX_COPIES == MAX_COPIES
