"""More pods of what a cluster has already."""

from scheduler.analysis.workloads import shapes
from scheduler.analysis.workloads.admission import Admission
from scheduler.analysis.workloads.controllers import (
    Source,
    build,
    check_replica,
    claim_templates_of,
    ordinal_naming,
)
from scheduler.analysis.workloads.defaults import unmerge_label_keys
from scheduler.analysis.workloads.fields import blaming, checked
from scheduler.analysis.workloads.identity import controller_of, generated, prefix_of, uid_of
from scheduler.analysis.workloads.mould import Mould
from scheduler.analysis.workloads.workload import Naming, Workload
from scheduler.model.snapshot import Document, Snapshot, dig, key_of

_ORIGIN = "the cluster"


def workload_in(snapshot: Snapshot, kind: str, key: str) -> Workload | None:
    """One that the cluster has already. Raises a BerthError if its pods would be refused."""
    document = snapshot.get(kind, key) if kind in shapes.WORKLOADS else None
    if document is None:
        return None
    if kind == "Pod":
        return _like(key, document, snapshot)
    return _of_stored(kind, key, document, Admission(snapshot))


def workload_of_stored(document: Document, admission: Admission) -> Workload:
    """One that some API server has stored, as the cluster of this admission would run it."""
    return _of_stored(document["kind"], key_of(document), document, admission)


def _of_stored(kind: str, key: str, document: Document, admission: Admission) -> Workload:
    with blaming(f"the {kind} {key}"):
        return build(Source(_read(kind, key, document), _ORIGIN, admission, True))


def workload_of_pod(document: Document, snapshot: Snapshot | None = None) -> Workload:
    """More pods like this one. The first is the one that its controller would replace it with.

    So the first of a StatefulSet's keeps the name and the volumes. The snapshot has the templates
    from which the others get their claims, and from which any gets its devices.
    """
    return _like(key_of(document), document, snapshot or Snapshot(0))


def _like(key: str, document: Document, snapshot: Snapshot) -> Workload:
    with blaming(f"the Pod {key}"):
        pod = _read("Pod", key, document)
        metadata, spec = pod["metadata"], pod["spec"]
        spec.pop("nodeName", None)
        unmerge_label_keys(spec, metadata.get("labels", {}))
        naming, templates = _succession(pod, snapshot)
        mould = Mould(
            metadata, spec, Admission(snapshot), lineage=metadata["uid"], claim_templates=templates
        )
        workload = Workload("Pod", key, _ORIGIN, 1, mould, naming)
        check_replica(workload.replica(0))
    return workload


def _read(kind: str, key: str, document: Document) -> Document:
    document = checked(document, shapes.WORKLOADS[kind], "", strict=False) | {"kind": kind}
    namespace, _, name = key.rpartition("/")
    document["metadata"] |= {"namespace": namespace, "name": name}
    document["metadata"].setdefault("uid", uid_of(kind, key))
    return document


def _succession(pod: Document, snapshot: Snapshot) -> tuple[Naming, list[Document]]:
    name, namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]
    owner, _, ordinal = name.rpartition("-")
    if controller_of(pod) == ("StatefulSet", owner) and ordinal.isdecimal() and len(ordinal) < 11:
        key = f"{namespace}/{owner}"
        found, templates = snapshot.get("StatefulSet", key), []
        if found and dig(found, "spec", "volumeClaimTemplates"):
            with blaming(f"the StatefulSet {key}"):
                templates = claim_templates_of(_read("StatefulSet", key, found))
        return ordinal_naming(owner, int(ordinal)), templates
    prefix = prefix_of("Pod", name)
    return lambda index: (generated(prefix, index), None), []
