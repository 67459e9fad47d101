"""Labels, and the selectors over them."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from types import MappingProxyType

import msgspec

from scheduler.model.wire import Strict

Labels = Mapping[str, str]

HOSTNAME, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
_OLD_ZONE = "failure-domain.beta.kubernetes.io/zone"

_NAME = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")
_DOMAIN = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
_INTEGER = re.compile(r"[+-]?[0-9]{1,63}")
_SHOWN = 80
_decode_labels = msgspec.json.Decoder(dict[str, str] | None).decode


@lru_cache(maxsize=2048)
def parse_labels(json: bytes) -> Labels:
    """Cached, so that the replicas of a workload share one mapping, which none can change."""
    labels: Labels | None = _decode_labels(json)
    return MappingProxyType(labels or {})


def zone_of(node_labels: Labels) -> str:
    return node_labels.get(ZONE) or node_labels.get(_OLD_ZONE, "")


def is_label_key(text: str) -> bool:
    prefix, slash, name = text.rpartition("/")
    prefix_is_valid = not slash or (len(prefix) <= 253 and _DOMAIN.fullmatch(prefix))
    return bool(prefix_is_valid and _NAME.fullmatch(name))


def _as_int64(text: str) -> int | None:
    number = int(text) if _INTEGER.fullmatch(text) else None
    return number if number is not None and -(2**63) <= number < 2**63 else None


class Requirement(Strict, frozen=True):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def accepts(self, value: str | None) -> bool:
        """Whether a label with this value, or None for no such label, meets the requirement."""
        operator = self.operator
        if operator == "In":
            return value in self.values
        if operator == "NotIn":
            return value not in self.values
        if operator == "Exists":
            return value is not None
        if operator == "DoesNotExist":
            return value is None
        number = None if value is None else _as_int64(value)
        if number is None:
            return False
        return number > int(self.values[0]) if operator == "Gt" else number < int(self.values[0])

    def problem(self, *, numeric: bool = False) -> str:
        """Why this is invalid, or nothing. Only node selectors may be `numeric`."""
        if not is_label_key(self.key):
            return f"{self.key[:_SHOWN]!r} is not a label key"
        for value in self.values:
            if value and not _NAME.fullmatch(value):
                return f"{value[:_SHOWN]!r} is not a label value"
        if self.operator in ("In", "NotIn"):
            return "" if self.values else f"{self.operator} needs values"
        if self.operator in ("Exists", "DoesNotExist"):
            return f"{self.operator} takes no values" if self.values else ""
        if numeric and self.operator in ("Gt", "Lt"):
            is_integer = len(self.values) == 1 and _as_int64(self.values[0]) is not None
            return "" if is_integer else f"{self.operator} needs one integer"
        return f"{self.operator[:_SHOWN]!r} is not an operator that Berth knows"


class Selector(msgspec.Struct, frozen=True, cache_hash=True, gc=False):
    """Requirements that must all hold. With none it selects everything, unless it is `never`."""

    requirements: tuple[Requirement, ...] = ()
    never: bool = False

    @classmethod
    def of(cls, labels: Labels) -> "Selector":
        return cls(tuple(Requirement(key, "In", (labels[key],)) for key in sorted(labels)))

    def matches(self, labels: Labels) -> bool:
        for requirement in self.requirements:
            if not requirement.accepts(labels.get(requirement.key)):
                return False
        return not self.never


NOTHING = Selector(never=True)


def all_of(selectors: Iterable[Selector]) -> Selector:
    requirements: dict[Requirement, None] = {}
    for selector in selectors:
        if selector.never:
            return NOTHING
        requirements.update(dict.fromkeys(selector.requirements))
    return Selector(tuple(requirements))


class LabelSelector(Strict, frozen=True):
    match_labels: dict[str, str] | None = None
    match_expressions: tuple[Requirement, ...] | None = None


def compile_selector(source: LabelSelector | None, problems: list[str]) -> Selector:
    """A missing selector selects nothing. So does an invalid one, which adds to `problems`."""
    if source is None:
        return NOTHING
    requirements = Selector.of(source.match_labels or {}).requirements
    requirements += source.match_expressions or ()
    for requirement in requirements:
        if problem := requirement.problem():
            problems.append(f"it has an invalid label selector: {problem}")
            return NOTHING
    return Selector(requirements)
