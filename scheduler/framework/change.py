"""Changes to the cluster that could let a waiting pod in."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntFlag, auto
from typing import Any, NamedTuple

from scheduler.model.affinity import PodQuery, PodTerm
from scheduler.model.kind import Kind, Ref
from scheduler.model.pod import Pod
from scheduler.model.requests import Amounts
from scheduler.state.cluster import Cluster


class Changed(IntFlag):
    NODE = auto()  # added, or given other labels, taints or room
    NODE_GONE = auto()
    POD_CAME = auto()  # a placed pod that changes leaves as it was and comes as it is
    POD_LEFT = auto()  # releasing a hold counts too
    OBJECT = auto()  # of any other kind that the plugin watches, or its outside data
    START_ENDED = auto()  # not part of ANYTHING: only a reason that names it is lifted by it
    IMAGES = auto()  # a node's images alone changed; not part of ANYTHING either

    POD = POD_CAME | POD_LEFT
    ANYTHING = NODE | NODE_GONE | POD | OBJECT


class Standing(NamedTuple):
    """What a waiting pod may claim."""

    priority: int
    may_evict: bool


class Awaited(NamedTuple):
    """A pod that comes or goes can help a waiting one only in one of these ways."""

    pods: tuple[PodQuery, ...] = ()  # it matches one
    terms: frozenset[PodTerm] = frozenset()  # it has one as required anti-affinity
    room: Amounts = ()  # its row then has room for all of this


@dataclass(slots=True)
class Change:
    """One change, which the cluster already shows."""

    what: Changed
    cluster: Cluster
    row: int = -1
    pod: Pod | None = None
    kind: Kind[Any] | None = None  # of an OBJECT
    old: Any = None  # that object, or NODE, before and after; None where there is none
    new: Any = None
    new_node: bool = False
    fed: object = None  # for an OBJECT of no kind: the plugin that has new data
    _room: dict[tuple[str, Standing], int] = field(default_factory=dict)
    _room_at: int = -1  # the count of changes to pods, nodes and holds when that was filled

    def subjects(self) -> list[Ref]:
        """The object that changed, and any that it speaks for."""
        if self.kind is None:
            return []
        sides, about = [each for each in (self.old, self.new) if each], self.kind.about
        spoken_for = filter(None, map(about, sides)) if about else ()
        return [*((self.kind, each.key) for each in sides[:1]), *spoken_for]

    def relabels(self, keys: Iterable[str]) -> bool:
        """False only for a node that was there before, with the same values of these labels."""
        if self.what is not Changed.NODE or self.old is None:
            return True
        return any(self.old.labels.get(key) != self.new.labels.get(key) for key in keys)

    def room(self, resource: str, standing: Standing) -> int:
        """The most that a pod of this standing could have on the row, as it is now."""
        cluster, row = self.cluster, self.row
        if (position := cluster.log.position + cluster.holds.changes) != self._room_at:
            self._room, self._room_at = {}, position
        room = self._room.get((resource, standing))
        if room is None:
            room = cluster.nodes.allocatable.amount(row, resource)
            room -= cluster.requested.amount(row, resource)
            for holder in cluster.holds.against(standing.priority, row):
                room -= holder.requests.amount(resource)
            if standing.may_evict:
                lower = (pod for pod in cluster.pods.on(row) if pod.priority < standing.priority)
                room += sum(pod.requests.amount(resource) for pod in lower)
            self._room[resource, standing] = room
        return room
