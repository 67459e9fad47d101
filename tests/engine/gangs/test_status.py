"""What PodGroups are told, how seldom, and what the metrics say."""

import pytest

from scheduler.engine.actions import Bind, Patch
from scheduler.engine.events import Done, Fault, Refused
from scheduler.engine.gangs.status import MAX_REPEATS, RETRY_SECONDS
from scheduler.model.kinds import POD_GROUPS
from tests.builders import pod
from tests.gang_builders import COSCHEDULING, VOLCANO, gang, in_group, pod_group, slots
from tests.support.gangs import bound, refuse_binds
from tests.support.rig import Rig, config_of

STARTED = {"startTime": "2026-01-01T00:00:00Z"}


def job(api, count=2, **fields):
    members = [in_group(f"job-{n}", "job", api=api, **fields) for n in range(count)]
    return [pod_group("job", api, minMember=count), *members]


def status(rig, api):
    rig.wait(5)
    return rig.server.cluster.get(f"PodGroup.{api}", "default/job").get("status", {})


def as_volcano(*objects):
    return Rig(*objects, settings=config_of(None).also_serving(["volcano"]).settings)


@pytest.mark.parametrize(
    ("api", "end", "phases"),
    [
        (COSCHEDULING, "Succeeded", ["Pending", "Scheduling", "Running", "Running", "Finished"]),
        (COSCHEDULING, "Failed", ["Pending", "Scheduling", "Running", "Running", "Failed"]),
        (VOLCANO, "Succeeded", ["Inqueue", "Running", "Running", "Running", "Completed"]),
    ],
)
def test_the_phase_follows_the_members_and_outlasts_them(api, end, phases):
    _, *members = objects = job(api)
    rig = Rig(*slots("a"), *objects)
    shown = [status(rig, api)]
    rig.add(*slots("b"))
    shown.append(status(rig, api))
    for changed, phase in ((members, "Running"), (members[:1], end), (members[1:], end)):
        for each in changed:
            rig.patch(each, status={"phase": phase, **STARTED})
        shown.append(status(rig, api))
    assert [each["phase"] for each in shown] == phases
    assert [each["running"] for each in shown] == [0, 0, 2, 1, 0]
    assert shown[-1][end.lower()] == 2
    rig.delete(*members)
    assert status(rig, api) == shown[-1]


def test_a_start_costs_one_write_after_its_binds_and_a_restart_none():
    rig = Rig(*slots("a", cpu="50"), *job(VOLCANO, 50))
    rig.wait(60)
    writes = [type(each) for each in rig.actions if isinstance(each, Bind | Patch)]
    assert writes == [Bind] * 50 + [Patch]
    rig.restart()
    rig.wait(60)
    assert len(rig.sent(Patch)) == 1


def test_a_group_is_unknown_only_once_its_rest_is_refused():
    rig = Rig(*slots("a", "b"))
    rig.stalls = lambda write: isinstance(write, Bind) and write.pod.name == "job-1"
    rig.add(*job(VOLCANO))
    assert status(rig, VOLCANO)["phase"] == "Inqueue"
    refuse_binds(rig, "job-1")
    rig.stalls = lambda write: False
    assert status(rig, VOLCANO)["phase"] == "Unknown"


def test_a_group_without_pods_is_enqueued_only_under_volcanos_name():
    group = pod_group("job", VOLCANO, minMember=2)
    assert status(Rig(group), VOLCANO) == {}
    assert status(as_volcano(group), VOLCANO)["phase"] == "Inqueue"
    assert status(as_volcano(pod_group("job", minMember=2)), COSCHEDULING) == {}


def test_another_schedulers_group_is_left_alone():
    assert status(as_volcano(*job(VOLCANO, schedulerName="other")), VOLCANO) == {}


def test_a_mistake_shows_until_it_is_mended():
    rig = as_volcano(group := pod_group("job", VOLCANO, minMember=0))
    shown = status(rig, VOLCANO)
    assert shown["phase"] == "Pending"
    assert "minMember is 0" in shown["conditions"][0]["message"]
    rig.patch(group, spec={"minMember": 2})
    assert status(rig, VOLCANO) == {"phase": "Inqueue", "running": 0, "succeeded": 0, "failed": 0}
    rig.add(in_group("job-0", "job", api=VOLCANO))
    assert "has 1 of its 2 members" in status(rig, VOLCANO)["conditions"][0]["message"]


def test_another_writer_wins_in_the_end_and_wakes_no_gang():
    group, *_ = objects = job(COSCHEDULING)
    rig = Rig(*slots("a"), *objects)
    attempts = rig.attempts
    for n in range(10):
        rig.patch(group, status={"phase": "Scheduling", "running": n})
        rig.wait(2.5)
    assert (len(rig.sent(Patch)), rig.attempts) == (MAX_REPEATS, attempts)


def test_a_refused_write_is_tried_again_slowly():
    rig = Rig(*slots("a", "b"), *job(COSCHEDULING))
    rig.answer_to = lambda write: Refused(write, 403, "forbidden")
    rig.wait(2 * RETRY_SECONDS)
    assert len(rig.sent(Patch)) == 2
    rig.answer_to = rig.server.perform
    assert status(rig, COSCHEDULING)["phase"] == "Scheduling"


def test_a_write_that_changes_nothing_is_not_repeated_for_ever():
    rig = Rig(*slots("a", "b"), *job(COSCHEDULING))
    rig.answer_to = lambda write: Done(write, write.version)
    rig.wait(600)
    assert len(rig.sent(Patch)) == MAX_REPEATS


def test_a_fault_holds_the_members_of_that_api_alone():
    rig = Rig(*slots("a", cpu="8"))
    rig.settle()
    rig.handle(Fault(POD_GROUPS[VOLCANO], "no right"))
    rig.add(*job(VOLCANO), pod("plain"), pod_group("x", minMember=1), in_group("x", "x"))
    rig.wait(60)
    assert bound(rig).keys() == {"plain", "x"}
    assert rig.message_of("job-0").endswith(f"PodGroups of {VOLCANO}: no right")
    rig.handle(Fault(POD_GROUPS[VOLCANO], ""))
    rig.wait(15)
    assert len(bound(rig, "job")) == 2


def test_the_figures_count_gangs_not_pods():
    rig = Rig(*slots("a", "b", "c"), blocker := pod("blocker"))
    figures = rig.engine.gang_figures
    refuse_binds(rig, "job-2")
    rig.add(*gang("job", 3, says={"gang_timeout": "20s"}))
    rig.wait(60)
    assert (figures.waiting, figures.reservations, figures.released) == (1, 1, 0)
    rig.delete(blocker)
    rig.wait(90)
    assert (figures.reservations, figures.released) == (0, 1)
