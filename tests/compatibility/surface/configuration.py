"""What the files that users write may hold."""

import dataclasses
import json
from typing import Annotated, Literal, get_args, get_origin

import msgspec

from scheduler.adapters.usage.prometheus_config import PrometheusFile
from scheduler.analysis.simulation.sheets import nodes, trace
from scheduler.config.convert import describe_type, fields_of, is_list, is_record, unless_none
from scheduler.config.presets import PRESETS
from scheduler.config.registry import DEFAULTS, OPTIONAL
from scheduler.config.schema import Configuration
from scheduler.plugins.expression.fields import FIELDS, TAINT_FIELDS

_PLUGINS = {**DEFAULTS, **OPTIONAL}
_LONGEST_DEFAULT = 80  # longer ones are queries, which may improve


def fields():
    yield from _of_record("--config ", Configuration)
    yield from _of_record("--prometheus-config ", PrometheusFile)


def plugins_and_presets():
    yield from (f"preset {name}" for name in PRESETS)
    for name, entry in _PLUGINS.items():
        yield from (f"{name} at {point}" for point in entry.points)
        for args in filter(None, (entry.implementation, entry.unused_args)):
            yield from _of_record(f"{name} args.", args)


def expression_variables():
    yield from (f"{name}: {field.form.value}" for name, field in FIELDS.items())
    yield from (f"node.taints[].{name}" for name in TAINT_FIELDS)


def sheet_columns():
    for flag, sheet in (("--trace", trace), ("--nodes", nodes)):
        for field in sheet._FIELDS:
            yield from (f"{flag} {alias}: {field.aliases[0]}" for alias in field.aliases)


def _of_record(prefix, record):
    for name, field in fields_of(record).items():
        traits = ["required"] * field.required
        default = field.write(_default(record, field.attribute))
        if default not in (None, "", []) and not isinstance(default, dict):
            text = json.dumps(default)
            traits += [f"default {text}"] * (len(text) <= _LONGEST_DEFAULT)
        yield from _of_value(prefix + name, field.type, traits)


def _of_value(path, hint, traits):
    if get_origin(hint) is Annotated:
        inner, limits = get_args(hint)[:2]
        bounds = {"from": limits.ge, "to": limits.le}
        words = " ".join(f"{word} {bound}" for word, bound in bounds.items() if bound is not None)
        yield from _of_value(path, inner, [words, *traits])
    elif present := unless_none(hint):
        yield from _of_value(path, present, traits)
    elif is_list(hint):
        yield from _of_value(f"{path}[]", get_args(hint)[0], traits)
    elif is_record(hint):
        yield f"{path}: {', '.join(['mapping', *traits])}"
        yield from _of_record(f"{path}.", hint)
    elif get_origin(hint) is Literal:
        yield f"{path}: {', '.join(['choice', *traits])}"
        yield from (f"{path} = {choice}" for choice in get_args(hint))
    else:
        yield f"{path}: {', '.join([describe_type(hint), *traits])}"


def _default(record, attribute):
    declared = dataclasses.fields if dataclasses.is_dataclass(record) else msgspec.structs.fields
    [field] = (each for each in declared(record) if each.name == attribute)
    absent = dataclasses.MISSING, msgspec.NODEFAULT
    if field.default_factory not in absent:
        return field.default_factory()
    return None if field.default in absent else field.default
