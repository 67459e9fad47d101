"""A node as a plain plugin sees it. It notes what is read of it."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from typing import Any

from scheduler.framework import interface
from scheduler.framework.plugin import ContractError, Reads
from scheduler.model.node import Node as NodeObject
from scheduler.model.requests import PODS
from scheduler.state.arrays import Ints
from scheduler.state.rows import Rows

# How to get a column, and its argument. Rows that are equal in that column read the same.
Read = tuple[Callable[[Rows, Any], Ints], Hashable]

ITS_OWN: Read = (lambda rows, _: rows.numbers(), None)
_NO_PODS: Read = (lambda rows, name: rows.requested(name), PODS)


def _label(rows: Rows, name: str) -> Ints:
    return rows.codes(name)


def _allocatable(rows: Rows, resource: str) -> Ints:
    return rows.allocatable(resource)


def _requested(rows: Rows, resource: str) -> Ints:
    return rows.requested(resource)


def _count(rows: Rows, query: tuple[tuple[tuple[str, str], ...], str | None, str | None]) -> Ints:
    labels, namespace, per = query
    return rows.count(dict(labels), namespace=namespace, per=per)


class Scene:
    """What the nodes of one call share."""

    def __init__(self, rows: Rows, reads: Reads) -> None:
        self.rows = rows
        self.pods = rows.cluster.pods.by_row if reads in (Reads.PODS, Reads.CLUSTER) else None
        self.trace: set[Read] = set()
        self._columns: dict[Read, Ints] = {}

    def column(self, read: Read) -> Ints:
        column = self._columns.get(read)
        if column is None:
            column = self._columns[read] = read[0](self.rows, read[1])
        return column

    def nodes(self, positions: Ints) -> Iterator["Node"]:
        objects = self.rows.cluster.nodes.at
        for position, row in zip(
            positions.tolist(), self.column(ITS_OWN)[positions].tolist(), strict=True
        ):
            node = Node()  # an __init__ would double the cost of this loop
            node._scene, node._position, node._row, node._objects = self, position, row, objects
            yield node


class Node:
    """A node and what is on it. It is valid only during the call that is given it."""

    __slots__ = ("_objects", "_position", "_row", "_scene")

    _scene: Scene
    _position: int
    _row: int
    _objects: list[Any]

    @property
    def name(self) -> str:
        return self._whole().name

    @property
    def labels(self) -> Mapping[str, str]:
        return _Labels(self._objects[self._row].labels, self._scene.trace)

    @property
    def annotations(self) -> Mapping[str, str]:
        return self._whole().annotations

    @property
    def pods(self) -> Collection[interface.Pod]:
        """Those that are bound or being bound to it, and have not finished."""
        scene = self._scene
        if scene.pods is None:
            raise ContractError.undeclared("node.pods", Reads.PODS)
        pods = scene.pods.get(self._row)
        scene.trace.add(ITS_OWN if pods else _NO_PODS)
        return pods.values() if pods else ()

    def allocatable(self, resource: str) -> int:
        return self._read((_allocatable, resource))

    def requested(self, resource: str) -> int:
        return self._read((_requested, resource))

    def count(
        self, labels: Mapping[str, str], *, namespace: str | None = None, per: str | None = None
    ) -> int:
        """The pods with these labels on it, or on all nodes that share its label `per`."""
        return self._read((_count, (tuple(labels.items()), namespace, per)))

    def _read(self, read: Read) -> int:
        self._scene.trace.add(read)
        amount: int = self._scene.column(read).item(self._position)
        return amount

    def _whole(self) -> NodeObject:
        self._scene.trace.add(ITS_OWN)
        found: NodeObject = self._objects[self._row]
        return found


class _Labels(Mapping[str, str]):
    __slots__ = ("_labels", "_trace")

    def __init__(self, labels: Mapping[str, str], trace: set[Read]) -> None:
        self._labels, self._trace = labels, trace

    def get(self, name: str, default: Any = None) -> Any:
        if isinstance(name, str):
            self._trace.add((_label, name))
        return self._labels.get(name, default)

    def __getitem__(self, name: str) -> str:
        value: str | None = self.get(name)
        if value is None:
            raise KeyError(name)
        return value

    def __iter__(self) -> Iterator[str]:
        self._trace.add(ITS_OWN)
        return iter(self._labels)

    def __len__(self) -> int:
        self._trace.add(ITS_OWN)
        return len(self._labels)

    def __repr__(self) -> str:
        return repr(dict(self))
