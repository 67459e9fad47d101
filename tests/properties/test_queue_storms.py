"""Queues in a storm of faults and changes; `queue_promises` has the checks."""

import pytest

from scheduler.engine.queues.askers import Askers
from scheduler.engine.queues.desk import QueueDesk
from scheduler.framework.queues.rights import Rights, Title
from scheduler.framework.queues.toll import Assessor
from scheduler.plugins.preemption.queues.choosing import Survey
from scheduler.plugins.queues import Queues
from tests.properties import queue_promises
from tests.properties.queue_storm import QueueStorm
from tests.properties.seeds import complains, seeds


@pytest.mark.parametrize("seed", seeds(20))
def test_every_promise_holds(seed):
    QueueStorm(seed).run()


@pytest.mark.parametrize(
    ("owner", "method", "result", "complaint"),
    [
        (Queues, "filter", (), "is bound past a max"),
        (Rights, "borrows", True, "loses what it is guaranteed"),
        (Rights, "title", Title.LOWER, "is evicted because of a mistake"),
        (Assessor, "_overdrawn", (), "breaks a budget"),
        (Assessor, "_broken_by", {}, "is left broken"),
        (Survey, "plans", [], "could evict"),
        (QueueDesk, "_retry_all", None, "was left, but fits"),
        (Askers, "_excesses", [], "asks for a node that"),
    ],
)
def test_a_broken_engine_is_caught(monkeypatch, owner, method, result, complaint):
    monkeypatch.setattr(owner, method, lambda *_: result)
    assert complains(QueueStorm, complaint)


def test_evictions_without_end_are_caught(monkeypatch):
    monkeypatch.setattr("scheduler.framework.queues.rights.claim_of", lambda queue, *_: queue)
    monkeypatch.setattr(Rights, "is_protected", lambda *_: False)
    monkeypatch.setattr(queue_promises, "check_plan", lambda *_: [])
    assert complains(QueueStorm, "evictions never stop")
