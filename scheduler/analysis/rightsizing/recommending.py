"""The rule that `berth rightsize` prints and that a ResizePolicy applies."""

import math
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from scheduler.model.requests import CPU, MEMORY
from scheduler.state.usage.profile import DAY, Profile

UNITS = {CPU: 1, MEMORY: 2**20}
_FLOORS = {CPU: 10, MEMORY: 32 * 2**20}
_FEWEST_SAMPLES = 3
_OUTDATED_SECONDS = 900  # three steps of history; what it has used since then is unknown
_WEEK_DAYS = 7
_MOST_WIDENING = 3
_FEWEST_RISES = 2
_LEAST_RISE = 1.01  # from one day's peak to the next


@dataclass(frozen=True)
class Rule:
    percentile: float = 90
    headroom_percent: float = 20  # of the limit, above the peak
    min_history: float = DAY


class Confidence(Enum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"


class Lack(Enum):
    SAMPLES = auto()
    RECENCY = auto()
    HISTORY = auto()


class Evidence(NamedTuple):
    median: int
    percentile: int
    peak: int
    samples: int
    covered_seconds: float
    daily_rise: int = 0  # of memory that looks like a leak


class Recommendation(NamedTuple):
    """For one resource of one container."""

    request: int
    limit: int
    confidence: Confidence
    evidence: Evidence


def recommend(resource: str, profile: Profile, rule: Rule, now: float) -> Recommendation | None:
    """None with too little history, or none that is recent."""
    if lack_of(profile, rule, now):
        return None
    covered = profile.covered_seconds
    confidence = _confidence(covered)
    rise = _daily_rise(profile) if resource == MEMORY else 0.0
    # The less of a week has been seen, the likelier it is that its peak has not.
    widening = 1 if confidence is Confidence.HIGH else _WEEK_DAYS * DAY / max(covered, 1)
    headroom = min(widening, _MOST_WIDENING) * rule.headroom_percent / 100
    request = rounded_up(resource, profile.likely(rule.percentile))
    limit = rounded_up(resource, profile.peak * (1 + headroom) + rise * _WEEK_DAYS)
    figures = profile.percentile(50), profile.percentile(rule.percentile), profile.peak
    middle, percentile, peak = map(math.ceil, figures)
    evidence = Evidence(middle, percentile, peak, profile.samples, covered, math.ceil(rise))
    return Recommendation(request, max(request, limit), confidence, evidence)


def lack_of(profile: Profile, rule: Rule, now: float) -> Lack | None:
    """Why there is no recommendation."""
    if profile.samples < _FEWEST_SAMPLES:
        return Lack.SAMPLES
    if now - profile.last_at > _OUTDATED_SECONDS:
        return Lack.RECENCY
    return Lack.HISTORY if profile.covered_seconds < rule.min_history else None


def _daily_rise(profile: Profile) -> float:
    """The usual rise of the daily peak, if that has gone up on each of the last days."""
    peaks = [*profile.daily_peaks.items()]
    for days in (peaks, peaks[:-1]):  # the last day's peak may be yet to come
        rises = []
        for (later_day, later), (day, peak) in pairwise(reversed(days)):
            if later < peak * _LEAST_RISE:
                break
            rises.append((later - peak) / (later_day - day))
        if len(rises) >= _FEWEST_RISES:
            return median_low(rises)  # which one spike does not move
    return 0.0


def rounded_up(resource: str, amount: float) -> int:
    units = round(amount / UNITS[resource], 6)  # or a float's error would add a whole one
    return max(_FLOORS[resource], math.ceil(units) * UNITS[resource])


def _confidence(covered: float) -> Confidence:
    """Use has daily and weekly cycles."""
    if covered >= 6.5 * DAY:
        return Confidence.HIGH
    return Confidence.MEDIUM if covered >= 2 * DAY else Confidence.LOW
