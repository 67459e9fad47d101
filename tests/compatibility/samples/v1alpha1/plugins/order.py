from dataclasses import dataclass

from scheduler import QueuePlugin


@dataclass(frozen=True)
class LargestFirst(QueuePlugin):
    """By priority, then the most memory."""

    def rank(self, pod):
        return -pod.priority, -pod.request("memory")
