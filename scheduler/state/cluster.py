"""Everything that a decision reads. One thread changes it, through the methods here."""

from functools import lru_cache
from typing import Any, TypeVar

from scheduler.model.affinity import Namespaces, PodQuery
from scheduler.model.groupings import Namespace
from scheduler.model.kind import Kind, Object
from scheduler.model.kinds import NAMESPACE, QUEUE
from scheduler.model.labels import Labels, Selector
from scheduler.model.node import Node
from scheduler.model.pod import Pod
from scheduler.model.queue import DEFAULT_QUEUE
from scheduler.model.usage import NodeReadings
from scheduler.state.changelog import ChangeLog
from scheduler.state.gangs import Rosters
from scheduler.state.history import History
from scheduler.state.holds import Holds
from scheduler.state.ledger import Ledger
from scheduler.state.matching import PodMatcher
from scheduler.state.nodes import NodeTable
from scheduler.state.objects import Index, Objects
from scheduler.state.placements import Placements
from scheduler.state.podset import PodSet
from scheduler.state.queues.shares import Shares, queue_named_by
from scheduler.state.usage.loads import Loads

T = TypeVar("T", bound=Object)
IndexT = TypeVar("IndexT", bound=Index)

STARTING = "starting pods"  # summed in `requested`; no resource has such a name


class Cluster:
    def __init__(self) -> None:
        self.nodes = NodeTable()
        self.pods = Placements()  # bound or being bound, and not finished
        self.holds = Holds()
        self.evicting: set[str] = set()  # keys of pods that were chosen as victims
        # By disruption budget, the victims that its status may not allow for: their keys by uid.
        self.debits: dict[str, dict[str, str]] = {}
        self.starting: dict[str, int] = {}  # the rows of starts, by key; trials leave it alone
        self.gangs = Rosters()
        self.history = History()
        self.requested = Ledger(0)
        self.log = ChangeLog()  # rows whose node or pods changed
        self._objects: dict[Kind[Any], Objects[Any]] = {}
        self._indexes: dict[type[Index], Any] = {}
        namespaces: Objects[Namespace] = self.objects(NAMESPACE)
        self.matcher = PodMatcher(self.pods.by_key, self.pods.row_of, namespaces.by_key)
        self.shares = Shares(self.nodes, self.pods, self.holds, self.objects(QUEUE), namespaces)
        self.loads = Loads(self.nodes, self.pods)

    def objects(self, kind: Kind[T]) -> Objects[T]:
        return self._objects.get(kind) or self._objects.setdefault(kind, Objects())

    def set_object(self, kind: Kind[T], key: str, new: T | None) -> None:
        objects = self.objects(kind)
        old = objects.by_key.get(key)
        if kind is QUEUE and new is None and key == DEFAULT_QUEUE:
            self.shares.note_orphans()
        objects.set(key, new)
        for index in self._indexes.values():
            if kind in index.kinds and (old or new):
                index.changed(kind, old, new)
        if kind is NAMESPACE:
            self.matcher.namespaces_changed()
        if kind is QUEUE or (kind is NAMESPACE and _moves_its_pods(old, new)):
            self.shares.outdate()

    def get(self, kind: Kind[T], key: str) -> T | None:
        return self.objects(kind).by_key.get(key)

    def index(self, of_type: type[IndexT]) -> IndexT:
        """The one index of this type, started from the objects that are here on first use."""
        index: IndexT | None = self._indexes.get(of_type)
        if index is None:
            index = of_type()
            for kind in index.kinds:
                for each in self.objects(kind).by_key.values():
                    index.changed(kind, None, each)
            self._indexes[of_type] = index
        return index

    def node(self, name: str) -> Node | None:
        row = self.nodes.row_of.get(name)
        return None if row is None else self.nodes.at[row]

    def labelled(self, labels: Labels, namespace: str | None) -> PodSet:
        """The placed pods that have all of these labels, in one namespace or in any."""
        return self.matcher.matching(_query(tuple(labels.items()), namespace))

    def count(self, labels: Labels, *, namespace: str | None = None) -> int:
        return len(self.labelled(labels, namespace))

    def row_for(self, node_name: str) -> int:
        """The row of this name, whether or not such a node exists."""
        capacity = self.nodes.capacity
        row = self.nodes.claim_row(node_name)
        if self.nodes.capacity != capacity:
            self.requested.resize(self.nodes.capacity)
            self.holds.resize(self.nodes.capacity)
            self.loads.resize()
            self.log.invalidate_all()
        return row

    def tidy(self, row: int) -> None:
        """Frees the row for another name if nothing refers to it. Never call it in a trial."""
        in_use = row in self.pods.by_row or row in self.holds.by_row or self.nodes.at[row]
        if not in_use and self.nodes.names[row] and row not in self.starting.values():
            self.nodes.release_row(row)

    def set_node(self, row: int, node: Node | None) -> None:
        self.nodes.set(row, node)
        self.loads.node_changed(row)
        self.log.record(row)

    def measure(self, readings: NodeReadings, now: float) -> None:
        self.loads.measure(readings, now)
        self.log.invalidate_all()

    def begin_start(self, key: str, row: int) -> None:
        self.starting[key] = row
        self.requested.add(row, ((STARTING, 1),), +1)
        self.log.record(row)

    def end_start(self, key: str) -> int:
        row = self.starting.pop(key)
        self.requested.add(row, ((STARTING, 1),), -1)
        self.log.record(row)
        return row

    def place(self, pod: Pod, row: int) -> None:
        self.pods.add(pod, row)
        self.requested.add(row, pod.requests.charges, +1)
        self.matcher.add(pod, row)
        self.log.record(row)

    def remove(self, key: str) -> tuple[Pod, int]:
        pod, row = self.pods.remove(key)
        self.requested.add(row, pod.requests.charges, -1)
        self.matcher.remove(pod, row)
        self.log.record(row)
        return pod, row


def _moves_its_pods(old: Any, new: Any) -> bool:
    return queue_named_by(old) != queue_named_by(new)


@lru_cache(maxsize=4096)
def _query(labels: tuple[tuple[str, str], ...], namespace: str | None) -> PodQuery:
    scopes = () if namespace is None else (Namespaces(frozenset((namespace,))),)
    return PodQuery(Selector.of(dict(labels)), scopes)
