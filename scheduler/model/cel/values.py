"""Quantities and semantic versions.

The runtime takes only plain values, so these travel as tagged bytes. Equal values have equal bytes,
which makes `==` and `in` right.
"""

import re

from scheduler.model.quantity import NANOS, parse_nanos

_QUANTITY, _VERSION = b"\xffquantity ", b"\xffsemver "

_NUMBER = r"(?:0|[1-9][0-9]{0,19})"
_PREVIEW = rf"(?:{_NUMBER}|[0-9]*[A-Za-z-][0-9A-Za-z-]*)"
_SEMVER = re.compile(
    rf"({_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-{_PREVIEW}(?:\.{_PREVIEW})*)?)"
    r"(?:\+[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*)?"
)


def quantity(text: str) -> bytes:
    return from_nanos(parse_nanos(text))


def from_nanos(nanos: int) -> bytes:
    return _QUANTITY + str(nanos).encode()


def nanos_of(value: bytes) -> int:
    if not value.startswith(_QUANTITY):
        raise ValueError("no such overload: a quantity is needed")
    return int(value[len(_QUANTITY) :])


def as_integer(value: bytes) -> int:
    whole, rest = divmod(nanos_of(value), NANOS)
    if rest or not -(2**63) <= whole < 2**63:
        raise ValueError("cannot convert value to integer")
    return whole


def semver(text: str, normalise: bool = False) -> bytes:
    match = _SEMVER.fullmatch(_normalised(text) if normalise else text)
    if match is None:
        raise ValueError(f"{text[:40]!r} is not a semantic version")
    return _VERSION + match[1].encode()  # the build does not count in comparisons


def release_of(value: bytes) -> tuple[int, ...]:
    """Major, minor and patch."""
    if not value.startswith(_VERSION):
        raise ValueError("no such overload: a semantic version is needed")
    return tuple(map(int, value[len(_VERSION) :].partition(b"-")[0].split(b".")))


def compare(left: bytes, right: bytes) -> int:
    if left.startswith(_QUANTITY):
        difference = nanos_of(left) - nanos_of(right)
        return (difference > 0) - (difference < 0)
    first, second = _precedence(left), _precedence(right)
    return (first > second) - (first < second)


def _precedence(value: bytes) -> tuple[tuple[int, ...], bool, list[tuple[bool, int, bytes]]]:
    preview = value.partition(b"-")[2]
    parts = [(False, int(p), b"") if p.isdigit() else (True, 0, p) for p in preview.split(b".")]
    return release_of(value), not preview, parts


def _normalised(text: str) -> str:
    """Without a leading v or leading zeros, and with all three numbers."""
    parts = [re.sub(r"^0+(?=[0-9])", "", part) for part in text.removeprefix("v").split(".", 2)]
    return ".".join([*parts, "0", "0"][:3]) if len(parts) == 3 or parts[-1].isdigit() else ""
