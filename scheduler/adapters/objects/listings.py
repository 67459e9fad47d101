"""What to list of each kind, and where to try if the user may not list it everywhere."""

from typing import NamedTuple
from urllib.parse import quote

from scheduler.adapters.kube.errors import ApiError, Refused
from scheduler.model.snapshot import CLUSTER_SCOPED, KINDS

HEARTBEAT_NAMESPACE = "kube-node-lease"
EVENT_SOURCES: dict[str, str | None] = {
    "FailedCreate": None,
    "TriggeredScaleUp": None,
    "NotTriggerScaleUp": None,
    "FailedScaleUp": None,
    "Nominated": None,
    "ProvisioningFailed": None,
    "FailedScheduling": "karpenter",
}
"""The reasons that are kept, each with the one component that must give it, if any."""

_SELECTORS = {
    "Lease": [f"metadata.namespace!={HEARTBEAT_NAMESPACE}"],
    "Event": [
        f"reason={reason}" + (f",source={source}" if source else "")
        for reason, source in EVENT_SOURCES.items()
    ],
}
_SCHEDULERS_NAMESPACES = ("kube-system", "berth-system")


class Listing(NamedTuple):
    """One list or watch. A field selector cannot say "or", so a kind may need several."""

    kind: str
    field_selector: str = ""
    namespace: str = ""  # empty for the whole cluster

    @property
    def path(self) -> str:
        kind = KINDS[self.kind]
        if not self.namespace:
            return kind.path
        return f"{kind.root}/namespaces/{quote(self.namespace, safe='')}/{kind.plural}"


def listings(kind: str, namespace: str = "") -> list[Listing]:
    return [Listing(kind, selector, namespace) for selector in _SELECTORS.get(kind, [""])]


def fallback_namespaces(kind: str, namespace: str) -> list[str]:
    if kind in CLUSTER_SCOPED:
        return []
    return list(dict.fromkeys((namespace, *(_SCHEDULERS_NAMESPACES if kind == "Lease" else ()))))


def is_forbidden(error: ApiError) -> bool:
    return isinstance(error, Refused) and error.code == 403


def why_missing(readable_namespaces: list[str]) -> str:
    """For `Snapshot.missing`, once the list across the cluster has been forbidden."""
    if not readable_namespaces:
        return "you may not list them"
    return f"you may list them only in {', '.join(readable_namespaces)}"
