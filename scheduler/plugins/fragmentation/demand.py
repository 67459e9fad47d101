"""What the placed pods ask for, and where they may run."""

from typing import NamedTuple

from scheduler.model.labels import Selector
from scheduler.model.node_affinity import NodeTerms
from scheduler.model.node_pods import comes_with_its_node
from scheduler.model.pod import Pod
from scheduler.model.requests import PODS, Amounts
from scheduler.model.taints import Tolerations
from scheduler.plugins.fragmentation.sample import Sample

MAX_SHAPES = 48
MAX_NEEDS = 32


class Reach(NamedTuple):
    """What decides the nodes on which a pod may run."""

    selector: Selector
    terms: NodeTerms | None
    tolerations: Tolerations


class Shape(NamedTuple):
    reach: Reach
    amounts: Amounts


class Need(NamedTuple):
    """A kind of node, whatever the size of the pod."""

    reach: Reach
    resources: tuple[str, ...]


class Demand:
    """Pods that come with their node say nothing of what is to come, and leave it empty."""

    def __init__(self) -> None:
        self.shapes: Sample[Shape] = Sample(MAX_SHAPES)
        self.needs: Sample[Need] = Sample(MAX_NEEDS)
        self.totals: dict[str, int] = {}
        self.pods_on: dict[int, int] = {}

    def add(self, pod: Pod, row: int) -> None:
        self._count(pod, row, +1)

    def remove(self, pod: Pod, row: int) -> None:
        self._count(pod, row, -1)

    def _count(self, pod: Pod, row: int, sign: int) -> None:
        if comes_with_its_node(pod):
            return
        amounts = pod.requests.amounts
        reach = Reach(pod.node_selector, pod.affinity.node.required, pod.tolerations)
        self.shapes.count(Shape(reach, amounts), amounts, sign)
        self.needs.count(Need(reach, tuple([name for name, _ in amounts])), amounts, sign)
        for name, amount in (*amounts, (PODS, 1)):
            if total := self.totals.pop(name, 0) + sign * amount:
                self.totals[name] = total
        if count := self.pods_on.pop(row, 0) + sign:
            self.pods_on[row] = count
