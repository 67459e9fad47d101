"""What a pod asks of a node, by kube-scheduler's arithmetic."""

from collections.abc import Iterable, Mapping
from enum import IntEnum, auto
from functools import lru_cache
from typing import Any

import msgspec

from scheduler.model.quantity import parse_nanos, to_amount
from scheduler.model.wire import Strict, decode_noting_unknown

CPU, MEMORY, STORAGE, PODS = "cpu", "memory", "ephemeral-storage", "pods"
MAX_RESOURCES = 128  # of a pod to be placed; each costs a pass over the nodes

# A container that asks for no cpu or memory still counts as this much when nodes are scored.
# Those totals are kept under names that no real resource can have.
_SCORING_DEFAULTS = {CPU: parse_nanos("100m"), MEMORY: parse_nanos("200Mi")}
SCORED_AS = {CPU: "cpu with defaults", MEMORY: "memory with defaults"}

Amounts = tuple[tuple[str, int], ...]
Quantities = dict[str, str | int | float]
_Nanos = Mapping[str, int]


class Requests(msgspec.Struct, frozen=True, cache_hash=True, gc=False):
    amounts: Amounts  # what must fit; zeros are left out
    scored: Amounts  # what NodeResourcesFit scores an incoming pod by
    charges: Amounts  # what a node is charged: `amounts`, a pod slot and the SCORED_AS totals
    problem: str = ""
    extended: frozenset[str] = frozenset()  # those that a container names, even with zero

    def amount(self, resource: str) -> int:
        """What a node is charged of this resource."""
        for name, amount in self.charges:
            if name == resource:
                return amount
        return 0


class Role(IntEnum):
    REGULAR = auto()
    SIDECAR = auto()
    INIT = auto()


# The JSON of a container's `resources`, then of its status's `resources` and `allocatedResources`.
ContainerJson = tuple[Role, bytes, bytes, bytes]


class _Resources(Strict, frozen=True):
    requests: Quantities | None = None
    limits: Any = None
    claims: Any = None


def is_extended(resource: str) -> bool:
    return (
        "/" in resource
        and "kubernetes.io/" not in resource
        and not resource.startswith("requests.")
    )


def is_scalar(resource: str) -> bool:
    return (
        is_extended(resource)
        or "kubernetes.io/" in resource
        or resource.startswith(("hugepages-", "attachable-volumes-"))
    )


def is_tracked(resource: str) -> bool:
    return resource in (CPU, MEMORY, STORAGE) or is_scalar(resource)


@lru_cache(maxsize=4096)
def compute_requests(
    containers: tuple[ContainerJson, ...],
    pod_level_json: bytes,
    overhead_json: bytes,
    resize_infeasible: bool,
) -> Requests:
    """Takes JSON so that it can be cached: the replicas of a workload share one result."""
    problems: list[str] = []
    asked = [_container(each, resize_infeasible, problems) for each in containers]
    overhead = _read_quantities(overhead_json, problems)
    pod_level = {
        name: nanos
        for name, nanos in (_read_requests(pod_level_json, problems) or {}).items()
        if name in (CPU, MEMORY) or name.startswith("hugepages-")
    }

    def total(defaults: _Nanos, replaced: _Nanos) -> _Nanos:
        return _sum({**_aggregate(asked, defaults), **replaced}, overhead)

    exact = total({}, pod_level)
    scored = placed = total(_SCORING_DEFAULTS, {})
    if pod_level:
        placed = total({n: v for n, v in _SCORING_DEFAULTS.items() if n not in exact}, pod_level)
    amounts = _round(exact)
    if len(amounts) > MAX_RESOURCES:
        problems.append(f"it requests more than the limit of {MAX_RESOURCES} different resources")
    defaulted = [(alias, to_amount(name, placed.get(name, 0))) for name, alias in SCORED_AS.items()]
    charges = (*amounts, (PODS, 1), *(each for each in defaulted if each[1]))
    extended = frozenset(name for _, nanos in asked for name in nanos if is_extended(name))
    return Requests(amounts, _round(scored), charges, problems[0] if problems else "", extended)


def _container(
    container: ContainerJson, resize_infeasible: bool, problems: list[str]
) -> tuple[Role, _Nanos]:
    """While a container is being resized, it holds the larger of its old and new requests."""
    role, spec_json, status_json, allocated_json = container
    spec = _read_requests(spec_json, problems) or {}
    running = None if role is Role.INIT else _read_requests(status_json, [])
    if running is None:
        return role, spec
    return role, _max(
        {} if resize_infeasible else spec, running, _read_quantities(allocated_json, [])
    )


def _aggregate(containers: Iterable[tuple[Role, _Nanos]], defaults: _Nanos) -> _Nanos:
    """Init containers come first, in their order."""
    running: dict[str, int] = {}
    peak: dict[str, int] = {}
    for role, asked in containers:
        for name, nanos in {**defaults, **asked}.items():
            together = running.get(name, 0) + nanos
            if role is Role.INIT:
                peak[name] = max(peak.get(name, 0), together)
            else:
                running[name] = together
    return _max(running, peak) if peak else running


def _read_requests(json: bytes, problems: list[str]) -> _Nanos | None:
    if json == b"null":
        return None
    resources, problem = decode_noting_unknown(json, _Resources, "resources")
    if problem:
        problems.append(problem)
    return None if resources is None else _to_nanos(resources.requests, problems)


def _read_quantities(json: bytes, problems: list[str]) -> _Nanos:
    return (
        {} if json == b"null" else _to_nanos(msgspec.json.decode(json, type=Quantities), problems)
    )


def _to_nanos(quantities: Quantities | None, problems: list[str]) -> _Nanos:
    nanos = {}
    for name, quantity in (quantities or {}).items():
        try:
            nanos[name] = parse_nanos(str(quantity))
        except ValueError as error:
            problems.append(f"its request for {name} cannot be read: {error}")
    return nanos


def _sum(first: _Nanos, second: _Nanos) -> _Nanos:
    if not first or not second:
        return first or second
    return {name: first.get(name, 0) + second.get(name, 0) for name in {*first, *second}}


def _max(*lists: _Nanos) -> _Nanos:
    return {name: max(each.get(name, 0) for each in lists) for name in set[str]().union(*lists)}


def _round(totals: _Nanos) -> Amounts:
    return tuple(
        (name, to_amount(name, totals[name]))
        for name in sorted(totals)
        if totals[name] > 0 and is_tracked(name)
    )
