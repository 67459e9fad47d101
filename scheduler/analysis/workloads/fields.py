"""Holding a document to a shape, as the API server does when it decodes one."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from scheduler.config.findings import nearest, quote, suggest
from scheduler.model.errors import BerthError
from scheduler.model.quantity import parse_nanos
from scheduler.model.snapshot import Document
from scheduler.model.text import printable

_TYPO_LIKENESS = 0.8
_MAX_FIELDS = 100  # of one record; each unknown one is compared with all that are known
_MILLI = 10**6  # in nanos
_EXPECTED = {str: "text", bool: "true or false", int: "a whole number"}


class FieldError(Exception):
    def __init__(self, path: str, problem: str) -> None:
        super().__init__(f"{path.removeprefix('.')}: {problem}")


@contextmanager
def blaming(subject: str) -> Iterator[None]:
    try:
        yield
    except FieldError as error:
        raise BerthError(printable(f"{subject}: {error}")) from None


class Quantity:
    """The shape of an amount, which may be written as a number."""


@dataclass(frozen=True)
class MapOf:
    values: "Shape"


@dataclass(frozen=True)
class Record:
    fields: Mapping[str, "Shape"]
    required: tuple[str, ...] = ()
    # If there are fields that scheduling does not read, newer servers may have more of them. So
    # a name that is in neither list is a mistake only if it is near to one, or `misplaced`.
    unread: str = ""
    misplaced: str = ""


# A list holds the shape of its items, a tuple the choices, and a range the allowed numbers.
Shape = type | range | tuple[str, ...] | list["Shape"] | MapOf | Record


def checked(value: Document, shape: Record, path: str, *, strict: bool = True) -> Document:
    """A copy without nulls, and with quantities as text. What is not described is shared.

    What a server has stored is not held `strict`ly, since it may know more fields and choices.
    """
    document: Document = _check(value, shape, path, strict)
    return document


def _check(value: Any, shape: Shape, path: str, strict: bool) -> Any:
    if isinstance(shape, Record):
        return _record(_mapping(value, path), shape, path, strict)
    if isinstance(shape, MapOf):
        return {
            name: _check(item, shape.values, f"{path}[{name[:80]}]", strict)
            for name, item in _mapping(value, path).items()
        }
    if isinstance(shape, list):
        if not isinstance(value, list):
            raise _mismatch(value, "a list", path)
        return [_check(item, shape[0], f"{path}[{i}]", strict) for i, item in enumerate(value)]
    if shape is Quantity:
        return _quantity(value, path)
    if isinstance(shape, range):
        number = _scalar(value, int, path)
        if number not in shape:
            bound = f"least {shape.start}" if number < shape.start else f"most {shape[-1]:,}"
            raise FieldError(path, f"must be at {bound}")
        return number
    if isinstance(shape, tuple):
        text = _scalar(value, str, path)
        if strict and text not in shape:
            raise FieldError(path, f"{quote(text)} is not valid; {suggest(text, shape)}")
        return text
    return value if shape is object else _scalar(value, shape, path)


def _mapping(value: Any, path: str) -> Document:
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise _mismatch(value, "a mapping", path)
    return {str(name): item for name, item in value.items()}


def _record(given: Document, shape: Record, path: str, strict: bool) -> Document:
    if strict and len(given) > _MAX_FIELDS:
        raise FieldError(path or "the object", f"has more than {_MAX_FIELDS} fields")
    kept = {}
    for name, item in given.items():
        inner = shape.fields.get(name)
        if inner is None and strict:
            _refuse_if_mistaken(name, shape, path)
        if item is not None and not (item == "" and isinstance(inner, tuple)):
            kept[name] = item if inner is None else _check(item, inner, f"{path}.{name}", strict)
    for name in shape.required:
        if kept.get(name) in (None, "", []):
            raise FieldError(f"{path}.{name}", "is required")
    return kept


def _refuse_if_mistaken(name: str, shape: Record, path: str) -> None:
    unread, path = shape.unread.split(), f"{path}.{name[:80]}"
    if not unread:
        raise FieldError(path, f"unknown field; {suggest(name, shape.fields)}")
    if name in shape.misplaced.split():
        raise FieldError(path, "does not belong here; check its indentation")
    if name not in unread:
        meant = meant_by(name[:80], (*shape.fields, *unread), _TYPO_LIKENESS)
        if meant in shape.fields:
            raise FieldError(path, f"unknown field; did you mean {meant}?")


@lru_cache(maxsize=1024)
def meant_by(name: str, known: tuple[str, ...], likeness: float) -> str | None:
    """Cached, since most manifests repeat the same few names that Berth does not list."""
    return nearest(name, known, likeness)


def _scalar(value: Any, expected: type, path: str) -> Any:
    if value is None:  # in a map or a list, where Go leaves a zero
        return expected()
    if expected is int and isinstance(value, float) and value.is_integer():
        return int(value)
    if type(value) is not expected:
        raise _mismatch(value, _EXPECTED[expected], path)
    return value


def _quantity(value: Any, path: str) -> str:
    if value is None:
        return "0"
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise _mismatch(value, "a quantity", path)
    try:
        nanos = parse_nanos(text := str(value).strip())
    except ValueError:
        problem = f"{_found(value)} is not a quantity, such as 500m, 2 or 512Mi"
        raise FieldError(path, problem) from None
    if nanos < 0:
        raise FieldError(path, "must not be negative")
    return f"{-(-nanos // _MILLI)}m" if nanos % _MILLI else text


def _mismatch(value: Any, expected: str, path: str) -> FieldError:
    needs_quotes = expected == "text" and isinstance(value, int | float)
    advice = "; put it in quotes" if needs_quotes else ""
    return FieldError(path, f"must be {expected}, not {_found(value)}{advice}")


def _found(value: Any) -> str:
    if isinstance(value, str):
        return f"the text {quote(value)}"
    if isinstance(value, int | float):
        return str(value).lower() if abs(value) < 2**64 or value != value else "so large a number"
    names: dict[type, str] = {dict: "a mapping", list: "a list"}
    return names.get(type(value), "a value of another type")
