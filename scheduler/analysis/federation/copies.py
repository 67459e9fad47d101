"""The copy of a hub's Job that a member runs."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from scheduler.model.federation.record import CLUSTER, RECORD
from scheduler.model.federation.wishes import ORIGIN
from scheduler.model.snapshot import Document, dig

HUB = "berth.dev/hub-uid"  # an annotation of the copy: the UID of the hub's kube-system
ATTEMPT = "berth.dev/federation-attempt"  # another: the choice that it was made for

_GENERATED = ("job-name", "controller-uid")
_GENERATED_LABELS = (*_GENERATED, *(f"batch.kubernetes.io/{name}" for name in _GENERATED))
_OWN_ANNOTATIONS = (RECORD, CLUSTER, "kubectl.kubernetes.io/last-applied-configuration")
# A finished copy that vanished would look as if someone had deleted it.
_OWN_FIELDS = ("managedBy", "ttlSecondsAfterFinished")
_PASSED_ON = ("suspend", "parallelism", "completions", "activeDeadlineSeconds")


def annotations_in(job: Document) -> Mapping[str, str]:
    return job["metadata"].get("annotations") or {}


def is_leaving(job: Document) -> bool:
    return "deletionTimestamp" in job["metadata"]


def is_suspended(job: Document) -> bool:
    return bool(job["spec"].get("suspend"))


def why_paused(job: Document) -> str:
    """Empty if it wants pods."""
    if dig(job, "spec", "suspend"):
        return "it is suspended"
    return "its parallelism is 0" if dig(job, "spec", "parallelism") == 0 else ""


def has_run(copy: Document) -> bool:
    """By its status, which does not tell of a pod that has a node and is not yet ready."""
    counts = (dig(copy, "status", name) for name in ("ready", "succeeded", "failed"))
    return any(counts) or bool(dig(copy, "status", "uncountedTerminatedPods"))


def was_let_run(copy: Document) -> bool:
    return not is_suspended(copy) or has_run(copy)


def is_copy_of(found: Document, uid: str, hub: str) -> bool:
    origin = dig(found, "metadata", "labels", ORIGIN)
    return bool(origin == uid and annotations_in(found).get(HUB) == hub)


def makes_pods_of(found: Document, uid: str) -> bool:
    """Unlike a Job's own labels, those of its template are fixed once it has started."""
    return bool(dig(found, "spec", "template", "metadata", "labels", ORIGIN) == uid)


def marks_of(uid: str, hub: str, attempt: str) -> Document:
    """The metadata by which a copy is watched, swept and adopted."""
    return {"labels": {ORIGIN: uid}, "annotations": {HUB: hub, ATTEMPT: attempt}}


def has_marks(copy: Document, marks: Document) -> bool:
    return all(marks[part].items() <= (copy["metadata"].get(part) or {}).items() for part in marks)


def portable_spec(job: Document) -> Document:
    """Without what the hub's API server added, or what only the hub is to act on."""
    spec = deepcopy(_without(job["spec"], _OWN_FIELDS))
    if not spec.get("manualSelector"):
        spec.pop("selector", None)
        metadata = spec["template"].setdefault("metadata", {})
        metadata["labels"] = _without(metadata.get("labels"), _GENERATED_LABELS)
    return spec


def copy_of(job: Document, hub: str, attempt: str) -> Document:
    """It is suspended, so that a create which lands late starts nothing."""
    source, spec = job["metadata"], portable_spec(job)
    marks = marks_of(source["uid"], hub, attempt)
    origin, template = marks["labels"], spec["template"].setdefault("metadata", {})
    template["labels"] = (template.get("labels") or {}) | origin
    metadata = {
        "namespace": source["namespace"],
        "name": source["name"],
        "labels": _without(source.get("labels"), _GENERATED_LABELS) | origin,
        "annotations": _without(annotations_in(job), _OWN_ANNOTATIONS) | marks["annotations"],
    }
    spec["suspend"] = True
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec}


def amendment(job: Document, copy: Document) -> Document:
    """A merge patch of the copy's spec; empty if it is up to date."""
    wanted, found = ({"suspend": False} | each["spec"] for each in (job, copy))
    return {name: wanted.get(name) for name in _PASSED_ON if wanted.get(name) != found.get(name)}


def without_growth(spec: Document, copy: Document) -> Document:
    """That amendment, less what would give the copy more pods."""
    sizes = ("parallelism", "completions")  # an Indexed Job's change only together
    grows = any((spec.get(name) or 0) > (copy["spec"].get(name) or 0) for name in sizes)
    return _without(spec, sizes * grows + ("suspend",) * (not spec.get("suspend")))


def _without(fields: Mapping[str, Any] | None, names: tuple[str, ...]) -> Document:
    return {name: value for name, value in (fields or {}).items() if name not in names}
