"""The most that a pod may use."""

from functools import lru_cache
from typing import NamedTuple

import msgspec

from scheduler.model.quantity import MAX_AMOUNT, parse_nanos, to_amount
from scheduler.model.requests import CPU, MEMORY, ContainerJson, Quantities, Role
from scheduler.model.wire import Wire


class Limits(NamedTuple):
    """A container with no limit counts as its request."""

    cpu: int = 0
    memory: int = 0
    caps_cpu: bool = False  # every container has a limit, or the pod has
    caps_memory: bool = False


class _Resources(Wire, frozen=True):
    requests: Quantities | None = None
    limits: Quantities | None = None


@lru_cache(maxsize=4096)
def compute_limits(containers: tuple[ContainerJson, ...], pod_level_json: bytes) -> Limits:
    """Of the containers that keep running. What is unreadable counts as absent."""
    lasting = [_read(spec) for role, spec, _, _ in containers if role is not Role.INIT]
    whole = _read(pod_level_json).limits

    def total(name: str) -> int:
        own = (_amount(name, each.limits) or _amount(name, each.requests) for each in lasting)
        return _amount(name, whole) or min(sum(own), MAX_AMOUNT)

    def caps(name: str) -> bool:
        return bool(_amount(name, whole)) or all(_amount(name, each.limits) for each in lasting)

    return Limits(total(CPU), total(MEMORY), caps(CPU), caps(MEMORY))


def _read(json: bytes) -> _Resources:
    try:
        return msgspec.json.decode(json, type=_Resources | None) or _Resources()
    except msgspec.DecodeError:
        return _Resources()


def _amount(name: str, quantities: Quantities | None) -> int:
    try:
        return to_amount(name, parse_nanos(str((quantities or {}).get(name, 0))))
    except ValueError:
        return 0
