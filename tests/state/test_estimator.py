import numpy as np
import pytest

from scheduler.model.usage import Reading
from scheduler.model.workload import WorkloadKey
from scheduler.state.usage import estimator
from scheduler.state.usage.profile import DAY, DAYS_KEPT, Profile

START, STEP = 20_000.0 * DAY, 300.0


def profile_of(*phases):
    """Each phase is a value and its seconds."""
    values = np.concatenate(
        [np.full(int(seconds / STEP), float(value)) for value, seconds in phases]
    )
    profile = Profile()
    profile.add_all(START + STEP * np.arange(len(values)), values, STEP)
    return profile


@pytest.mark.parametrize("percentile", [10, 50, 90, 99, 100])
def test_a_percentile_is_at_most_a_bucket_too_high(percentile):
    values, profile = np.random.default_rng(1).lognormal(15, 1, 5000), Profile()
    profile.add_all(np.full(5000, START), values, 1.0)
    assert 0.999 <= profile.percentile(percentile) / np.percentile(values, percentile) <= 1.06


def test_it_rises_within_an_hour_and_falls_over_days():
    assert profile_of((100, 7 * DAY), (1000, 3600)).likely(90) > 950
    assert profile_of((1000, 7 * DAY), (100, 3 * DAY)).likely(90) > 950
    assert profile_of((1000, 7 * DAY), (100, 7 * DAY)).likely(90) < 110


def test_samples_give_the_same_in_any_order_singly_or_at_once():
    dice = np.random.default_rng(2)
    times, values = START + dice.uniform(0, 30 * DAY, 2000), dice.uniform(0, 900, 2000)
    whole, singly = Profile(), Profile()
    whole.add_all(times, values, STEP)
    for at, value in zip(times.tolist(), values.tolist(), strict=True):
        singly.add(at, value, STEP)
    assert (singly.daily_peaks, singly.covered_seconds) == (
        whole.daily_peaks,
        whole.covered_seconds,
    )
    assert singly.recent == pytest.approx(whole.recent)
    assert singly.percentile(90) == whole.percentile(90)


def test_gaps_replicas_and_values_that_are_no_amounts_cover_nothing():
    profile = profile_of((5, 3600), (np.nan, DAY), (-1, DAY), (np.inf, DAY), (5, 3600))
    profile.add(START, 5, STEP)
    profile.add(START + 5 * DAY, np.nan, STEP)
    assert (profile.covered_seconds, profile.peak) == (7200, 5)


def test_years_of_samples_take_bounded_space_and_old_peaks_go():
    profile = Profile()
    for day in range(3000):
        profile.add(START + day * DAY, 3000.0 - day, 60)
    assert (len(profile.daily_peaks), profile.peak) == (DAYS_KEPT, DAYS_KEPT)
    assert 2 <= profile.percentile(50) <= 3.2


def test_the_containers_that_were_measured_longest_ago_go_first(monkeypatch):
    monkeypatch.setattr(estimator, "MAX_CONTAINERS", 100)
    known, keys = estimator.Estimator(), [WorkloadKey("n", "Job", str(n)) for n in range(300)]
    for number, key in enumerate(keys):
        known.observe(key, {"main": Reading(START, 15, 1, 1)}, 60)
        known.observe(keys[0], {f"c{number}": Reading(START + number, 15, 1, 1)}, 60)
    assert len(known) == 100
    assert len(known.containers(keys[0])) == estimator.MAX_CONTAINERS_EACH
    assert known.containers(keys[-1])
    assert not known.containers(keys[1])
