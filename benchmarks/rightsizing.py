"""Recommends from the first days of a generated week, and judges on the rest.

The baseline gives every workload one figure as its request and its limit: the 99th percentile of
all samples of those first days. Nothing is timed, so the result depends only on the seeds.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from benchmarks.report import table
from benchmarks.rightsizing_weeks import DAYS, MIXES, START, STEP, Mix, weeks
from scheduler.analysis.rightsizing.recommending import Rule, recommend
from scheduler.model.requests import MEMORY
from scheduler.model.usage import Series
from scheduler.model.workload import WorkloadKey
from scheduler.state.usage.estimator import Estimator
from scheduler.state.usage.profile import DAY, Floats

WORKLOADS = 300
SEEDS = range(5)
_DAYS_SEEN = (4, 2)
_LEAST_SAVED = 0.3


class Outcome(NamedTuple):
    requests: float  # bytes, in all
    limits: float
    samples_over: float  # the share above their limit
    workloads_over: float  # the share that are ever above it
    samples_over_request: float


class Trial(NamedTuple):
    ours: Outcome
    baseline: Outcome

    @property
    def saved(self) -> float:
        return 1 - self.ours.requests / self.baseline.requests


def trial(mix: Mix, seed: int, days_seen: float = _DAYS_SEEN[0]) -> Trial:
    uses, is_seen = np.array([*weeks(mix, WORKLOADS, seed)]), days_seen > DAYS
    past, future, times = uses[:, is_seen], uses[:, ~is_seen], START + DAYS[is_seen] * DAY
    estimator, sizes = Estimator(), []
    for index, values in enumerate(past):
        workload = WorkloadKey("study", "Deployment", str(index))
        estimator.learn(workload, Series("study", "pod", "main", MEMORY, STEP, times, values))
        found = recommend(MEMORY, estimator.containers(workload)["main"].memory, Rule(), times[-1])
        assert found is not None
        sizes.append((found.request, found.limit))
    requests, limits = np.array(sizes, float).T
    for_all = np.full(WORKLOADS, np.percentile(past, 99))
    return Trial(_judge(future, requests, limits), _judge(future, for_all, for_all))


def _judge(future: Floats, requests: Floats, limits: Floats) -> Outcome:
    is_over, is_over_request = future > limits[:, None], future > requests[:, None]
    shares = is_over.mean(), is_over.any(axis=1).mean(), is_over_request.mean()
    return Outcome(float(requests.sum()), float(limits.sum()), *map(float, shares))


def measure(size: int, repeats: int) -> str:
    """Neither argument applies."""
    header = ["Mix", "Days seen", "Less reserved, %", "Samples over, %", "Baseline"]
    header += ["Workloads over, %", "Baseline", "Seeds that meet each", "Above request, %"]
    header += ["Limits, % of baseline"]
    rows = [
        [name, str(days), *_cells([trial(mix, seed, days) for seed in SEEDS])]
        for days in _DAYS_SEEN
        for name, mix in MIXES.items()
    ]
    title = f"Generated use: {WORKLOADS} workloads; the mean of {len(SEEDS)} seeds, and the range."
    return f"{title}\n\n{table(header, rows)}"


def _cells(trials: list[Trial]) -> list[str]:
    met = (
        sum(each.saved >= _LEAST_SAVED for each in trials),
        sum(ours.samples_over <= baseline.samples_over for ours, baseline in trials),
        sum(ours.workloads_over <= baseline.workloads_over for ours, baseline in trials),
    )
    return [
        _spread((each.saved for each in trials), 0),
        _spread((each.ours.samples_over for each in trials), 2),
        _spread((each.baseline.samples_over for each in trials), 2),
        _spread((each.ours.workloads_over for each in trials), 1),
        _spread((each.baseline.workloads_over for each in trials), 1),
        ", ".join(map(str, met)),
        f"{100 * np.mean([each.ours.samples_over_request for each in trials]):.0f}",
        f"{100 * np.mean([ours.limits / baseline.limits for ours, baseline in trials]):.0f}",
    ]


def _spread(shares: Iterable[float], places: int) -> str:
    percents = 100 * np.array([*shares])
    mean, least, most = (f"{f(percents):.{places}f}" for f in (np.mean, np.min, np.max))
    return f"{mean} ({least} to {most})"
