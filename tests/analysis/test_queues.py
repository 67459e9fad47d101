"""Queues in a world, and in capacity, simulations and the shadow."""

import pytest

from scheduler.analysis.capacity import compact, headroom
from scheduler.analysis.queues.overview import reports_of
from scheduler.analysis.schedulers import Schedulers
from scheduler.analysis.simulation.rules import rules_in_force
from scheduler.analysis.workloads import workload_of_pod
from scheduler.model.errors import BerthError
from tests.analysis.test_schedulers import lease
from tests.analysis.test_shadow import Scene
from tests.builders import node, pod
from tests.queue_builders import LABEL, into, queue, real_queue
from tests.support.explaining import world_of
from tests.support.simulation import (
    evicted,
    pending,
    placed,
    rehearse,
    replica,
    scenario_of,
    snapshot_of,
    workload,
)

THEIRS = {"schedulerName": "default-scheduler"}
NODES = [node(f"n{n}") for n in range(5)]


def deployment(name, replicas, **spec):
    made = workload("Deployment", name, replicas, **spec)
    made["spec"]["template"]["metadata"]["labels"] = {"app": name, LABEL: name}
    return made


def test_a_cap_runs_out_within_a_round_of_the_nodes():
    world = world_of(*NODES, real_queue("org", max={"cpu": 7}), real_queue("a", parent="org"))
    found = headroom(world, workload_of_pod(into("a", pod("p")), world.snapshot))
    assert (found.copies, found.is_cut_short) == (7, False)
    assert [(each.reason, each.nodes) for each in found.limits] == [
        ("held by queue org: 7 of 7 CPU in use", 5)
    ]


@pytest.mark.parametrize(("cap", "fields"), [(21, {}), (7, THEIRS)])
def test_nodes_run_out_where_no_cap_does(cap, fields):
    world = world_of(*NODES, real_queue("a", max={"cpu": cap}))
    found = headroom(world, workload_of_pod(into("a", pod("p", **fields)), world.snapshot))
    assert (found.copies, found.limits[0].reason) == (20, "Insufficient cpu")
    assert any("No queue holds" in note for note in found.caveats) == bool(fields)


def test_pods_beyond_a_max_or_of_a_deleted_queue_are_repacked_like_any():
    running = [into("ab"[n % 2], pod(f"p{n}", nodeName=f"n{n}")) for n in range(4)]
    found = compact(world_of(*NODES, real_queue("a", max={"cpu": 1}), *running))
    assert (found.needed, found.staying, found.unplaced) == (1, [], [])


def test_a_simulation_takes_queues_from_manifests():
    result = rehearse(*NODES, apply=[deployment("a", 5), real_queue("a", max={"cpu": 3})])
    assert (len(placed(result)), len(pending(result))) == (3, 2)
    assert result.pending[0].reason == "It is held by queue a: 3 of 3 CPU in use."


@pytest.mark.parametrize("fields", [{}, THEIRS])
def test_a_simulation_reclaims_whichever_scheduler_the_profile_stands_in_for(fields):
    running = [into("b", replica(f"b-{n}", "n0", priority=9, **fields)) for n in range(4)]
    queues = real_queue("a", guaranteed={"cpu": 2}), real_queue("b")
    result = rehearse(NODES[0], *running, *queues, apply=[deployment("a", 3, **fields)])
    assert sorted(name[0] for name in placed(result)) == ["a", "a"]
    assert [(name[0], cause) for name, cause, _ in evicted(result)] == [("b", "preempted")] * 2


def test_by_the_rules_in_force_kube_scheduler_keeps_to_no_cap():
    objects, apply = [*NODES, real_queue("a", max={"cpu": 3})], [deployment("a", 5, **THEIRS)]
    snapshot = snapshot_of(*objects)
    rules = rules_in_force(snapshot, scenario_of(snapshot, apply), Schedulers(snapshot))
    result = rehearse(*objects, settings=rules.settings, apply=apply)
    assert len(placed(result)) == 5
    assert any('the pods of "default-scheduler"' in note for note in result.notes)


def test_a_manifest_of_a_queue_that_cannot_be_used_is_refused():
    with pytest.raises(BerthError, match=r"a test: Queue\.berth\.dev a: .*its weight is 0"):
        rehearse(*NODES, apply=[real_queue("a", weight=0)])


def test_the_shadow_goes_by_queues_for_the_scheduler_that_it_judges():
    others = {"schedulerName": "other"}
    scene = Scene(node("n1"), queue("default", max={"cpu": 1}))
    scene.place(pod("first", **others), "n1")
    scene.wait(60)
    scene.place(pod("second", **others), "n1")
    assert scene.verdicts() == {"bind agreed": 1, "bind disagreed": 1}
    assert "beyond the max of queue default" in scene.sentences()[0]


def test_a_world_follows_a_name_that_passes_to_berth_and_back():
    running, waiting = (
        pod("old", nodeName="n0", schedulerName="mine"),
        pod("new", schedulerName="mine"),
    )
    world = world_of(NODES[0], real_queue("default"), running, waiting)

    def standing():
        [report] = reports_of(world)
        return report.used.get("pods", 0), report.pending

    assert standing() == (0, 0)
    world.add(lease("kube-system/mine", "mine"))
    assert standing() == (1, 1)
    world.remove("Lease", "kube-system/mine")
    assert standing() == (0, 0)
