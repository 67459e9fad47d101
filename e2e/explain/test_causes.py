"""What `berth explain` finds out from a real cluster."""

import json
from contextlib import closing
from pathlib import Path

from e2e.explain.asking import berth
from e2e.support.api import Api, wait_until
from e2e.support.berth import run_berth
from e2e.support.pods import wait_for_refusal
from scheduler.sandbox.control_plane import ControlPlane
from tests.builders import daemon_set, enabling, node, pod

TEAM_CAP = Path(__file__).parents[2] / "examples/plugins/team_cap.py"


def answer(cluster, *arguments):
    return json.loads(berth(cluster, "explain", *arguments, "-o", "json"))


def test_it_judges_by_what_a_running_berth_publishes_and_names_what_it_lacks(cluster, tmp_path):
    cluster.create(node("a"))
    red = {"team": "red"}
    cluster.create(pod("first", labels=red, nodeName="a"))
    cluster.create(pod("second", labels=red))
    assert answer(cluster, "second")["verdict"][0].startswith('No live scheduler serves "berth"')
    config, file = enabling("TeamCap", limit=1), tmp_path / "config.json"
    file.write_text(json.dumps(config))
    with run_berth(cluster, config, plugins=[TEAM_CAP]):
        refusal = wait_for_refusal(cluster, "second")["message"]
        wait_until(lambda: answer(cluster, "second")["state"] == "fits", "the publication")
        without = answer(cluster, "second")
        loaded = answer(cluster, "second", "--config", file, "--plugin", TEAM_CAP)
    assert without["judgedBy"].endswith("published in Lease kube-system/berth")
    assert refusal.partition(" preemption:")[0] in without["verdict"][1]
    assert without["caveats"][0].startswith(
        "Not evaluated, and may refuse more: the plugin TeamCap"
    )
    assert (loaded["state"], loaded["caveats"]) == ("blocked", [])
    assert [rule["plugin"] for rule in loaded["groups"][0]["rules"]] == ["TeamCap"]


def test_a_quota_keeps_an_owner_from_creating_pods():
    with ControlPlane(None, controllers=True, pinned=True) as plane, closing(Api(plane)) as cluster:
        metadata = {"name": "none", "namespace": "default"}
        quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata}
        cluster.create(quota | {"spec": {"hard": {"pods": "0"}}})
        wait_until(lambda: cluster.get("resourcequotas", "none")["status"].get("used"))
        for kind in ("Deployment", "StatefulSet"):
            cluster.create(daemon_set(kind.lower()) | {"kind": kind})
        for name in ("deployment", "statefulset"):

            def verdict(name=name):
                return answer(cluster, name)["verdict"][0]

            wait_until(lambda: "exceeded quota: none" in verdict(), f"the {name}'s failure")
            assert verdict().startswith("It cannot create pods: ")
