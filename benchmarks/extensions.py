"""What a user's plugin costs Berth, and what Berth as an extender costs kube-scheduler."""

import sys
from collections.abc import Sequence
from statistics import median

from benchmarks import latency, objects, workloads
from benchmarks.contestants import (
    ADDED,
    ALL_NODES,
    BERTH,
    REPLACING,
    UPSTREAM,
    WITH_LOOP,
    WITH_PLUGIN,
)
from benchmarks.race import Result, races
from benchmarks.report import table
from scheduler.model.errors import BerthError

_WITH_THE_RULE = (WITH_PLUGIN, WITH_LOOP, ADDED, REPLACING)


def plugin_cost(size: int, repeats: int) -> str:
    return _compare((BERTH, WITH_PLUGIN, WITH_LOOP), workloads.teams(size), repeats)


def extender_cost(size: int, repeats: int) -> str:
    """With a fifth of the pods: kube-scheduler is slow once it scores every node."""
    contestants = UPSTREAM, ALL_NODES, ADDED, REPLACING
    return _compare(contestants, workloads.teams(size, size // 5), repeats)


def extender_latency(size: int, repeats: int) -> str:
    rows = []
    for name in ("basic", "unique", "anti", "spread", "teams"):
        workload = {**workloads.WORKLOADS, "teams": workloads.teams}[name](size)
        contestant = WITH_PLUGIN if name == "teams" else BERTH
        runs = [latency.measure(workload, contestant) for _ in range(repeats)]
        rows.append([name, *(f"{median(each) * 1000:.1f}" for each in zip(*runs, strict=True))])
    return table(["Workload", "Median, ms", "p99, ms"], rows)


def _compare(contestants: Sequence[str], workload: objects.Workload, repeats: int) -> str:
    """Against the first. They take turns, so that a slow spell of the machine hits all."""
    runs: dict[str, list[Result]] = {name: [] for name in contestants}
    for name, result in races([*contestants] * repeats, workload):
        if result.faults and name in _WITH_THE_RULE:
            raise BerthError(f"{name}: {result.faults[0]}")
        runs[name].append(result)
        print(f"teams, {name}: {result.pods_per_second:,.0f} pods/s", file=sys.stderr)
    rates = {name: median(run.pods_per_second for run in runs[name]) for name in contestants}
    rows = [
        [
            name,
            f"{rate:,.0f}",
            f"{rate / rates[contestants[0]] - 1:+.0%}",
            f"{median(run.last_bind.cpu_seconds for run in runs[name]):.1f}",
        ]
        for name, rate in rates.items()
    ]
    return table(["Contestant", "Pods/s", "Change", "Scheduler's CPU, s"], rows)


PARTS = {"plugin": plugin_cost, "extender": extender_cost, "latency": extender_latency}
