"""What the engine needs to know of the plugins that share a cluster among tenants."""

from dataclasses import dataclass
from typing import Any, ClassVar

from scheduler.framework.plugin import K, Plugin
from scheduler.framework.profile import Profile
from scheduler.framework.queue_order import QueuePlugin
from scheduler.model.groupings import Namespace
from scheduler.model.kind import Kind
from scheduler.model.pod import Pod
from scheduler.state.cluster import Cluster

WAITING_FOR_QUEUE = "WaitingForQueue"  # a condition's reason: more nodes would not help


@dataclass(frozen=True)
class Sharing(Plugin[K]):
    """Its filter keeps to the caps of queues. A profile without it ignores them altogether."""


@dataclass(frozen=True)
class TenantOrder(QueuePlugin):
    """Among pods of one rank that are in no queue, tenants take turns."""

    watches: ClassVar[tuple[Kind[Any], ...]] = ()
    is_by_use: ClassVar[bool] = False  # the namespace that uses least goes first instead

    def rank(self, pod: Pod) -> int:
        return -pod.priority

    def tenant(self, pod: Pod, cluster: Cluster) -> str:
        return pod.namespace

    def regroups(self, old: Namespace | None, new: Namespace | None) -> bool:
        """Whether this change gives the pods of a namespace another tenant."""
        return False


def heeds_queues(profile: Profile) -> bool:
    return any(isinstance(each, Sharing) for each in profile.filters)
