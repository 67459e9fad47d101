import pytest

from scheduler.model.pod import SYSTEM_CRITICAL
from tests.builders import anti_affinity, node, pod
from tests.gang_builders import gang, member, slots
from tests.queue_builders import GPU, into, queue, queued
from tests.support.gangs import bound
from tests.support.objects import budget
from tests.support.queues import evicted, running_by_prefix
from tests.support.rig import Rig


def guaranteed(name, cpu, **spec):
    return queue(name, guaranteed={"cpu": cpu}, **spec)


def on(node_name, queue_name, *cpus, **fields):
    return [
        into(
            queue_name, pod(f"{node_name}{queue_name}-{n}", str(cpu), nodeName=node_name, **fields)
        )
        for n, cpu in enumerate(cpus)
    ]


def test_a_guarantee_of_gpus_alone_is_reclaimed():
    asks = {"memory": "1Gi", GPU: "1"}
    queues = queue("a", guaranteed={GPU: 2}), queue("b")
    rig = Rig(node("n", "8", extra={GPU: "4"}), *queues, *queued("b", 4, extra=asks))
    rig.add(*queued("a", 3, extra=asks))
    rig.finish_terminating()
    rig.wait(400)
    assert running_by_prefix(rig) == {"a": 2, "b": 2}
    assert len(evicted(rig)) == 2


def test_a_queue_above_its_guarantee_evicts_nobody():
    queues = guaranteed("a", "150m"), guaranteed("b", "150m"), guaranteed("c", 0)
    rig = Rig(node("n", "300m"), *queues, *queued("a", 5, "50m"), *queued("c", 1, "50m"))
    rig.add(*queued("a", 1, "50m", prefix="more"))
    rig.wait(1000)
    assert evicted(rig) == []


def test_it_takes_the_fewest_borrowers():
    residents = *on("x", "b", 1, 1, 1, 1), *on("y", "b", 1, 3, priority=50)
    rig = Rig(*slots("x", "y", cpu="4"), guaranteed("a", 4), queue("b"), *residents)
    rig.add(*queued("a", 1, "3"))
    assert evicted(rig) == ["yb-1"]


def test_a_greedy_choice_is_not_the_last_word():
    def asking(name, cpu, memory):
        return into("b", pod(name, cpu, nodeName="n", extra={"memory": memory}))

    residents = asking("both", "3", "3Gi"), asking("cpu", "5", "0"), asking("memory", "0", "5Gi")
    rig = Rig(node("n", "8", "8Gi"), guaranteed("a", 5), queue("b"), *residents)
    rig.add(*queued("a", 1, "5", extra={"memory": "5Gi"}))
    assert evicted(rig) == ["cpu", "memory"]


def test_nobody_is_evicted_unless_the_pod_then_fits_one_node():
    residents = *on("x", "b", 1), *on("x", "c", 1), *on("y", "b", 1), *on("y", "c", 1)
    rig = Rig(*slots("x", "y", cpu="2"), guaranteed("a", 2), queue("b"), guaranteed("c", 2))
    rig.add(*residents, *queued("a", 1, "2"))
    assert evicted(rig) == []
    assert "queue a is below its guarantee" in rig.message_of("a-0")


def test_several_claimants_leave_the_lender_its_guarantee():
    queues = guaranteed("a", 4), guaranteed("b", 3)
    rig = Rig(node("x", "4"), node("y", "3", unschedulable=True), *queues, *queued("b", 4))
    rig.add(*queued("a", 4))
    rig.finish_terminating()
    rig.wait(400)
    assert running_by_prefix(rig) == {"a": 1, "b": 3}


def test_a_victims_replacement_cannot_take_the_room_back():
    rig = Rig(node("n", "1"), guaranteed("a", 1), queue("b"), *queued("b", 2, priority=1000))
    rig.add(*queued("a", 1))
    rig.finish_terminating()
    rig.wait(400)
    assert (list(bound(rig)), evicted(rig)) == (["a-0"], ["b-0"])


