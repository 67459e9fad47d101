"""Gangs in a storm of faults and changes; `gang_promises` has the checks."""

import pytest

from scheduler.engine.gangs import recovery, sleepers
from scheduler.engine.gangs.bench import Bench
from scheduler.engine.gangs.recovery import Recovery
from scheduler.engine.gangs.sleep import Sleep
from scheduler.engine.preparing import Fellows
from tests.properties.gang_storm import Contest, GangStorm
from tests.properties.seeds import seeds


@pytest.mark.parametrize("seed", seeds(10))
def test_every_promise_holds(seed, monkeypatch):
    if seed % 3 == 0:  # or no gang would ever doze here
        monkeypatch.setattr(sleepers, "MAX_ALERT", 1)
    GangStorm(seed).run()


@pytest.mark.parametrize("seed", seeds(10))
def test_competing_gangs_all_run_in_the_end(seed):
    Contest(seed).run()


def do_nothing(*_):
    pass


def time_out_early(*args, timeout_of=recovery.timeout_of):
    return timeout_of(*args) / 2


@pytest.mark.parametrize(
    ("owner", "method", "broken", "complaint"),
    [
        (Sleep, "is_ended_by", do_nothing, "was left asleep"),
        (Bench, "_tell_mistake", do_nothing, "has no condition"),
        (Fellows, "are_waiting", False, "is placed without its gang"),
        (Recovery, "release", do_nothing, "stays partly bound"),
        (recovery, "timeout_of", time_out_early, "is released early"),
    ],
)
def test_a_broken_engine_is_caught(monkeypatch, owner, method, broken, complaint):
    monkeypatch.setattr(owner, method, broken)
    for seed in range(2, 60, 2):
        try:
            GangStorm(seed).run()
        except AssertionError as error:
            if complaint in str(error):
                return
    pytest.fail(f"no storm complained: {complaint}")
