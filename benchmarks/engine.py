"""The engine alone, with no API server: decisions a second, and how they scale."""

import json
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median
from typing import NamedTuple

import msgspec
import psutil

from benchmarks.objects import Json, node, pod
from benchmarks.report import table
from benchmarks.workloads import WORKLOADS
from scheduler.config.load import load_config
from scheduler.engine.actions import Bind
from scheduler.engine.engine import Engine
from scheduler.engine.events import Done, Seen
from scheduler.model.errors import BerthError
from scheduler.model.kinds import NODE, POD
from scheduler.model.pod import Pod

TARGETS = {"basic": 10_000, "unique": 0, "anti": 5_000, "preferred": 5_000, "spread": 5_000}
GROWTH = 10
_RESIDENTS_EACH, _APP_SIZE = 10, 50


class Cost(NamedTuple):
    """Seconds for each pod."""

    deciding: float  # from the queue to the bind's being handed out
    whole: float  # also its arrival, the bind's answer, and its return by the watch


def measure(size: int, repeats: int) -> str:
    rows = []
    for name, target in TARGETS.items():
        workload = WORKLOADS[name](size)
        costs = [cost(engine_with(workload.nodes), workload.backlog) for _ in range(repeats)]
        deciding, whole = (1 / median(each) for each in zip(*costs, strict=True))
        verdict = f"{target:,}: {_verdict(deciding >= target)}" if target else ""
        rows.append([name, f"{deciding:,.0f}", f"{whole:,.0f}", verdict])
    return table(["Workload", "Decisions/s", "With each pod's events", "Target"], rows)


def measure_growth(size: int, repeats: int) -> str:
    """Each size has a process of its own, whose memory is then the engine's."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        small, large = pool.map(_at_size, (size, GROWTH * size), (size, size), (repeats, repeats))
    rows = [
        [name, f"{few:,.0f}", f"{many:,.0f}", f"{many / few:.1f}x", _verdict(many <= GROWTH * few)]
        for (name, few), many in zip(small.items(), large.values(), strict=True)
    ]
    sizes = [f"{n:,} nodes, {n * _RESIDENTS_EACH:,} pods" for n in (size, GROWTH * size)]
    return table(["", *sizes, "Growth", f"At most {GROWTH}x"], rows)


def cost(engine: Engine, backlog: Iterable[Json]) -> Cost:
    pods = list(_parsed(backlog))
    binds, deciding, started = 0, 0.0, time.perf_counter()
    for each in pods:
        engine.handle(Seen(POD, each), 0.0)
    while True:
        before = time.perf_counter()
        while engine.step(0.0):
            pass
        actions = engine.take_actions()
        deciding += time.perf_counter() - before
        if not actions:
            break
        for bind in (each for each in actions if isinstance(each, Bind)):
            binds += 1
            engine.handle(Done(bind), 0.0)
            bound = msgspec.structs.replace(bind.pod, node_name=bind.node, version="2")
            engine.handle(Seen(POD, bound), 0.0)
    if binds != len(pods):
        raise BerthError(f"the engine bound {binds} of {len(pods)} pods")
    return Cost(deciding / binds, (time.perf_counter() - started) / binds)


def _verdict(is_met: bool) -> str:
    return "met" if is_met else "missed"


def _at_size(nodes: int, decisions: int, repeats: int) -> dict[str, float]:
    figures = {}
    empty = psutil.Process().memory_info().rss
    engine = engine_with(map(node, range(nodes)))
    for each in _parsed(_residents(nodes)):
        engine.handle(Seen(POD, each), 0.0)
    for name in TARGETS:
        backlog = WORKLOADS[name](decisions).backlog
        backlogs = (_apart(backlog, f"{name}-{n}") for n in range(repeats))
        figures[f"{name}, µs"] = 1e6 * median(_in_passing(engine, each) for each in backlogs)
    figures["Memory, MiB"] = (psutil.Process().memory_info().rss - empty) / 2**20
    return figures


def _in_passing(engine: Engine, backlog: list[Json]) -> float:
    """The pods then end, so that each round meets the same cluster."""
    seconds = cost(engine, backlog).deciding
    for each in _parsed(backlog):
        engine.handle(Seen(POD, msgspec.structs.replace(each, finished=True)), 0.0)
    return seconds


def _apart(backlog: list[Json], namespace: str) -> list[Json]:
    return [each | {"metadata": each["metadata"] | {"namespace": namespace}} for each in backlog]


def _residents(nodes: int) -> Iterator[Json]:
    for number in range(nodes * _RESIDENTS_EACH):
        app = number // _APP_SIZE
        labels, where = {"app": f"resident-{app}"}, f"node-{number % nodes}"
        yield pod(f"resident-{number}", labels, 100 + app % 100, 200 + app % 500, nodeName=where)


def engine_with(nodes: Iterable[Json]) -> Engine:
    engine = Engine(load_config(None).settings)
    for each in nodes:
        engine.handle(Seen(NODE, NODE.parse(json.dumps(each).encode())), 0.0)
    return engine


def _parsed(sources: Iterable[Json]) -> Iterator[Pod]:
    for source in sources:
        ours = source | {"spec": source["spec"] | {"schedulerName": "berth"}}
        yield POD.parse(json.dumps(ours).encode())
