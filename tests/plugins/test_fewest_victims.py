import pytest

from scheduler.engine.actions import Evict
from scheduler.framework.post_filter import Plan
from scheduler.plugins.preemption import quest
from tests.builders import HOSTNAME, configuration, node, pod
from tests.claim_builders import CSI, bound_pair, csi_node, mounting, node_named, nodes_with
from tests.generate.preemptions import controlled
from tests.reference.matching import REQUIRED
from tests.support.objects import budget, running
from tests.support.rig import Rig
from tests.support.watches import parse

URGENT = pod("urgent", "4", priority=10)


def having(*names):
    plugins = {"multiPoint": {"enabled": [{"name": each} for each in names]}}
    return configuration(profiles=[{"schedulerName": "berth", "plugins": plugins}])


@pytest.mark.parametrize("plugins", [(), ("FewestVictims",)])
def test_priority_bands_spare_the_pods_of_the_preemptors_band(plugins):
    def evicted(cpu, *more):
        rig = Rig(
            node("n"),
            running("peer", "n", "3", priority=1_000_000),
            running("batch", "n", "1", priority=999_999),
            config=having(*plugins, *more),
        )
        rig.add(pod("urgent", cpu, priority=2_000_000))
        return rig.names(Evict)

    assert evicted("3") == ["peer"]
    assert evicted("3", "PriorityBands") == []
    assert evicted("1", "PriorityBands") == ["batch"]


def victims(*objects, preemptor=URGENT):
    """Upstream's, then those of FewestVictims."""
    rigs = [Rig(*objects, config=config) for config in (None, having("FewestVictims"))]
    for rig in rigs:
        rig.add(preemptor)
    return tuple(sorted(rig.names(Evict)) for rig in rigs)


def one_large_and_four_small(host="n", **of_large):
    small = [running(f"{host}{at}", host, started=9) for at in range(4)]
    return [node(host, "8"), running(f"{host}-large", host, "4", **of_large), *small]


def replica(name, host, cpu="4", **fields):
    return controlled(running(name, host, cpu, **fields), "ReplicaSet")


def names(plan):
    return sorted(victim.name for victim in plan.victims)


def asking(rig):
    """The plugin, and the attempt of URGENT as a context."""
    decider = rig.engine.deciders["berth"]
    return decider.profile.post_filters[-1], decider.attempting(parse(URGENT), 0)


SMALL = ["n0", "n1", "n2", "n3"]


def test_one_large_pod_goes_in_place_of_four_small_ones():
    assert victims(*one_large_and_four_small()) == (SMALL, ["n-large"])


def test_the_preemptor_binds_once_that_pod_has_gone():
    rig = Rig(*one_large_and_four_small(), config=having("FewestVictims"))
    rig.add(URGENT)
    rig.finish_terminating()
    assert (rig.node_of("urgent"), rig.names(Evict)) == ("n", ["n-large"])


def test_the_smallest_set_may_be_on_a_node_that_upstream_passes_over():
    halves = [node("m"), running("m0", "m", "2"), running("m1", "m", "2")]
    assert victims(*halves, *one_large_and_four_small()) == (["m0", "m1"], ["n-large"])


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("DaemonSet", {}),
        ("Node", {}),
        (None, {}),
        ("ReplicaSet", {"nodeSelector": {HOSTNAME: "n"}}),
        ("ReplicaSet", {"affinity": {"nodeAffinity": {REQUIRED: node_named("n")}}}),
        ("ReplicaSet", {"affinity": {"nodeAffinity": {REQUIRED: nodes_with(HOSTNAME, "n")}}}),
        ("StatefulSet", {"volumes": mounting("local")}),
    ],
)
def test_a_deployments_pod_goes_before_one_that_cannot_move(kind, fields):
    stuck = controlled(running("stuck", "n", "4", started=9, **fields), kind)
    objects = [node("n", "8"), *bound_pair("local", on="n"), replica("web", "n"), stuck]
    assert victims(*objects) == (["stuck"], ["web"])


@pytest.mark.parametrize(
    "fields",
    [
        {"affinity": {"nodeAffinity": {REQUIRED: nodes_with(HOSTNAME, "n", "m")}}},
        {"volumes": mounting("remote")},
    ],
)
def test_the_youngest_goes_if_it_can_move_too(fields):
    young = replica("young", "n", started=9, **fields)
    objects = [node("n", "8"), *bound_pair("remote"), replica("old", "n"), young]
    assert victims(*objects) == (["young"], ["young"])


