"""Where sharding starts to win: decisions that miss the cache, with no API server."""

import json
import time
from collections.abc import Iterator
from itertools import count, islice
from statistics import median
from typing import NamedTuple

from benchmarks.objects import node, pod
from scheduler.config.load import load_config
from scheduler.engine.actions import Bind
from scheduler.engine.engine import Engine
from scheduler.engine.events import Done, Gone, Seen
from scheduler.framework.shards import Shards
from scheduler.model.kinds import NODE, POD

SIZES = (5_000, 20_000, 50_000, 75_000, 100_000, 200_000)
THREADS = 2
_ROUNDS, _DECISIONS_PER_ROUND = 9, 40


class Timing(NamedTuple):
    """Seconds per decision."""

    nodes: int
    alone: float
    sharded: float


def compare(sizes: tuple[int, ...] = SIZES) -> Iterator[Timing]:
    settings = load_config(None).settings
    engines = [Engine(settings, shards=Shards(threads, min_rows=1)) for threads in (1, THREADS)]
    turns = count()
    for smaller, size in zip((0, *sizes), sizes, strict=False):
        for number in range(smaller, size):
            event = Seen(NODE, NODE.parse(json.dumps(node(number)).encode()))
            for engine in engines:
                engine.handle(event, 0.0)
        # Alternating evens out whatever else the machine is doing.
        rounds = [[_time(e, turn) for e in engines] for turn in islice(turns, _ROUNDS)]
        yield Timing(size, *map(median, zip(*rounds, strict=True)))


def _time(engine: Engine, turn: int) -> float:
    """Every pod has requests of its own, so no cached vector serves it."""
    sizes = range(turn * _DECISIONS_PER_ROUND + 1, (turn + 1) * _DECISIONS_PER_ROUND + 1)
    sources = [pod("probe", {}, size, size, schedulerName="berth") for size in sizes]
    pods = [POD.parse(json.dumps(source).encode()) for source in sources]
    started = time.perf_counter()
    for each in pods:
        engine.handle(Seen(POD, each), 0.0)
        engine.step(0.0)
        for bind in engine.take_actions():
            if isinstance(bind, Bind):
                engine.handle(Done(bind), 0.0)
        engine.handle(Gone(POD, each), 0.0)
    return (time.perf_counter() - started) / len(pods)
