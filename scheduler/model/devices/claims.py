"""ResourceClaims. One is read whatever else it holds, since its devices must count as taken."""

from functools import lru_cache
from sys import intern
from typing import Any

import msgspec
from msgspec import Raw, Struct

from scheduler.model.devices.requests import ClaimSpec, parse_claim_spec
from scheduler.model.devices.slices import DeviceId
from scheduler.model.kind import Json
from scheduler.model.node_affinity import NOWHERE, NodeTerms
from scheduler.model.wire import ABSENT, Metadata, Wire, decode_noting_unknown

FINALIZER = "resource.kubernetes.io/delete-protection"
MAX_CONSUMERS = 256


class Consumer(Wire, frozen=True, omit_defaults=True):
    """An entry of `reservedFor`."""

    api_group: str = ""
    resource: str = ""
    name: str = ""
    uid: str = ""


class Allocation(Struct, frozen=True, gc=False):
    held: tuple[DeviceId, ...]  # admin access holds nothing
    nodes: NodeTerms | None  # where it can be used; None is everywhere
    problem: str = ""


class ResourceClaim(Struct, frozen=True, gc=False):
    key: str
    uid: str
    version: str
    owner_uid: str  # of its controller
    terminating: bool
    finalizers: tuple[str, ...]
    spec: ClaimSpec
    allocation: Allocation | None
    consumers: tuple[Consumer, ...]
    is_being_released: bool = False  # by a write of Berth's that may yet fail

    @property
    def held(self) -> tuple[DeviceId, ...]:
        return self.allocation.held if self.allocation else ()

    def is_reserved_for(self, uid: str) -> bool:
        return any(each.uid == uid for each in self.consumers)


class _Result(Wire, frozen=True):
    driver: str = ""
    pool: str = ""
    device: str = ""
    admin_access: bool | None = None
    binding_conditions: Any = None


class _Results(Wire, frozen=True):
    results: tuple[_Result, ...] | None = None


class _Allocation(Wire, frozen=True):
    devices: _Results = _Results()
    node_selector: Raw = ABSENT


class _Status(Wire, frozen=True):
    allocation: _Allocation | None = None
    reserved_for: tuple[Consumer, ...] | None = None


class _Metadata(Metadata, frozen=True):
    finalizers: tuple[str, ...] | None = None


class _WireClaim(Wire, frozen=True):
    metadata: _Metadata
    spec: Raw = ABSENT
    status: _Status | None = None


_decode = msgspec.json.Decoder(_WireClaim).decode


def parse_resource_claim(json: Json) -> ResourceClaim:
    source = _decode(json)
    meta, status = source.metadata, source.status or _Status()
    return ResourceClaim(
        key=meta.key,
        uid=meta.uid,
        version=meta.resource_version,
        owner_uid=meta.controller_uid,
        terminating=meta.deletion_timestamp is not None,
        finalizers=tuple(map(intern, meta.finalizers or ())),
        spec=parse_claim_spec(bytes(source.spec)),
        allocation=_allocation(status.allocation) if status.allocation else None,
        consumers=status.reserved_for or (),
    )


def _allocation(source: _Allocation) -> Allocation:
    results = source.devices.results or ()
    held = tuple(
        (intern(each.driver), intern(each.pool), intern(each.device))
        for each in results
        if not each.admin_access
    )
    nodes, problem = _nodes(bytes(source.node_selector))
    if any(each.binding_conditions for each in results):
        problem = "its allocation has bindingConditions, which Berth does not wait for"
    return Allocation(held, nodes, problem)


@lru_cache(maxsize=8192)
def _nodes(json: bytes) -> tuple[NodeTerms | None, str]:
    nodes, problem = decode_noting_unknown(json, NodeTerms, "status.allocation.nodeSelector")
    return NOWHERE if problem else nodes, problem
