"""The copy of a hub's Job that a member runs."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from scheduler.model.federation.record import CLUSTER, RECORD
from scheduler.model.federation.wishes import ORIGIN
from scheduler.model.snapshot import Document, dig

HUB = "berth.dev/hub-uid"  # an annotation of the copy: the UID of the hub's kube-system
ATTEMPT = "berth.dev/attempt"  # another: the choice that it was made for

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


def has_run(copy: Document) -> bool:
    """By its status, which does not tell of a pod that has a node and is not yet ready."""
    counts = (dig(copy, "status", name) for name in ("ready", "succeeded", "failed"))
    return any(counts) or bool(dig(copy, "status", "uncountedTerminatedPods"))


def was_let_run(copy: Document) -> bool:
    return not is_suspended(copy) or has_run(copy)


def is_copy_of(found: Document, uid: str, hub: str) -> bool:
    origin = dig(found, "metadata", "labels", ORIGIN)
    return bool(origin == uid and annotations_in(found).get(HUB) == hub)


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
    origin, template = {ORIGIN: source["uid"]}, spec["template"].setdefault("metadata", {})
    template["labels"] = (template.get("labels") or {}) | origin
    marks = {HUB: hub, ATTEMPT: attempt}
    metadata = {
        "namespace": source["namespace"],
        "name": source["name"],
        "labels": _without(source.get("labels"), _GENERATED_LABELS) | origin,
        "annotations": _without(annotations_in(job), _OWN_ANNOTATIONS) | marks,
    }
    spec["suspend"] = True
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec}


def amendment(job: Document, copy: Document) -> Document:
    """A merge patch of the copy's spec; empty if it is up to date."""
    wanted, found = ({"suspend": False} | each["spec"] for each in (job, copy))
    return {name: wanted.get(name) for name in _PASSED_ON if wanted.get(name) != found.get(name)}


def _without(fields: Mapping[str, Any] | None, names: tuple[str, ...]) -> Document:
    return {name: value for name, value in (fields or {}).items() if name not in names}
