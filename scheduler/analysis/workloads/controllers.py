"""What each controller makes of its object."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace

import msgspec

from scheduler.analysis.workloads.admission import Admission
from scheduler.analysis.workloads.fields import FieldError
from scheduler.analysis.workloads.identity import (
    generated,
    hash_of,
    prefix_of,
    reference_to,
    stored,
)
from scheduler.analysis.workloads.mould import Mould, Replica
from scheduler.analysis.workloads.owners import TEMPLATE_HASH, current_hash
from scheduler.analysis.workloads.rules import check_as_written, check_labels
from scheduler.analysis.workloads.workload import Naming, Workload
from scheduler.model.daemon_set import added_tolerations
from scheduler.model.pod import Pod, parse_pod
from scheduler.model.snapshot import DECIDING, Document, dig, key_of

_REVISION = "controller-revision-hash"


@dataclass(frozen=True)
class Source:
    """A workload's object, which has been checked against its shape and has a UID."""

    document: Document
    origin: str
    admission: Admission
    is_stored: bool  # so a server has validated it, and its status is true
    unchanged: Document | None = None  # the stored one, if its template is the same

    @property
    def name(self) -> str:
        return str(self.document["metadata"]["name"])

    @property
    def spec(self) -> Document:
        spec: Document = self.document["spec"]
        return spec

    def status(self, field: str) -> object:
        return dig(self.document if self.is_stored else self.unchanged, "status", field)


def build(source: Source) -> Workload:
    workload = _CONTROLLERS[source.document["kind"]](source)
    for owner in workload.owners:
        check_readable(owner)
    check_replica(workload.replica(0))
    return workload


def check_replica(replica: Replica) -> None:
    for document in (replica.pod, *replica.claims):
        check_readable(document)


def check_readable(document: Document) -> None:
    """The shapes leave out what is rarely written by hand, such as a slice's devices."""
    if kind := DECIDING.get(document["kind"]):
        try:
            kind.parse(msgspec.json.encode(document))
        except (ValueError, TypeError, OverflowError, RecursionError) as error:
            raise FieldError(f"as a {document['kind']}", f"cannot be read: {error}") from None


def ordinal_naming(name: str, start: int) -> Naming:
    def naming(index: int) -> tuple[str, dict[str, str]]:
        own = f"{name}-{start + index}"
        labels = {"statefulset.kubernetes.io/pod-name": own}
        return own, labels | {"apps.kubernetes.io/pod-index": str(start + index)}

    return naming


def claim_templates_of(stateful_set: Document) -> list[Document]:
    spec, templates = stateful_set["spec"], []
    for index, template in enumerate(spec.get("volumeClaimTemplates", ())):
        metadata = template.get("metadata", {})
        if not metadata.get("name"):
            raise FieldError(f"spec.volumeClaimTemplates[{index}].metadata.name", "is required")
        labels = metadata.get("labels", {}) | spec.get("selector", {}).get("matchLabels", {})
        templates.append(template | {"metadata": metadata | {"labels": labels}})
    return templates


def _with_labels(template: Document, labels: dict[str, str]) -> Document:
    metadata = template.get("metadata", {})
    return template | {"metadata": metadata | {"labels": metadata.get("labels", {}) | labels}}


def _workload(
    source: Source,
    owner: Document,
    template: Document,
    count: int,
    path: str = "spec.template",
    claim_templates: Sequence[Document] = (),
) -> Workload:
    document, namespace = source.document, source.document["metadata"]["namespace"]
    metadata = template.get("metadata", {}) | {"namespace": namespace}
    if document["kind"] != "Pod":
        metadata["ownerReferences"] = [reference_to(owner)]
    spec = deepcopy(template["spec"])
    if not source.is_stored:
        check_labels(metadata.get("labels", {}), f"{path}.metadata.labels")
        check_as_written(spec, f"{path}.spec")
    source.admission.admit_pod(spec, namespace, f"{path}.spec")
    lineage = f"{document['kind']} {key_of(document)} {hash_of(template)}"
    mould = Mould(
        metadata, spec, source.admission, lineage=lineage, claim_templates=claim_templates
    )
    prefix = prefix_of(owner["kind"], owner["metadata"]["name"])
    return Workload(
        document["kind"],
        key_of(document),
        source.origin,
        count,
        mould,
        lambda index: (generated(prefix, index), None),
        owners=(document,) if owner is document else (document, owner),
    )


def _child(source: Source, kind: str, suffix: object) -> Document:
    metadata = {
        "name": f"{source.name}-{suffix}",
        "namespace": source.document["metadata"]["namespace"],
        "ownerReferences": [reference_to(source.document)],
    }
    return stored(kind, metadata, source.admission.snapshot)


