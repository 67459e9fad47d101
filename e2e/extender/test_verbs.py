"""The real kube-scheduler, with the printed configuration, calling `berth extender`."""

import json
from collections import Counter

import pytest

from e2e.support.api import wait_until
from e2e.support.berth import running
from e2e.support.containers import BERTH
from e2e.support.extender import EXAMPLES, Extender, extended, run_kube_scheduler
from e2e.support.pods import condition, events_of, node_of, wait_for_node, wait_for_refusal
from tests.builders import enabling, node, pod, priority_class

RED, URGENT = {"team": "red"}, {"priorityClassName": "urgent"}
TYPE = "node.kubernetes.io/instance-type"
TEAM_CAP = EXAMPLES / "team_cap.py"
CHEAPEST = EXAMPLES / "cheapest.py"

in_both_cache_modes = pytest.mark.parametrize("by_name", [True, False], ids=["names", "nodes"])


def create(cluster, *objects):
    for obj in objects:
        cluster.create(obj)


def leaving(cluster):
    return {
        p["metadata"]["name"] for p in cluster.list("pods") if "deletionTimestamp" in p["metadata"]
    }


@in_both_cache_modes
def test_filter_and_bind(cluster, proxy, by_name):
    create(cluster, node("a"), node("b"), pod("old", labels=RED, nodeName="a"))
    config = enabling("TeamCap", limit=1)
    with extended(proxy, config, TEAM_CAP, nodeCacheCapable=by_name):
        cluster.create(pod("second", labels=RED))
        assert wait_for_node(cluster, "second") == "b"
        cluster.create(pod("third", labels=RED))
        refusal = wait_for_refusal(cluster, "third", "2 node(s) were at the team's limit")
        assert refusal["reason"] == "Unschedulable"
        assert "2 Preemption is not helpful" in refusal["message"]
        cluster.delete("pods", "old")
        assert wait_for_node(cluster, "third") == "a"
        assert len(wait_until(lambda: events_of(cluster, "third", "Scheduled"))) == 1
    assert [each.status for each in proxy.requests("POST", "/binding$")] == [201, 201]


@in_both_cache_modes
@pytest.mark.parametrize("role", ["add", "replace"])
def test_prioritize_follows_outside_data(cluster, tmp_path, by_name, role):
    create(cluster, *(node(f"n{n}", "64", labels={TYPE: f"t{n}"}) for n in range(8)))
    prices = tmp_path / "prices.json"
    prices.write_text(json.dumps({f"t{n}": 1 if n == 5 else 2 for n in range(8)}))
    config = enabling("Cheapest", only=True, prices=str(prices), refreshSeconds=0.1)
    with extended(cluster, config, CHEAPEST, role=role, nodeCacheCapable=by_name) as extender:
        create(cluster, *(pod(f"p{n}") for n in range(4)))
        assert {wait_for_node(cluster, f"p{n}") for n in range(4)} == {"n5"}
        prices.write_text(json.dumps({"t2": 1, "t5": 2}))
        question = {"Pod": pod("probe"), "NodeNames": ["n2", "n5"]}
        moved = [{"Host": "n2", "Score": 10}, {"Host": "n5", "Score": 0}]
        wait_until(lambda: extender.call("/prioritize", question) == (200, moved))
        cluster.create(pod("later"))
        assert wait_for_node(cluster, "later") == "n2"


@in_both_cache_modes
def test_preempt_drops_a_node_and_adds_a_victim_and_waits_for_it(cluster, by_name):
    """By itself kube-scheduler would evict on `barred`, whose victim matters least."""
    create(cluster, priority_class("urgent", 100), priority_class("middle", 10))
    middle = {"priorityClassName": "middle"}
    create(cluster, node("barred"), pod("cheap", "4", nodeName="barred"))
    create(cluster, pod("equal", "0", labels=RED, nodeName="barred", **URGENT))
    create(cluster, node("open"), pod("filler", "4", nodeName="open", **middle))
    create(cluster, pod("mate", "0", labels=RED, nodeName="open"))
    config = enabling("TeamCap", only=True, limit=1)
    with extended(cluster, config, TEAM_CAP, nodeCacheCapable=by_name):
        cluster.create(pod("new", "4", labels=RED, **URGENT))
        wait_until(lambda: len(leaving(cluster)) == 2)
        assert leaving(cluster) == {"filler", "mate"}
        # kube-scheduler's filters now pass `open`, and evicting on `other` would do too.
        create(cluster, pod("bystander", "4", nodeName="other"), node("other"))
        cluster.delete("pods", "filler")
        refusal = wait_for_refusal(cluster, "new", "at the team's limit")
        assert "not eligible due to a terminating pod" in refusal["message"]
        cluster.delete("pods", "mate")
        assert wait_for_node(cluster, "new") == "open"
    assert leaving(cluster) == set()


