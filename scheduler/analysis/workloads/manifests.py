"""A set of manifests, as if they were applied together."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from scheduler.analysis.workloads import shapes
from scheduler.analysis.workloads.admission import Admission
from scheduler.analysis.workloads.controllers import Source, build, check_readable
from scheduler.analysis.workloads.fields import FieldError, blaming, checked, meant_by
from scheduler.analysis.workloads.identity import generated, stored
from scheduler.analysis.workloads.objects import bind_named_volume, complete, complete_claim, in_use
from scheduler.analysis.workloads.rules import check_labels, check_name
from scheduler.analysis.workloads.workload import Workload
from scheduler.config.findings import quote
from scheduler.model.snapshot import (
    CLUSTER_SCOPED,
    KINDS,
    Document,
    Manifest,
    Snapshot,
    dig,
    key_of,
)

MAX_REPLICAS = 150_000  # of one workload
MAX_MADE = 500_000  # pods and their claims, of all workloads
_INSTALL_HOOKS = {"pre-install", "post-install"}


@dataclass
class Admitted:
    workloads: list[Workload]
    objects: list[Document]  # the other kinds that a snapshot holds, defaulted, nodes included
    ignored: Counter[str]  # by kind, or as "Helm hook"


class _Applied(NamedTuple):
    origin: str
    subject: str  # of messages
    document: Document


def admit(manifests: Iterable[Manifest], snapshot: Snapshot, namespace: str) -> Admitted:
    """Leaves the snapshot as it is. Raises a BerthError that names the file and the field."""
    admitted = Admitted([], [], Counter())
    applied = _read_all(manifests, snapshot, namespace, admitted.ignored)
    admission = Admission(snapshot.copy())
    admitted.objects += _store_others(applied, admission)
    made = 0
    for origin, subject, document in applied:
        if document["kind"] in shapes.WORKLOADS:
            with blaming(subject):
                workload = build(Source(document, origin, admission, is_stored=False))
                made += workload.count * (1 + workload.mould.claims_each)
                _check_size(workload, made)
            admitted.workloads.append(workload)
    _check_pod_names(admitted.workloads)
    return admitted


def _store_others(applied: list[_Applied], admission: Admission) -> Iterable[Document]:
    """Claims come last, since they need their classes and volumes."""
    after, objects, claims = admission.snapshot, {}, []
    for _, subject, document in applied:
        if document["kind"] not in shapes.WORKLOADS:
            live = in_use(document, after)
            objects[document["kind"], key_of(document)] = live or document
            after.put(live or document)
            if document["kind"] == "PersistentVolumeClaim" and not live:
                claims.append((subject, document))
    for subject, claim in claims:
        with blaming(subject):
            complete_claim(claim, admission)
        if volume := bind_named_volume(claim, after):
            objects["PersistentVolume", key_of(volume)] = volume
            after.put(volume)
    return objects.values()


def _read_all(
    manifests: Iterable[Manifest], snapshot: Snapshot, namespace: str, ignored: Counter[str]
) -> list[_Applied]:
    applied: dict[tuple[str, str], _Applied] = {}
    for index, (origin, body) in enumerate(manifests):
        with blaming(origin):
            kind = _kind_of(body)
        if kind is None or _is_later_hook(body):
            ignored["Helm hook" if kind else body["kind"]] += 1
            continue
        name = dig(body, "metadata", "name") or dig(body, "metadata", "generateName")
        subject = f"{origin}: {kind} {name[:253] if isinstance(name, str) else ''}".rstrip()
        with blaming(subject):
            document = _read(kind, body, namespace, index, snapshot)
            if earlier := applied.get((kind, key_of(document))):
                raise FieldError("metadata.name", f"is given twice; the first is {earlier.origin}")
        applied[kind, key_of(document)] = _Applied(origin, subject, document)
    return list(applied.values())


def _kind_of(body: Document) -> str | None:
    """None for a kind that has no bearing on scheduling."""
    kind, version = dig(body, "kind"), dig(body, "apiVersion")
    if not kind or not isinstance(kind, str):
        raise FieldError("kind", "is required")
    group = version.rpartition("/")[0] if isinstance(version, str) else ""
    meant = kind if kind in KINDS else meant_by(kind[:80], tuple(KINDS), 0.9)
    # Only Kubernetes' own groups are without a dot.
    if meant is None or ("." in group and group != KINDS[meant].group):
        return None
    if meant != kind:
        raise FieldError("kind", f"{quote(kind)} is not a kind; did you mean {meant}?")
    if version != (served := KINDS[kind].api_version):
        given = f", not {quote(version)}" if isinstance(version, str) else ""
        raise FieldError("apiVersion", f"must be {served} for a {kind}{given}")
    return kind


def _is_later_hook(body: Document) -> bool:
    hooks = dig(body, "metadata", "annotations", "helm.sh/hook")
    return isinstance(hooks, str) and _INSTALL_HOOKS.isdisjoint(
        hook.strip().lower() for hook in hooks.split(",")
    )


def _read(kind: str, body: Document, namespace: str, index: int, snapshot: Snapshot) -> Document:
    document = checked(body, shapes.shape_of(kind), "")
    metadata = document["metadata"]
    if not metadata.get("name"):
        if not metadata.get("generateName"):
            raise FieldError("metadata.name", "is required")
        metadata["name"] = generated(metadata["generateName"], index)
    check_name(metadata["name"], "metadata.name")
    check_labels(metadata.get("labels", {}), "metadata.labels")
    if kind in CLUSTER_SCOPED:
        metadata.pop("namespace", None)
    else:
        metadata["namespace"] = metadata.get("namespace") or namespace
        check_name(metadata["namespace"], "metadata.namespace")
    document |= stored(kind, metadata, snapshot)
    complete(document)
    try:
        msgspec.json.encode(document, order="sorted")
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise FieldError(f"as a {kind}", f"is not JSON: {error}") from None
    if kind != "Pod":
        check_readable(document)
    return document


def _check_pod_names(workloads: list[Workload]) -> None:
    """Only a StatefulSet's pods have names that a user could also write."""
    stateful = {each.key: each for each in workloads if each.kind == "StatefulSet"}
    for pod in (each for each in workloads if each.kind == "Pod"):
        key, _, ordinal = pod.key.rpartition("-")
        if (rival := stateful.get(key)) and ordinal.isdecimal():
            first = int(rival.naming(0)[0].rpartition("-")[2])
            if first <= int(ordinal) < first + rival.count:
                problem = f"is that of a pod of the StatefulSet in {rival.origin}"
                with blaming(f"{pod.origin}: Pod {pod.key.partition('/')[2]}"):
                    raise FieldError("metadata.name", problem)


def _check_size(workload: Workload, made: int) -> None:
    field = {"Job": "spec.parallelism", "CronJob": "spec.jobTemplate.spec.parallelism"}
    path = field.get(workload.kind, "spec.replicas")
    if workload.count > MAX_REPLICAS:
        raise FieldError(path, f"{workload.count:,} is above Berth's limit of {MAX_REPLICAS:,}")
    if made > MAX_MADE:
        problem = f"brings the pods and claims to {made:,}, above Berth's limit of {MAX_MADE:,}"
        raise FieldError(path, problem)
