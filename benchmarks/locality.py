"""Jobs that read replicated blocks: how near to them their pods run, and how long they wait."""

import json
import random
from collections import Counter
from collections.abc import Iterator
from itertools import count
from statistics import mean, quantiles
from typing import NamedTuple

from benchmarks.report import table
from scheduler.analysis.simulation import Scenario, simulate
from scheduler.analysis.simulation.scenario import Arrival
from scheduler.config.load import load_config
from scheduler.model.errors import BerthError
from scheduler.model.labels import ZONE
from scheduler.model.pod import Pod, parse_pod
from scheduler.model.snapshot import Snapshot

SEEDS = range(5)
LOADS = (0.5, 0.8, 0.95)
NO_HINT = None
WAITS = (NO_HINT, 0, 3, 10)

_SLOTS = 4  # of a node
_RACK_SIZE = 8
_JOB_SIZES = (1, 2, 4, 8, 16, 32)
_SHORTEST, _LONGEST = 10, 50  # seconds of a task, wherever it runs
_WARM_UP = 60
_EPOCH = 1_800_000_000


class Study(NamedTuple):
    nodes: int = 64
    seconds: int = 600  # of arrivals


class Task(NamedTuple):
    name: str
    arrival: float
    duration: float
    replicas: tuple[int, ...]  # the nodes that have its block


class Outcome(NamedTuple):
    on_node: float  # shares of the tasks
    in_rack: float  # and on none of its nodes
    waits: list[float]


def measure(size: int, repeats: int) -> str:
    """It is simulated, so neither the machine nor a repeat changes it."""
    study, rows = Study(), []
    for load in LOADS:
        streams = [list(tasks(study, load, seed)) for seed in SEEDS]
        by_wait = {wait: [run(study, each, wait) for each in streams] for wait in WAITS}
        rows += [_row(load, wait, runs, by_wait[0]) for wait, runs in by_wait.items()]
    header = ["Load", "Wait per level", "On a node (by seed)", "In the rack", "Elsewhere"]
    return table([*header, "Mean wait, s", "Added", "99th percentile"], rows)


def tasks(study: Study, load: float, seed: int) -> Iterator[Task]:
    """A block has one replica in one rack, and two in another."""
    dice, at = random.Random(seed), 0.0
    job_seconds = mean(_JOB_SIZES) * (_SHORTEST + _LONGEST) / 2
    for job in count():
        at += dice.expovariate(load * study.nodes * _SLOTS / job_seconds)
        if at >= study.seconds:
            return
        for number in range(dice.choice(_JOB_SIZES)):
            first, second = dice.sample(range(0, study.nodes, _RACK_SIZE), 2)
            others = (second + each for each in dice.sample(range(_RACK_SIZE), 2))
            replicas = first + dice.randrange(_RACK_SIZE), *others
            yield Task(f"job-{job}-{number}", at, dice.uniform(_SHORTEST, _LONGEST), replicas)


def run(study: Study, stream: list[Task], wait: float | None) -> Outcome:
    trace = [Arrival(each.arrival, each.duration, each.name, _shape(each, wait)) for each in stream]
    result = simulate(_cluster(study), Scenario(trace=trace), load_config(None).settings)
    by_name = {each.pod.partition("/")[2]: each for each in result.placements}
    reached, waits = Counter[str](), []
    for task in (each for each in stream if each.arrival >= _WARM_UP):
        placed = by_name[task.name]
        if placed.node is None or placed.started is None or placed.arrived is None:
            raise BerthError(f"{task.name} never started")
        node = int(placed.node.removeprefix("n"))
        is_in_rack = node // _RACK_SIZE in {each // _RACK_SIZE for each in task.replicas}
        reached["node" if node in task.replicas else "rack" if is_in_rack else ""] += 1
        waits.append(placed.started - placed.arrived)
    return Outcome(reached["node"] / len(waits), reached["rack"] / len(waits), waits)


def _cluster(study: Study) -> Snapshot:
    snapshot = Snapshot(_EPOCH)
    for number in range(study.nodes):
        metadata = {"name": f"n{number}", "labels": {ZONE: f"r{number // _RACK_SIZE}"}}
        status = {"allocatable": {"cpu": str(_SLOTS), "memory": "16Gi", "pods": "110"}}
        snapshot.put({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status})
    return snapshot


def _shape(task: Task, wait: float | None) -> Pod:
    hint = {
        "berth.dev/near-nodes": ",".join(f"n{each}" for each in task.replicas),
        "berth.dev/locality-wait": str(wait),
    }
    metadata = {"name": "", "namespace": "default", "annotations": {} if wait is NO_HINT else hint}
    spec = {"schedulerName": "berth", "containers": [{"resources": {"requests": {"cpu": "1"}}}]}
    return parse_pod(json.dumps({"metadata": metadata, "spec": spec}).encode())


def _row(load: float, wait: float | None, runs: list[Outcome], at_once: list[Outcome]) -> list[str]:
    waits, base = ([w for each in group for w in each.waits] for group in (runs, at_once))
    by_seed = [each.on_node for each in runs]
    on_node, in_rack = mean(by_seed), mean(each.in_rack for each in runs)
    return [
        f"{load:.0%}",
        "no hint" if wait is NO_HINT else f"{wait} s",
        f"{on_node:.1%} ({min(by_seed):.0%} to {max(by_seed):.0%})",
        f"{in_rack:.1%}",
        f"{abs(1 - on_node - in_rack):.1%}",
        f"{mean(waits):.2f}",
        f"{mean(waits) - mean(base):+.2f}" if wait else "",
        f"{quantiles(waits, n=100)[-1]:.1f}",
    ]
