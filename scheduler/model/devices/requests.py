"""What claims ask for, and the classes that they name."""

from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Raw, Struct

from scheduler.model.kind import Json
from scheduler.model.wire import ABSENT, Int64, Metadata, Strict, Wire, decode_noting_unknown

MAX_DEVICES = 32  # in the allocation of one claim


class Wanted(Struct, frozen=True, gc=False):
    """A request, or one of its alternatives."""

    name: str  # as an allocation has it: `request` or `request/alternative`
    device_class: str
    selectors: tuple[str, ...]
    count: int | None  # None asks for all
    is_admin: bool


class Constraint(Struct, frozen=True, gc=False):
    """The devices of these requests, or of all if there are none, must agree in an attribute."""

    attribute: str
    requests: tuple[str, ...]


class Config(Struct, frozen=True, gc=False):
    requests: tuple[str, ...]
    opaque: bytes  # JSON that only the driver reads


class ClaimSpec(Struct, frozen=True, cache_hash=True, gc=False):
    requests: tuple[tuple[Wanted, ...], ...] = ()  # each with its alternatives, best first
    constraints: tuple[Constraint, ...] = ()
    config: tuple[Config, ...] = ()
    problem: str = ""


class DeviceClass(Struct, frozen=True, gc=False):
    key: str
    uid: str
    version: str
    selectors: tuple[str, ...]
    config: tuple[Config, ...]
    problem: str


class _Cel(Strict, frozen=True):
    expression: str = ""


class _Selector(Strict, frozen=True):
    cel: _Cel = _Cel()


class _Wanted(Strict, frozen=True):
    name: str = ""
    device_class_name: str = ""
    selectors: tuple[_Selector, ...] | None = None
    allocation_mode: str = "ExactCount"
    count: Int64 = 1
    admin_access: bool | None = None


class _Request(Strict, frozen=True):
    name: str = ""
    exactly: _Wanted | None = None
    first_available: tuple[_Wanted, ...] | None = None


class _Constraint(Strict, frozen=True):
    requests: tuple[str, ...] | None = None
    match_attribute: str = ""


class _Config(Strict, frozen=True):
    requests: tuple[str, ...] | None = None
    opaque: Any = None


class _Devices(Strict, frozen=True):
    requests: tuple[_Request, ...] | None = None
    constraints: tuple[_Constraint, ...] | None = None
    config: tuple[_Config, ...] | None = None


class _ClaimSpec(Strict, frozen=True):
    devices: _Devices = _Devices()


class _ClassSpec(Strict, frozen=True):
    selectors: tuple[_Selector, ...] | None = None
    config: tuple[_Config, ...] | None = None
    extended_resource_name: str | None = None  # it means nothing to a claim


class _WireClass(Wire, frozen=True):
    metadata: Metadata
    spec: Raw = ABSENT


def parse_device_class(json: Json) -> DeviceClass:
    source = msgspec.json.decode(json, type=_WireClass)
    spec, problem = decode_noting_unknown(source.spec, _ClassSpec, "spec")
    meta, spec = source.metadata, spec or _ClassSpec()
    selectors, config = _expressions(spec.selectors), _config(spec.config)
    problem = problem or _lost_in_a_patch(spec.config)
    return DeviceClass(meta.name, meta.uid, meta.resource_version, selectors, config, problem)


@lru_cache(maxsize=1024)
def parse_claim_spec(json: bytes) -> ClaimSpec:
    """Cached, so that the claims made from one template share one."""
    spec, problem = decode_noting_unknown(json, _ClaimSpec, "spec")
    devices = (spec or _ClaimSpec()).devices
    problems = list(filter(None, (problem, _lost_in_a_patch(devices.config))))
    requests = tuple(_alternatives(each, problems) for each in devices.requests or ())
    constraints = tuple(
        Constraint(each.match_attribute, each.requests or ()) for each in devices.constraints or ()
    )
    if not all(each.attribute for each in constraints):
        problems.append("it has a constraint without matchAttribute")
    return ClaimSpec(requests, constraints, _config(devices.config), next(iter(problems), ""))


def _alternatives(request: _Request, problems: list[str]) -> tuple[Wanted, ...]:
    named = {f"{request.name}/{each.name}": each for each in request.first_available or ()}
    if request.exactly and not named:
        named = {request.name: request.exactly}
    if not named:
        problems.append(f"its request {request.name} has neither exactly nor firstAvailable")
    problems.extend(
        f"its request {name} has the allocationMode {each.allocation_mode}, which Berth lacks"
        for name, each in named.items()
        if each.allocation_mode not in ("ExactCount", "All")
    )
    return tuple(
        Wanted(
            name,
            each.device_class_name,
            _expressions(each.selectors),
            None if each.allocation_mode == "All" else max(each.count, 1),
            bool(each.admin_access),
        )
        for name, each in named.items()
    )


def _expressions(selectors: tuple[_Selector, ...] | None) -> tuple[str, ...]:
    return tuple(each.cel.expression for each in selectors or ())


def _config(entries: tuple[_Config, ...] | None) -> tuple[Config, ...]:
    return tuple(Config(e.requests or (), msgspec.json.encode(e.opaque)) for e in entries or ())


def _lost_in_a_patch(entries: tuple[_Config, ...] | None) -> str:
    """A merge patch drops such a field, and the driver would get other parameters."""
    left = [each.opaque or {} for each in entries or ()]
    while left:
        value = left.pop()
        if isinstance(value, dict):
            if None in value.values():
                return "its opaque parameters have a field that is null, which Berth cannot pass on"
            left += value.values()
        elif isinstance(value, list):
            left += value
    return ""
