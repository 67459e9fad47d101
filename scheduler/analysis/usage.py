"""What is known of real use, for the commands that only read."""

from dataclasses import dataclass, field

from scheduler.model.pod import Pod
from scheduler.model.requests import CPU
from scheduler.model.usage import NodeReadings, PodReadings, Reading


def amount_in(reading: Reading, resource: str) -> int:
    return round(reading.cpu if resource == CPU else reading.memory)


@dataclass
class Usage:
    """Empty, with no cause, where no source was asked."""

    nodes: NodeReadings = field(default_factory=dict)
    why_no_nodes: str = ""
    # A large cluster's pods are too many to read, so both are by namespace.
    pods: dict[str, PodReadings] = field(default_factory=dict)
    why_no_pods: dict[str, str] = field(default_factory=dict)
    asked: set[str] = field(default_factory=set)  # namespaces, for whoever reads them

    def of_pod(self, pod: Pod, resource: str) -> int | None:
        self.asked.add(pod.namespace)
        containers = self.pods.get(pod.namespace, {}).get(pod.key)
        if not containers or not pod.running:
            return None
        return sum(amount_in(each, resource) for each in containers.values())


def not_shown(why: str) -> list[str]:
    return [f"No use is shown: {why.rstrip('.')}."] if why else []
