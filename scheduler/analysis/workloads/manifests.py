"""A set of manifests, as if they were applied together."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import msgspec

from scheduler.analysis.workloads import shapes
from scheduler.analysis.workloads.admission import Admission
from scheduler.analysis.workloads.controllers import Source, build, check_readable
from scheduler.analysis.workloads.federated import is_federated
from scheduler.analysis.workloads.fields import FieldError, blaming, checked, meant_by
from scheduler.analysis.workloads.identity import generated, stored
from scheduler.analysis.workloads.objects import bind_named_volume, complete, complete_claim, in_use
from scheduler.analysis.workloads.quotas import Quotas
from scheduler.analysis.workloads.rules import check_labels, check_name
from scheduler.analysis.workloads.templates import has_same_template
from scheduler.analysis.workloads.workload import Workload
from scheduler.config.findings import quote
from scheduler.model.errors import BerthError
from scheduler.model.snapshot import (
    CLUSTER_SCOPED,
    KINDS,
    Document,
    Manifest,
    Snapshot,
    dig,
    key_of,
    kind_of,
)
from scheduler.model.text import printable

MAX_REPLICAS = 150_000  # of one workload
MAX_MADE = 500_000  # pods and their claims, of all workloads
_INSTALL_HOOKS = {"pre-install", "post-install"}
_SCALED = ("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController")
_MAX_NAMED = 5


@dataclass
class Admitted:
    workloads: list[Workload]
    objects: list[Document]  # the other kinds that a snapshot holds, defaulted, nodes included
    ignored: Counter[str]  # by kind, or as "Helm hook"
    caveats: list[str]  # on what was ignored, and would have made pods
    quotas: Quotas  # with the manifests' own, and before any pod comes or goes

    def lacking(self, what: str) -> BerthError:
        return BerthError(printable(". ".join([f"the manifests have {what}", *self.caveats])))


class _Applied(NamedTuple):
    origin: str
    subject: str  # of messages
    document: Document
    is_count_unknown: bool


def admit(manifests: Iterable[Manifest], snapshot: Snapshot, namespace: str) -> Admitted:
    """Leaves the snapshot as it is. Raises a BerthError that names the file and the field."""
    manifests, ignored = list(manifests), Counter[str]()
    applied = _read_all(manifests, snapshot, namespace, ignored)
    admission = Admission(snapshot.copy())
    objects = list(_store_others(applied, admission))
    admitted = Admitted([], objects, ignored, _on_ignored(manifests), Quotas(admission.snapshot))
    made = 0
    for origin, subject, document, is_count_unknown in applied:
        if document["kind"] in shapes.WORKLOADS:
            with blaming(subject):
                workload = _build(document, origin, admission)
                made += workload.count * (1 + workload.mould.claims_each)
                _check_size(workload, made)
            admitted.workloads.append(replace(workload, is_count_unknown=is_count_unknown))
    _check_pod_names(admitted.workloads)
    return admitted


def _build(document: Document, origin: str, admission: Admission) -> Workload:
    kind = document["kind"]
    live = admission.snapshot.get(kind, key_of(document)) if kind != "Pod" else None
    is_unchanged = None if live is None else has_same_template(document, live)
    source = Source(document, origin, admission, False, live if is_unchanged else None)
    return replace(build(source), is_unchanged=is_unchanged)


def _on_ignored(manifests: list[Manifest]) -> list[str]:
    applied = [each for each in manifests if not _is_later_hook(each.body)]
    unknown = [m for m in applied if _kind_of(m.body) is None and _has_pod_template(m.body)]
    federated = [m for m in applied if _kind_of(m.body) and is_federated(m.body)]
    return [
        *_left_out("Berth does not know what pods such a kind makes", unknown),
        *_left_out("a federated Job's pods are made on a member cluster", federated),
    ]


def _left_out(why: str, manifests: list[Manifest]) -> list[str]:
    names = [
        f"the {body['kind'][:80]} {str(dig(body, 'metadata', 'name') or '')[:253]} ({origin})"
        for origin, body in manifests
    ]
    more = f" and {len(names) - _MAX_NAMED:,} more" if len(names) > _MAX_NAMED else ""
    return [f"Left out, as {why}: {', '.join(names[:_MAX_NAMED])}{more}."] * bool(names)


def _has_pod_template(body: Document) -> bool:
    parts: list[object] = [body]
    while parts:
        part = parts.pop()
        if isinstance(part, dict):
            if isinstance(dig(part, "spec", "containers"), list):
                return True
            parts += part.values()
        elif isinstance(part, list):
            parts += part
    return False


def _store_others(applied: list[_Applied], admission: Admission) -> Iterable[Document]:
    """Claims come last, since they need their classes and volumes."""
    after, objects, claims = admission.snapshot, {}, []
    for _, subject, document, _ in applied:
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
        if kind and is_federated(body):
            ignored[f"federated {kind}"] += 1
            continue
        if kind is None or _is_later_hook(body):
            ignored["Helm hook" if kind else body["kind"]] += 1
            continue
        name = dig(body, "metadata", "name") or dig(body, "metadata", "generateName")
        subject = f"{origin}: {kind} {name[:253] if isinstance(name, str) else ''}".rstrip()
        with blaming(subject):
            document = _read(kind, body, namespace, index, snapshot)
            if earlier := applied.get((kind, key_of(document))):
                raise FieldError("metadata.name", f"is given twice; the first is {earlier.origin}")
        is_count_unknown = (
            kind in _SCALED
            and dig(body, "spec", "replicas") is None
            and key_of(document) not in snapshot.of(kind)
        )
        applied[kind, key_of(document)] = _Applied(origin, subject, document, is_count_unknown)
    return list(applied.values())


def _kind_of(body: Document) -> str | None:
    """None for a kind that has no bearing on scheduling."""
    kind, version = dig(body, "kind"), dig(body, "apiVersion")
    if not kind or not isinstance(kind, str):
        raise FieldError("kind", "is required")
    kind = kind_of(body)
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
    if kind in _SCALED:  # a chart with an autoscaler leaves it out, and applying then keeps it
        live = dig(snapshot.get(kind, key_of(document)), "spec", "replicas")
        if type(live) is int and live >= 0:
            document["spec"].setdefault("replicas", live)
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
