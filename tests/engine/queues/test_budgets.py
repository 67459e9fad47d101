"""A budget's status lags the evictions, and a reclaim must not break it even so."""

import pytest

from scheduler.engine.actions import Evict
from scheduler.engine.events import Unsure
from scheduler.engine.queues.debits import LAG_SECONDS
from tests.builders import node
from tests.gang_builders import gang
from tests.queue_builders import into, queue, queued
from tests.support.objects import budget
from tests.support.queues import evicted
from tests.support.rig import Rig

GUARDED = budget({"app": "db"}, 1)


@pytest.fixture
def rig():
    rig = Rig(node("n", "3"), queue("a", guaranteed={"cpu": 3}), queue("b"), GUARDED)
    rig.add(*queued("b", 3, labels={"app": "db"}))
    return rig


def reclaim_twice(rig):
    rig.add(*queued("a", 2))
    rig.finish_terminating()
    rig.wait(30)
    assert len(evicted(rig)) == 1


def test_a_victim_that_has_gone_counts_until_the_status_shows_it(rig):
    reclaim_twice(rig)
    rig.patch(GUARDED, status={"disruptionsAllowed": 0})
    rig.patch(GUARDED, status={"disruptionsAllowed": 1})
    assert len(evicted(rig)) == 2


def test_a_status_that_never_shows_it_is_believed_in_the_end(rig):
    reclaim_twice(rig)
    rig.wait(LAG_SECONDS - 30)
    assert len(evicted(rig)) == 2


def test_a_gang_counts_the_victims_of_others(rig):
    rig.add(*queued("a", 1))
    rig.add(*(into("a", each) for each in gang("g", 2, "500m")))
    assert len(evicted(rig)) == 1


def test_an_eviction_in_doubt_counts(rig):
    def doubt(write):
        return Unsure(write, "timed out") if isinstance(write, Evict) else rig.server.perform(write)

    rig.answer_to = doubt
    rig.add(*queued("a", 2))
    rig.wait(30)
    assert len(evicted(rig)) > len(set(evicted(rig))) == 1
