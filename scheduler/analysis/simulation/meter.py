"""How full the nodes in service are, kept as sums and sampled whenever the engine rests."""

from array import array
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scheduler.model.node_pods import comes_with_its_node
from scheduler.model.pod import Pod
from scheduler.model.requests import Requests
from scheduler.state.cluster import Cluster

Floats = NDArray[np.float64]
Room = Mapping[str, int]


class Samples(NamedTuple):
    """A row for each sample; the last two have a column for each resource."""

    seconds: Floats
    pending: Floats
    nodes_used: Floats
    requested: Floats
    allocatable: Floats


class Meter:
    def __init__(self, resources: Sequence[str]) -> None:
        self.resources = resources
        self.requested = dict.fromkeys(resources, 0)
        self.allocatable = dict.fromkeys(resources, 0)
        self.nodes: dict[str, Room] = {}
        self.shapes: Counter[Requests] = Counter()  # of the pods that ran or waited
        self._tenants: dict[str, int] = {}  # by node, of those that have any
        self._samples = array("d")
        # A node and what changed on it: a pod's requests with a sign, or else its earlier room.
        self._log: list[tuple[str, Requests | Room | None, int]] = []
        self._log_lengths = array("q")

    def set_node(self, name: str, room: Room | None, pods: Iterable[Pod]) -> None:
        """None takes it out of service, along with the pods that are on it."""
        old = self.nodes.get(name)
        self._log.append((name, old, 0))
        for resource in self.resources:
            change = (room or {}).get(resource, 0) - (old or {}).get(resource, 0)
            self.allocatable[resource] += change
        if room is None:
            self.nodes.pop(name, None)
        else:
            self.nodes[name] = room
        if sign := (room is not None) - (old is not None):
            for pod in pods:
                self._add(pod, sign)

    def count(self, pod: Pod, sign: int) -> None:
        """The pod has started, or has gone."""
        self._log.append((pod.node_name, pod.requests, sign))
        if sign > 0 and not comes_with_its_node(pod):
            self.shapes[pod.requests] += 1
        if pod.node_name in self.nodes:
            self._add(pod, sign)

    def sample(self, seconds: float, pending: int) -> None:
        samples = self._samples
        samples.extend((seconds, pending, len(self._tenants)))
        samples.extend(self.requested.values())
        samples.extend(self.allocatable.values())
        self._log_lengths.append(len(self._log))

    def has_news(self, pending: int) -> bool:
        """Since the last sample."""
        was_pending = self._samples[-2 - 2 * len(self.resources)]
        return len(self._log) != self._log_lengths[-1] or pending != was_pending

    @property
    def nodes_used(self) -> int:
        return len(self._tenants)

    def samples(self) -> Samples:
        width = len(self.resources)
        table = np.array(self._samples).reshape(-1, 3 + 2 * width)
        seconds, pending, nodes_used = table[:, :3].T
        return Samples(seconds, pending, nodes_used, table[:, 3 : 3 + width], table[:, 3 + width :])

    def free_at(self, sample: int, cluster: Cluster) -> list[Room]:
        """What each node then in service had free of what it has, worked back from now."""
        nodes: dict[str, Room | None] = dict(self.nodes)
        since: Counter[tuple[str, Requests]] = Counter()
        for name, change, sign in reversed(self._log[self._log_lengths[sample] :]):
            if isinstance(change, Requests):
                since[name, change] += sign
            else:
                nodes[name] = change
        free = {
            name: {
                resource: amount - cluster.requested.amount(cluster.nodes.row_of[name], resource)
                for resource, amount in room.items()
                if amount
            }
            for name, room in nodes.items()
            if room is not None
        }
        for (name, requests), net in since.items():
            for resource, amount in requests.charges if net else ():
                if resource in free.get(name, ()):
                    free[name][resource] += net * amount
        return list(free.values())

    def _add(self, pod: Pod, sign: int) -> None:
        requested = self.requested
        for resource, amount in pod.requests.charges:
            if resource in requested:
                requested[resource] += sign * amount
        if not comes_with_its_node(pod) and (tenants := self._tenants.pop(pod.node_name, 0) + sign):
            self._tenants[pod.node_name] = tenants
