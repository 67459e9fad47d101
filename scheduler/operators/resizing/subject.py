"""A pod, with what resizing reads of it and scheduling does not."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import msgspec

from scheduler.model.kind import Json
from scheduler.model.pod import Pod, parse_pod
from scheduler.model.pod_wire import Condition
from scheduler.model.requests import CPU
from scheduler.model.resize_record import ANNOTATION, Record, read_record
from scheduler.model.sizes import Size, Sizes, sizes_of
from scheduler.model.wire import Wire


@dataclass(frozen=True)
class Container:
    name: str
    field: str  # containers or initContainers
    is_lasting: bool  # not a plain init container
    resources: Mapping[str, Any]
    sizes: Sizes
    actual: Sizes | None  # what its node has given it; None if it runs and the node does not say
    restarts_for: frozenset[str]
    running_since: float | None
    oom_killed_at: int  # or 0


@dataclass(frozen=True)
class Subject:
    pod: Pod
    containers: tuple[Container, ...]
    has_pod_resources: bool
    pending: str  # Deferred, Infeasible or nothing
    is_in_progress: bool
    has_failed: bool  # its node took its resize on, but cannot carry it out
    record: Record | None
    has_garbled_record: bool

    @property
    def lasting(self) -> list[Container]:
        return [each for each in self.containers if each.is_lasting]

    @property
    def has_ended(self) -> bool:
        return self.pod.finished or self.pod.terminating

    @property
    def is_being_resized(self) -> bool:
        """The conditions come only once its node has seen the change."""
        return self.is_in_progress or any(c.actual not in (None, c.sizes) for c in self.lasting)

    def basis(self, container: Container, resource: str) -> Size:
        """Its size. A step may land on whole cores by chance, so then the original one counts."""
        size = container.sizes[resource]
        if resource == CPU and self.record and size.request == size.limit:
            original = sizes_of(self.record.original.get(container.name, {}))[resource]
            if original.limit and original.request == original.limit:
                return original
        return size


class _ResizeRule(Wire, frozen=True):
    resource_name: str = ""
    restart_policy: str = ""


class _Container(Wire, frozen=True):
    name: str
    resources: dict[str, Any] | None = None
    restart_policy: str = ""
    resize_policy: tuple[_ResizeRule, ...] = ()


class _Run(Wire, frozen=True):
    reason: str = ""
    started_at: datetime | None = None
    finished_at: datetime | None = None


class _State(Wire, frozen=True):
    running: _Run | None = None
    terminated: _Run | None = None


class _ContainerStatus(Wire, frozen=True):
    name: str = ""
    state: _State = _State()
    last_state: _State = _State()
    resources: dict[str, Any] | None = None


class _Spec(Wire, frozen=True):
    containers: tuple[_Container, ...] = ()
    init_containers: tuple[_Container, ...] = ()
    resources: dict[str, Any] | None = None


class _Status(Wire, frozen=True):
    conditions: tuple[Condition, ...] = ()
    container_statuses: tuple[_ContainerStatus, ...] = ()
    init_container_statuses: tuple[_ContainerStatus, ...] = ()


class _Pod(Wire, frozen=True):
    spec: _Spec
    status: _Status = _Status()


def parse_subject(json: Json) -> Subject:
    pod, source = parse_pod(json), msgspec.json.decode(json, type=_Pod)
    spec, status = source.spec, source.status
    statuses = {s.name: s for s in status.container_statuses + status.init_container_statuses}
    fields = ("containers", spec.containers), ("initContainers", spec.init_containers)
    containers = tuple(
        _container(field, each, statuses.get(each.name, _ContainerStatus()))
        for field, listed in fields
        for each in listed
    )
    holding = {each.type: each.reason for each in status.conditions if each.status == "True"}
    try:
        record, is_garbled = read_record(pod.annotations.get(ANNOTATION), pod.uid), False
    except (ValueError, RecursionError):
        record, is_garbled = None, True
    pending, is_in_progress = holding.get("PodResizePending", ""), "PodResizeInProgress" in holding
    has_failed = holding.get("PodResizeInProgress") == "Error"
    return Subject(
        pod,
        containers,
        bool(spec.resources),
        pending,
        is_in_progress,
        has_failed,
        record,
        is_garbled,
    )


def _container(field: str, spec: _Container, status: _ContainerStatus) -> Container:
    sizes, running = sizes_of(spec.resources or {}), status.state.running
    untold = None if running else sizes
    ends = status.state.terminated, status.last_state.terminated
    kills = [e.finished_at for e in ends if e and e.reason == "OOMKilled" and e.finished_at]
    restarts = (rule for rule in spec.resize_policy if rule.restart_policy == "RestartContainer")
    return Container(
        name=spec.name,
        field=field,
        is_lasting=field == "containers" or spec.restart_policy == "Always",
        resources=spec.resources or {},
        sizes=sizes,
        actual=untold if status.resources is None else sizes_of(status.resources),
        restarts_for=frozenset(rule.resource_name for rule in restarts),
        running_since=running.started_at.timestamp() if running and running.started_at else None,
        oom_killed_at=int(max(kills).timestamp()) if kills else 0,
    )
