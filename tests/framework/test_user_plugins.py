"""Users' plugins in the engine: what they see, and what happens when they go wrong."""

import sys
from asyncio import CancelledError
from dataclasses import dataclass

import numpy as np
import pytest
from smallest_first import SmallestFirst
from team_cap import TeamCap

from scheduler import Hold, NodePlugin, Plugin, QueuePlugin, Reads, Reason, testing
from scheduler.engine.actions import Bind, Evict
from scheduler.framework.guard import runner
from tests.builders import configuration, enabling, node, pod
from tests.support.objects import running
from tests.support.rig import Rig, settings_of

RED, ODD = {"team": "red"}, {"odd": "yes"}
NO = Reason("no")


def rig_with(plugin_type, *objects, **args):
    settings = settings_of(enabling(plugin_type.__name__, **args), plugin_type)
    return Rig(*objects, settings=settings)


def ordered_by(plugin_type, *objects):
    order = {"enabled": [{"name": plugin_type.__name__}], "disabled": [{"name": "*"}]}
    config = configuration(profiles=[{"schedulerName": "berth", "plugins": {"queueSort": order}}])
    return Rig(*objects, settings=settings_of(config, plugin_type))


def for_odd_pods(base, **members):
    key = {"key": lambda self, pod, cluster, now: pod.labels.get("odd")}
    return type("Faulty", (base,), key | members)


def ones(self, key, rows):
    return np.ones(rows.size)


def fail(error):
    raise error


