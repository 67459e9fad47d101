"""Objects that stand for a cluster's, though no API server has stored them."""

from collections.abc import Mapping

from scheduler.analysis.workloads import shapes
from scheduler.analysis.workloads.admission import Admission
from scheduler.analysis.workloads.defaults import merge_label_keys, set_defaults
from scheduler.analysis.workloads.fields import blaming, checked
from scheduler.analysis.workloads.objects import complete
from scheduler.model.snapshot import Document, Snapshot

_DEFAULTED = ("Pod", "Node", "Namespace", "PersistentVolume", "StorageClass")


def fill_in_defaults(snapshot: Snapshot, origins: Mapping[tuple[str, str], str]) -> None:
    """`origins` is by kind and key. They are a state, so a pod is not put through admission."""
    admission = Admission(snapshot)
    for (kind, key), origin in origins.items():
        if kind in _DEFAULTED and (document := snapshot.get(kind, key)):
            with blaming(f"{origin}: {kind} {key}"):
                document = checked(document, shapes.shape_of(kind), "")
                if kind == "Pod":
                    _fill_in_pod(document, admission)
                complete(document)
            snapshot.put(document)


def _fill_in_pod(pod: Document, admission: Admission) -> None:
    spec = pod["spec"]
    set_defaults(spec)
    merge_label_keys(spec, pod["metadata"].get("labels", {}))
    if "priority" not in spec and spec.get("priorityClassName"):
        bare: Document = {"containers": [], "priorityClassName": spec["priorityClassName"]}
        admission.admit_pod(bare, "", "spec")
        spec["priority"] = bare["priority"]
        spec.setdefault("preemptionPolicy", bare["preemptionPolicy"])
