"""Victims that are still on their nodes."""

from scheduler.model.pod import Pod
from scheduler.state.cluster import Cluster


class _Preempted:
    def __init__(self) -> None:
        self.keys: set[str] = set()

    def add(self, pod: Pod, row: int) -> None:
        if pod.terminating and pod.preempted:
            self.keys.add(pod.key)

    def remove(self, pod: Pod, row: int) -> None:
        self.keys.discard(pod.key)


def leaving_victims(cluster: Cluster) -> list[Pod]:
    """Anyone's, whether they are terminating or only chosen."""
    keys = sorted(cluster.pods.tally(_Preempted).keys | cluster.evicting)
    return [pod for key in keys if (pod := cluster.pods.by_key.get(key))]
