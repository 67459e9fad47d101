"""FewestVictims against DefaultPreemption: the victims of random preemptions, and the time."""

import json
import random
import time
from collections.abc import Callable, Iterator
from importlib import import_module
from statistics import median

from benchmarks.objects import Json, node, pod
from benchmarks.report import table
from scheduler.config.load import load_config
from scheduler.engine.engine import Engine
from scheduler.engine.events import Seen
from scheduler.model.errors import BerthError
from scheduler.model.kinds import NODE, POD

PREEMPTIONS = 1000
_MOST_PODS = (6, 8, 8, 10, 10, 12, 12, 20, 40, 110)  # on one node, by turns
_PLUGINS = ("DefaultPreemption", "FewestVictims")
_PREEMPTORS = ((200, 1000), (500, 2000), (1000, 8000), (2000, 4000))  # millicores, mebibytes


def measure(size: int, repeats: int) -> str:
    return f"{compare_victims(PREEMPTIONS)}\n\n{compare_times(size, repeats)}"


def compare_victims(count: int) -> str:
    # By name, since the tests' generator and brute force have no type annotations.
    compare = import_module("tests.properties.preemptions").compare
    outcomes = [compare(seed, _MOST_PODS[seed % len(_MOST_PODS)]) for seed in range(count)]
    shared = [each for each in outcomes if each.upstreams_victims]
    faults = {
        "Rank worse than upstream's": sum(each.ranks_worse for each in outcomes),
        "Do more harm than upstream's": sum(each.harms_more for each in outcomes),
        "Do not make room": sum(not each.makes_room for each in outcomes),
    }
    counts = {
        "Preemptions": count,
        "Small enough for brute force": sum(each.is_optimal is not None for each in outcomes),
        "Of those, equal to the optimum": sum(bool(each.is_optimal) for each in outcomes),
        **faults,
        "Upstream finds no victims": count - len(shared),
        "In the rest, upstream's victims": sum(each.upstreams_victims for each in shared),
        "In the rest, FewestVictims' victims": sum(each.victims for each in shared),
        "With fewer victims": sum(each.victims < each.upstreams_victims for each in shared),
        "With more victims": sum(each.victims > each.upstreams_victims for each in shared),
    }
    text = table(["", "Count"], [[what, f"{number:,}"] for what, number in counts.items()])
    if any(faults.values()):
        raise BerthError(f"FewestVictims chose wrongly:\n{text}")
    return text


def compare_times(size: int, repeats: int) -> str:
    rows = []
    for pods in (30, 110):
        for kind, seed_of in (("alike", lambda number: 0), ("all differ", lambda number: number)):
            engine = _full_cluster(size, pods, seed_of)
            figures = [each for plugin in _PLUGINS for each in _decide(engine, plugin, repeats)]
            rows.append([f"{size:,}, {kind}", str(pods), *figures])
    header = [text for name in _PLUGINS for text in (f"{name}, ms", "Slowest", "Victims")]
    return table(["Nodes", "Pods on each", *header], rows)


def _full_cluster(size: int, pods: int, seed_of: Callable[[int], int]) -> Engine:
    """It has a profile named after each plugin."""
    profiles = [
        {"schedulerName": name.lower(), "plugins": {"multiPoint": {"enabled": [{"name": name}]}}}
        for name in _PLUGINS
    ]
    header = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    engine = Engine(load_config(json.dumps({**header, "profiles": profiles})).settings)
    for number in range(size):
        engine.handle(Seen(NODE, NODE.parse(json.dumps(node(number)).encode())), 0.0)
        for each in _residents(f"node-{number}", pods, random.Random(seed_of(number))):
            engine.handle(Seen(POD, POD.parse(json.dumps(each).encode())), 0.0)
    return engine


def _residents(host: str, count: int, dice: random.Random) -> Iterator[Json]:
    """Of mixed sizes, which together fill the node."""
    cpu, memory = ([dice.choice([1, 1, 2, 3, 5, 8]) for _ in range(count)] for _ in range(2))
    for at in range(count):
        sizes = 4000 * cpu[at] // sum(cpu), 32768 * memory[at] // sum(memory)
        made = pod(f"{host}-{at}", {}, *sizes, nodeName=host, priority=dice.choice([0, 0, 0, 10]))
        kind = dice.choice(["ReplicaSet"] * 4 + ["DaemonSet"])
        made["metadata"]["ownerReferences"] = [{"kind": kind, "name": "app", "controller": True}]
        started = f"2025-01-01T{dice.randrange(24):02}:{dice.randrange(60):02}:00Z"
        yield made | {"status": {"phase": "Running", "startTime": started}}


def _decide(engine: Engine, plugin: str, repeats: int) -> list[str]:
    """The median and the worst of the preemptors' times, and their victims in all."""
    times, victims = [], 0
    for sizes in _PREEMPTORS:
        source = pod("preemptor", {}, *sizes, priority=1000, schedulerName=plugin.lower())
        preemptor = POD.parse(json.dumps(source).encode())
        plan = engine.preview(preemptor, 0.0).plan  # the first also builds the matrices
        victims += len(plan.victims) if plan else 0
        seconds = []
        for _ in range(3 * repeats):
            started = time.process_time()
            engine.preview(preemptor, 0.0)
            seconds.append(time.process_time() - started)
        times.append(median(seconds) * 1000)
    return [f"{median(times):.1f}", f"{max(times):.1f}", str(victims)]
