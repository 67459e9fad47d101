"""A pod, reduced to what scheduling reads."""

import math
from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import lru_cache
from sys import intern
from typing import NamedTuple

import msgspec

from scheduler.model.affinity import Affinity, parse_affinity
from scheduler.model.annotations import NO_ANNOTATIONS, parse_annotations
from scheduler.model.disks import Disk
from scheduler.model.kind import Json
from scheduler.model.labels import Labels, Selector, parse_labels
from scheduler.model.pod_storage import DeviceUse, VolumeUse, devices_of, volumes_of
from scheduler.model.pod_wire import Condition, Container, Spec, Status, WirePod
from scheduler.model.requests import ContainerJson, Requests, Role, compute_requests
from scheduler.model.spread import Spread, parse_spread
from scheduler.model.taints import Tolerations, parse_tolerations
from scheduler.model.wire import Owner

ANY_ADDRESS = "0.0.0.0"
PREEMPTION_REASON = "PreemptionByScheduler"


class HostPort(NamedTuple):
    protocol: str
    port: int
    address: str


class Pod(msgspec.Struct, frozen=True, gc=False):
    # These four come first because `same_inputs` skips them.
    version: str
    node_name: str
    nominated_node: str
    unscheduled: Condition | None  # PodScheduled, while it is not True

    key: str
    name: str
    namespace: str
    uid: str
    generation: int
    created: float
    labels: Labels
    annotations: Mapping[str, str]
    owner: Owner | None  # its controller
    terminating: bool
    scheduler_name: str
    priority: int
    may_preempt: bool
    gates: tuple[str, ...]
    node_selector: Selector
    affinity: Affinity
    tolerations: Tolerations
    spread: tuple[Spread, ...]
    requests: Requests
    host_ports: tuple[HostPort, ...]
    images: tuple[str, ...]
    claimed_volumes: tuple[VolumeUse, ...]
    inline_disks: tuple[Disk, ...]
    device_claims: tuple[DeviceUse, ...]
    finished: bool
    rejection: str  # why its kubelet would not admit it
    start_time: float  # infinite until it starts
    preempted: bool
    problem: str  # what Berth cannot evaluate in it

    def request(self, resource: str) -> int:
        return self.requests.amount(resource)

    def same_inputs(self, other: "Pod") -> bool:
        """Whether the two differ only in their version and in what schedulers write."""
        return msgspec.structs.astuple(self)[4:] == msgspec.structs.astuple(other)[4:]


_decode = msgspec.json.Decoder(WirePod).decode


def parse_pod(json: Json, *, annotated: bool = False) -> Pod:
    source = _decode(json)
    meta, spec, status = source.metadata, source.spec, source.status
    namespace = intern(meta.namespace)
    conditions = {condition.type: condition for condition in status.conditions or ()}
    scheduled, disruption = conditions.get("PodScheduled"), conditions.get("DisruptionTarget")
    resize = conditions.get("PodResizePending")
    containers = list(_containers(spec))
    requests = compute_requests(
        _container_json(containers, status),
        bytes(spec.resources),
        bytes(spec.overhead),
        resize is not None and resize.reason == "Infeasible",
    )
    affinity, affinity_problem = parse_affinity(bytes(spec.affinity), namespace)
    tolerations, toleration_problem = parse_tolerations(bytes(spec.tolerations))
    spread, spread_problem = parse_spread(bytes(spec.topology_spread_constraints))
    claimed_volumes, inline_disks = volumes_of(source) if spec.volumes else ((), ())
    return Pod(
        version=meta.resource_version,
        nominated_node=status.nominated_node_name,
        unscheduled=scheduled if scheduled and scheduled.status != "True" else None,
        key=meta.key,
        name=meta.name,
        namespace=namespace,
        uid=meta.uid,
        generation=meta.generation,
        created=_timestamp(meta.creation_timestamp),
        labels=parse_labels(bytes(meta.labels)),
        annotations=parse_annotations(bytes(meta.annotations)) if annotated else NO_ANNOTATIONS,
        owner=_controller(meta.owner_references),
        terminating=meta.deletion_timestamp is not None,
        scheduler_name=intern(spec.scheduler_name),
        node_name=intern(spec.node_name),
        priority=spec.priority or 0,
        may_preempt=spec.preemption_policy != "Never",
        gates=tuple([gate.name for gate in spec.scheduling_gates or ()]),
        node_selector=_node_selector(bytes(spec.node_selector)),
        affinity=affinity,
        tolerations=tolerations,
        spread=spread,
        requests=requests,
        host_ports=_host_ports(containers),
        images=tuple([intern(container.image) for _, container in containers]),
        claimed_volumes=claimed_volumes,
        inline_disks=inline_disks,
        device_claims=devices_of(source) if spec.resource_claims else (),
        finished=status.phase in ("Succeeded", "Failed"),
        rejection=_rejection(status) if status.phase == "Failed" else "",
        start_time=_timestamp(status.start_time),
        preempted=disruption is not None
        and (disruption.status, disruption.reason) == ("True", PREEMPTION_REASON),
        problem=requests.problem
        or affinity_problem
        or toleration_problem
        or spread_problem
        or _gang_problem(spec),
    )


def _containers(spec: Spec) -> Iterator[tuple[Role, Container]]:
    for container in spec.init_containers or ():
        yield Role.SIDECAR if container.restart_policy == "Always" else Role.INIT, container
    for container in spec.containers or ():
        yield Role.REGULAR, container


def _container_json(
    containers: list[tuple[Role, Container]], status: Status
) -> tuple[ContainerJson, ...]:
    running = {
        each.name: (bytes(each.resources), bytes(each.allocated_resources))
        for each in (status.container_statuses or ()) + (status.init_container_statuses or ())
    }
    return tuple(
        [
            (role, bytes(container.resources), *running.get(container.name, (b"null", b"null")))
            for role, container in containers
        ]
    )


def _host_ports(containers: list[tuple[Role, Container]]) -> tuple[HostPort, ...]:
    return tuple(
        [
            HostPort(port.protocol or "TCP", port.host_port, port.host_ip or ANY_ADDRESS)
            for role, container in containers
            for port in container.ports or ()
            if port.host_port > 0 and role is not Role.INIT
        ]
    )


@lru_cache(maxsize=2048)
def _controller(owners: tuple[Owner, ...] | None) -> Owner | None:
    return next((owner for owner in owners or () if owner.controller), None)


@lru_cache(maxsize=1024)
def _node_selector(json: bytes) -> Selector:
    return Selector.of(parse_labels(json))


@lru_cache(maxsize=1024)
def _timestamp(text: str | None) -> float:
    try:
        return datetime.fromisoformat(text).timestamp() if text else math.inf
    except ValueError:  # the API server accepts the year 0, and Python does not
        return 0.0


def _rejection(status: Status) -> str:
    """Its reasons are many, and some are also those of pods that did run."""
    is_rejected = status.message.startswith("Pod was rejected") or status.reason.startswith("OutOf")
    return status.reason[:100] if is_rejected else ""


def _gang_problem(spec: Spec) -> str:
    if spec.workload_ref is None and spec.scheduling_group is None:
        return ""
    field = "workloadRef" if spec.workload_ref else "schedulingGroup"
    return f"it sets spec.{field}, and Berth does not schedule groups of pods"
