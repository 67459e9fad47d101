"""Durations as Go writes them, such as 1m30s."""

import re

from scheduler.model.duration import Duration

__all__ = ["Duration", "parse_duration"]

_UNITS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "m": 60.0, "h": 3600.0}
_PART = re.compile(r"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|ms|s|m|h)")
_WHOLE = re.compile(rf"[-+]?(?:0|(?:{_PART.pattern})+)")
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
