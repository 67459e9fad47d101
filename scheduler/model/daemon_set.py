"""A DaemonSet, reduced to where its pods go and what they ask for."""

import msgspec

from scheduler.model.kind import Json
from scheduler.model.labels import Selector
from scheduler.model.node_affinity import NodeTerms
from scheduler.model.pod import parse_pod
from scheduler.model.requests import Requests
from scheduler.model.taints import Toleration, Tolerations
from scheduler.model.wire import Metadata, Wire

# Its controller adds these to every pod.
_TOLERATED = tuple(
    Toleration(f"node.kubernetes.io/{name}", "Exists", effect=effect)
    for effect, names in {
        "NoExecute": ("not-ready", "unreachable"),
        "NoSchedule": ("disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"),
    }.items()
    for name in names
)
_TOLERATED_ON_HOST_NETWORK = Toleration(
    "node.kubernetes.io/network-unavailable", "Exists", effect="NoSchedule"
)


def added_tolerations(*, host_network: bool) -> Tolerations:
    return _TOLERATED + (_TOLERATED_ON_HOST_NETWORK,) * host_network


class Daemon(msgspec.Struct, frozen=True, cache_hash=True, gc=False):
    owner: str  # the DaemonSet's key
    node_selector: Selector
    required_terms: NodeTerms | None
    tolerations: Tolerations
    requests: Requests


class DaemonSet(msgspec.Struct, frozen=True, gc=False):
    key: str
    uid: str
    version: str
    daemon: Daemon | None  # None if it is being deleted, or names its one node


class _Template(Wire, frozen=True):
    spec: dict[str, object] = msgspec.field(default_factory=dict)


class _Spec(Wire, frozen=True):
    template: _Template


class _WireDaemonSet(Wire, frozen=True):
    metadata: Metadata
    spec: _Spec | None = None


class _Resources(msgspec.Struct):
    requests: dict[str, object] | None = None
    limits: dict[str, object] | None = None


def parse_daemon_set(json: Json) -> DaemonSet:
    source = msgspec.json.decode(json, type=_WireDaemonSet)
    meta, spec = source.metadata, source.spec.template.spec if source.spec else {}
    for field in ("containers", "initContainers"):
        spec[field] = [
            _defaulted(each)
            for each in msgspec.convert(spec.get(field) or [], list[dict[str, object]])
        ]
    pod = parse_pod(msgspec.json.encode({"metadata": {}, "spec": spec}))
    tolerations = pod.tolerations + added_tolerations(host_network=bool(spec.get("hostNetwork")))
    daemon = Daemon(
        meta.key, pod.node_selector, pod.affinity.node.required, tolerations, pod.requests
    )
    return DaemonSet(
        meta.key,
        meta.uid,
        meta.resource_version,
        None if meta.deletion_timestamp or pod.node_name else daemon,
    )


def _defaulted(container: dict[str, object]) -> dict[str, object]:
    """A limit is also the request, but the API server fills that in only on pods."""
    resources = msgspec.convert(container.get("resources") or {}, _Resources)
    return container | {
        "resources": {"requests": (resources.limits or {}) | (resources.requests or {})}
    }