def _pod(source: Source) -> Workload:
    name, prefix = source.name, prefix_of("Pod", source.name)
    return replace(
        _workload(source, source.document, source.document, 1, path=""),
        owners=(),
        naming=lambda index: (generated(prefix, index) if index else name, None),
    )


def _replica_set(source: Source) -> Workload:
    spec = source.spec
    return _workload(source, source.document, spec["template"], spec.get("replicas", 1))


def _deployment(source: Source) -> Workload:
    spec, count = source.spec, source.spec.get("replicas", 1)
    is_current = source.is_stored or source.unchanged is not None
    known = current_hash(source.admission.snapshot, source.document) if is_current else None
    hashed = {TEMPLATE_HASH: known or hash_of(spec["template"])}
    selector = spec.get("selector", {})
    selector = selector | {"matchLabels": selector.get("matchLabels", {}) | hashed}
    template = _with_labels(spec["template"], hashed)
    replica_set = _child(source, "ReplicaSet", hashed[TEMPLATE_HASH])
    replica_set["metadata"]["labels"] = template["metadata"]["labels"]
    replica_set["spec"] = {"replicas": count, "selector": selector, "template": template}
    return _workload(source, replica_set, template, count)


def _stateful_set(source: Source) -> Workload:
    spec = source.spec
    revision = source.status("updateRevision") or f"{source.name[:52]}-{hash_of(spec['template'])}"
    workload = _workload(
        source,
        source.document,
        _with_labels(spec["template"], {_REVISION: str(revision)}),
        spec.get("replicas", 1),
        claim_templates=claim_templates_of(source.document),
    )
    first = spec.get("ordinals", {}).get("start", 0)
    return replace(workload, naming=ordinal_naming(source.name, first))


def _daemon_set(source: Source) -> Workload:
    template = source.spec["template"]
    template = _with_labels(
        template, {_REVISION: hash_of(template), "pod-template-generation": "1"}
    )
    spec = template["spec"]
    added = [
        {"key": each.key, "operator": each.operator, "effect": each.effect}
        for each in added_tolerations(host_network=spec.get("hostNetwork", False))
    ]
    # The controller's own replace those that differ only in how long they last.
    own = [
        each
        for each in spec.get("tolerations", ())
        if {name: v for name, v in each.items() if v and name != "tolerationSeconds"} not in added
    ]
    template["spec"] = spec | {"tolerations": own + added}
    return replace(_workload(source, source.document, template, 0), daemon=_placement(template))


def _placement(template: Document) -> Pod:
    fields = template["spec"].keys() & ("nodeName", "nodeSelector", "affinity", "tolerations")
    spec = {field: template["spec"][field] for field in fields}
    return parse_pod(msgspec.json.encode({"metadata": {}, "spec": spec}))


def _job_of(source: Source, job: Document, path: str) -> Workload:
    spec, name = job["spec"], job["metadata"]["name"]
    count = 0 if spec.get("suspend") else spec.get("parallelism", 1)
    if "completions" in spec:
        done = source.status("succeeded")
        count = min(count, max(0, spec["completions"] - (done if isinstance(done, int) else 0)))
    template = spec["template"]
    if not spec.get("manualSelector"):
        own = {"job-name": name[:63].rstrip("-."), "controller-uid": job["metadata"]["uid"]}
        template = _with_labels(template, own | {f"batch.kubernetes.io/{n}": own[n] for n in own})
    workload = _workload(source, job, template, count, path)
    if spec.get("completionMode") != "Indexed":
        return workload
    label = "batch.kubernetes.io/job-completion-index"
    return replace(workload, naming=lambda index: (workload.naming(index)[0], {label: str(index)}))


def _job(source: Source) -> Workload:
    workload = _job_of(source, source.document, "spec.template")
    conditions = source.status("conditions")
    is_over = isinstance(conditions, list) and any(
        dig(each, "type") in ("Complete", "Failed") and dig(each, "status") == "True"
        for each in conditions
    )
    return replace(workload, count=0) if is_over else workload


def _cron_job(source: Source) -> Workload:
    """One run of it."""
    job = _child(source, "Job", "next") | {"spec": source.spec["jobTemplate"]["spec"]}
    workload = _job_of(source, job, "spec.jobTemplate.spec.template")
    return replace(workload, count=0) if source.spec.get("suspend") else workload


_CONTROLLERS: dict[str, Callable[[Source], Workload]] = {
    "Pod": _pod,
    "Deployment": _deployment,
    "ReplicaSet": _replica_set,
    "ReplicationController": _replica_set,
    "StatefulSet": _stateful_set,
    "DaemonSet": _daemon_set,
    "Job": _job,
    "CronJob": _cron_job,
}