def test_a_new_leader_evicts_no_more():
    rig = Rig(*slots("x", "y"), guaranteed("a", 1), queue("b"), *queued("b", 3, priority=9))
    rig.add(*queued("a", 1))
    rig.restart()
    rig.wait(30)
    rig.finish_terminating()
    assert rig.node_of("a-0")
    assert len(evicted(rig)) == 1


def test_a_disruption_budget_is_never_broken():
    guarded = budget({"app": "db"}, 1)
    rig = Rig(node("n", "3"), guaranteed("a", 3), queue("b"), guarded)
    rig.add(*queued("b", 3, labels={"app": "db"}))
    rig.add(*queued("a", 3))
    assert len(evicted(rig)) == 1


def test_it_reclaims_once_a_budget_allows():
    rig = Rig(node("n", "1"), guaranteed("a", 1), queue("b"), guarded := budget({"app": "db"}, 0))
    rig.add(*queued("b", 1, labels={"app": "db"}))
    rig.add(*queued("a", 1))
    assert evicted(rig) == []
    rig.patch(guarded, status={"disruptionsAllowed": 1})
    assert evicted(rig) == ["b-0"]


def test_it_reclaims_once_its_queue_falls_below_the_guarantee():
    residents = *on("x", "a", 1), *on("y", "b", 1)
    rig = Rig(*slots("x", "y"), guaranteed("a", 1), queue("b"), *residents)
    rig.add(*queued("a", 1, nodeSelector={"kubernetes.io/hostname": "y"}))
    assert evicted(rig) == []
    rig.delete(rig.pod("xa-0"))
    assert evicted(rig) == ["yb-0"]


def test_it_reclaims_once_the_other_queue_borrows():
    rig = Rig(*slots("x", "y"), guaranteed("a", 1), guaranteed("b", 1), *on("x", "b", 1))
    rig.add(*queued("a", 1, nodeSelector={"kubernetes.io/hostname": "x"}))
    assert evicted(rig) == []
    rig.add(*queued("b", 1))
    assert evicted(rig) == ["xb-0"]


def test_a_plain_borrower_goes_before_a_gang_and_a_gang_goes_whole():
    members = [into("b", each) for each in gang("g", 3)]
    rig = Rig(*slots("w", "x", "y", "z"), guaranteed("a", 2), queue("b"), *members, *queued("b", 1))
    rig.add(*queued("a", 1))
    assert evicted(rig) == ["b-0"]
    rig.add(*queued("a", 1, prefix="next"))
    assert evicted(rig) == ["b-0", "g-0", "g-1", "g-2"]


def test_a_gang_reclaims_only_if_all_of_it_is_within_the_guarantee():
    rig = Rig(*slots("x", "y", "z"), own := guaranteed("a", 2), queue("b"), *queued("b", 3))
    rig.add(*(into("a", each) for each in gang("g", 3)))
    assert evicted(rig) == []
    rig.patch(own, spec={"guaranteed": {"cpu": 3}})
    rig.wait(2)
    rig.finish_terminating()
    assert running_by_prefix(rig) == {"g": 3}


def test_a_borrower_that_is_in_the_way_by_its_labels_is_the_victim():
    residents = *on("x", "b", 2), into("b", pod("rival", nodeName="x", labels={"app": "db"}))
    rig = Rig(node("x", "4"), guaranteed("a", 1), queue("b"), *residents)
    rig.add(*queued("a", 1, affinity=anti_affinity({"app": "db"})))
    assert evicted(rig) == ["rival"]


def test_a_team_reclaims_for_its_parent_but_not_from_a_sibling():
    tree = guaranteed("org", 2), queue("x", parent="org"), queue("y", parent="org"), queue("z")
    rig = Rig(node("n", "3"), *tree, *on("n", "y", 1), *on("n", "z", 1, 1))
    rig.add(*queued("x", 3))
    rig.finish_terminating()
    assert running_by_prefix(rig) == {"x": 1, "ny": 1, "nz": 1}


def test_a_sibling_that_fills_the_parents_cap_gives_way():
    tree = queue("org", max={"cpu": 2}), guaranteed("x", 1, parent="org"), queue("y", parent="org")
    rig = Rig(node("n", "9"), *tree, *queued("y", 3))
    rig.add(*queued("x", 2))
    rig.finish_terminating()
    assert running_by_prefix(rig) == {"x": 1, "y": 1}


