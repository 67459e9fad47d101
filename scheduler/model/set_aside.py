"""Room that is kept for a job. It exists only in Berth's memory."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from enum import Enum

import msgspec

from scheduler.model.kind import Json, Kind
from scheduler.model.requests import PODS, Amounts, Requests


class Purpose(Enum):
    TO_COME = "minResources"  # a started gang's pods that do not exist yet
    MISSING = "missing members"  # of a gang that is partly bound
    RESERVATION = "reservation"  # a job that has not started, as the room frees


class SetAside(msgspec.Struct, frozen=True, cache_hash=True, gc=False):
    purpose: Purpose
    holder: Hashable  # a gang's key, or a pod's
    label: str  # such as "gang default/train"
    priority: int  # it counts against pods of this or lower
    nodes: tuple[tuple[str, Amounts], ...]
    needed_at: float = -math.inf  # a pod that ends by then may use it meanwhile
    queue: str = ""  # of its holder
    uid: str = ""
    version: str = ""

    @property
    def key(self) -> str:
        return key_of(self.purpose, self.holder)


def key_of(purpose: Purpose, holder: Hashable) -> str:
    return f"{purpose.value} {holder!r}"


def by_node(seats: Iterable[tuple[str, Requests]]) -> tuple[tuple[str, Amounts], ...]:
    sums: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for node, requests in seats:
        sums[node].update(dict(requests.amounts, **{PODS: 1}))
    return tuple((node, tuple(sorted(sums[node].items()))) for node in sorted(sums))


def _never_watched(json: Json) -> SetAside:
    raise ValueError("no API serves it")


SET_ASIDE = Kind("", "set-asides", _never_watched)
