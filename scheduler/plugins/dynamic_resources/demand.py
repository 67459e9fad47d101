"""What a pod's unallocated claims ask for, with their classes filled in and no identity."""

from functools import lru_cache

from msgspec import Struct

from scheduler.model.devices.requests import MAX_DEVICES, ClaimSpec, Constraint, Wanted


class Check(Struct, frozen=True):
    """A selector."""

    origin: str  # for messages
    expression: str


class Option(Struct, frozen=True):
    """One way to meet a request."""

    number: int  # among the demand's options
    claim: int
    origin: str
    wanted: Wanted
    checks: tuple[Check, ...]
    constraints: tuple[int, ...]  # places among the demand's attributes


class Demand(Struct, frozen=True, cache_hash=True):
    claims: tuple[str, ...]  # as the pod calls them
    requests: tuple[tuple[Option, ...], ...]
    options: tuple[Option, ...]
    attributes: tuple[str, ...]  # the field of a device that each constraint compares
    most: int  # devices that it can take
    may_exceed_limit: bool  # of one claim, with the largest alternatives
    wants_all: bool
    wants_admin: bool
    steps: int  # for the search on one node


Classes = tuple[tuple[str, tuple[str, ...]], ...]  # names, each with its selectors


@lru_cache(maxsize=1024)
def demand_of(claims: tuple[tuple[str, ClaimSpec], ...], classes: Classes, steps: int) -> Demand:
    requests, most = [], [0] * len(claims)
    options: list[Option] = []
    attributes: list[str] = []
    for claim, (name, spec) in enumerate(claims):
        for alternatives in spec.requests:
            for wanted in alternatives:
                origin = f"claim {name}, request {wanted.name}"
                of_class = dict(classes)[wanted.device_class]
                checks = _checks(f"class {wanted.device_class}", of_class)
                checks += _checks(origin, wanted.selectors)
                numbered = enumerate(spec.constraints, len(attributes))
                constraints = tuple(place for place, each in numbered if _binds(each, wanted))
                options.append(Option(len(options), claim, origin, wanted, checks, constraints))
            requests.append(tuple(options[-len(alternatives) :]))
            most[claim] += max(each.count or MAX_DEVICES for each in alternatives)
        attributes += (f"attributes/{each.attribute}" for each in spec.constraints)
    return Demand(
        claims=tuple(name for name, _ in claims),
        requests=tuple(requests),
        options=tuple(options),
        attributes=tuple(attributes),
        most=sum(min(each, MAX_DEVICES) for each in most),
        may_exceed_limit=max(most) > MAX_DEVICES,
        wants_all=any(each.wanted.count is None for each in options),
        wants_admin=any(each.wanted.is_admin for each in options),
        steps=steps,
    )


def _checks(origin: str, expressions: tuple[str, ...]) -> tuple[Check, ...]:
    return tuple(Check(f"{origin}: selector #{i}", each) for i, each in enumerate(expressions))


def _binds(constraint: Constraint, wanted: Wanted) -> bool:
    named = constraint.requests
    return not named or wanted.name in named or wanted.name.partition("/")[0] in named
