"""A generated week of memory use. No figure in here comes from a real cluster."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from scheduler.state.usage.profile import DAY, Floats

STEP = 300
START = 1_800_000_000  # at 08:00 UTC, so the first and the last day are partial ones
DAYS = np.arange(0, 7 * DAY, STEP) / DAY
_MEDIAN_BYTES = 400 * 2**20


class Mix(NamedTuple):
    size_spread: float  # the sigma of a log-normal distribution
    cycle: float = 0.3  # the most that a day's swing adds to the size, or takes from it
    spiking: float = 0.3  # the share of workloads
    spike_height: float = 0.4  # the median, as a share of the size
    leaking: float = 0.1  # the share of workloads; half of them restart
    leak_rate: float = 0.25  # the most, as a share of the size each day
    stepping: float = 0.0  # the share whose size a release changes, once and for good


MIXES = {
    "unlike": Mix(size_spread=1.0),
    "similar": Mix(size_spread=0.15),
    "leaky": Mix(size_spread=1.0, leaking=0.4),
    # The rule was settled before this one was first run.
    "held out": Mix(0.7, 0.45, 0.5, spike_height=0.6, leaking=0.2, leak_rate=0.4, stepping=0.15),
}


def weeks(mix: Mix, count: int, seed: int) -> Iterator[Floats]:
    """For each workload, its bytes at each of DAYS."""
    random = np.random.default_rng(seed)
    for _ in range(count):
        use = 1 + random.uniform(0, mix.cycle) * np.sin(2 * np.pi * (DAYS + random.random()))
        use += random.normal(0, 0.02, len(DAYS))
        if random.random() < mix.spiking:
            use += _spikes(random, mix.spike_height)
        if random.random() < mix.leaking:
            age = DAYS % random.uniform(0.5, 6) if random.random() < 0.5 else DAYS
            use += age * random.uniform(0.02, mix.leak_rate)
        if random.random() < mix.stepping:
            use[random.integers(len(DAYS)) :] *= random.uniform(0.7, 1.5)
        yield use * _MEDIAN_BYTES * random.lognormal(0, mix.size_spread)


def _spikes(random: np.random.Generator, height: float) -> Floats:
    """From two a week to four a day, each of up to an hour."""
    added = np.zeros(len(DAYS))
    count = random.poisson(np.exp(random.uniform(np.log(2), np.log(28))))
    for start in random.integers(len(DAYS), size=count):
        added[start : start + random.integers(1, 13)] = height * random.lognormal(0, 0.4)
    return added
