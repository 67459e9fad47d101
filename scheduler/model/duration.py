"""Durations as Go writes them, such as 1m30s."""

import re
from typing import NewType

Duration = NewType("Duration", float)
"""Seconds."""

_UNITS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "m": 60.0, "h": 3600.0}
_PART = re.compile(r"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|ms|s|m|h)")
_WHOLE = re.compile(rf"[-+]?(?:0|(?:{_PART.pattern})+)")
_DAYS = re.compile(r"([0-9.]{1,20})d([0-9][0-9.a-z]{0,20})?")
_MAX_LENGTH = 40
_LONGEST = 2**63 * 1e-9


def parse_duration(text: str) -> Duration | None:
    """None if Go would refuse the text."""
    text = re.sub("[\N{MICRO SIGN}\N{GREEK SMALL LETTER MU}]", "u", text)
    if not _WHOLE.fullmatch(text):
        return None
    seconds = sum(float(amount) * _UNITS[unit] for amount, unit in _PART.findall(text))
    if seconds > _LONGEST:
        return None
    return Duration(-seconds if text.startswith("-") else seconds)


def typed_seconds(text: str) -> float | None:
    """A duration, or plain seconds, in any case and with any spaces."""
    plain = text.replace(" ", "").lower()
    if len(plain) > _MAX_LENGTH:
        return None
    seconds = parse_duration(plain)
    return parse_duration(f"{plain}s") if seconds is None else seconds


def seconds_with_days(text: str) -> float | None:
    """As `typed_seconds`, but it may start with days, as in 7d or 1d12h."""
    plain = text.replace(" ", "").lower()
    if not (match := _DAYS.fullmatch(plain)):
        return typed_seconds(plain)
    days, rest = typed_seconds(f"{match[1]}h"), parse_duration(match[2] or "0")
    return None if days is None or rest is None else 24 * days + rest


def annotated_seconds(name: str, text: str) -> float:
    """An annotation's duration, which is above 0. Raises a ValueError that names it."""
    seconds = typed_seconds(text)
    if seconds is None or seconds <= 0:
        shown = text[:_MAX_LENGTH]
        raise ValueError(f"its annotation {name} is {shown!r}, not a duration such as 90s or 2h30m")
    return seconds
