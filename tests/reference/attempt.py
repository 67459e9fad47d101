"""One pod against one cluster, perhaps with victims taken out or nominated pods put in."""

from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property

from tests.reference.cluster import Cluster
from tests.reference.profile import Profile


class Quirk(Enum):
    """Where kube-scheduler 1.34 departs from its own rules, or Berth from those."""

    NEGATIVE_NAMESPACE_SELECTOR = "a namespaceSelector is also tested against no labels"
    TERMINATING_VICTIM = "a terminating victim lowers a spread count it was never in"
    NOMINEE_ANTI_AFFINITY = "a nominated pod's anti-affinity is skipped"
    EMPTY_SPREAD_SELECTOR = "an empty spread selector counts nominated pods only"
    NOMINATED_NODE_BLAME = "the plugin that refused the nominated node is blamed for others"
    FOREIGN_NOMINATION = "another scheduler's nomination holds no room"
    EXCLUSIVE_CLAIM_COUNT = "the users of a ReadWriteOncePod claim are miscounted"
    RELEASE_AND_PREEMPT = "a pod preempts in the attempt that releases its claim"


@dataclass(frozen=True)
class Refusal:
    reasons: tuple[str, ...]
    evicting_helps: bool
    plugin: str | None = None


def hopeless(*reasons):
    return Refusal(reasons, evicting_helps=False)


def crowded(*reasons):
    return Refusal(reasons, evicting_helps=True)


FAILED = hopeless("the filter ended in an error")


@dataclass(frozen=True)
class Attempt:
    cluster: Cluster
    profile: Profile
    pod: dict
    quirks: frozenset = frozenset()
    removed: tuple = ()  # of (pod, node), like `added` and `placed`
    added: tuple = ()

    @cached_property
    def nodes(self):
        return self.cluster.all("Node")

    @cached_property
    def placed(self):
        gone = {id(pod) for pod, _ in self.removed}
        return [pair for pair in self.cluster.placed() if id(pair[0]) not in gone] + [*self.added]

    def pods_on(self, node):
        return [pod for pod, host in self.placed if host is node]

    def without(self, pods, node):
        return replace(self, removed=tuple((pod, node) for pod in pods))

    def including(self, pods, node):
        return replace(self, added=tuple((pod, node) for pod in pods))

    def untouched(self):
        return replace(self, removed=(), added=())
