"""Which workloads a cluster runs, their rules, and where their replicas are at the start."""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

from benchmarks.objects import ZONES

BATCH, GENERAL = "batch", "general"  # pools of nodes; the first is tainted
MEBIBYTES_PER_CORE = 4096  # of a node
MAX_PODS = 110
STUCK_PREFIX = "stuck"

_TEAMS = 40
_REPLICAS = (3, 5, 10, 20, 40, 60, 100)
_MILLICORES = (200, 250, 350, 500, 750, 1000, 1500, 2000)
_STUCK_REPLICAS = 50


@dataclass(frozen=True)
class App:
    name: str
    namespace: str
    replicas: int
    millicores: int  # of the whole pod
    mebibytes: int
    kind: str = "ReplicaSet"  # of its owner
    sidecar: bool = False
    apart: str = ""  # anti-affinity by host: "required" or "preferred"
    spread: str = ""  # by zone: the value of `whenUnsatisfiable`
    near: str = ""  # an app whose zones it prefers
    pool: str = ""  # the one that it requires
    tolerates_batch: bool = False  # and prefers it

    def may_use(self, node: int) -> bool:
        pool = pool_of(node)
        return self.pool in ("", pool) and (pool != BATCH or self.tolerates_batch)


def pool_of(node: int) -> str:
    return BATCH if node % 10 == 0 else "spot" if node % 10 == 1 else GENERAL


def running_apps(nodes: int, pods: int) -> Iterator[App]:
    """The shares are a guess at a cluster of services, not those of a trace."""
    dice = random.Random(0)

    def draw(shares: dict[str, float]) -> str:
        return dice.choices([*shares, ""], [*shares.values(), 1 - sum(shares.values())])[0]

    for number in count():
        if not pods:
            return
        replicas = min(dice.choice(_REPLICAS), pods, nodes // 4)
        pods -= replicas
        millicores = dice.choice(_MILLICORES)
        kind = draw({"StatefulSet": 0.1, "Job": 0.15}) or "ReplicaSet"
        app = App(
            f"app-{number}",
            f"team-{number % _TEAMS}",
            replicas,
            millicores,
            256 + dice.randrange(millicores * 4 // 64) * 64,
            kind,
        )
        if kind == "Job":
            yield replace(app, tolerates_batch=True)
            continue
        has_neighbour = number >= _TEAMS and dice.random() < 0.05
        yield replace(
            app,
            sidecar=dice.random() < 0.6,
            apart=draw({"required": 0.1, "preferred": 0.2}),
            spread=draw({"DoNotSchedule": 0.1, "ScheduleAnyway": 0.15}),
            near=f"app-{number - _TEAMS}" if has_neighbour else "",
            pool=draw({GENERAL: 0.3}),
        )


def stuck_apps(pods: int, cores: int) -> Iterator[App]:
    """Half are too large, a quarter want a pool that is gone, and the rest lack a toleration."""
    replicas = min(_STUCK_REPLICAS, pods // 4)
    for number, first in enumerate(range(0, pods, replicas)):
        name, namespace = f"{STUCK_PREFIX}-{number}", f"team-{number % _TEAMS}"
        app = App(name, namespace, min(replicas, pods - first), 500, 1024, sidecar=True)
        if number % 2:
            yield replace(app, pool=BATCH if number % 4 == 1 else "retired")
        else:
            yield replace(app, millicores=(cores + 1 + number) * 1000)


class Room:
    """What is on each node, and whether one more pod may be."""

    def __init__(self, cores: int) -> None:
        self._limits = {
            "cpu": cores * 1000,
            "memory": cores * MEBIBYTES_PER_CORE,
            "pods": MAX_PODS,
        }
        self._used: Counter[tuple[int, str]] = Counter()

    def objection(self, app: App, node: int) -> str:
        if not app.may_use(node):
            return "it is in the wrong pool"
        if app.apart == "required" and self._used[node, app.name]:
            return "it has another replica"
        for resource, amount in _needs(app).items():
            if self._used[node, resource] + amount > self._limits[resource]:
                return f"it has too little room: {resource}"
        return ""

    def add(self, app: App, node: int, pods: int = 1) -> None:
        for resource, amount in (*_needs(app).items(), (app.name, 1)):
            self._used[node, resource] += amount * pods


def scatter(apps: list[App], nodes: int, cores: int) -> Iterator[tuple[App, int]]:
    """A node for each replica: any that its rules allow, with the zones taking turns."""
    dice, room = random.Random(0), Room(cores)
    for app in apps:
        for replica in range(app.replicas):
            in_zone = range(replica % ZONES, nodes, ZONES)
            while room.objection(app, node := dice.choice(in_zone)):
                pass
            room.add(app, node)
            yield app, node


def _needs(app: App) -> dict[str, int]:
    return {"cpu": app.millicores, "memory": app.mebibytes, "pods": 1}
