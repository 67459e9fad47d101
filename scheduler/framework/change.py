"""Changes to the cluster that could let a waiting pod in."""

from dataclasses import dataclass, field, replace
from enum import IntFlag, auto
from typing import Any, NamedTuple

from scheduler.model.kind import Kind, Ref
from scheduler.model.pod import Pod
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


@dataclass(slots=True)
class Change:
    """One change, which the cluster already shows."""

    what: Changed
    cluster: Cluster
    row: int = -1
    pod: Pod | None = None
    kind: Kind[Any] | None = None  # of an OBJECT
    old: Any = None  # that object before and after; None where there is none
    new: Any = None
    new_node: bool = False
    fed: object = None  # for an OBJECT of no kind: the plugin that has new data
    _room: dict[tuple[str, Standing], int] = field(default_factory=dict)

    def afresh(self) -> "Change":
        """The same change, to be judged by what the cluster shows now."""
        return replace(self, _room={})

    def subjects(self) -> list[Ref]:
        """The object that changed, and any that it speaks for."""
        if self.kind is None:
            return []
        sides, about = [each for each in (self.old, self.new) if each], self.kind.about
        spoken_for = filter(None, map(about, sides)) if about else ()
        return [*((self.kind, each.key) for each in sides[:1]), *spoken_for]

    def room(self, resource: str, standing: Standing) -> int:
        """The most that a pod of this standing could have on the row."""
        room = self._room.get((resource, standing))
        if room is None:
            cluster, row = self.cluster, self.row
            room = cluster.nodes.allocatable.amount(row, resource)
            room -= cluster.requested.amount(row, resource)
            for holder in cluster.holds.against(standing.priority, row):
                room -= holder.requests.amount(resource)
            if standing.may_evict:
                lower = (pod for pod in cluster.pods.on(row) if pod.priority < standing.priority)
                room += sum(pod.requests.amount(resource) for pod in lower)
            self._room[resource, standing] = room
        return room
