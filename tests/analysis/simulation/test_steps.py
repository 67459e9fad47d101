"""Each step of a scenario, and the controllers that answer it."""

import pytest

from scheduler.analysis.simulation import planning, simulate
from scheduler.model.errors import BerthError
from tests.builders import ZONE, daemon_set, node, pod, priority_class
from tests.support.objects import running
from tests.support.rig import settings_of
from tests.support.simulation import (
    evicted,
    of,
    pending,
    placed,
    rehearse,
    replica,
    scenario_of,
    short,
    snapshot_of,
    usage,
    workload,
)

EAST, WEST = {ZONE: "east"}, {ZONE: "west"}


def budget(app="web", name="budget", status=None, **spec):
    made = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget"}
    made["metadata"] = {"name": name, "namespace": "default"}
    made["spec"] = {"selector": {"matchLabels": {"app": app}} if app else {}, **spec}
    return made | ({"status": status} if status else {})


def test_a_workload_fills_the_room_and_the_rest_is_pending_with_the_engines_reason():
    result = rehearse(node("a", cpu="2"), apply=[workload("Deployment", "web", 3)])
    [group] = result.pending
    assert (len(placed(result)), len(group.pods), result.ok) == (2, 1, False)
    assert group.reason.startswith("0/1 nodes are available: 1 Insufficient cpu.")


def test_a_pod_that_was_pending_before_is_told_apart_and_fails_nothing():
    result = rehearse(node("a"), pod("huge", cpu="9"), apply=[pod("small")])
    assert [(g.pods, g.pending_before) for g in result.pending] == [([], ["default/huge"])]
    assert result.ok
    assert result.waits.pods == 1


def test_the_reason_is_that_of_the_end():
    result = rehearse(node("a"), pod("huge", cpu="9"), add=["a=2"])
    assert result.pending[0].reason.startswith("0/3 nodes")


def test_a_gated_pod_is_pending():
    result = rehearse(node("a"), apply=[pod("p", schedulingGates=[{"name": "example.com/go"}])])
    assert result.pending[0].reason == "Held by scheduling gates: example.com/go."


def test_the_arguments_are_left_as_they_were():
    snapshot = snapshot_of(node("a"), node("b"), replica("web-a", "a"))
    before = {kind: dict(objects) for kind, objects in snapshot.objects.items()}
    scenario = scenario_of(snapshot, [workload("StatefulSet", "db", 2)], add=["a"], drain=["a"])
    first, second = (simulate(snapshot, scenario, settings_of()) for _ in range(2))
    assert first == second
    assert {kind: objects for kind, objects in snapshot.objects.items() if objects} == before


def test_a_victim_keeps_its_room_for_its_grace_period_and_comes_back():
    victim = replica("web-a", "a", cpu="4", terminationGracePeriodSeconds=45)
    urgent = pod("urgent", cpu="4", priorityClassName="high")
    result = rehearse(node("a"), victim, apply=[priority_class("high", 10), urgent])
    assert evicted(result) == [("web-a", "preempted", False)]
    assert result.evictions[0].by == "default/urgent"
    assert (placed(result), result.waits.max) == ({"urgent": "a"}, 45)
    assert pending(result) == ["web-a-new0"]


def test_a_pod_that_names_a_full_or_absent_node_is_rejected():
    named = [pod(f"p{n}", cpu="3", nodeName=name) for n, name in enumerate("aaz")]
    result = rehearse(node("a"), apply=named)
    assert placed(result) == {"p0": "a"}
    assert evicted(result) == [("p1", "rejected", True), ("p2", "rejected", True)]


def test_a_drain_moves_replicas_loses_bare_pods_and_leaves_daemons():
    staying = [replica("logs-a", "a", kind="DaemonSet"), of("Node", "a", running("static", "a"))]
    moving = [replica("web-a", "a"), replica("db-0", "a", kind="StatefulSet"), running("bare", "a")]
    result = rehearse(node("a", cpu="8"), node("b"), *staying, *moving, drain=["a"])
    assert placed(result) == {"web-a-new0": "b", "db-0": "b"}
    assert evicted(result) == [
        ("bare", "drained", True),
        ("db-0", "drained", False),
        ("web-a", "drained", False),
    ]
    assert {each.pod: each.started for each in result.placements} == {
        "default/web-a-new0": 0,
        "default/db-0": 30,
    }
    assert (result.ok, result.nodes.total, usage(result).final) == (False, 1, 0.5)


