"""Large gangs in a stream of small jobs: their waits, and what reserving costs in utilisation."""

import json
import math
import random
from collections.abc import Iterator, Sequence
from itertools import count
from statistics import mean
from typing import NamedTuple

from benchmarks.objects import Json
from benchmarks.report import table
from scheduler.analysis.simulation import Scenario, simulate
from scheduler.analysis.simulation.result import Placement
from scheduler.analysis.simulation.sheets import parse_nodes, parse_trace
from scheduler.config.load import load_config
from scheduler.framework.gangs.contracts import ReservationRules
from scheduler.model.errors import BerthError

NONE, RESERVING, BACKFILL = "no reservation", "no backfill", "backfill"
SEEDS = range(5)
OVERESTIMATES = (1, 2, 3)

_CORES = 8  # of a node, and of a member
_SMALL_CORES = (1, 1, 2, 4)
_SHORTEST, _LONGEST = 120, 3600  # seconds of a small job
_GANG_SECONDS = 1800
_GANG_EVERY = 4 * 3600  # more than its longest wait and its run, so that gangs do not queue
_LOAD = 1.1  # what small jobs ask for, as a share of the cluster
_HEAD_START = 3600  # the jobs of this long are there at the start
_WARM_UP = 3600
_PROFILES: dict[str, Json] = {
    NONE: {"plugins": {"multiPoint": {"disabled": [{"name": "Reservations"}]}}},
    RESERVING: {"pluginConfig": [{"name": "Reservations", "args": {"backfill": False}}]},
    BACKFILL: {},
}


class Study(NamedTuple):
    nodes: int = 16  # a gang takes half of them
    gangs: int = 3

    @property
    def end(self) -> int:
        """Of the arrivals, and of the window that is measured."""
        return _WARM_UP + self.gangs * _GANG_EVERY


class Job(NamedTuple):
    name: str
    arrival: int
    duration: int
    cores: int
    slack: float  # from 0 to 1: how much of the overestimate its limit has
    gang: str = ""

    def limit(self, overestimate: float) -> int:
        return math.ceil(self.duration * (1 + self.slack * (overestimate - 1)))


class Outcome(NamedTuple):
    utilisation: float
    waits: list[float]  # of the gangs; infinite if the window ends first
    small_waiting: int  # the fewest at any time in the window


def measure(size: int, repeats: int) -> str:
    """It is simulated, so neither the machine nor a repeat changes it."""
    study, rows = Study(), []
    streams = [list(jobs(study, seed)) for seed in SEEDS]
    without = [run(study, each, NONE, 1) for each in streams]
    rows.append(_row("any", NONE, without, "", ""))
    for factor in OVERESTIMATES:
        reserving, lending = (
            [run(study, each, policy, factor) for each in streams]
            for policy in (RESERVING, BACKFILL)
        )
        limits, longest = "exact" if factor == 1 else f"up to {factor}x", bound(factor)
        if any(wait > longest for each in (*reserving, *lending) for wait in each.waits):
            raise BerthError(f"with {limits} limits, a gang waited for more than {longest:g} s")
        by_seed = [
            won_back([a], [b], [c]) for a, b, c in zip(without, reserving, lending, strict=True)
        ]
        overall = won_back(without, reserving, lending)
        won = f"{overall:.0%} ({min(by_seed):.0%} to {max(by_seed):.0%})"
        rows.append(_row(limits, RESERVING, reserving, f"{longest / 60:.1f}", ""))
        rows.append(_row(limits, BACKFILL, lending, f"{longest / 60:.1f}", won))
    header = ["Limits", "Policy", "Gangs started", "Mean wait, min", "Longest", "Bound"]
    return table([*header, "Utilisation", "Won back (by seed)"], rows)


def bound(overestimate: float) -> float:
    return ReservationRules().after + _LONGEST * overestimate


def won_back(*by_policy: Sequence[Outcome]) -> float:
    without, reserving, lending = (mean(run.utilisation for run in each) for each in by_policy)
    return (lending - reserving) / (without - reserving)


def jobs(study: Study, seed: int) -> Iterator[Job]:
    """Small jobs arrive at random, and their lengths are even on a log scale."""
    dice, at = random.Random(seed), -float(_HEAD_START)
    spread = math.log(_LONGEST / _SHORTEST)
    core_seconds = mean(_SMALL_CORES) * (_LONGEST - _SHORTEST) / spread
    for number in count():
        at += dice.expovariate(_LOAD * study.nodes * _CORES / core_seconds)
        if at >= study.end:
            break
        duration = int(_SHORTEST * math.exp(dice.uniform(0, spread)))
        cores = dice.choice(_SMALL_CORES)
        yield Job(f"small-{number}", max(0, int(at)), duration, cores, dice.random())
    for number in range(study.gangs):
        gang, slack = f"gang-{number}", dice.random()
        for member in range(study.nodes // 2):
            arrival = _WARM_UP + number * _GANG_EVERY
            yield Job(f"{gang}-{member}", arrival, _GANG_SECONDS, _CORES, slack, gang)


def run(study: Study, stream: list[Job], policy: str, overestimate: float) -> Outcome:
    lines = ["name,arrival,duration,cpu,gang,time_limit"]
    lines += [
        f"{job.name},{job.arrival},{job.duration},{job.cores},{job.gang},{job.limit(overestimate)}"
        for job in stream
    ]
    trace, _ = parse_trace("\n".join(lines), "the stream", "default")
    nodes, _ = parse_nodes(f"count,cpu\n{study.nodes},{_CORES}", "the nodes")
    header = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    settings = load_config(json.dumps({**header, "profiles": [_PROFILES[policy]]})).settings
    result = simulate(nodes, Scenario(trace=trace), settings)
    by_name = {each.pod.partition("/")[2]: each for each in result.placements}
    outcome = _judge(study, [(job, by_name[job.name]) for job in stream])
    if not outcome.small_waiting:
        raise BerthError(f"under {policy} the backlog ran out, so utilisation says nothing")
    return outcome


def _judge(study: Study, runs: list[tuple[Job, Placement]]) -> Outcome:
    used, waits, changes = 0.0, dict[str, float](), []
    for job, placement in runs:
        started = math.inf if placement.started is None else placement.started
        used += job.cores * max(0, min(started + job.duration, study.end) - max(started, _WARM_UP))
        if job.gang:
            wait = started - job.arrival if started < study.end else math.inf
            waits[job.gang] = max(waits.get(job.gang, 0), wait)
        else:
            changes += [(float(job.arrival), False), (started, True)]
    waiting, fewest = 0, len(runs)
    for at, has_started in sorted(changes):
        waiting += -1 if has_started else 1
        fewest = min(fewest, waiting) if _WARM_UP <= at < study.end else fewest
    room = study.nodes * _CORES * (study.end - _WARM_UP)
    return Outcome(used / room, list(waits.values()), fewest)


def _row(limits: str, policy: str, runs: list[Outcome], longest: str, won: str) -> list[str]:
    waits = [wait / 60 for each in runs for wait in each.waits]
    ended = [wait for wait in waits if wait < math.inf]
    figures = [f"{mean(ended):.1f}", f"{max(ended):.1f}"] if ended else ["", ""]
    utilisation = f"{mean(each.utilisation for each in runs):.1%}"
    return [limits, policy, f"{len(ended)} of {len(waits)}", *figures, longest, utilisation, won]