FAULTS = {
    "failed at test_user_plugins.py:": (NodePlugin, {"check": lambda s, k, n: 1 / 0}),
    "KeyError: 'rack'": (NodePlugin, {"rate": lambda s, k, n: n.labels["rack"]}),
    "SystemExit: 3": (NodePlugin, {"check": lambda s, k, n: sys.exit(3)}),
    "check() gave True, where it must give a Reason": (NodePlugin, {"check": lambda s, k, n: True}),
    "check() gave False": (NodePlugin, {"check": lambda s, k, n: False}),
    "rate() gave '5', where": (NodePlugin, {"rate": lambda s, k, n: "5"}),
    "an infinite score": (NodePlugin, {"rate": lambda s, k, n: float("inf")}),
    "some text as the reason": (NodePlugin, {"check": lambda s, k, n: Reason(7)}),
    "gave None, where it must give pairs": (Plugin, {"filter": lambda s, k, r: None}),
    "where it must give pairs": (Plugin, {"filter": lambda s, k, r: np.ones(r.size, bool)}),
    "gave an array of bool with the shape (1,)": (
        Plugin,
        {"filter": lambda s, k, r: [(NO, np.ones(1, bool))]},
    ),
    "gave an array of int64": (Plugin, {"filter": lambda s, k, r: [(NO, r.requested("cpu"))]}),
    "score() gave 3, where": (Plugin, {"score": lambda s, k, r: 3}),
    "with the shape (2, 1)": (Plugin, {"score": lambda s, k, r: np.ones((r.size, 1))}),
    "outside 0 to 100": (Plugin, {"score": ones, "normalise": lambda s, k, raw: raw * 101}),
    "normalise() gave None": (Plugin, {"score": ones, "normalise": lambda s, k, raw: None}),
    "a hashable value": (Plugin, {"key": lambda s, p, c, n: [1] if p.labels else None}),
    "only a filter may": (
        Plugin,
        {"key": lambda s, p, c, n: Hold("x") if p.labels else None, "score": ones},
    ),
    "node.pods needs `reads = Reads.PODS`": (
        NodePlugin,
        {"reads": Reads.AMOUNTS, "rate": lambda s, k, n: len(n.pods)},
    ),
    "requested() needs `reads = Reads.AMOUNTS`": (
        NodePlugin,
        {"reads": Reads.NODE, "rate": lambda s, k, n: n.requested("cpu")},
    ),
    "count(per=...) needs `reads = Reads.CLUSTER`": (
        Plugin,
        {"reads": Reads.PODS, "score": lambda s, k, r: r.count(RED, per="zone")},
    ),
    "cluster.count() needs": (
        NodePlugin,
        {"key": lambda s, p, c, n: c.count(RED) if p.labels else None},
    ),
    "as text, not None": (Plugin, {"score": lambda s, k, r: r.count({"team": None})}),
    "has no attribute 'setdefault'": (
        Plugin,
        {"key": lambda s, p, c, n: p.labels.setdefault("a", "b") if p.labels else None},
    ),
    "key() gave a Reason": (Plugin, {"key": lambda s, p, c, n: NO if p.labels else None}),
    ": StopIteration": (NodePlugin, {"check": lambda s, k, n: next(iter(n.pods))}),
    "CancelledError": (NodePlugin, {"check": lambda s, k, n: fail(CancelledError)}),
    "has no data": (NodePlugin, {"fetch": lambda s: 1, "rate": lambda s, k, n: s.data}),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_fails_that_pods_attempt_and_nothing_else(message):
    base, members = FAULTS[message]
    rig = rig_with(for_odd_pods(base, **members), node("a"), node("b"))
    rig.add(pod("odd", labels=ODD), pod("plain"))
    assert (rig.node_of("odd"), rig.reason_of("odd")) == (None, "SchedulerError")
    assert rig.message_of("odd").startswith("Berth cannot schedule this pod: the plugin Faulty ")
    assert message in rig.message_of("odd")
    assert rig.node_of("plain")


def test_a_pod_is_placed_once_the_node_that_broke_the_plugin_is_mended():
    needs_rack = for_odd_pods(NodePlugin, check=lambda s, k, n: None if n.labels["rack"] else NO)
    rig = rig_with(needs_rack, node("a"), pod("odd", labels=ODD))
    rig.patch(node("a"), metadata={"labels": {"rack": "r1"}})
    rig.wait(1)
    assert rig.node_of("odd") == "a"


def test_changing_a_column_in_place_harms_no_other_rule():
    def vandalise(self, key, rows):
        for column in (rows.requested("cpu"), rows.allocatable("cpu")):
            column[:] += 1000
        return [(NO, np.zeros(rows.size, bool))]

    rig = rig_with(type("Vandal", (Plugin,), {"filter": vandalise}), node("a", cpu="2"))
    rig.add(*(pod(f"p{n}") for n in range(3)))
    assert rig.names(Bind) == ["p0", "p1"]


def test_columns_have_no_entry_for_a_node_that_is_gone():
    seen = []

    def note(self, key, rows):
        seen.append(rows.allocatable("cpu").tolist())
        return rows.label("kubernetes.io/hostname", len)

    rig = rig_with(type("Note", (Plugin,), {"score": note, "reads": Reads.NODE}), *map(node, "abc"))
    rig.delete(node("b"))
    rig.add(pod("web"))
    assert seen == [[4000, 4000]]


def test_only_changed_nodes_are_asked_about_again_even_to_explain_a_refusal():
    asked = []

    @dataclass(frozen=True)
    class Counting(TeamCap):
        def check(self, key, node):
            asked.append(node.name)
            return super().check(key, node)

    rig = rig_with(Counting, *map(node, "abcdef"), limit=1)
    rig.add(*(pod(f"p{n}", labels=RED) for n in range(8)))
    assert sorted(asked) == sorted("abcdef" * 2)
    assert "6 node(s) were at the team's limit" in rig.message_of("p7")


READS = {
    "nothing": (lambda node: 1, 1),
    "a label": (lambda node: len(node.labels.get("size", "")), 3),
    "a label, if there": (lambda node: "size" in node.labels and len(node.labels["size"]), 3),
    "an amount": (lambda node: node.allocatable("cpu") - node.requested("cpu"), 4),
    "a count": (lambda node: node.count(RED), 2),
    "one thing, then another": (lambda node: node.count(RED) or node.allocatable("cpu"), 3),
    "pods": (lambda node: sum(len(pod.name) for pod in node.pods), 61),
    "its name": (lambda node: len(node.name), 300),
    "every label": (lambda node: sum(map(len, node.labels.values())), 300),
}


@pytest.mark.parametrize("what", READS)
def test_nodes_that_read_the_same_share_a_call_and_get_the_answer_they_would_alone(what):
    (rate, most_calls), calls = READS[what], []
    sizes = [{}, {"size": "s"}, {"size": "large"}]
    nodes = [testing.node(f"n{n}", cpu=str(2 + n % 2), labels=sizes[n % 3]) for n in range(300)]
    pods = [testing.pod(f"p{n}", labels=RED, node=f"n{n}") for n in range(0, 300, 5)]
    mine = type("Mine", (NodePlugin,), {"rate": lambda s, k, n: calls.append(1) or rate(n)})
    rig = rig_with(mine, *nodes, *pods)
    rig.preview(pod("web"))
    assert len(calls) <= most_calls
    # It compares each node's result with that of asking about the node alone.
    assert len(testing.Harness(mine(), *nodes, *pods).schedule(testing.pod("web")).scores) == 300


def test_a_refused_pod_wakes_when_a_teammate_leaves():
    old = running("old", "a", labels=RED)
    rig = rig_with(TeamCap, node("a"), old, pod("new", labels=RED), limit=1)
    assert rig.reason_of("new") == "Unschedulable"
    rig.delete(old)
    assert rig.node_of("new") == "a"


def test_preemption_evicts_the_teammate_and_the_place_is_held_for_the_preemptor():
    others = running("old", "a", labels=RED), running("stranger", "a", priority=-5)
    rig = rig_with(TeamCap, node("a"), *others, pod("urgent", labels=RED, priority=9), limit=2)
    rig.add(pod("second", labels=RED, priority=9))
    assert (rig.node_of("urgent"), rig.names(Evict)) == ("a", ["old"])
    rig.stalls = lambda write: isinstance(write, Bind)
    rig.add(pod("rival", labels=RED))
    rig.finish_terminating()
    assert rig.names(Bind) == ["urgent", "second"]


def test_held_room_counts_as_requested():
    def check(self, key, node):
        return None if node.requested("cpu") <= 3000 else Reason("node(s) were busy")

    quiet = for_odd_pods(NodePlugin, check=check, reads=Reads.AMOUNTS)
    rig = rig_with(quiet, node("a"), running("victim", "a", "2"), pod("big", "3", priority=9))
    rig.add(pod("odd", "0", labels=ODD))
    assert "1 node(s) were busy" in rig.message_of("odd")


@dataclass(frozen=True)
class Allowed(NodePlugin):
    reads = Reads.NODE

    def fetch(self):
        raise AssertionError("the engine does no I/O")

    def key(self, pod, cluster, now):
        return Hold("frozen") if self.data is None else self.data.get(pod.name, "")

    def check(self, key, node):
        return None if node.name in (key, self.data.get("*")) else NO


def test_new_data_replaces_cached_results_and_wakes_the_pods_that_it_refused():
    rig = rig_with(Allowed, node("a"), node("b"))
    rig.feed("Allowed", None)
    rig.add(pod("one"), pod("two"), pod("three"))
    assert (rig.reason_of("one"), rig.message_of("one")) == ("SchedulerError", "frozen")
    rig.feed("Allowed", {})
    assert "2 no" in rig.message_of("one")
    rig.feed("Allowed", {"three": "a"})  # sets apart pods that slept as one
    assert rig.names(Bind) == ["three"]
    rig.feed("Allowed", {"*": "b"})  # the same key, with another result
    assert (rig.node_of("one"), rig.node_of("two")) == ("b", "b")


def test_a_hold_that_counts_pods_is_lifted_when_one_leaves():
    def key(self, pod, cluster, now):
        return Hold("full") if cluster.count(RED, namespace=pod.namespace) else None

    old, elsewhere = running("old", "a", labels=RED), running("x", "a", labels=RED, namespace="x")
    rig = rig_with(type("Quota", (Plugin,), {"key": key}), node("a"), old, elsewhere, pod("new"))
    assert rig.message_of("new") == "full"
    rig.delete(old)
    assert rig.node_of("new") == "a"


def test_pods_whose_keys_count_other_pods_wake_apart():
    def key(self, pod, cluster, now):
        return "crowded" if cluster.count(pod.labels) else None

    members = {"key": key, "check": lambda s, k, n: NO, "reads": Reads.CLUSTER}
    olds = [running(f"old-{team}", "a", labels={"team": team}) for team in ("red", "blue")]
    rig = rig_with(type("Mine", (NodePlugin,), members), node("a"), *olds)
    rig.add(*(pod(team, labels={"team": team}) for team in ("red", "blue")))
    rig.delete(olds[1])
    assert rig.names(Bind) == ["blue"]


def test_keys_that_cannot_be_compared_stop_nothing():
    odd = type("Odd", (), {"__hash__": lambda s: 1, "__eq__": lambda s, other: 1 / 0})
    members = {
        "key": lambda s, p, c, n: (odd(),),
        "check": lambda s, k, n: NO,
        "reads": Reads.CLUSTER,
    }
    rig = rig_with(type("Mine", (NodePlugin,), members), node("a"), pod("one"), pod("two"))
    assert rig.reason_of("one") == rig.reason_of("two") == "Unschedulable"


def test_reasons_that_name_each_node_are_bounded(monkeypatch):
    monkeypatch.setattr(runner, "_MAX_NUMBERED", 100)
    members = {"key": lambda s, p, c, n: p.name, "check": lambda s, k, n: Reason(f"{k}\n{n.name}")}
    rig = rig_with(type("Wordy", (NodePlugin,), members), *(node(f"n{i}") for i in range(100)))
    for name in ("p0", "p1", "p2", "p3"):
        rig.add(pod(name))
        assert rig.message_of(name).count(f"1 {name} n") == 64
        assert "36 node(s) had other reasons from Wordy" in rig.message_of(name)


def test_a_queue_order_decides_who_gets_the_room():
    rig = ordered_by(SmallestFirst, node("a", "3"), pod("big", "3"), pod("mid", "2"), pod("small"))
    assert rig.names(Bind) == ["small", "mid"]


@pytest.mark.parametrize("rank", [lambda: 1 / 0, lambda: "high", lambda: (1, None), lambda: np.nan])
def test_a_pod_that_cannot_be_ranked_fails_alone_until_it_can(rank):
    faulty = type("Faulty", (QueuePlugin,), {"rank": lambda s, pod: rank() if pod.labels else 0})
    rig = ordered_by(faulty, node("a"), pod("odd", labels=ODD), pod("plain"))
    assert rig.names(Bind) == ["plain"]
    assert "the plugin Faulty" in rig.message_of("odd")
    rig.patch(rig.pod("odd"), metadata={"labels": {"odd": None}})
    assert rig.node_of("odd") == "a"


def test_new_data_ranks_waiting_pods_again():
    members = {"fetch": lambda s: "", "data": "ab", "rank": lambda s, pod: s.data.index(pod.name)}
    rig = ordered_by(type("Listed", (QueuePlugin,), members), node("n"))
    rig.server.create(pod("a"))
    rig.server.create(pod("b"))
    rig.catch_up()
    rig.feed("Listed", "ba")
    assert rig.names(Bind) == ["b", "a"]
