"""The Queue resource: a tenant's share of the cluster."""

from enum import Enum

import msgspec

from scheduler.model.kind import Json
from scheduler.model.quantity import parse_nanos, to_amount
from scheduler.model.requests import PODS, Amounts, Quantities, is_tracked
from scheduler.model.wire import Metadata, Strict, Wire, decode_noting_unknown

QUEUE_LABEL = "berth.dev/queue"  # of a pod, or of its Namespace
DEFAULT_QUEUE = "default"
MAX_WEIGHT = 1_000_000
MAX_RESOURCES = 32
MAX_NAMESPACES = 10_000


class Order(Enum):
    FIFO = "FIFO"
    FAIR = "FAIR"


class QueueSpec(msgspec.Struct, frozen=True, gc=False):
    """It has no status, so that writing one changes nothing for the engine."""

    key: str
    uid: str
    version: str
    created: str = ""  # sorts by time
    parent: str = ""
    weight: int = 1
    guaranteed: Amounts = ()
    max: Amounts = ()
    order: Order | None = None  # FAIR among its children, and FIFO among its pods
    namespaces: frozenset[str] | None = None  # any
    problem: str = ""  # follows "cannot be used:"


class _Spec(Strict, frozen=True):
    parent: str | None = None
    weight: int | None = None
    guaranteed: Quantities | None = None
    max: Quantities | None = None
    order: str | None = None
    namespaces: tuple[str, ...] | None = None


class _WireQueue(Wire, frozen=True):
    metadata: Metadata
    spec: msgspec.Raw = msgspec.Raw(b"null")


_decode = msgspec.json.Decoder(_WireQueue).decode


def parse_queue(json: Json) -> QueueSpec:
    source = _decode(json)
    meta = source.metadata
    identity = meta.name, meta.uid, meta.resource_version, meta.creation_timestamp or ""
    found, problem = decode_noting_unknown(source.spec, _Spec, "spec")
    spec = found or _Spec()
    if not problem:
        try:
            return QueueSpec(
                *identity,
                spec.parent or "",
                _weight(spec.weight),
                _amounts("guaranteed", spec.guaranteed or {}),
                _amounts("max", spec.max or {}),
                _order(spec.order),
                _namespaces(spec.namespaces),
            )
        except ValueError as error:
            problem = str(error)
    return QueueSpec(*identity, spec.parent or "", problem=problem[:300])


def _weight(weight: int | None) -> int:
    if weight is not None and not 1 <= weight <= MAX_WEIGHT:
        raise ValueError(f"its weight is {weight}, and must be from 1 to {MAX_WEIGHT:,}")
    return weight or 1


def _order(order: str | None) -> Order | None:
    if order and order.upper() not in Order.__members__:
        raise ValueError(f"its order is {order[:40]!r}, and must be FIFO or FAIR")
    return Order[order.upper()] if order else None


def _namespaces(names: tuple[str, ...] | None) -> frozenset[str] | None:
    if names and len(names) > MAX_NAMESPACES:
        raise ValueError(f"it has more than the limit of {MAX_NAMESPACES:,} namespaces")
    return None if names is None else frozenset(names)


def _amounts(field: str, given: Quantities) -> Amounts:
    """A name that no pod can request, such as a quota's, would cap nothing without a word."""
    if len(given) > MAX_RESOURCES:
        raise ValueError(f"its {field} has more than the limit of {MAX_RESOURCES} resources")
    amounts = []
    for name, quantity in sorted(given.items()):
        if name != PODS and (not is_tracked(name) or name.startswith(("count/", "limits."))):
            raise ValueError(
                f"its {field} names {name[:80]!r}, which pods cannot request; "
                "use a name such as cpu, memory, pods or nvidia.com/gpu"
            )
        try:
            nanos = parse_nanos(str(quantity))
        except ValueError as error:
            raise ValueError(f"its {field} for {name}: {error}") from None
        if nanos < 0:
            raise ValueError(f"its {field} for {name} is negative")
        amounts.append((name, to_amount(name, nanos)))
    return tuple(amounts)
