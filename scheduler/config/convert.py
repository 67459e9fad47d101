"""Between the camelCase values of a file and typed dataclasses or structs.

The configuration's own schema and every plugin's args go through here. A field that is null takes
its default, and so does an empty one, except in users' plugins. Zero is kept, since it often has
a meaning.
"""

import dataclasses
import functools
import math
import types
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    TypeVar,
    Union,
    cast,
    get_args,
    get_origin,
    get_type_hints,
)

import msgspec

from scheduler.config.findings import Findings, quote, suggest
from scheduler.framework.guard.calls import describe_error
from scheduler.framework.plugin import ArgumentError
from scheduler.model.duration import Duration, parse_duration

T = TypeVar("T")

_INVALID: Any = object()
_INT64 = msgspec.Meta(ge=-(2**63), le=2**63 - 1)
_DESCRIPTIONS: dict[object, str] = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    list: "a list",
    dict: "a mapping",
}
_TYPE_NAMES: dict[object, str] = {
    bool: "true or false",
    int: "integer",
    float: "number",
    str: "text",
    Path: "path",
    Duration: "duration",
}


class Field(NamedTuple):
    attribute: str
    type: Any
    required: bool

    def write(self, value: Any) -> object:
        """As a file would give it."""
        if value is not None and Duration in (self.type, unless_none(self.type)):
            return f"{value:.9f}".rstrip("0").rstrip(".") + "s"
        return to_document(value)


@functools.cache
def fields_of(record: type) -> dict[str, Field]:
    """The fields of a dataclass or struct, by their names in a file."""
    if issubclass(record, msgspec.Struct):
        return {
            field.encode_name: Field(field.name, field.type, field.required)
            for field in msgspec.structs.fields(record)
        }
    if not dataclasses.is_dataclass(record):
        return {}
    hints = get_type_hints(record, include_extras=True)
    return {
        _camel_case(field.name): Field(
            field.name,
            hints[field.name],
            field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING,
        )
        for field in dataclasses.fields(record)
        if field.init
    }


def from_document(value: object, record: type[T], path: str, findings: Findings) -> T | None:
    """Builds `record`, reporting each mistake under `path`. None if it cannot be built."""
    built = _convert_record(value, record, path, findings)
    return None if built is _INVALID else cast(T, built)