def test_nothing_more_is_evicted_while_berths_watch_lags(cluster, proxy):
    create(cluster, priority_class("urgent", 100), priority_class("middle", 10))
    create(cluster, node("a"), pod("victim", "4", nodeName="a"))
    create(cluster, node("b"), pod("bystander", "4", nodeName="b", priorityClassName="middle"))
    with extended(proxy, enabling("TeamCap"), TEAM_CAP):
        cluster.create(pod("new", "4", **URGENT))
        wait_until(
            lambda: leaving(cluster) and condition(cluster.get("pods", "new"), "PodScheduled")
        )
        proxy.stall_watches("/pods")
        cluster.delete("pods", "victim")
        assert wait_for_node(cluster, "new") == "a"
    assert leaving(cluster) == set()


def test_a_lagging_watch_gives_no_place_to_two_preemptors(cluster, proxy):
    create(cluster, priority_class("urgent", 100), priority_class("middle", 10))
    create(cluster, node("a", "8"), *(pod(f"a{n}", "4", nodeName="a") for n in range(2)))
    create(cluster, node("b"), pod("b0", "4", nodeName="b", priorityClassName="middle"))
    with extended(proxy, enabling("TeamCap", limit=1), TEAM_CAP):
        wait_until(lambda: proxy.requests("GET", r"/pods\?watch"))
        proxy.stall_watches("/pods")
        create(cluster, *(pod(name, "4", labels=RED, **URGENT) for name in ("one", "two")))
        wait_until(lambda: len(leaving(cluster)) == 2)
        assert {name[0] for name in leaving(cluster)} == {"a", "b"}


def test_no_eviction_is_approved_while_the_view_cannot_be_confirmed(cluster, proxy):
    create(cluster, priority_class("urgent", 100), node("a"), pod("low", "4", nodeName="a"))
    proxy.answer("PATCH", "/new/status$", 500, times=None)
    with extended(proxy, enabling("TeamCap"), TEAM_CAP):
        cluster.create(pod("new", **URGENT))
        wait_for_refusal(cluster, "new", "code 503")
    assert leaving(cluster) == set()


def test_nothing_is_evicted_for_a_place_that_the_last_pod_has_just_taken(cluster):
    create(cluster, priority_class("urgent", 100), node("a"), pod("low", "3", nodeName="a"))
    create(cluster, pod("first", labels=RED, **URGENT), pod("second", "3", labels=RED, **URGENT))
    with extended(cluster, enabling("TeamCap", limit=1), TEAM_CAP):
        wait_for_refusal(cluster, "second", "no candidate node for preemption")
    assert (node_of(cluster, "first"), leaving(cluster)) == ("a", set())


def test_a_burst_never_passes_a_limit_that_only_berth_enforces(cluster):
    create(cluster, *(node(f"n{n}", "64") for n in range(40)))
    create(cluster, *(pod(f"p{n}", "10m", labels=RED) for n in range(500)))
    config = enabling("TeamCap", only=True, limit=10) | {"clientConnection": {"qps": 5000}}

    def settled():
        pods = cluster.list("pods")
        states = Counter(
            (condition(p, "PodScheduled") or {}).get("reason", "nodeName" in p["spec"])
            for p in pods
        )
        return states.keys() == {True, "Unschedulable"} and pods

    with extended(cluster, config, TEAM_CAP):
        pods = wait_until(settled, "every pod to be bound or refused", timeout=180)
    # No pod leaves, so a count was never higher than it is at the end.
    assert Counter(p["spec"].get("nodeName") for p in pods) == {None: 100} | {
        f"n{n}": 10 for n in range(40)
    }


