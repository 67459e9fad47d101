"""The PodGroup of coscheduling and that of Volcano, read into one form."""

import msgspec

from scheduler.model.annotations import parse_own_annotations
from scheduler.model.gangs.group_status import NO_STATUS, GroupStatus, parse_status
from scheduler.model.gangs.wishes import MAX_SIZE, Wishes, parse_wishes
from scheduler.model.kind import Json
from scheduler.model.quantity import parse_nanos, to_amount
from scheduler.model.requests import Amounts, Quantities, is_tracked
from scheduler.model.wire import Metadata, Wire

MAX_ROLES = 64
MAX_RESOURCES = 32


class PodGroup(msgspec.Struct, frozen=True, gc=False):
    key: str
    uid: str
    version: str
    minimum: int = 0
    roles: tuple[tuple[str, int], ...] = ()
    resources: Amounts = ()
    wishes: Wishes = Wishes()
    problem: str = ""  # follows "cannot be used:"
    status: GroupStatus = NO_STATUS
    start_timeout: float = 0.0
    is_edited: bool = False


class _Spec(Wire, frozen=True):
    min_member: int | None = None
    min_task_member: dict[str, int] | None = None
    min_resources: Quantities | None = None
    schedule_timeout_seconds: int | None = None
    network_topology: dict[str, object] | None = None
    sub_group_policy: list[object] | None = None


class _WireGroup(Wire, frozen=True):
    metadata: Metadata
    spec: msgspec.Raw = msgspec.Raw(b"null")
    status: msgspec.Raw = msgspec.Raw(b"null")


_decode = msgspec.json.Decoder(_WireGroup).decode
_decode_spec = msgspec.json.Decoder(_Spec | None).decode


def parse_pod_group(json: Json) -> PodGroup:
    source = _decode(json)
    meta = source.metadata
    identity = meta.key, meta.uid, meta.resource_version
    status = parse_status(source.status)
    try:
        spec = _decode_spec(source.spec) or _Spec()
        wishes = parse_wishes(parse_own_annotations(bytes(meta.annotations)))
        _refuse_what_is_not_evaluated(spec)
        roles = _roles(spec)
        timeout = float(min(max(spec.schedule_timeout_seconds or 0, 0), 2**31))
        minimum, resources = _minimum(spec, roles), _resources(spec)
        edited = meta.generation > 1
        return PodGroup(*identity, minimum, roles, resources, wishes, "", status, timeout, edited)
    except ValueError as error:
        return PodGroup(*identity, problem=str(error)[:300], status=status)


def _refuse_what_is_not_evaluated(spec: _Spec) -> None:
    if spec.sub_group_policy:
        raise ValueError("it sets subGroupPolicy, which Berth does not evaluate")
    if spec.network_topology and spec.network_topology.get("mode") != "soft":
        raise ValueError("it sets a hard networkTopology; use berth.dev/required-topology instead")


def _roles(spec: _Spec) -> tuple[tuple[str, int], ...]:
    roles = spec.min_task_member or {}
    if len(roles) > MAX_ROLES:
        raise ValueError(f"its minTaskMember has more than the limit of {MAX_ROLES} roles")
    if min(roles.values(), default=0) < 0 or sum(roles.values()) > MAX_SIZE:
        raise ValueError(f"its minTaskMember must be counts that add up to at most {MAX_SIZE:,}")
    return tuple(sorted(each for each in roles.items() if each[1]))


def _minimum(spec: _Spec, roles: tuple[tuple[str, int], ...]) -> int:
    by_roles = sum(count for _, count in roles)
    if spec.min_member is None and (by_roles or spec.min_resources):
        return by_roles or 1
    minimum = spec.min_member or 0
    if not 1 <= minimum <= MAX_SIZE:
        raise ValueError(f"its minMember is {minimum}, and must be from 1 to {MAX_SIZE:,}")
    return max(minimum, by_roles)


def _resources(spec: _Spec) -> Amounts:
    """Volcano's also have a quota's names, such as limits.cpu and count/pods."""
    amounts: dict[str, int] = {}
    for given, quantity in (spec.min_resources or {}).items():
        name = given.removeprefix("requests.")
        if is_tracked(name) and not name.startswith(("count/", "limits.")):
            try:
                amount = to_amount(name, parse_nanos(str(quantity)))
            except ValueError as error:
                raise ValueError(f"its minResources for {name}: {error}") from None
            amounts[name] = max(amount, amounts.get(name, 0))
    if len(amounts) > MAX_RESOURCES:
        raise ValueError(f"its minResources has more than the limit of {MAX_RESOURCES} resources")
    return tuple(sorted(each for each in amounts.items() if each[1]))
