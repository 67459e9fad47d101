"""Single values, each against a second statement of its rules or a round trip."""

import math
import re
from decimal import Context, Decimal
from fractions import Fraction

from scheduler.model import amounts, protobuf, resize_record
from scheduler.model.cel import CelError, Program
from scheduler.model.cel.program import TooLongError
from scheduler.model.duration import parse_duration, seconds_with_days, typed_seconds
from scheduler.model.federation import record, wishes
from scheduler.model.images import parse_image_pattern
from scheduler.model.quantity import MAX_AMOUNT, MAX_LENGTH, parse_nanos, to_amount
from scheduler.model.selector_text import format_selector, parse_selector
from tests.fuzz import mutating
from tests.fuzz.target import RefusedError, Target
from tests.reference.requests import SUFFIXES
from tests.support import selectors

QUANTITIES = ("1", "500m", "1.5Gi", "+2.", ".5k", "12E-1", "1e3", "100Mi", "-3u", "7Ei")
DURATIONS = ("90s", "1h30m", "1.5h", "-2m", "300ms", "0", "10", "1d12h", "7d", "5us1ns", "2 H")
SELECTORS = ("app=cache", "a==b,c!=d", "shard in (1,2), !old", "example.com/a notin (x),b", "a=")
IMAGES = ("nginx:1.27", "example.com:5000/shop/*:v*", "a/b@sha256:0f", "sha256:ab*", "*", "Redis")

_EXACT = Context(prec=1000)
_SECONDS = {"ns": 1e-9, "us": 1e-6, "\u00b5s": 1e-6, "\u03bcs": 1e-6, "ms": 1e-3}
_SECONDS |= {"s": 1, "m": 60, "h": 3600}
_RESIZE = {
    "uid": "u",
    "original": {"main": {"requests": {"cpu": "1", "memory": "1Gi"}, "limits": {"cpu": 2}}},
    "resizedAt": 5,
    "oomKills": {"main": {"at": 3, "memory": 1000}},
}
_PLACEMENT = {"version": 1, "uid": "u", "member": "a", "since": 3.5, "reasons": {"b": "full"}}
_DEVICE = {
    "driver": selectors.GPU_DRIVER,
    "attributes": {selectors.GPU_DRIVER: {"model": "a100-80", "index": 3, "healthy": True}},
    "capacity": {},
}


def texts(*seeds):
    return lambda dice: mutating.text(dice, seeds).encode()


def _is_number(text):
    return text.isascii() and text.replace(".", "", 1).isdigit()


def _unsigned(text):
    return text[1:] if text[:1] in ("+", "-") else text


def _millicores(text):
    """None for what is no quantity."""
    suffix = max(filter(text.endswith, SUFFIXES), key=len)
    number, power = text.removesuffix(suffix), "0"
    if not suffix and "e" in text.lower():
        number, power = re.split("[eE]", text, maxsplit=1)
    if len(text) > MAX_LENGTH or "." in power:
        return None
    if not (_is_number(_unsigned(number)) and _is_number(_unsigned(power))):
        return None
    scaled = Decimal(number).scaleb(max(-900, min(int(power), 900)), _EXACT)
    return max(0, min(math.ceil(Fraction(scaled) * SUFFIXES[suffix] * 1000), MAX_AMOUNT))


def quantity(data):
    expected = _millicores(data.decode())
    try:
        nanos = parse_nanos(data.decode())
    except ValueError:
        assert expected is None
        raise
    assert to_amount("cpu", nanos) == expected
    for resource in ("cpu", "memory"):
        amount = to_amount(resource, nanos)
        assert to_amount(resource, parse_nanos(amounts.quantity(resource, amount))) == amount


def _go_seconds(text):
    """None for what is no duration."""
    if _unsigned(text) == "0":
        return 0
    *pieces, rest = re.split("([^0-9.]+)", _unsigned(text))
    pairs = list(zip(pieces[::2], pieces[1::2], strict=True))
    if rest or not pairs or not all(_is_number(n) and unit in _SECONDS for n, unit in pairs):
        return None
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in pairs)
    return None if seconds > 2**63 * 1e-9 else -seconds if text[0] == "-" else seconds


def duration(data):
    text = data.decode()
    assert parse_duration(text) == _go_seconds(text)
    typed, with_days = typed_seconds(text), seconds_with_days(text)
    if with_days is None:
        raise RefusedError("no duration")
    assert math.isfinite(with_days)
    assert typed in (None, with_days)


def selector(data):
    parsed = parse_selector(data.decode(), "a=b")
    assert parse_selector(format_selector(parsed), "a=b") == parsed
    assert not any(each.problem() for each in parsed.requirements)


def image(data):
    pattern = parse_image_pattern(data.decode())
    listed = [
        "docker.io/library/nginx:1.27",
        "a" * 250 + ":" + "a" * 120,
        "a/" * 120 + "a@sha256:0f",
    ]
    assert pattern.narrowed_to(listed).text == pattern.text


def _job_annotation(dice):
    name, seeds = dice.choice(
        [
            *((each, SELECTORS) for each in (wishes.SELECTOR, wishes.PREFERENCE)),
            *((each, DURATIONS) for each in (wishes.START_TIMEOUT, wishes.MOVE_AFTER)),
            (record.RECORD, None),
        ]
    )
    value = mutating.text(dice, seeds).encode() if seeds else mutating.json_bytes(dice, _PLACEMENT)
    return f"{name}=".encode() + value


def job_annotation(data):
    name, _, text = data.decode(errors="replace").partition("=")
    try:
        wishes.parse_wishes({name: text})
        found = record.read_record({name: text}, "u")
    except ValueError as error:
        assert name in str(error)
        assert len(str(error)) < 1000
        raise RefusedError(error) from None
    assert found is None or record.read_record(record.annotations_of(found), "u") == found


def resize_annotation(data):
    try:
        resize_record.read_record(data.decode(errors="replace"), "u")
    except ValueError as error:
        raise RefusedError(error) from None


def _message(dice):
    values = (0, 1, 300, 2**64 - 1, b"", b"text", b"x" * 200)
    message = {dice.choice((1, 2, 16, 3000)): dice.sample(values, 2) for _ in range(3)}
    return mutating.raw(dice, protobuf.encode(message))


def message(data):
    decoded = protobuf.decode(data)
    assert protobuf.decode(protobuf.encode(decoded)) == decoded


def expression(data):
    Program(data.decode(), ("device",)).holds({"device": _DEVICE})


_EXPRESSIONS = (*selectors.SELECTING, *selectors.REJECTING, *selectors.FAILING)
TARGETS = {
    "quantity": Target(texts(*QUANTITIES), quantity, (ValueError,), 1000),
    "duration": Target(texts(*DURATIONS), duration, (RefusedError,), 300),
    "selector": Target(texts(*SELECTORS), selector, (ValueError,), 300),
    "image": Target(texts(*IMAGES), image, (ValueError,), 300),
    "job-annotation": Target(_job_annotation, job_annotation, (RefusedError,), 500),
    "resize-annotation": Target(
        lambda dice: mutating.json_bytes(dice, _RESIZE), resize_annotation, (RefusedError,), 300
    ),
    "protobuf": Target(_message, message, (ValueError,), 500),
    "cel": Target(texts(*_EXPRESSIONS), expression, (CelError, TooLongError), 200),
}
