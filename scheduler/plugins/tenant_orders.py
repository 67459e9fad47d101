from dataclasses import dataclass

from scheduler.framework.label_args import check_label_key
from scheduler.framework.queues.contracts import TenantOrder
from scheduler.model.groupings import Namespace
from scheduler.model.kinds import NAMESPACE
from scheduler.model.pod import Pod
from scheduler.state.cluster import Cluster


@dataclass(frozen=True)
class TurnTaking(TenantOrder):
    """Higher priority first, then one pod of each namespace or tenant in turn."""

    tenant_label: str = ""

    watches = (NAMESPACE,)

    def __post_init__(self) -> None:
        if self.tenant_label:
            check_label_key("tenantLabel", self.tenant_label)

    def tenant(self, pod: Pod, cluster: Cluster) -> str:
        """The Namespace's label wins, since a tenant could give each of its pods another."""
        if label := self.tenant_label:
            given = self._tenant_of(cluster.get(NAMESPACE, pod.namespace)) or pod.labels.get(label)
            if given:
                return f"={given}"  # no namespace has such a name
        return pod.namespace

    def regroups(self, old: Namespace | None, new: Namespace | None) -> bool:
        return self._tenant_of(old) != self._tenant_of(new)

    def _tenant_of(self, namespace: Namespace | None) -> str:
        return namespace.labels.get(self.tenant_label, "") if namespace else ""


@dataclass(frozen=True)
class NamespaceFairShare(TenantOrder):
    """Higher priority first, then the namespace that uses least, then its oldest job."""

    is_by_use = True