WEB = [replica(f"web-{letter}", "a") for letter in "abc"]


@pytest.mark.parametrize(
    ("budgets", "room", "staying"),
    [
        ([budget(maxUnavailable=1)], "3", 0),
        ([budget(maxUnavailable=1)], "1", 1),
        ([budget(minAvailable=3)], "3", 3),
        ([budget(minAvailable="50%")], "0", 2),
        ([budget(maxUnavailable="50%")], "0", 1),
        ([budget(None, maxUnavailable=0)], "3", 3),
        ([budget("other", maxUnavailable=0)], "3", 0),
        ([budget(minAvailable=2, status={"currentHealthy": 2, "desiredHealthy": 2})], "3", 3),
        ([budget(minAvailable=2, status={"disruptionsAllowed": 0, "expectedPods": 0})], "3", 0),
        ([budget(maxUnavailable=3), budget(name="second", maxUnavailable=3)], "3", 3),
    ],
)
def test_a_drain_goes_as_far_as_budgets_allow(budgets, room, staying):
    result = rehearse(node("a"), node("b", cpu=room), *WEB, *budgets, drain=["a"])
    names = [each["metadata"]["name"] for each in budgets]
    blocked = [(short(each.budgets), len(each.pods)) for each in result.blocked]
    assert blocked == ([(names, staying)] if staying else [])
    assert (len(result.evictions), result.ok) == (3 - staying, not staying)


def test_a_budget_from_a_manifest_counts_too():
    result = rehearse(node("a"), node("b"), *WEB, apply=[budget(minAvailable=3)], drain=["a"])
    assert len(result.blocked[0].pods) == 3


def test_preemption_sees_an_allowance_that_has_been_used():
    web = [replica(f"web-{name}", name, cpu="4") for name in "ab"]
    urgent = [pod(f"urgent-{n}", cpu="4", priorityClassName="high") for n in range(2)]
    cluster = [*map(node, "abc"), *web, replica("db-c", "c", cpu="4", priority=5)]
    apply = [priority_class("high", 10), *urgent]
    result = rehearse(*cluster, budget(maxUnavailable=1), apply=apply)
    assert [name[:-2] for name, _, _ in evicted(result)][:2] == ["web", "db"]


def test_pods_of_a_lost_zone_go_at_once_whatever_their_budget():
    nodes = [node("a", labels=EAST), node("b", labels=WEST)]
    result = rehearse(*nodes, *WEB, budget(maxUnavailable=0), lose_zones=["east"])
    assert (set(placed(result).values()), len(placed(result))) == ({"b"}, 3)
    assert (result.seconds, result.ok) == (0, True)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"kind": "StatefulSet"}, "stays Terminating"),
        ({"tolerations": [{"operator": "Exists"}]}, "tolerates an unreachable node for ever"),
    ],
)
def test_some_pods_of_a_lost_zone_are_not_replaced(fields, words):
    nodes = [node("a", labels=EAST), node("b", labels=WEST)]
    result = rehearse(*nodes, replica("db-0", "a", **fields), lose_zones=["east"])
    assert (placed(result), len(pending(result)), result.ok) == ({}, 1, False)
    assert words in result.pending[0].reason


def test_a_lost_zone_still_counts_for_spread():
    spread = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"}
    spread["labelSelector"] = {"matchLabels": {"app": "web"}}
    web = workload("Deployment", "web", 2, topologySpreadConstraints=[spread])
    nodes = [node("a", labels=EAST), node("b", labels=WEST)]
    result = rehearse(*nodes, apply=[web], lose_zones=["east"])
    assert "topology spread" in result.pending[0].reason


