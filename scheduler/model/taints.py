"""Taints and tolerations."""

from collections.abc import Iterable
from functools import lru_cache

from scheduler.model.wire import Strict, Wire, decode_noting_unknown

HARD_EFFECTS = ("NoSchedule", "NoExecute")


class Taint(Wire, frozen=True):
    key: str = ""
    value: str = ""
    effect: str = ""


class Toleration(Strict, frozen=True, cache_hash=True):
    key: str = ""
    operator: str = ""
    value: str = ""
    effect: str = ""
    toleration_seconds: int | None = None

    def tolerates(self, taint: Taint) -> bool:
        return (
            self.effect in ("", taint.effect)
            and self.key in ("", taint.key)
            and (self.operator == "Exists" or self.value == taint.value)
        )


Tolerations = tuple[Toleration, ...]


def count_untolerated(
    taints: Iterable[Taint], tolerations: Tolerations, effects: tuple[str, ...]
) -> int:
    return sum(
        taint.effect in effects and not any(each.tolerates(taint) for each in tolerations)
        for taint in taints
    )


@lru_cache(maxsize=1024)
def parse_tolerations(json: bytes) -> tuple[Tolerations, str]:
    """The tolerations, and what Berth cannot evaluate in them."""
    tolerations, problem = decode_noting_unknown(json, tuple[Toleration, ...], "spec.tolerations")
    for toleration in tolerations or ():
        if toleration.operator not in ("", "Equal", "Exists"):
            return (), f"it has a toleration with the unknown operator {toleration.operator!r}"
    return tolerations or (), problem
