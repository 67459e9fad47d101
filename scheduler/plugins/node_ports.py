from collections.abc import Iterator
from dataclasses import dataclass

from scheduler.framework.change import Changed
from scheduler.framework.plugin import Plugin, Reason, Shortfall
from scheduler.model.pod import Pod
from scheduler.model.pod_template import ANY_ADDRESS, HostPort
from scheduler.state.arrays import Mask
from scheduler.state.cluster import Cluster
from scheduler.state.podset import PodSet
from scheduler.state.rows import Rows

PORT_TAKEN = Reason(
    "node(s) didn't have free ports for the requested pod ports",
    evicting_helps=True,
    lifted_by=Changed.POD_LEFT,
)

Key = tuple[HostPort, ...]


def _overlap(address: str, other: str) -> bool:
    return address == other or ANY_ADDRESS in (address, other)


class PortUsers:
    """The pods that listen on each protocol and port, by address."""

    def __init__(self) -> None:
        self._users: dict[tuple[str, int], dict[str, PodSet]] = {}

    def add(self, pod: Pod, row: int) -> None:
        for protocol, port, address in pod.host_ports:
            by_address = self._users.setdefault((protocol, port), {})
            by_address.setdefault(address, PodSet()).add(pod.key, row)

    def remove(self, pod: Pod, row: int) -> None:
        for protocol, port, address in set(pod.host_ports):
            by_address = self._users[protocol, port]
            by_address[address].discard(pod.key)
            if not by_address[address]:
                del by_address[address]
            if not by_address:
                del self._users[protocol, port]

    def conflicting(self, wanted: Key) -> Iterator[PodSet]:
        for protocol, port, address in wanted:
            by_address = self._users.get((protocol, port), {})
            yield from (pods for other, pods in by_address.items() if _overlap(address, other))


@dataclass(frozen=True)
class NodePorts(Plugin[Key]):
    """Refuses nodes on which a host port that the pod needs is taken."""

    def key(self, pod: Pod, cluster: Cluster, now: float) -> Key | None:
        return pod.host_ports or None

    def filter(self, key: Key, rows: Rows) -> Iterator[tuple[Reason, Mask]]:
        taken = rows.filled(False)
        for shortfall in self.shortfalls(key, rows):
            taken |= shortfall.amount > 0
        yield PORT_TAKEN, taken

    def shortfalls(self, key: Key, rows: Rows) -> Iterator[Shortfall]:
        cluster = rows.cluster
        for pods in cluster.pods.tally(PortUsers).conflicting(key):
            yield Shortfall(rows.take(pods.count_by_row(cluster.nodes.capacity)), pods)

    def minds(self, key: Key, other: Pod, cluster: Cluster) -> bool:
        return any(
            mine[:2] == theirs[:2] and _overlap(mine.address, theirs.address)
            for theirs in other.host_ports
            for mine in key
        )
