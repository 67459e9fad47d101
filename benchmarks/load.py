"""What placing by load costs: the same pods with the default profile, and with `--preset load`."""

import random
import time
from collections.abc import Iterator
from dataclasses import replace

from benchmarks.comparing import compare_rates
from benchmarks.objects import Json, Workload
from benchmarks.workloads import basic, unique
from scheduler.model.usage import NodeReadings, Reading

_TARGET_RATE = 0.85
_HOT_EVERY = 10
_WINDOW = 15.0


def measure(size: int, repeats: int) -> str:
    tables = []
    for make in (basic, unique):
        name = make.__name__
        workloads = {name: make(size), f"{name}, by load": measured(make(size))}
        tables.append(compare_rates(workloads, repeats, _TARGET_RATE))
    return "\n\n".join(tables)


def measured(workload: Workload) -> Workload:
    """Every tenth node is too busy, and the others use up to 60%."""
    dice, names = random.Random(0), [each["metadata"]["name"] for each in workload.nodes]
    hot = set(names[::_HOT_EVERY])
    uses = {
        name: (3900 if name in hot else dice.uniform(0, 2400), dice.uniform(0, 19) * 2**30)
        for name in names
    }

    def readings() -> NodeReadings:
        return {name: Reading(time.time(), _WINDOW, *use) for name, use in uses.items()}

    def on_hot_nodes(pods: list[Json], _: list[Json]) -> Iterator[str]:
        if count := sum(each["spec"]["nodeName"] in hot for each in pods):
            yield f"{count} pods are on nodes that are too busy"

    return replace(workload, readings=readings, flags=["--preset=load"], faults=on_hot_nodes)
