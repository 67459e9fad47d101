from dataclasses import dataclass

from scheduler import Pod, QueuePlugin


@dataclass(frozen=True)
class SmallestFirst(QueuePlugin):
    """By priority, then the pod that asks for the least CPU."""

    def rank(self, pod: Pod) -> tuple[int, int]:
        return -pod.priority, pod.request("cpu")
