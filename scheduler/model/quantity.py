"""Kubernetes quantities, parsed exactly."""

import re
from fractions import Fraction
from functools import lru_cache
from math import ceil

NANOS = 10**9

# Amounts saturate here (32 Pi), so that the sum of two, times 100, still fits an int64.
MAX_AMOUNT = 2**55
MAX_LENGTH = 128
_MAX_EXPONENT = 2 * MAX_LENGTH

_SYNTAX = re.compile(r"([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:[eE]([+-]?[0-9]+)|([A-Za-z]*))")
_SUFFIXES = {
    **{suffix: Fraction(1000) ** n for n, suffix in enumerate(["n", "u", "m", "", *"kMGTPE"], -3)},
    **{f"{letter}i": Fraction(1024) ** n for n, letter in enumerate("KMGTPE", 1)},
}


@lru_cache(maxsize=4096)
def parse_nanos(text: str) -> int:
    """The quantity in billionths of its unit, rounded up as the API server does."""
    match = _SYNTAX.fullmatch(text) if len(text) <= MAX_LENGTH else None
    if match is None or (match[2] is None and match[3] not in _SUFFIXES):
        raise ValueError(f"{text[:40]!r} is not a quantity")
    if match[2] is None:
        scale = _SUFFIXES[match[3]]
    else:
        scale = Fraction(10) ** max(-_MAX_EXPONENT, min(int(match[2]), _MAX_EXPONENT))
    return ceil(Fraction(match[1]) * scale * NANOS)


def to_amount(resource: str, nanos: int) -> int:
    """Millicores for cpu and whole units for the rest, rounded up, from 0 to MAX_AMOUNT."""
    unit = NANOS // 1000 if resource == "cpu" else NANOS
    return max(0, min(-(-nanos // unit), MAX_AMOUNT))


def parse_bytes(quantity: str | float) -> int:
    return to_amount("storage", parse_nanos(str(quantity)))
