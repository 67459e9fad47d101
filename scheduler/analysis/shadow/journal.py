"""The last changes to the cluster, so that a trial can show it as it was or might have been."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any, NamedTuple

from scheduler.model.kind import Kind
from scheduler.model.pod import Pod
from scheduler.state.cluster import Cluster
from scheduler.state.trial import Trial

LENGTH = 2048


class Move(NamedTuple):
    """A pod came to a node, left it, or changed there."""

    number: int
    at: float
    key: str
    before: Pod | None
    after: Pod | None
    waited_from: int | None  # for a bind: the number of the first move after the pod appeared


class Stir(NamedTuple):
    """A change that no trial can undo."""

    at: float
    subject: str | Kind[Any]  # a node's name, or a kind
    nominee: str = ""  # the key of the pod, if all that happened to the node is its nomination
    nominee_since: float = 0.0  # when that pod appeared


class Journal:
    def __init__(self) -> None:
        self.next_number = 0
        self._moves: deque[Move] = deque(maxlen=LENGTH)
        self._stirs: deque[Stir] = deque(maxlen=LENGTH)

    def add_move(
        self, at: float, key: str, before: Pod | None, after: Pod | None, waited_from: int | None
    ) -> None:
        self._moves.append(Move(self.next_number, at, key, before, after, waited_from))
        self.next_number += 1

    def add_stir(self, stir: Stir) -> None:
        self._stirs.append(stir)

    def moves(self, number: int, since: float) -> list[Move] | None:
        """In order, from that number and that time on. None if some are forgotten."""
        found = list(
            takewhile(lambda m: m.number >= number and m.at >= since, reversed(self._moves))
        )
        return None if len(found) == LENGTH else found[::-1]

    def stirs(self, since: float) -> list[Stir] | None:
        found = list(takewhile(lambda each: each.at >= since, reversed(self._stirs)))
        return None if len(found) == LENGTH else found


def undone(moves: list[Move]) -> Iterator[tuple[str, Pod | None]]:
    return ((move.key, move.before) for move in reversed(moves))


def show(trial: Trial, cluster: Cluster, pods: Iterable[tuple[str, Pod | None]]) -> None:
    """Puts each pod on its node, or takes it away. The last word on a key counts."""
    for key, pod in dict(pods).items():
        if key in cluster.pods.by_key:
            trial.remove(key)
        if pod is not None and pod.node_name in cluster.nodes.row_of:
            trial.place(pod, cluster.nodes.row_of[pod.node_name])
