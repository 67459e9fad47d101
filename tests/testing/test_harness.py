import itertools
from dataclasses import dataclass

import pytest
import yaml
from team_cap import TeamCap

import scheduler
from scheduler import NodePlugin, Plugin, QueuePlugin, Reads, Reason
from scheduler.framework import interface
from scheduler.model.errors import BerthError
from scheduler.testing import Harness, PluginError, StaleCacheError, node, pod

NODES = node("a", cpu="2"), node("b", cpu="8")


def plugin(base, **members):
    return type("Mine", (base,), members)()


def test_the_exported_names_are_the_narrow_ones():
    assert [getattr(scheduler, name).__name__ for name in scheduler.__all__] == scheduler.__all__
    assert (scheduler.Pod, scheduler.Rows) == (interface.Pod, interface.Rows)
    assert not hasattr(scheduler.Node, "taints")


@pytest.mark.parametrize("method", ["check", "rate"])
def test_it_catches_a_global_that_changes(method):
    closed = set()

    def answer(self, key, node):
        return {"check": Reason("closed"), "rate": 1}[method] if node.name in closed else None

    harness = Harness(plugin(NodePlugin, reads=Reads.NODE, **{method: answer}), *NODES)
    harness.schedule(pod("first"))
    closed.add("b")
    with pytest.raises(StaleCacheError, match=r"gives the node b .* now, but the cache still has"):
        harness.schedule(pod("second"))


def test_it_catches_a_pod_that_is_passed_around_the_key():
    last = {}

    def key(self, pod, cluster, now):
        last["wants"] = pod.labels["wants"]
        return "the same for all"

    def check(self, key, node):
        return None if node.name == last["wants"] else Reason("not wanted")

    harness = Harness(plugin(NodePlugin, key=key, check=check), *NODES)
    assert harness.schedule(pod("first", labels={"wants": "a"})).node == "a"
    with pytest.raises(StaleCacheError, match="put that in the key"):
        harness.schedule(pod("second", labels={"wants": "b"}))


def share_of_largest(self, key, rows):
    return rows.allocatable("cpu") / rows.allocatable("cpu").max()


def test_it_catches_a_cached_score_that_compares_nodes():
    with pytest.raises(StaleCacheError, match=r"the score 0\.25 among all nodes, but the score 1 "):
        Harness(plugin(Plugin, reads=Reads.NODE, score=share_of_largest), *NODES).schedule(pod("p"))
    assert Harness(plugin(Plugin, score=share_of_largest), *NODES).schedule(pod("p")).node == "b"


def test_it_catches_state():
    counter = itertools.count()
    with pytest.raises(StaleCacheError):
        Harness(plugin(NodePlugin, rate=lambda s, k, n: next(counter)), *NODES).schedule(pod("p"))


def test_a_pod_is_created_now_unless_the_test_says_when():
    oldest_first = plugin(QueuePlugin, rank=lambda s, pod: pod.created)
    pods = pod("future", created=4e9), pod("now"), pod("old", created=5)
    assert Harness(oldest_first).order(*pods) == ["old", "now", "future"]


def test_a_fault_is_raised_with_its_cause():
    with pytest.raises(PluginError, match="the plugin Mine failed") as caught:
        Harness(plugin(NodePlugin, check=lambda s, k, n: 1 / 0), *NODES).schedule(pod("p"))
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    with pytest.raises(PluginError, match=r"rank\(\) gave 'p'"):
        Harness(plugin(QueuePlugin, rank=lambda s, pod: pod.name)).order(pod("p"))


def test_a_class_that_berth_would_not_load_is_refused():
    with pytest.raises(BerthError, match="does nothing"):
        Harness(plugin(NodePlugin, judge=lambda s, k, n: None))


def test_built_in_filters_are_on_and_changes_count():
    old = pod("old", cpu="8", node="b")
    harness = Harness(TeamCap(), *NODES, old)
    outcome = harness.schedule(pod("big", cpu="4"))
    assert outcome.refused == {"a": "Insufficient cpu", "b": "Insufficient cpu"}
    assert outcome.message.startswith("0/2 nodes are available: 2 Insufficient cpu.")
    harness.remove(old)
    assert harness.schedule(pod("big", cpu="4")).node == "b"
    with pytest.raises(ValueError, match="pass it to schedule"):
        harness.add(pod("waiting"))


@pytest.mark.parametrize(
    ("ratings", "scores"),
    [([0.1, 0.2, 0.5], [0, 25, 100]), ([-3, None, -1], [0, 0, 100]), ([7, None, 7], [100, 0, 100])],
)
def test_ratings_are_stretched_over_the_nodes_that_pass(ratings, scores):
    rating = dict(zip("abc", ratings, strict=True)) | {"tiny": 1000}
    mine = plugin(NodePlugin, rate=lambda s, k, n: rating[n.name])
    outcome = Harness(mine, *map(node, "abc"), node("tiny", cpu="1m")).schedule(pod("p"))
    assert outcome.scores == dict(zip("abc", scores, strict=True))


def test_a_plugin_sees_every_documented_field_of_a_real_manifest():
    seen = []

    @dataclass(frozen=True)
    class Look(NodePlugin):
        def key(self, pod, cluster, now):
            seen.append((pod.name, pod.namespace, dict(pod.labels), dict(pod.annotations), now))
            seen.append((pod.priority, pod.created, pod.images, pod.request("memory")))
            return ()

        def check(self, key, node):
            seen.append((node.name, node.labels["size"], dict(node.annotations)))
            pods = [(each.name, each.terminating) for each in node.pods]
            seen.append(
                (node.allocatable("cpu"), node.requested("cpu"), node.requested("pods"), pods)
            )

    manifest = yaml.safe_load("""
        kind: Pod
        metadata:
          name: web
          creationTimestamp: 2026-01-01T00:00:00Z
          labels: {app: web}
          annotations: {rack: r1, berth.dev/fence: "7"}
        spec: {containers: [{name: c, image: "nginx:1", resources: {requests: {memory: 1Ki}}}]}
    """)
    host = node("a", labels={"size": "m"}, annotations={"cost": "3"})
    Harness(Look(), host, pod("old", node="a")).schedule(manifest, now=5)
    assert seen[:4] == [
        ("web", "default", {"app": "web"}, {"rack": "r1"}, 5),
        (0, 1767225600.0, ("nginx:1",), 1024),
        ("a", "m", {"cost": "3"}),
        (4000, 100, 1, [("old", False)]),
    ]
