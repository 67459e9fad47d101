"""A ResizePolicy: which pods of a namespace to size by their use, and how."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import msgspec

from scheduler.model.duration import seconds_with_days
from scheduler.model.kind import Json, Kind
from scheduler.model.labels import NOTHING, LabelSelector, Selector, compile_selector
from scheduler.model.requests import Quantities
from scheduler.model.sizes import amounts_of
from scheduler.model.wire import Metadata, Wire


class Mode(Enum):
    RECOMMEND = "Recommend"
    APPLY = "Apply"
    RESTORE = "Restore"


@dataclass(frozen=True)
class ResizePolicy:
    key: str
    uid: str
    version: str
    generation: int
    status: Mapping[str, Any]
    problem: str = ""  # with one, it only keeps other policies off its pods
    selector: Selector = NOTHING
    mode: Mode = Mode.RECOMMEND
    least: Mapping[str, int] = field(default_factory=dict)
    most: Mapping[str, int] = field(default_factory=dict)
    step_percent: int = 0
    step_seconds: float = 60
    percentile: float = 0
    headroom_percent: float = 0
    history_seconds: float = 0

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2]


class _Spec(Wire, frozen=True):
    """The definition has the defaults."""

    selector: LabelSelector
    mode: Mode
    max_step_percent: int
    step_interval: str
    percentile: float
    headroom_percent: float
    min_history: str
    min: Quantities | None = None
    max: Quantities | None = None


class _Object(Wire, frozen=True):
    metadata: Metadata
    spec: Any = None
    status: dict[str, Any] | None = None


def parse_resize_policy(json: Json) -> ResizePolicy:
    source = msgspec.json.decode(json, type=_Object)
    meta = source.metadata
    identity = meta.key, meta.uid, meta.resource_version, meta.generation, source.status or {}
    selector = NOTHING
    problems: list[str] = []
    try:
        spec = msgspec.convert(source.spec, _Spec)
        selector = compile_selector(spec.selector, problems)
        least, most = amounts_of(spec.min), amounts_of(spec.max)
        problems += (
            f"min.{name} is above max.{name}" for name in most if least.get(name, 0) > most[name]
        )
        return ResizePolicy(
            *identity,
            problem="; ".join(problems),
            selector=selector,
            mode=spec.mode,
            least=least,
            most=most,
            step_percent=spec.max_step_percent,
            step_seconds=_seconds("stepInterval", spec.step_interval),
            percentile=spec.percentile,
            headroom_percent=spec.headroom_percent,
            history_seconds=_seconds("minHistory", spec.min_history),
        )
    except ValueError as error:
        return ResizePolicy(*identity, problem=str(error), selector=selector)


def _seconds(name: str, text: str) -> float:
    if (seconds := seconds_with_days(text)) is None or seconds < 1:
        raise ValueError(f"{name} is {text[:40]!r}, not a duration of at least 1s")
    return seconds


RESIZE_POLICY = Kind("berth.dev/v1alpha1", "resizepolicies", parse_resize_policy, optional=True)
