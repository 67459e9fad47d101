"""What explain, simulate and shadow make of a hint."""

import pytest

from scheduler.analysis.explain.overview import overview
from scheduler.framework.delay import Delay
from tests.analysis.test_shadow import Scene
from tests.support.explaining import NOW, explained, world_of
from tests.support.locality import WAITING, created, near, two_racks
from tests.support.simulation import placed, rehearse


def waiting_for(seconds):
    message = Delay(0, "node a1", 0).message(NOW - seconds)
    shown = {"type": "PodScheduled", "status": "False", "reason": WAITING, "message": message}
    return created(near("a1"), NOW - 3600) | {"status": {"conditions": [shown]}}


@pytest.mark.parametrize(
    ("waited", "sentence", "state"),
    [
        (1.2, "It is waiting 2 s more for node a1.", "blocked"),
        (5, "It is waiting 1 s more for rack a.", "blocked"),
        (6, "is 'anywhere'.", "fits"),
    ],
)
def test_explain_counts_from_the_moment_that_the_scheduler_stored(waited, sentence, state):
    found = explained(*two_racks("a1", "a2"), waiting_for(waited))
    assert sentence in " ".join(found.verdict)
    assert found.state == state


def test_the_overview_tells_a_waiting_pod_from_its_twin_without_a_hint():
    world = world_of(*two_racks("a1"), waiting_for(1), near("", "plain"))
    assert {each.pods[0]: each.cause for each in overview(world).causes} == {
        "default/p": "has room, and waits for a node nearer its data",
        "default/plain": "fits now, taken alone",
    }


def test_explain_ranks_by_level_and_names_a_misspelt_node():
    found = explained(*two_racks(), near("b2,b9"))
    assert [each.node for each in found.ranking[:2]] == ["b2", "b1"]
    assert found.verdict[-1] == "Its annotation berth.dev/near-nodes: there is no node 'b9'."


def test_explain_knows_that_kube_scheduler_reads_no_hint():
    assert (
        explained(*two_racks("a1"), near("a1", schedulerName="default-scheduler")).state == "fits"
    )


def test_simulate_lets_the_wait_pass():
    result = rehearse(*two_racks("a1"), apply=[near("a1")])
    [placement] = (each for each in result.placements if each.pod == "default/p")
    assert (placed(result)["p"], placement.started - placement.arrived) == ("a2", 3)


@pytest.mark.parametrize(
    ("full", "age", "to", "objection"),
    [
        ("", 0, "a1", ""),
        ("", 0, "b1", "Berth would take a1, which is nearer its data"),
        ("a1", 0, "a2", "Berth would wait for node a1"),
        ("a1", 4, "a2", ""),
        ("a1", 4, "b1", "Berth would take a2, which is nearer its data"),
    ],
)
def test_shadow_objects_to_a_far_or_early_bind(full, age, to, objection):
    scene = Scene(*two_racks(*full.split()))
    scene.wait(100)
    scene.place(created(near("a1", schedulerName="other"), scene.now - age), to)
    assert "".join(each.partition("; ")[2] for each in scene.sentences()) == objection
