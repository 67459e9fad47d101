"""The workloads that could be sized, with the requests and limits that their pods get."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from scheduler.analysis.workloads.defaults import set_defaults
from scheduler.analysis.workloads.identity import controller_of
from scheduler.analysis.workloads.limit_ranges import set_limit_defaults
from scheduler.model.pod import Pod, parse_pod
from scheduler.model.requests import MEMORY
from scheduler.model.resize_record import ANNOTATION, Kill, latest_kill, read_record
from scheduler.model.sizes import sizes_of
from scheduler.model.snapshot import Document, Snapshot, decode, dig
from scheduler.model.workload import WorkloadKey, workload_of

_TEMPLATE = ("spec", "template", "spec")
POD_SPEC_PATHS = {
    **dict.fromkeys(("Deployment", "StatefulSet", "DaemonSet"), _TEMPLATE),
    "CronJob": ("spec", "jobTemplate", *_TEMPLATE),
}
"""The kinds that can be patched."""
_SIZED_BY = ("name", "resources", "restartPolicy")
_STATUSES = ("initContainerStatuses", "containerStatuses")


@dataclass
class Subject:
    key: WorkloadKey
    spec: Document  # of its pods, with defaults filled in and little but `resources` left
    limit_ranges: list[Document]
    has_template: bool = False
    created: float = 0  # known only with a template
    controller: tuple[str, str] | None = None  # of the workload itself
    pods: list[str] = field(default_factory=list)  # the keys of those that have not finished
    killed_at: dict[str, int] = field(default_factory=dict)  # memory, by container
    injected: set[str] = field(default_factory=set)  # containers that only its pods have


class Inventory:
    def __init__(self, snapshot: Snapshot, namespace: str | None) -> None:
        """Of all namespaces for None."""
        self.subjects: dict[WorkloadKey, Subject] = {}
        self.workloads: dict[str, WorkloadKey] = {}  # by the pod's key
        self._snapshot, self._prefix = snapshot, f"{namespace}/" if namespace else ""
        self._limit_ranges: dict[str, list[Document]] = {}
        for each in self._documents("LimitRange"):
            self._limit_ranges.setdefault(each["metadata"]["namespace"], []).append(each)
        for kind in POD_SPEC_PATHS:
            for each in self._documents(kind):
                self._add_template(kind, each)
        pods = [parse_pod(j) for key, j in snapshot.of("Pod").items() if self._covers(key)]
        for pod in sorted(pods, key=lambda pod: pod.created, reverse=True):
            self._add_pod(pod, decode(snapshot.of("Pod")[pod.key]))

    def _covers(self, key: str) -> bool:
        return key.startswith(self._prefix)

    def _documents(self, kind: str) -> Iterator[Document]:
        return (decode(json) for key, json in self._snapshot.of(kind).items() if self._covers(key))

    def _add_template(self, kind: str, document: Document) -> None:
        key = WorkloadKey(document["metadata"]["namespace"], kind, document["metadata"]["name"])
        subject = self._new(key, dig(document, *POD_SPEC_PATHS[kind]))
        subject.has_template, subject.controller = True, controller_of(document)
        subject.created = _seconds(document["metadata"].get("creationTimestamp"))
        set_defaults(subject.spec)
        for limit_range in subject.limit_ranges:
            set_limit_defaults(subject.spec, limit_range)

    def _add_pod(self, pod: Pod, document: Document) -> None:
        """The newest comes first, and stands for a workload that has no template."""
        key = self.workloads[pod.key] = workload_of(pod)
        subject = self.subjects.get(key) or self._new(key, document["spec"])
        for container, limit in _oom_kills(pod, document):
            subject.killed_at[container] = max(limit, subject.killed_at.get(container, 0))
        if not pod.finished:
            subject.pods.append(pod.key)
            subject.injected |= lasting(document["spec"]).keys() - lasting(subject.spec).keys()

    def _new(self, key: WorkloadKey, spec: Document) -> Subject:
        kept: Document = {
            group: [{"resources": {}} | {f: c[f] for f in _SIZED_BY if f in c} for c in spec[group]]
            for group in ("initContainers", "containers")
            if group in spec
        }
        if spec.get("resources"):
            kept["resources"] = spec["resources"]
        self.subjects[key] = Subject(key, kept, self._limit_ranges.get(key.namespace, []))
        return self.subjects[key]


def lasting(spec: Document) -> dict[str, Document]:
    """The containers that keep running, by name."""
    sidecars = [c for c in spec.get("initContainers", ()) if c.get("restartPolicy") == "Always"]
    return {each["name"]: each for each in (*spec["containers"], *sidecars)}


def statuses_of(pod: Document) -> list[Document]:
    return [each for group in _STATUSES for each in dig(pod, "status", group) or ()]


def _oom_kills(pod: Pod, document: Document) -> Iterator[tuple[str, int]]:
    record, statuses = None, {each["name"]: each for each in statuses_of(document)}
    with suppress(ValueError, RecursionError):
        record = read_record(pod.annotations.get(ANNOTATION), pod.uid)
    for name, container in lasting(document["spec"]).items():
        status = statuses.get(name, {})
        ends = (dig(status, each, "terminated") or {} for each in ("state", "lastState"))
        times = [
            _seconds(end.get("finishedAt")) for end in ends if end.get("reason") == "OOMKilled"
        ]
        memory = max(sizes_of(status.get("resources") or container.get("resources", {}))[MEMORY])
        if kill := latest_kill(record, name, Kill(max(times), memory) if times else None):
            yield name, kill.memory


def _seconds(timestamp: str | None) -> int:
    return int(datetime.fromisoformat(timestamp).timestamp()) if timestamp else 0
