from dataclasses import dataclass

from scheduler.framework.label_args import check_label_key
from scheduler.framework.queues.contracts import TenantOrder
from scheduler.model.kinds import NAMESPACE
from scheduler.model.pod import Pod
from scheduler.state.cluster import Cluster


@dataclass(frozen=True)
class TurnTaking(TenantOrder):
    """Higher priority first, then one pod of each namespace or tenant in turn."""

    tenant_label: str = ""

    def __post_init__(self) -> None:
        if self.tenant_label:
            check_label_key("tenantLabel", self.tenant_label)

    def tenant(self, pod: Pod, cluster: Cluster) -> str:
        """The Namespace's label wins, since a tenant could give each of its pods another."""
        if label := self.tenant_label:
            namespace = cluster.get(NAMESPACE, pod.namespace)
            if value := (namespace and namespace.labels.get(label)) or pod.labels.get(label):
                return f"={value}"  # no namespace has such a name
        return pod.namespace


@dataclass(frozen=True)
class NamespacePools(TenantOrder):
    """Higher priority first, then the namespace that uses least, then its oldest job."""

    is_by_use = True
