"""What a friendly benchmark hides: the engine alone, on work that defeats its caches."""

import gc
import json
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from statistics import median
from typing import Any, NamedTuple

import msgspec

from benchmarks.objects import HOST, SCHEDULER_NAME, ZONE, Json, node, pod
from benchmarks.report import table
from scheduler.config.load import load_config
from scheduler.engine.actions import Announce, Bind
from scheduler.engine.engine import Engine
from scheduler.engine.events import Done, Event, Gone, Listed, Listing, Seen
from scheduler.model.errors import BerthError
from scheduler.model.kind import Kind
from scheduler.model.kinds import NODE, POD
from scheduler.model.pod import Pod

_RESIDENTS_EACH = 10
_APP_SIZE = 50
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"

# The labels and spec of a pod of the workload with this number.
Shape = Callable[[int], Json]


class Row(NamedTuple):
    """CPU seconds."""

    work: str
    unit: str
    friendly: float
    unfriendly: float


class Stage:
    """An engine with ten pods on each node, whose writes all succeed at once."""

    def __init__(self, size: int) -> None:
        settings = load_config(None).settings
        profile = replace(settings.profiles[0], name=SCHEDULER_NAME)
        self.engine = Engine(replace(settings, profiles=(profile,)))
        self.size, self.bound = size, 0
        self.nodes = [_parsed(NODE, node(number)) for number in range(size)]
        self.residents = self.placed("resident", _plain, _RESIDENTS_EACH * size, _APP_SIZE)
        self.play([*(Seen(NODE, each) for each in self.nodes), *_coming(self.residents)])

    def placed(self, name: str, shape: Shape, count: int, replicas: int) -> list[Pod]:
        return [
            msgspec.structs.replace(each, node_name=f"node-{number % self.size}")
            for number, each in enumerate(_pods(name, shape, count, replicas))
        ]

    def play(self, events: Iterable[Event]) -> float:
        """CPU seconds for each event, with all that follows from it."""
        engine, count, started = self.engine, 0, time.process_time()
        for event in events:
            count += 1
            engine.handle(event, 0.0)
            while engine.step(0.0) | self._answer():
                pass
        return (time.process_time() - started) / count

    def schedule(self, pods: list[Pod]) -> float:
        """They go again afterwards."""
        expected = self.bound + len(pods)
        seconds = self.play(_coming(pods))
        if self.bound != expected:
            raise BerthError(f"{expected - self.bound} pods like {pods[0].name} were not bound")
        self.play(_going(pods))
        return seconds

    def _answer(self) -> bool:
        writes = [each for each in self.engine.take_actions() if not isinstance(each, Announce)]
        for write in writes:
            self.bound += isinstance(write, Bind)
            self.engine.handle(Done(write, "next"), 0.0)
        return bool(writes)


def measure(size: int, repeats: int) -> str:
    runs = [list(compare(size)) for _ in range(repeats)]
    lines = []
    for same in zip(*runs, strict=True):
        friendly, unfriendly = (median(each[at] for each in same) * 1e6 for at in (2, 3))
        figures = f"{friendly:,.0f}", f"{unfriendly:,.0f}", f"{unfriendly / friendly:.1f}"
        lines.append([same[0].work, same[0].unit, *figures])
    return table(["Unfriendly work", "CPU µs per", "Friendly", "Unfriendly", "Times"], lines)


def compare(size: int) -> Iterator[Row]:
    stage = Stage(size)
    gc.collect()  # else the first row pays for the stage; `pauses` times the collector
    for part in PARTS:
        yield from part(stage)


