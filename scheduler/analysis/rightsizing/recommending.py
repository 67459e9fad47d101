"""The rule that `berth rightsize` prints and that a ResizePolicy applies."""

import math
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from scheduler.model.requests import CPU, MEMORY
from scheduler.state.usage.profile import DAY, Profile

_UNITS = {CPU: 1, MEMORY: 2**20}
_FLOORS = {CPU: 10, MEMORY: 32 * 2**20}
_FEWEST_SAMPLES = 3
_OUTDATED_SECONDS = DAY


@dataclass(frozen=True)
class Rule:
    percentile: float = 90
    headroom_percent: float = 20  # of the limit, above the peak
    min_history: float = DAY


class Confidence(Enum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"


class Evidence(NamedTuple):
    median: int
    percentile: int
    peak: int
    samples: int
    covered_seconds: float


class Recommendation(NamedTuple):
    """For one resource of one container."""

    request: int
    limit: int
    confidence: Confidence
    evidence: Evidence


def recommend(resource: str, profile: Profile, rule: Rule, now: float) -> Recommendation | None:
    """None with too little history, or none that is recent."""
    covered = profile.covered_seconds
    if covered < rule.min_history or profile.samples < _FEWEST_SAMPLES:
        return None
    if now - profile.last_at > _OUTDATED_SECONDS:
        return None
    request = _rounded_up(resource, profile.likely(rule.percentile))
    limit = _rounded_up(resource, profile.peak * (1 + rule.headroom_percent / 100))
    figures = profile.percentile(50), profile.percentile(rule.percentile), profile.peak
    median, percentile, peak = map(math.ceil, figures)
    evidence = Evidence(median, percentile, peak, profile.samples, covered)
    return Recommendation(request, max(request, limit), _confidence(covered), evidence)


def _rounded_up(resource: str, amount: float) -> int:
    return max(_FLOORS[resource], math.ceil(amount / _UNITS[resource]) * _UNITS[resource])


def _confidence(covered: float) -> Confidence:
    """Use has daily and weekly cycles."""
    if covered >= 6.5 * DAY:
        return Confidence.HIGH
    return Confidence.MEDIUM if covered >= 2 * DAY else Confidence.LOW
