import math

import pytest

from scheduler.engine import queue
from tests.properties import promises
from tests.properties.seeds import seeds
from tests.properties.storm import Storm


@pytest.fixture(autouse=True)
def no_sweep(monkeypatch):
    """It would hide a missed wake-up."""
    monkeypatch.setattr(queue, "SWEEP_SECONDS", math.inf)


def weather(seed):
    storm = Storm(seed, sole_writer=seed % 2 == 0)
    cluster = storm.server.cluster
    for _ in range(4):
        storm.rage(250)
        storm.calm()
        promises.check_at_rest(cluster, storm.config)
        for _ in range(4):  # alone, so that no other change makes up for a missed one
            storm.change_one_thing()
            storm.calm()
            promises.check_at_rest(cluster, storm.config)
    storm.rage(100)
    for obj in storm.dice.sample(cluster.objects(), len(cluster.objects())):
        storm.server.delete(obj)
    storm.calm()
    promises.check_nothing_is_kept(storm.engine)
    return storm


@pytest.mark.parametrize("seed", seeds(24))
def test_every_promise_holds_through_faults_and_changes(seed):
    weather(seed)