def to_document(value: object) -> object:
    """The reverse of `from_document`, without the fields that are null."""
    if isinstance(value, msgspec.Struct) or dataclasses.is_dataclass(value):
        record: type = type(value)
        given = {
            name: field.write(getattr(value, field.attribute))
            for name, field in fields_of(record).items()
        }
        return {name: item for name, item in given.items() if item is not None}
    if isinstance(value, Mapping):
        return {key: to_document(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [to_document(item) for item in value]
    if isinstance(value, frozenset):
        return sorted(map(to_document, value), key=repr)
    return value if value is None or isinstance(value, str | int | float) else str(value)


def describe_type(target: Any, within: tuple[type, ...] = ()) -> str:
    """How a value of this type is written. Raises TypeError if a file cannot hold one."""
    origin, parameters = get_origin(target), get_args(target)
    if target is object or target is Any:
        return "anything"
    if origin is Annotated:
        return describe_type(parameters[0], within)
    if (present := unless_none(target)) is not None:
        return describe_type(present, within)
    if origin is Literal:
        return " or ".join(map(str, parameters))
    if is_list(target):
        return f"list of {describe_type(parameters[0], within)}"
    if origin in (dict, Mapping) and parameters[:1] == (str,):
        return f"mapping of {describe_type(parameters[1], within)}"
    if target in _TYPE_NAMES:
        return _TYPE_NAMES[target]
    if is_record(target) and target not in within:
        for field in fields_of(target).values():
            describe_type(field.type, (*within, target))
        return f"{{{', '.join(fields_of(target))}}}"
    name = target.__name__ if isinstance(target, type) else str(target)
    raise TypeError(f"a configuration cannot hold a value of type {name}")


def unless_none(target: Any) -> Any:
    """The X of `X | None`."""
    if get_origin(target) not in (Union, types.UnionType):
        return None
    choices = [choice for choice in get_args(target) if choice is not types.NoneType]
    return choices[0] if len(choices) == 1 else None


def is_list(target: Any) -> bool:
    origin, parameters = get_origin(target), get_args(target)
    if origin is tuple:
        return parameters[1:] == (...,)
    if origin is frozenset:
        return parameters in ((str,), (int,))
    return origin in (list, Sequence) and bool(parameters)


def is_record(target: Any) -> bool:
    return dataclasses.is_dataclass(target) or isinstance(target, type(msgspec.Struct))


def _camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)


def _child(path: str, name: object) -> str:
    plain = isinstance(name, str) and name.isidentifier() and len(name) < 80
    return f"{path}.{name if plain else quote(name)}".removeprefix(".")


def _convert(value: object, target: Any, path: str, findings: Findings) -> Any:
    origin, parameters = get_origin(target), get_args(target)
    if target is object or target is Any:
        return value
    if origin is Annotated:
        return _bound(_convert(value, parameters[0], path, findings), parameters[1], path, findings)
    if (present := unless_none(target)) is not None:
        return _convert(value, present, path, findings)
    if origin is Literal:
        return _convert_choice(value, parameters, path, findings)
    if is_list(target):
        if not isinstance(value, list):
            return _mismatch(value, "a list", path, findings)
        items = [_convert(v, parameters[0], f"{path}[{i}]", findings) for i, v in enumerate(value)]
        return _INVALID if _INVALID in items else (tuple if origin is Sequence else origin)(items)
    if origin in (dict, Mapping):
        if not isinstance(value, dict):
            return _mismatch(value, "a mapping", path, findings)
        entries = {
            str(key): _convert(item, parameters[1], _child(path, key), findings)
            for key, item in value.items()
        }
        return _INVALID if _INVALID in entries.values() else entries
    if target is Path:
        text = _convert_scalar(value, str, path, findings)
        return text if text is _INVALID else Path(text)
    if target in _TYPE_NAMES:
        return _convert_scalar(value, target, path, findings)
    if is_record(target):
        return _convert_record(value, cast(type, target), path, findings)
    raise TypeError(f"{path}: a configuration cannot hold a value of type {target}")


def _convert_record(value: object, record: type, path: str, findings: Findings) -> Any:
    if value is None:
        value = {}
    if not isinstance(value, dict):
        return _mismatch(value, "a mapping", path, findings)
    fields = fields_of(record)
    mistakes_before = len(findings.mistakes)
    for name in value:
        if name not in fields:
            findings.refuse(_child(path, name), f"unknown field; {suggest(name, fields)}")
    arguments = {}
    complete = True
    # In a user's args an emptied list is meant, and must not bring the default back.
    follows_upstream = record.__module__.startswith("scheduler.")
    for name, field in fields.items():
        given = value.get(name)
        converted = _INVALID
        if not (_is_unset(given, field) if follows_upstream else given is None):
            converted = _convert(given, field.type, _child(path, name), findings)
        elif field.required and len(findings.mistakes) == mistakes_before:
            findings.refuse(_child(path, name), "is required")
        if converted is not _INVALID:
            arguments[field.attribute] = converted
        elif field.required:
            complete = False
    # A record's own checks would only repeat, or trip over, the mistakes already found.
    faulty = len(findings.mistakes) > mistakes_before
    if not complete or (faulty and hasattr(record, "__post_init__")):
        return _INVALID
    try:
        return record(**arguments)
    except ArgumentError as error:
        findings.refuse(f"{path}.{error.field}", error.problem)
    except (Exception, SystemExit) as error:  # a user's own check
        findings.refuse(path, f"{record.__name__} raised {describe_error(error)}")
    return _INVALID


def _is_unset(value: object, field: Field) -> bool:
    if value == {}:
        # Where a field may be None, being there counts: an empty node selector selects nothing.
        return not field.required and dataclasses.is_dataclass(field.type)
    return value is None or value in ("", [])


def _convert_choice(value: object, choices: Sequence[object], path: str, findings: Findings) -> Any:
    if isinstance(value, dict | list):
        return _mismatch(value, "text", path, findings)
    if value in choices:
        return value
    findings.refuse(path, f"{quote(value)} is not valid; {suggest(value, map(str, choices))}")
    return _INVALID


def _convert_scalar(value: object, target: Any, path: str, findings: Findings) -> Any:
    if target is Duration:
        seconds = parse_duration(value) if isinstance(value, str) else None
        if seconds is None:
            return _mismatch(value, "a duration with its unit, such as 15s", path, findings)
        return seconds
    if target is int and isinstance(value, float) and value.is_integer():
        value = int(value)
    if target in (int, float) and type(value) is int:
        whole = _bound(value, _INT64, path, findings)
        return whole if whole is _INVALID else target(whole)
    if type(value) is not target or (isinstance(value, float) and not math.isfinite(value)):
        return _mismatch(value, _DESCRIPTIONS[target], path, findings)
    return value


def _bound(number: Any, limits: object, path: str, findings: Findings) -> Any:
    if number is _INVALID or not isinstance(limits, msgspec.Meta):
        return number
    if limits.ge is not None and number < limits.ge:
        findings.refuse(path, f"must be at least {limits.ge}")
    elif limits.le is not None and number > limits.le:
        findings.refuse(path, f"must be at most {limits.le}")
    else:
        return number
    return _INVALID


def _mismatch(value: object, expected: str, path: str, findings: Findings) -> Any:
    if isinstance(value, str):
        found = f"the text {quote(value)}"
    elif isinstance(value, bool | float) or (isinstance(value, int) and abs(value) < 2**64):
        found = str(value).lower() + ("; put it in quotes" if expected == "text" else "")
    else:
        found = "null" if value is None else _DESCRIPTIONS.get(type(value), "another type")
    findings.refuse(path, f"must be {expected}, not {found}")
    return _INVALID
