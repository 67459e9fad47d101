"""Which gangs that are short get released, and which members count as having done their work."""

import pytest

from scheduler.engine.actions import Evict
from tests.builders import pod
from tests.gang_builders import gang, in_group, member, pod_group, slots
from tests.support.gangs import bound, refuse_binds, started
from tests.support.objects import budget
from tests.support.rig import Rig


def of_job(job, name, size=2):
    made = member(name, "g", size)
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": job, "uid": job, "controller": True}
    made["metadata"]["ownerReferences"] = [owner]
    return made


def succeed(rig, *names):
    for name in names:
        rig.patch(pod(name), status={"phase": "Succeeded"})


def lose_with_its_node(rig, name):
    rig.delete(*slots(rig.node_of(name)), pod(name))


@pytest.mark.parametrize("restarts", [False, True])
def test_a_running_job_outlives_a_minimum_that_is_raised_past_the_room(restarts):
    group = pod_group("g", minMember=2)
    rig = Rig(*slots("a", "b"), group, in_group("m0", "g"), in_group("m1", "g"))
    rig.patch(group, metadata={"generation": 2}, spec={"minMember": 3})
    rig.add(in_group("m2", "g"))
    if restarts:
        rig.restart()
    rig.wait(5000)
    assert bound(rig).keys() == {"m0", "m1"}


def test_a_rollout_that_cannot_be_placed_leaves_the_old_revision_running():
    rig = Rig(*slots("a", "b"), *gang("g", 2, labels={"pod-template-hash": "old"}))
    rig.delete(pod("g-1"))
    rig.add(member("new", "g", 2, "64", labels={"pod-template-hash": "new"}))
    rig.wait(5000)
    assert bound(rig).keys() == {"g-0"}


@pytest.mark.parametrize(("covered", "evicted"), [("db", []), ("other", ["g-0"])])
def test_a_budget_keeps_what_is_left_of_a_gang_that_has_run(covered, evicted):
    rig = Rig(*slots("a", "b"), budget({"app": covered}, 0), *gang("g", 2, labels={"app": "db"}))
    lose_with_its_node(rig, "g-1")
    rig.add(member("new", "g", 2, labels={"app": "db"}))
    rig.wait(5000)
    assert rig.names(Evict) == evicted


def test_a_short_timeout_for_the_start_does_not_end_an_old_job():
    group = pod_group("g", minMember=2, scheduleTimeoutSeconds=10)
    rig = Rig(*slots("a", "b"), group, *(started(in_group(f"m{n}", "g"), n) for n in "ab"))
    rig.wait(3600)
    lose_with_its_node(rig, "mb")
    rig.add(in_group("new", "g"))
    rig.wait(599)
    assert rig.names(Evict) == []
    rig.wait(2)
    assert rig.names(Evict) == ["ma"]


def test_a_member_that_ends_well_when_told_to_stop_has_not_done_its_work():
    rig = Rig(*slots("a", "b"), of_job("j", "m0"), of_job("j", "m1"))
    for name in ("m0", "m1"):
        rig.patch(pod(name), metadata={"deletionTimestamp": "1970-01-01T00:00:00Z"})
    succeed(rig, "m0", "m1")
    rig.add(of_job("j", "again"))
    assert rig.node_of("again") is None


def test_a_second_run_under_one_name_is_released_like_the_first():
    rig = Rig(*slots("a", "b"), of_job("one", "m0"), of_job("one", "m1"))
    succeed(rig, "m0", "m1")
    refuse_binds(rig, "n1")
    rig.add(of_job("two", "n0"), of_job("two", "n1"))
    rig.wait(700)
    assert rig.names(Evict) == ["n0"]


def test_a_retry_starts_alone_when_the_other_jobs_of_its_gang_have_succeeded():
    members = of_job("x", "x0", 3), of_job("x", "x1", 3), of_job("y", "y0", 3)
    rig = Rig(*slots("a", "b", "c"), *members)
    succeed(rig, "x0", "y0")
    rig.patch(pod("x1"), status={"phase": "Failed"})
    rig.add(of_job("x", "retry", 3))
    assert rig.node_of("retry")


def test_members_that_succeeded_still_count_once_they_are_deleted():
    rig = Rig(*slots("a", "b", "c"), *(of_job("j", f"m{n}", 3) for n in range(3)))
    succeed(rig, "m0")
    rig.delete(pod("m0"), pod("m1"))
    rig.add(of_job("j", "retry", 3))
    assert rig.node_of("retry")


def test_a_start_that_an_earlier_leader_left_half_done_is_released():
    first, second, _ = gang("g", 3)
    second["metadata"]["creationTimestamp"] = "1970-01-01T00:00:00Z"
    rig = Rig(*slots("a"), started(first, "a"), second)
    rig.wait(601)
    assert rig.names(Evict) == ["g-0"]


def test_a_tenant_cannot_lengthen_the_time_that_room_is_kept_for_it():
    group = pod_group("g", minMember=1, minResources={"cpu": "2"}, scheduleTimeoutSeconds=10**6)
    rig = Rig(*slots("a", "b"), group, in_group("driver", "g"))
    rig.add(pod("stranger"))
    assert rig.node_of("stranger") is None
    rig.wait(620)
    assert rig.node_of("stranger")


def test_a_member_that_is_replaced_at_once_leaves_the_gang_unschedulable():
    rig = Rig(*slots("a"), *gang("g", 2))
    rig.wait(10)
    rig.delete(pod("g-1"))
    rig.wait(1)
    rig.add(member("new", "g", 2))
    rig.wait(10)
    assert {rig.reason_of("g-0"), rig.reason_of("new")} == {"Unschedulable"}
