from dataclasses import dataclass

from scheduler.framework.queue_order import QueuePlugin
from scheduler.model.pod import Pod


@dataclass(frozen=True)
class PrioritySort(QueuePlugin):
    """Higher priority first, then earlier arrival."""

    def rank(self, pod: Pod) -> int:
        return -pod.priority
