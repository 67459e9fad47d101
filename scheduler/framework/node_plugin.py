"""The plain form of a plugin, which is asked about one node at a time."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from scheduler.framework import interface
from scheduler.framework.plugin import ContractError, K, Plugin, Reads, Reason
from scheduler.model.node import Node as NodeObject
from scheduler.state.arrays import Mask
from scheduler.state.rows import Rows

MAX_REASONS = 64
OTHER_REASONS = "node(s) had other reasons from"


class Node:
    """A node and what is on it. It is valid only during the call that is given it."""

    __slots__ = ("_object", "_position", "_row", "_scene")

    _scene: "_Scene"
    _position: int
    _row: int
    _object: NodeObject

    @property
    def name(self) -> str:
        return self._object.name

    @property
    def labels(self) -> Mapping[str, str]:
        return self._object.labels

    @property
    def annotations(self) -> Mapping[str, str]:
        return self._object.annotations

    @property
    def pods(self) -> Collection[interface.Pod]:
        """Those that are bound or being bound to it, and have not finished."""
        by_row = self._scene.pods
        if by_row is None:
            raise ContractError.undeclared("node.pods", Reads.PODS)
        pods = by_row.get(self._row)
        return pods.values() if pods else ()

    def allocatable(self, resource: str) -> int:
        return self._object.allocatable.get(resource, 0)

    def requested(self, resource: str) -> int:
        return self._scene.requested(resource)[self._position]


class _Scene:
    """What the nodes of one call share."""

    def __init__(self, rows: Rows, reads: Reads) -> None:
        self._rows = rows
        self._requested: dict[str, list[int]] = {}
        self.pods = rows.cluster.pods.by_row if reads in (Reads.PODS, Reads.CLUSTER) else None

    def requested(self, resource: str) -> list[int]:
        if resource not in self._requested:
            self._requested[resource] = self._rows.requested(resource).tolist()
        return self._requested[resource]

    def nodes(self) -> Iterator[tuple[int, Node]]:
        objects = self._rows.cluster.nodes.at
        for position, row in enumerate(self._rows.numbers().tolist()):
            if (found := objects[row]) is not None:
                node = Node()  # an __init__ would double the cost of this loop
                node._scene, node._position, node._row, node._object = self, position, row, found
                yield position, node


@dataclass(frozen=True)
class NodePlugin(Plugin[K]):
    """A filter, a score or both. Results are cached, so only changed nodes are asked about."""

    reads: ClassVar[Reads] = Reads.PODS

    def check(self, key: K, node: Node) -> Reason | None:
        """Why the node is refused, or None if it is not."""
        return None

    def rate(self, key: K, node: Node) -> float | None:
        """Higher is better. None gives the node no points."""
        return None

    def filter(self, key: K, rows: Rows) -> Iterator[tuple[Reason, Mask]]:
        if type(self).check is NodePlugin.check:
            return
        refused: dict[Reason, list[int]] = {}
        check = self.check
        for position, node in _Scene(rows, self.reads).nodes():
            reason = check(key, node)
            if reason is None:
                continue
            if not isinstance(reason, Reason):
                raise ContractError.wrong("check", reason, "a Reason or None")
            if len(refused) >= MAX_REASONS and reason not in refused:
                reason = other_reasons(self.name, reason)
            refused.setdefault(reason, []).append(position)
        for reason, positions in refused.items():
            mask = rows.filled(False)
            mask[positions] = True
            yield reason, mask

    def score(self, key: K, rows: Rows) -> NDArray[Any] | None:
        if type(self).rate is NodePlugin.rate:
            return None
        raw = [math.nan] * rows.size
        rate = self.rate
        for position, node in _Scene(rows, self.reads).nodes():
            rating = rate(key, node)
            if rating is None:
                continue
            if not isinstance(rating, (float, int, Real)):  # the first two are quicker to test
                raise ContractError.wrong("rate", rating, "a number or None")
            raw[position] = rating
        return np.array(raw, np.float64)


def other_reasons(plugin_name: str, reason: Reason) -> Reason:
    """Stands for the reasons past the limit, as when each one names its node."""
    return Reason(f"{OTHER_REASONS} {plugin_name}", reason.evicting_helps)