def own_selectors(stage: Stage) -> Iterator[Row]:
    """Against workloads of 50."""
    for work, shape in (
        ("anti-affinity", _anti),
        ("anti-affinity, on a label key of its own", _anti_by_key),
        ("spread", _spread),
        ("node affinity and spread", _choosy),
    ):
        stage.schedule(_pods("first", shape, 1, 1))  # it pays for indexes that all others use
        seconds = (stage.schedule(_pods("own", shape, stage.size // 5, n)) for n in (_APP_SIZE, 1))
        yield Row(f"Each pod has its own {work}", "pod", *seconds)


def placed_terms(stage: Stage) -> Iterator[Row]:
    """Against as many pods that all have one term."""
    for work, shape, count in (
        ("select other pods", _anti, stage.size),
        ("keep all other tenants away", _exclusive, stage.size // 5),
    ):
        seconds = []
        for replicas in (count, 1):
            carriers = stage.placed("carrier", shape, count, replicas)
            stage.play(_coming(carriers))
            seconds.append(stage.schedule(_pods("new", shape, stage.size // 25, 5, first=count)))
            stage.play(_going(carriers))
        yield Row(f"{count:,} placed anti-affinity terms {work}", "pod", *seconds)


def rotation(stage: Stage) -> Iterator[Row]:
    """Against 20 shapes. The second round is timed."""
    seconds = []
    for shapes in (20, stage.size):
        pods = [_pod(f"turn-{n}", _sized(n % shapes)) for n in range(stage.size)]
        stage.schedule(pods)
        seconds.append(stage.schedule(pods))
    yield Row(f"{stage.size:,} shapes of pod take turns", "pod", *seconds)


def relists(stage: Stage) -> Iterator[Row]:
    """Against the same objects as watch events. One in a hundred has gone."""
    lists: dict[Kind[Any], list[Any]] = {NODE: stage.nodes, POD: stage.residents}
    for kind, objects in lists.items():
        seen = [Seen(kind, each) for each in objects]
        watched = stage.play(seen)
        listed = stage.play(
            [Listing(kind), *(e for n, e in enumerate(seen) if n % 100), Listed(kind)]
        )
        stage.play(seen[::100])
        yield Row(f"A relist of {len(seen):,} {kind.plural}", "object", watched, listed)


def storms(stage: Stage) -> Iterator[Row]:
    """Against as many waiting pods that are all alike."""
    count, few = 2 * stage.size // 5, stage.residents[: stage.size // 50]
    relabelled = [
        Seen(NODE, changed)
        for each in stage.nodes[:2]
        for changed in (msgspec.structs.replace(each, labels={**each.labels, "a": "b"}), each)
    ]
    for work, shape in (("room", _large), ("a node label", _lost), ("a pod", _lonely)):
        ending, changing = [], []
        for replicas in (count, 1):
            waiting = _pods("waiting", shape, count, replicas)
            stage.play(_coming(waiting))
            ending.append(stage.play(e for p in few for e in (Gone(POD, p), Seen(POD, p))))
            changing.append(stage.play(relabelled))
            stage.play(_going(waiting))
        yield Row(f"{count:,} unlike pods wait for {work}", "pod that ends or starts", *ending)
        yield Row(f"{count:,} unlike pods wait for {work}", "node that changes", *changing)


def freed_slots(stage: Stage) -> Iterator[Row]:
    """Against as many that are all alike. Each slot would do for any one of them."""
    count, seconds = 2 * stage.size // 5, []
    slots = stage.placed("slot", _slot_sized, stage.size, stage.size)
    stage.play(_coming(slots))
    for replicas in (count, 1):
        waiting = _pods("waiting", _slot_sized, count, replicas)
        stage.play(_coming(waiting))
        seconds.append(stage.play(_going(slots[:20])))
        stage.play([*_going(waiting[::-1]), *_coming(slots[:20])])
    stage.play(_going(slots))
    yield Row(f"{count:,} unlike pods wait for room", "slot that comes free", *seconds)


def pauses(stage: Stage) -> Iterator[Row]:
    """One of everything, against one of the young objects after some more pods have come."""
    pods = _pods("late", _sized, stage.size // 5, 1)
    everything = _collect(generation=2)
    stage.schedule(pods)
    yield Row("The garbage collector walks every object", "pause", _collect(1), everything)


PARTS = (own_selectors, placed_terms, rotation, relists, storms, freed_slots, pauses)


def _collect(generation: int) -> float:
    started = time.process_time()
    gc.collect(generation)
    return time.process_time() - started


def _plain(number: int) -> Json:
    return {"labels": {"app": f"resident-{number}", "tier": "web"}}


def _repelled_by(selector: Json) -> Json:
    return {"podAntiAffinity": {_REQUIRED: [{"labelSelector": selector, "topologyKey": HOST}]}}


def _anti(number: int) -> Json:
    labels = {"app": f"app-{number}", "tier": "web"}
    return {"labels": labels, "affinity": _repelled_by({"matchLabels": labels})}


def _sized(number: int) -> Json:
    return _anti(number) | {"millicores": 1 + number % 97, "mebibytes": 1 + number}


def _slot_sized(number: int) -> Json:
    return {"millicores": 2900 - number % 900, "mebibytes": 1 + number}


def _anti_by_key(number: int) -> Json:
    key = f"app-{number}"
    selector = {"matchExpressions": [{"key": key, "operator": "Exists"}]}
    return {"labels": {key: ""}, "affinity": _repelled_by(selector)}


def _exclusive(number: int) -> Json:
    """What the API server makes of `mismatchLabelKeys`."""
    tenant = f"tenant-{number}"
    others = [
        {"key": "tenant", "operator": "Exists"},
        {"key": "tenant", "operator": "NotIn", "values": [tenant]},
    ]
    return {"labels": {"tenant": tenant}, "affinity": _repelled_by({"matchExpressions": others})}


def _spread(number: int) -> Json:
    labels = {"app": f"app-{number}"}
    rule = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"}
    rules = [rule | {"labelSelector": {"matchLabels": labels}}]
    return {"labels": labels, "topologySpreadConstraints": rules}


def _choosy(number: int) -> Json:
    term = {"matchExpressions": [{"key": HOST, "operator": "NotIn", "values": [f"node-{number}"]}]}
    return _spread(number) | {
        "affinity": {"nodeAffinity": {_REQUIRED: {"nodeSelectorTerms": [term]}}}
    }


def _large(number: int) -> Json:
    return {"millicores": 3900, "mebibytes": 1 + number}


def _lost(number: int) -> Json:
    return {"nodeSelector": {"pool": f"pool-{number}"}}


def _lonely(number: int) -> Json:
    term = {"labelSelector": {"matchLabels": {"app": f"absent-{number}"}}, "topologyKey": ZONE}
    return {"affinity": {"podAffinity": {_REQUIRED: [term]}}}


def _pods(name: str, shape: Shape, count: int, replicas: int, first: int = 0) -> list[Pod]:
    return [_pod(f"{name}-{n}", shape(first + n // replicas)) for n in range(count)]


def _pod(name: str, fields: Json) -> Pod:
    parsed: Pod = _parsed(POD, pod(name, **{"labels": {}, **fields}))
    return parsed


def _parsed(kind: Kind[Any], source: Json) -> Any:
    return kind.parse(json.dumps(source).encode())


def _coming(pods: list[Pod]) -> list[Event]:
    return [Seen(POD, each) for each in pods]


def _going(pods: list[Pod]) -> list[Event]:
    return [Gone(POD, each) for each in pods]
