"""`berth explain`, from files."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests import claim_builders as claims
from tests.builders import daemon_set, enabling, node, pod

ROOT = Path(__file__).parents[2]


def berth_explain(*arguments, code=0):
    command = [sys.executable, "-m", "scheduler", "explain", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, check=False)
    assert result.returncode == code, result.stderr
    return result.stderr if code else result.stdout


@pytest.fixture
def saved(tmp_path):
    def save(*objects):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.json"
        path.write_text("\n---\n".join(map(json.dumps, objects)))
        return path

    return save


def deployment(name, replicas, cpu="1", **spec):
    made = daemon_set(name, cpu, **spec) | {"kind": "Deployment"}
    made["spec"]["replicas"] = replicas
    return made


def test_workloads_that_are_not_applied_meet_each_other(saved):
    manifests = saved(deployment("first", 3), deployment("second", 4, "2"), daemon_set("agent"))
    cluster = saved(node("a"), node("b", cpu="3"))
    items = json.loads(berth_explain("-f", manifests, "--from", cluster, "-o", "json"))["items"]
    assert [(each["subject"], each["state"], each["verdict"][0][:32]) for each in items] == [
        ("deployment default/first", "fits", "All of its 3 pods fit together. "),
        ("deployment default/second", "blocked", "Of its 4 pods, 2 fit together. T"),
        ("daemonset default/agent", "blocked", "Of its 2 pods, 0 fit together. T"),
    ]


def test_a_dull_cause_comes_before_the_count(saved):
    manifests = saved(deployment("web", 2, schedulingGates=[{"name": "example.com/wait"}]))
    lines = berth_explain("-f", manifests, "--from", saved(node("a"))).splitlines()
    assert lines[1].startswith("  It has the scheduling gate") and "All of its 2 pods" in lines[2]


def test_a_claim_that_is_not_applied_yet_would_get_its_volume(saved):
    cluster = saved(node("a"), claims.storage_class(waits=False))
    manifests = saved(claims.volume_claim("data"), pod("p", volumes=claims.mounting("data")))
    [found] = json.loads(berth_explain("-f", manifests, "--from", cluster, "-o", "json"))["items"]
    assert found["state"] == "fits"


def test_a_users_plugin_gives_its_own_reason_and_fetches_first(saved, tmp_path):
    source = tmp_path / "closed.py"
    source.write_text(
        "from dataclasses import dataclass\n"
        "from scheduler import NodePlugin, Reason\n"
        "@dataclass(frozen=True)\n"
        "class Closed(NodePlugin):\n"
        "    def fetch(self): return {'a'}\n"
        "    def check(self, key, node):\n"
        "        return Reason('node(s) were closed') if node.name in self.data else None\n"
    )
    flags = ["--config", saved(enabling("Closed")), "--plugin", source]
    text = berth_explain("p", "--from", saved(node("a"), pod("p")), *flags)
    assert "- were closed: by Closed" in text


def test_text_from_the_cluster_cannot_drive_the_terminal(saved):
    hostile = "\x1b[2J\x9b\u202e\n[bold]"
    cluster = saved(
        node("a", labels={"disk": hostile}, taints=[{"key": hostile, "effect": "NoSchedule"}]),
        pod("p", nodeSelector={"disk": "ssd"}),
    )
    for arguments in (["p"], [], ["p", "-o", "json"]):
        text = berth_explain(*arguments, "--from", cluster)
        assert "[bold]" in text and text.replace("\n", "").isprintable()


def test_a_terminal_that_takes_only_ascii(saved, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    cluster = saved(node("a", labels={"city": "Zürich"}), pod("p", nodeSelector={"city": "Bern"}))
    assert "each has city Z\\xfcrich" in berth_explain("p", "--from", cluster)


@pytest.mark.parametrize(
    ("arguments", "message", "code"),
    [
        (["chekout"], "did you mean pod/checkout?", 1),
        (["checkout", "-f", "examples/web.yaml"], "not both", 2),
        (["--node", "n1"], "--node needs", 2),
        (["-f", "examples/config/bin-packing.yaml"], "no pod or workload", 1),
    ],
)
def test_mistakes(arguments, message, code):
    assert message in berth_explain(*arguments, "--from", "examples/cluster.yaml", code=code)