def test_a_pod_that_is_replaced_is_judged_afresh():
    first = replica("a", "n", started=9)
    rig = Rig(node("n"), node("m"), first, replica("b", "m"), config=having("FewestVictims"))
    assert names(rig.preview(URGENT).plan) == ["a"]
    rig.add(node("o"), controlled(running("daemon", "o", "4", started=30), "DaemonSet"))
    rig.delete(first)
    rig.add(controlled(first, None))
    assert names(rig.preview(URGENT).plan) == ["b"]


def test_priority_and_budgets_come_before_the_count():
    assert victims(*one_large_and_four_small(priority=1)) == (SMALL, SMALL)
    guarded = one_large_and_four_small(labels={"app": "db"})
    assert victims(budget({"app": "db"}, 0), *guarded) == (SMALL, SMALL)


def test_a_budget_is_not_broken_where_upstream_only_marks_a_victim():
    def guarding(app, allowed):
        return budget({"app": app}, allowed) | {"metadata": {"name": app, "namespace": "default"}}

    # Upstream marks `second`, though its budget allows one eviction. `db` is marked too.
    web = [
        running("first", "m", "0", labels={"app": "web"}),
        running("second", "m", "2", labels={"app": "web"}, started=1),
        running("other", "m", "2"),
    ]
    db = [
        running("db", "n", "4", labels={"app": "db"}),
        *(running(f"db{at}", "n", labels={"app": "db"}, started=9) for at in range(4)),
    ]
    objects = [node("m"), node("n", "8"), *web, *db, guarding("web", 1)]
    assert victims(*objects, guarding("db", 0)) == (["other", "second"], ["other", "second"])
    assert victims(*objects, guarding("db", 1))[1] == ["db"]


def test_terminating_pods_are_not_traded_for_a_running_one():
    objects = one_large_and_four_small()
    rig = Rig(*objects, config=having("FewestVictims"))
    for each in objects[2:]:
        rig.server.terminate(each)
    rig.settle()
    assert names(rig.preview(URGENT).plan) == SMALL


def test_a_higher_preemptor_shares_the_victims_of_an_earlier_one():
    objects = [node("n", "8"), replica("old", "n"), replica("young", "n", started=9)]
    rig = Rig(*objects, config=having("FewestVictims"))
    rig.stalls = lambda write: isinstance(write, Evict)
    rig.add(URGENT)
    rig.add(node("m"), replica("youngest", "m", started=30))
    assert names(rig.preview(pod("higher", "4", priority=20)).plan) == ["young"]


def test_a_pod_that_the_preemptor_needs_stays():
    term = {"labelSelector": {"matchLabels": {"app": "cache"}}, "topologyKey": HOSTNAME}
    needy = pod("needy", "4", priority=10, affinity={"podAffinity": {REQUIRED: [term]}})
    objects = one_large_and_four_small(labels={"app": "cache"})
    assert victims(*objects, preemptor=needy) == ([], SMALL)


def test_a_filter_that_states_no_shortfall_counts():
    objects = [
        *one_large_and_four_small()[:-1],
        running("n3", "n", started=9, volumes=mounting("theirs")),
        csi_node("n", {CSI: 1}),
        *bound_pair("theirs"),
        *bound_pair("mine"),
    ]
    preemptor = pod("urgent", "4", priority=10, volumes=mounting("mine"))
    assert victims(*objects, preemptor=preemptor) == (SMALL, ["n-large", "n3"])


def test_upstreams_victims_stand_when_the_steps_run_out(monkeypatch):
    monkeypatch.setattr(quest, "MAX_STEPS", 3)
    assert victims(*one_large_and_four_small()) == (SMALL, SMALL)


def test_plans_for_extenders_are_the_smallest_of_each_node():
    halves = [node("o"), running("o0", "o", "2"), running("o1", "o", "2")]
    objects = [*one_large_and_four_small("n"), *one_large_and_four_small("m", started=1), *halves]
    plugin, attempting = asking(Rig(*objects, config=having("FewestVictims")))
    with attempting as attempt:
        plans = plugin.plans(attempt, 5, set())
        assert list(map(names, plans)) == [["m-large"], ["n-large"], ["o0", "o1"]]
        assert sorted(plans, key=Plan.cost) == plans
        assert list(map(names, plugin.plans(attempt, 1, {"m"}))) == [["n-large"]]


def test_a_plan_for_one_node_keeps_the_victims_that_are_given():
    rig = Rig(*one_large_and_four_small(), node("empty"), config=having("FewestVictims"))
    plugin, attempting = asking(rig)
    with attempting as attempt:
        row, empty = (attempt.cluster.nodes.row_of[each] for each in ("n", "empty"))
        assert names(plugin.make_room_on(attempt, row, set())) == ["n-large"]
        assert names(plugin.make_room_on(attempt, row, {"default/n2"})) == ["n-large", "n2"]
        assert plugin.make_room_on(attempt, empty, set()) is None
