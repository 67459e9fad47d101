"""What a cluster adds to an object that is not a pod, and what it demands of one."""

from collections.abc import Callable

import msgspec

from scheduler.analysis.workloads.admission import Admission
from scheduler.analysis.workloads.fields import FieldError
from scheduler.analysis.workloads.rules import check_claim, check_labels, selector_of
from scheduler.model.queue import parse_queue
from scheduler.model.snapshot import QUEUE_KIND, Document, Snapshot, dig, key_of, kind_of

_KUBELET_MAX_PODS = "110"
_BIND_COMPLETED = "pv.kubernetes.io/bind-completed"
_IN_USE = {
    "PersistentVolumeClaim": ("spec", "volumeName"),
    "PersistentVolume": ("spec", "claimRef"),
    "ResourceClaim": ("status", "allocation"),
}


def complete(document: Document) -> None:
    """Changes a document that has been checked against its shape."""
    if step := _STEPS.get(kind_of(document)):
        step(document)


def in_use(document: Document, snapshot: Snapshot) -> Document | None:
    """The stored claim or volume, if it is bound or allocated. Applying it again undoes nothing."""
    path = _IN_USE.get(document["kind"])
    live = snapshot.get(document["kind"], key_of(document)) if path else None
    return live if path and dig(live, *path) else None


def complete_claim(claim: Document, admission: Admission) -> None:
    check_claim(claim["spec"], "spec")
    claim["spec"] = admission.admitted_claim(claim)
    claim.setdefault("status", {}).setdefault("phase", "Pending")


def bind_named_volume(claim: Document, after: Snapshot) -> Document | None:
    """As the volume controller does for a claim that names a free volume, which is returned."""
    volume = after.get("PersistentVolume", claim["spec"].get("volumeName", ""))
    if not volume or claim["status"]["phase"] != "Pending" or not dig(volume, "spec", "capacity"):
        return None
    reference = {name: claim["metadata"][name] for name in ("namespace", "name", "uid")}
    if dig(volume, "spec", "claimRef", "name") not in (None, reference["name"]):
        return None
    claim["metadata"].setdefault("annotations", {})[_BIND_COMPLETED] = "yes"
    claim["status"] = volume["status"] = {"phase": "Bound"}
    volume["spec"]["claimRef"] = reference
    return volume


def _node(node: Document) -> None:
    """As its kubelet would register it."""
    metadata, status = node["metadata"], node.setdefault("status", {})
    metadata.setdefault("labels", {}).setdefault("kubernetes.io/hostname", metadata["name"])
    allocatable = status.get("allocatable") or status.get("capacity")
    if not allocatable:
        raise FieldError("status.allocatable", "is required, or else status.capacity")
    status["allocatable"] = {"pods": _KUBELET_MAX_PODS} | allocatable


def _namespace(namespace: Document) -> None:
    metadata = namespace["metadata"]
    metadata.setdefault("labels", {})["kubernetes.io/metadata.name"] = metadata["name"]


def _volume(volume: Document) -> None:
    volume["spec"].setdefault("volumeMode", "Filesystem")
    volume.setdefault("status", {}).setdefault("phase", "Available")


def _storage_class(storage_class: Document) -> None:
    storage_class.setdefault("volumeBindingMode", "Immediate")


def _quota(quota: Document) -> None:
    quota.pop("status", None)  # its controller counts anew


def _queue(queue: Document) -> None:
    if problem := parse_queue(msgspec.json.encode(queue)).problem:
        raise FieldError("spec", f"cannot be used: {problem}")


def _template_labels(spec: Document) -> dict[str, str]:
    labels: dict[str, str] = spec["template"].get("metadata", {}).get("labels", {})
    return labels


def _check_selects_template(selector: Document, spec: Document) -> None:
    compiled = selector_of(selector, "spec.selector")
    if not compiled.requirements:
        raise FieldError("spec.selector", "is required")
    if not compiled.matches(_template_labels(spec)):
        raise FieldError("spec.selector", "does not match spec.template.metadata.labels")


def _selecting(controller: Document) -> None:
    spec = controller["spec"]
    _check_selects_template(spec.get("selector", {}), spec)


def _replicated(controller: Document) -> None:
    _selecting(controller)
    controller["spec"].setdefault("replicas", 1)


def _stateful_set(controller: Document) -> None:
    _replicated(controller)
    for index, template in enumerate(controller["spec"].get("volumeClaimTemplates", ())):
        check_claim(template["spec"], f"spec.volumeClaimTemplates[{index}].spec")


def _replication_controller(controller: Document) -> None:
    spec = controller["spec"]
    spec["selector"] = spec.get("selector") or _template_labels(spec)
    spec.setdefault("replicas", 1)
    _check_selects_template({"matchLabels": spec["selector"]}, spec)


def _job(job: Document) -> None:
    spec = job["spec"]
    if spec.get("manualSelector"):
        _selecting(job)
    if "parallelism" not in spec:
        spec["parallelism"] = 1
        spec.setdefault("completions", 1)


def _service(service: Document) -> None:
    check_labels(service.get("spec", {}).get("selector", {}), "spec.selector")


_STEPS: dict[str, Callable[[Document], None]] = {
    "Node": _node,
    "Namespace": _namespace,
    "PersistentVolume": _volume,
    "StorageClass": _storage_class,
    "Service": _service,
    "ResourceQuota": _quota,
    QUEUE_KIND: _queue,
    "Deployment": _replicated,
    "ReplicaSet": _replicated,
    "StatefulSet": _stateful_set,
    "DaemonSet": _selecting,
    "ReplicationController": _replication_controller,
    "Job": _job,
}
