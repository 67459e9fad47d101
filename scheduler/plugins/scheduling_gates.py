from dataclasses import dataclass

from scheduler.framework.plugin import Plugin
from scheduler.model.pod import Pod


@dataclass(frozen=True)
class SchedulingGates(Plugin[None]):
    """Leaves a pod alone until its `schedulingGates` are removed."""

    def gate(self, pod: Pod) -> bool:
        return bool(pod.gates)