def test_bind_alone_holds_the_limit(cluster):
    create(cluster, node("a", "64"), *(pod(f"p{n}", labels=RED) for n in range(30)))
    with extended(cluster, enabling("TeamCap"), TEAM_CAP, filterVerb="", preemptVerb=""):
        wait_until(lambda: all(condition(p, "PodScheduled") for p in cluster.list("pods")))
        waiting = [p for p in cluster.list("pods") if "nodeName" not in p["spec"]]
    assert len(waiting) == 27
    assert (
        "no longer fits on a: node(s) were at" in condition(waiting[0], "PodScheduled")["message"]
    )


def test_a_lost_bind_keeps_its_place_until_it_is_fenced(cluster, proxy):
    create(cluster, node("a"), pod("delayed", labels=RED))
    late_bind = proxy.hold("POST", "/delayed/binding$", times=None)
    no_fence = proxy.answer("PATCH", "/delayed/status$", 503, times=None)
    with extended(proxy, enabling("TeamCap", limit=1), TEAM_CAP):
        no_fence.wait()
        cluster.create(pod("rival", labels=RED))
        wait_for_refusal(cluster, "rival", "at the team's limit")
        no_fence.clear()
        assert wait_for_node(cluster, "rival") == "a"
        assert set(late_bind.deliver()) == {409}


@in_both_cache_modes
def test_a_node_that_berth_has_not_seen_parks_no_pod(cluster, proxy, by_name):
    with extended(
        proxy,
        enabling("TeamCap"),
        TEAM_CAP,
        nodeCacheCapable=by_name,
    ):
        wait_until(lambda: proxy.requests("GET", r"/nodes\?watch"))
        proxy.stall_watches("/nodes")
        create(cluster, node("new"), pod("web"))
        assert (
            wait_for_refusal(cluster, "web", "has not seen the node new")["reason"]
            == "SchedulerError"
        )
        proxy.cut_watches("/nodes")
        assert wait_for_node(cluster, "web") == "new"


GATEKEEPER = """
from dataclasses import dataclass
from pathlib import Path
from scheduler import NodePlugin, Reason

@dataclass(frozen=True)
class Gatekeeper(NodePlugin):
    file: Path
    refresh_seconds = 0.1

    def fetch(self):
        return self.file.read_text()

    def key(self, pod, cluster, now):
        return pod.annotations["rack"]

    def check(self, key, node):
        return None if key in self.data else Reason("node(s) were closed")
"""


def test_a_plugins_fault_shows_on_its_pod_and_new_data_wakes_a_refused_one(cluster, tmp_path):
    (tmp_path / "gatekeeper.py").write_text(GATEKEEPER)
    (tmp_path / "open").write_text("")
    racked = pod("racked")
    racked["metadata"]["annotations"] = {"rack": "r1"}
    create(cluster, node("a"), racked)
    config = enabling("Gatekeeper", file=str(tmp_path / "open"))
    with extended(cluster, config, tmp_path / "gatekeeper.py"):
        wait_for_refusal(cluster, "racked", "1 node(s) were closed")
        (tmp_path / "open").write_text("r1")
        assert wait_for_node(cluster, "racked") == "a"
        cluster.create(pod("bare"))
        refusal = wait_for_refusal(
            cluster, "bare", "Gatekeeper failed at gatekeeper.py:15: KeyError"
        )
        assert refusal["reason"] == "SchedulerError"
    assert node_of(cluster, "bare") is None


def test_the_default_needs_no_file(cluster):
    create(cluster, node("a"), pod("web", schedulerName="default-scheduler"))
    command = [*BERTH, "extender", "--listen=127.0.0.1:0", "--kubeconfig", cluster.kubeconfig]
    with running(command, "Answering for") as berth:
        printed = Extender(berth, command, None).printed_config(cluster.kubeconfig, "replace")
        with run_kube_scheduler(printed):
            assert wait_for_node(cluster, "web") == "a"
