"""A pod, reduced to what scheduling reads."""

import math
from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache
from sys import intern

import msgspec

from scheduler.model.affinity import Affinity
from scheduler.model.annotations import parse_annotations, parse_own_annotations
from scheduler.model.disks import Disk
from scheduler.model.duration import annotated_seconds
from scheduler.model.gangs.membership import COSCHEDULING_LABEL, Membership, parse_membership
from scheduler.model.kind import Json
from scheduler.model.labels import Labels, Selector, parse_labels
from scheduler.model.limits import Limits
from scheduler.model.pod_storage import DeviceUse, VolumeUse, devices_of, volumes_of
from scheduler.model.pod_template import HostPort, template_of
from scheduler.model.pod_wire import Condition, Status, WirePod
from scheduler.model.requests import Requests
from scheduler.model.spread import Spread
from scheduler.model.taints import Tolerations
from scheduler.model.wire import Owner

PREEMPTION_REASON = "PreemptionByScheduler"
SYSTEM_CRITICAL = 2_000_000_000  # the lowest such priority
DURATION = "berth.dev/duration"


class Pod(msgspec.Struct, frozen=True, gc=False):
    # These seven come first because `same_inputs` skips them.
    version: str
    node_name: str
    nominated_node: str
    unscheduled: Condition | None  # PodScheduled, while it is not True
    starting: bool  # bound, and on its way to Running
    running: bool  # by its phase
    start_failure: bool  # its kubelet would not admit it, or could not start a container

    key: str
    name: str
    namespace: str
    uid: str
    generation: int
    created: float
    labels: Labels
    annotations: Mapping[str, str]  # only Berth's own, unless a plugin reads others
    owner: Owner | None  # its controller
    terminating: bool
    grace_seconds: int  # that it may take to terminate
    scheduler_name: str
    priority: int
    may_preempt: bool
    gates: tuple[str, ...]
    node_selector: Selector
    affinity: Affinity
    tolerations: Tolerations
    spread: tuple[Spread, ...]
    requests: Requests
    limits: Limits
    host_ports: tuple[HostPort, ...]
    images: tuple[str, ...]
    claimed_volumes: tuple[VolumeUse, ...]
    inline_disks: tuple[Disk, ...]
    device_claims: tuple[DeviceUse, ...]
    gang: Membership | None
    duration: float  # the longest that it will run, as far as it says; else infinite
    finished: bool
    succeeded: bool
    rejection: str  # why its kubelet would not admit it
    start_time: float  # infinite until it starts
    preempted: bool
    problem: str  # what Berth cannot evaluate in it

    def request(self, resource: str) -> int:
        return self.requests.amount(resource)

    def same_inputs(self, other: "Pod") -> bool:
        """Whether the two differ only in version, what schedulers write, and how a start goes."""
        return msgspec.structs.astuple(self)[7:] == msgspec.structs.astuple(other)[7:]


_decode = msgspec.json.Decoder(WirePod).decode


def parse_pod(json: Json, *, annotated: bool = False) -> Pod:
    source = _decode(json)
    meta, spec, status = source.metadata, source.spec, source.status
    scheduled = disruption = resize = None
    for condition in status.conditions or ():
        if condition.type == "PodScheduled":
            scheduled = condition
        elif condition.type == "DisruptionTarget":
            disruption = condition
        elif condition.type == "PodResizePending":
            resize = condition
    shared = template_of(
        source, resize_infeasible=resize is not None and resize.reason == "Infeasible"
    )
    claimed_volumes, inline_disks = volumes_of(source) if spec.volumes else ((), ())
    read_annotations = parse_annotations if annotated else parse_own_annotations
    rejection = _rejection(status) if status.phase == "Failed" else ""
    is_halted = shared.is_stalled or meta.deletion_timestamp is not None
    labels, owner = parse_labels(bytes(meta.labels)), _controller(meta.owner_references)
    annotations = read_annotations(bytes(meta.annotations))
    gang, duration, problem = None, spec.active_deadline_seconds or math.inf, shared.problem
    if annotations or COSCHEDULING_LABEL in labels:
        try:
            gang = parse_membership(meta.namespace, labels, annotations, owner)
            if DURATION in annotations:
                duration = min(duration, annotated_seconds(DURATION, annotations[DURATION]))
        except ValueError as error:
            problem = problem or str(error)
    return Pod(
        version=meta.resource_version,
        nominated_node=status.nominated_node_name,
        unscheduled=scheduled if scheduled and scheduled.status != "True" else None,
        starting=status.phase == "Pending" and spec.node_name != "" and not is_halted,
        running=status.phase == "Running",
        start_failure=shared.has_start_error or rejection != "",
        key=meta.key,
        name=meta.name,
        namespace=intern(meta.namespace),
        uid=meta.uid,
        generation=meta.generation,
        created=_timestamp(meta.creation_timestamp),
        labels=labels,
        annotations=annotations,
        owner=owner,
        terminating=meta.deletion_timestamp is not None,
        grace_seconds=shared.grace_seconds,
        scheduler_name=intern(spec.scheduler_name),
        node_name=intern(spec.node_name),
        priority=spec.priority or 0,
        may_preempt=spec.preemption_policy != "Never",
        gates=shared.gates,
        node_selector=shared.node_selector,
        affinity=shared.affinity,
        tolerations=shared.tolerations,
        spread=shared.spread,
        requests=shared.requests,
        limits=shared.limits,
        host_ports=shared.host_ports,
        images=shared.images,
        claimed_volumes=claimed_volumes,
        inline_disks=inline_disks,
        device_claims=devices_of(source) if spec.resource_claims else (),
        gang=gang,
        duration=duration,
        succeeded=status.phase == "Succeeded",
        finished=status.phase in ("Succeeded", "Failed"),
        rejection=rejection,
        start_time=_timestamp(status.start_time),
        preempted=disruption is not None
        and (disruption.status, disruption.reason) == ("True", PREEMPTION_REASON),
        problem=problem,
    )


@lru_cache(maxsize=2048)
def _controller(owners: tuple[Owner, ...] | None) -> Owner | None:
    return next((owner for owner in owners or () if owner.controller), None)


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
