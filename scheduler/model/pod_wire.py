"""The fields of a pod that scheduling reads, as the API server sends them.

Parts that replicas share stay raw JSON, which keys the caches of their parsers.
"""

import msgspec
from msgspec import Raw

from scheduler.model.disks import DiskSources
from scheduler.model.wire import ABSENT, Metadata, Wire


class Port(Wire, frozen=True):
    host_port: int = 0
    protocol: str = ""
    host_ip: str = msgspec.field(default="", name="hostIP")


class Container(Wire, frozen=True):
    name: str = ""
    image: str = ""
    restart_policy: str | None = None
    resources: Raw = ABSENT
    ports: tuple[Port, ...] | None = None


class Present(Wire, frozen=True):
    """An object whose presence is all that matters."""


class Named(Wire, frozen=True):
    name: str = ""


class _ClaimSource(Wire, frozen=True):
    claim_name: str = ""


class Volume(DiskSources, frozen=True):
    """Only the sources that limit where a pod can run."""

    name: str = ""
    persistent_volume_claim: _ClaimSource | None = None
    ephemeral: Present | None = None


class ClaimEntry(Named, frozen=True):
    resource_claim_name: str | None = None


class Spec(Wire, frozen=True):
    containers: tuple[Container, ...] | None = None
    init_containers: tuple[Container, ...] | None = None
    resources: Raw = ABSENT
    overhead: Raw = ABSENT
    node_name: str = ""
    scheduler_name: str = ""
    priority: int | None = None
    active_deadline_seconds: int | None = None
    preemption_policy: str | None = None
    termination_grace_period_seconds: int | None = None
    scheduling_gates: tuple[Named, ...] | None = None
    node_selector: Raw = ABSENT
    affinity: Raw = ABSENT
    tolerations: Raw = ABSENT
    topology_spread_constraints: Raw = ABSENT
    volumes: tuple[Volume, ...] | None = None
    resource_claims: tuple[ClaimEntry, ...] | None = None
    workload_ref: Present | None = None
    scheduling_group: Present | None = None


class Condition(Wire, frozen=True):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""
    observed_generation: int = 0


class _Cause(Wire, frozen=True):
    reason: str = ""


class ContainerState(Wire, frozen=True):
    waiting: _Cause | None = None
    terminated: _Cause | None = None


class ContainerStatus(Wire, frozen=True):
    name: str = ""
    state: ContainerState | None = None
    last_state: ContainerState | None = None
    resources: Raw = ABSENT
    allocated_resources: Raw = ABSENT


class Status(Wire, frozen=True):
    phase: str = ""
    reason: str = ""
    message: str = ""
    start_time: str | None = None
    nominated_node_name: str = ""
    conditions: tuple[Condition, ...] | None = None
    container_statuses: tuple[ContainerStatus, ...] | None = None
    init_container_statuses: tuple[ContainerStatus, ...] | None = None
    resource_claim_statuses: tuple[ClaimEntry, ...] | None = None


class WirePod(Wire, frozen=True):
    metadata: Metadata
    spec: Spec = Spec()
    status: Status = Status()