@pytest.mark.parametrize(("policy", "uncreated"), [("OrderedReady", 2), ("Parallel", 0)])
def test_an_ordered_stateful_set_stops_at_its_first_pending_pod(policy, uncreated):
    db = workload("StatefulSet", "db", 5, cpu="2", more={"podManagementPolicy": policy})
    result = rehearse(node("a"), apply=[db])
    assert (list(placed(result)), pending(result)) == (["db-0", "db-1"], ["db-2", "db-3", "db-4"])
    assert sum(len(g.pods) for g in result.pending if "Not created" in g.reason) == uncreated


def test_an_ordered_stateful_set_replaces_its_pods_in_order():
    db = [replica(f"db-{n}", "a", cpu=cpu, kind="StatefulSet") for n, cpu in enumerate("31")]
    result = rehearse(node("a"), node("b", cpu="2"), *db, drain=["a"])
    assert (placed(result), pending(result)) == ({}, ["db-0", "db-1"])


@pytest.mark.parametrize(
    "known", [[daemon_set("logs")], [daemon_set("logs", priorityClassName="absent")], []]
)
def test_a_new_node_gets_its_daemons_before_pending_pods_take_the_room(known):
    waiting = [pod(f"p{n}", priority=5, preemptionPolicy="Never") for n in range(7)]
    logs = replica("logs-a", "a", kind="DaemonSet")
    result = rehearse(node("a"), logs, *known, *waiting, add=["a=1"])
    on_new = sorted(name[:4] for name, where in placed(result).items() if where == "a-new1")
    assert on_new == ["logs", "p3", "p4", "p5"]
    assert result.ok


def test_a_node_from_a_manifest_gets_the_daemons_that_select_it():
    daemons = [daemon_set("logs"), daemon_set("gpu", nodeSelector={"gpu": "yes"})]
    result = rehearse(*daemons, apply=[node("b"), daemon_set("metrics")])
    assert sorted(name.partition("-")[0] for name in placed(result)) == ["logs", "metrics"]


POOLS = [node("n1", labels={"pool": "old"} | EAST), node("n2", labels={"pool": "new"}), node("n3")]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("n1", ["n1"]),
        ("n3, n1", ["n3", "n1"]),
        ("node/n2", ["n2"]),
        ("pool=old", ["n1"]),
        ("pool != old", ["n2", "n3"]),
        ("pool in (old, new),pool!=old", ["n2"]),
        ("!pool", ["n3"]),
        (ZONE, ["n1"]),
    ],
)
def test_nodes_to_drain_are_named_or_selected(text, names):
    assert list(scenario_of(snapshot_of(*POOLS), drain=[text]).drained) == names


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"drain": ["n11"]}, "there is no node 'n11'; did you mean n1?"),
        ({"drain": ["pool=odl"]}, "did you mean pool=old"),
        ({"drain": ["pool=(old"]}, "is not a label selector"),
        ({"drain": [""]}, "there is no node ''; the cluster has n1, n2, n3"),
        ({"lose_zones": ["East"]}, "there is no zone 'East'; did you mean east?"),
        ({"add": ["n1=many"]}, "takes NODE=COUNT"),
        ({"add": ["3=1"]}, "there is no node '3'"),
        ({"add": ["n1=50001"]}, "limit of 50,000"),
    ],
)
def test_a_wrong_name_is_refused_with_near_ones(flags, message):
    with pytest.raises(BerthError) as raised:
        scenario_of(snapshot_of(*POOLS), **flags)
    assert message in str(raised.value)


def test_the_pods_of_daemon_sets_are_limited(monkeypatch):
    monkeypatch.setattr(planning, "MAX_DAEMON_PODS", 4)
    snapshot = snapshot_of(*POOLS, daemon_set("logs"))
    assert scenario_of(snapshot, [daemon_set("metrics")]).workloads
    with pytest.raises(BerthError, match="limit of 4 pods"):
        scenario_of(snapshot, [daemon_set("metrics")], add=["n1=1"])


def test_a_pod_of_a_trace_cannot_take_the_name_of_another():
    with pytest.raises(BerthError, match="two pods named default/web"):
        rehearse(node("a"), running("web", "a"), trace="name,cpu\nweb,1")