def test_a_queue_keeps_the_gpus_that_it_is_guaranteed_though_it_borrows_cpu():
    queues = queue("a", guaranteed={GPU: 1}), queue("b", guaranteed={GPU: 1, "cpu": 1})
    nodes = node("x", "8", extra={GPU: "1"}), node("y", extra={GPU: "1"}, unschedulable=True)
    rig = Rig(*nodes, *queues, *on("x", "b", 4, extra={GPU: "1"}))
    rig.add(*queued("a", 1, extra={GPU: "1"}))
    assert evicted(rig) == []


def test_pods_in_no_queue_and_of_other_schedulers_are_not_borrowers():
    residents = pod("plain", nodeName="x"), *on("y", "b", 1, schedulerName="other")
    rig = Rig(*slots("x", "y"), guaranteed("a", 2), queue("b"), *residents, *queued("a", 1))
    assert evicted(rig) == []


def test_priority_takes_only_what_is_borrowed_unless_it_is_the_systems():
    rig = Rig(node("n", "2"), guaranteed("a", 1), *queued("a", 2))
    rig.add(pod("high-0", priority=9), pod("high-1", priority=9))
    rig.finish_terminating()
    assert running_by_prefix(rig) == {"a": 1, "high": 1}
    rig.add(pod("critical-0", priority=2_000_000_000))
    rig.finish_terminating()
    assert running_by_prefix(rig) == {"critical": 1, "high": 1}


def test_a_pod_that_never_preempts_does_not_reclaim():
    rig = Rig(node("n", "1"), guaranteed("a", 1), queue("b"), *queued("b", 1))
    rig.add(*queued("a", 1, preemptionPolicy="Never"))
    assert evicted(rig) == []


def test_another_queues_reservation_yields_to_a_guarantee():
    rig = Rig(*slots("x", "y"), guaranteed("a", 1), queue("b"), *queued("b", 1))
    rig.add(*(into("b", each) for each in gang("g", 2)))
    rig.wait(60)
    rig.add(*queued("b", 1, prefix="kept-out"), *queued("a", 1))
    assert running_by_prefix(rig) == {"a": 1, "b": 1}
    assert evicted(rig) == []


def test_a_queue_that_others_victims_take_to_its_guarantee_loses_no_more():
    residents = *on("n", "b", 3, 1), *on("elsewhere", "b", 1)
    nodes = node("n", "4"), node("elsewhere", "9", unschedulable=True)
    rig = Rig(*nodes, guaranteed("a", 4), guaranteed("b", 2), *residents)
    rig.add(*queued("a", 2, "2"))
    assert evicted(rig) == ["nb-0"]


def test_an_overdue_gang_that_may_not_be_released_does_not_keep_waking_itself():
    members = [into("a", each) for each in gang("g", 3, count=5, labels={"app": "db"})]
    nodes = node("n", "3"), node("closed", "9", unschedulable=True)
    rig = Rig(*nodes, guaranteed("a", 9), budget({"app": "db"}, 0), *members[:3])
    rig.delete(*members[:2])
    rig.add(pod("plain", nodeName="n"), *members[3:])
    rig.wait(3600)
    assert (list(bound(rig, "g")), evicted(rig)) == (["g-2"], [])


@pytest.mark.parametrize("priority", [0, SYSTEM_CRITICAL, SYSTEM_CRITICAL + 1000])
@pytest.mark.parametrize("is_gang", [False, True])
def test_a_victims_replacement_leaves_the_reclaimed_room_whatever_its_priority(priority, is_gang):
    borrowers = on("n", "b", 1, 1, priority=priority)
    rig = Rig(node("n", "2"), guaranteed("a", 2), queue("b"), *borrowers)
    rig.add(*queued("a", 1, "2"))
    rig.delete(borrowers[0])
    again = (
        member("again", "g", 1, priority=priority) if is_gang else pod("again", priority=priority)
    )
    rig.add(into("b", again))
    rig.finish_terminating()
    assert (rig.node_of("a-0"), rig.node_of("again")) == ("n", None)
    assert evicted(rig) == ["nb-0", "nb-1"]
