"""ResourceSlices, and the devices that they list."""

from collections.abc import Mapping
from functools import lru_cache
from sys import intern
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from scheduler.model.kind import Json
from scheduler.model.node_affinity import NodeTerms
from scheduler.model.wire import Int64, Metadata, Wire, decode_noting_unknown

T = TypeVar("T")

PoolId = tuple[str, str]  # a driver and a pool
DeviceId = tuple[str, str, str]  # those, and a device
Value = tuple[str, Any]  # with its type first, since True would equal 1

_TYPES = frozenset(("bool", "int", "string", "version"))
_DEVICE_FIELDS = frozenset(("name", "attributes", "capacity"))
# Counters matter only to the devices that consume them.
_SLICE_FIELDS = frozenset(
    ("driver", "pool", "nodeName", "nodeSelector", "allNodes", "devices", "sharedCounters")
)


class Device(Struct, frozen=True, gc=False):
    name: str
    # `driver`, `attributes/<domain>/<name>` and `capacity/<domain>/<name>`. Many devices share it.
    fields: tuple[str, ...]
    values: tuple[Value, ...]
    unsupported: str  # a field that Berth cannot honour, so it never hands the device out


class ResourceSlice(Struct, frozen=True, gc=False):
    key: str
    uid: str
    version: str
    pool: PoolId
    generation: int
    slices_in_pool: int
    node_name: str
    nodes: NodeTerms | None  # without a node's name, None is all nodes
    devices: tuple[Device, ...]


class _Pool(Wire, frozen=True):
    name: str = ""
    generation: int = 0
    resource_slice_count: int = 0


class _Attribute(Wire, frozen=True):
    flag: bool = msgspec.field(default=False, name="bool")
    number: Int64 = msgspec.field(default=0, name="int")
    string: str = ""
    version: str = ""


class _Device(Wire, frozen=True):
    name: str = ""
    attributes: dict[str, _Attribute] | None = None
    capacity: dict[str, dict[str, Any]] | None = None


class _Spec(Wire, frozen=True):
    """Checks the types. Which fields are there is read from the plain mapping."""

    driver: str = ""
    pool: _Pool = _Pool()
    node_name: str | None = None
    devices: tuple[_Device, ...] | None = None


class _WireSlice(Wire, frozen=True):
    metadata: Metadata
    spec: dict[str, Any]


_decode = msgspec.json.Decoder(_WireSlice).decode


def parse_resource_slice(json: Json) -> ResourceSlice:
    source = _decode(json)
    meta, spec = source.metadata, source.spec
    checked = msgspec.convert(spec, _Spec)
    driver, pool = intern(checked.driver), checked.pool
    selector = msgspec.json.encode(spec.get("nodeSelector"))
    nodes, problem = decode_noting_unknown(selector, NodeTerms, "spec.nodeSelector")
    unsupported = _other_field(spec, _SLICE_FIELDS)
    if problem or (nodes and len(nodes.node_selector_terms) > 1):
        unsupported = "a nodeSelector of an unknown form"
    elif not (unsupported or checked.node_name or nodes or spec.get("allNodes")):
        unsupported = "an unknown way to select nodes"
    return ResourceSlice(
        key=meta.name,
        uid=meta.uid,
        version=meta.resource_version,
        pool=(driver, intern(pool.name)),
        generation=pool.generation,
        slices_in_pool=pool.resource_slice_count,
        node_name=checked.node_name or "",
        nodes=nodes,
        devices=tuple(_device(each, driver, unsupported) for each in spec.get("devices") or ()),
    )


def _device(source: Mapping[str, Any], driver: str, unsupported: str) -> Device:
    unsupported = unsupported or _other_field(source, _DEVICE_FIELDS)
    found: dict[str, Value] = {"driver": ("string", driver)}
    for name, typed in (source.get("attributes") or {}).items():
        if len(typed) == 1 and typed.keys() <= _TYPES:
            [found[_field("attributes", driver, name)]] = typed.items()
        else:
            unsupported = unsupported or f"an attribute of the type {'/'.join(typed)}"
    for name, capacity in (source.get("capacity") or {}).items():
        found[_field("capacity", driver, name)] = ("quantity", str(capacity.get("value", 0)))
        unsupported = unsupported or _other_field(capacity, frozenset(("value",)))
    values = tuple(map(_shared, found.values()))
    return Device(intern(source.get("name", "")), _shared(tuple(found)), values, unsupported)


def _other_field(source: Mapping[str, Any], known: frozenset[str]) -> str:
    if source.keys() <= known:
        return ""
    return next((name for name, value in source.items() if value and name not in known), "")


@lru_cache(maxsize=4096)
def _field(section: str, driver: str, name: str) -> str:
    return f"{section}/{name}" if "/" in name else f"{section}/{driver}/{name}"


def _shared(value: T) -> T:
    """An equal value that is in use already, if one was seen lately."""
    first: T = _first_seen(value)
    return first


@lru_cache(maxsize=4096)
def _first_seen(value: Any) -> Any:
    return value
