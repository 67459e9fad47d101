"""The chart's values.schema.json, whose `config` follows the types that Berth itself reads."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import yaml

from scheduler.adapters.usage.prometheus_config import PrometheusFile
from scheduler.config.convert import fields_of, is_list, is_record, unless_none
from scheduler.config.extenders import MAX_EXTENDERS
from scheduler.config.presets import PRESETS
from scheduler.config.profiles import MAX_PROFILES
from scheduler.config.registry import DEFAULTS, OPTIONAL, Registration
from scheduler.config.schema import API_VERSION, KIND, Configuration
from scheduler.model.duration import Duration

Schema = dict[str, Any]

_SCALARS: dict[object, Schema] = {
    object: {},
    bool: {"type": "boolean"},
    int: {"type": "integer"},
    float: {"type": "number"},
    str: {"type": "string"},
    Duration: {"type": "string", "pattern": "^(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµm]?s|m|h))+)$"},
}


def values_schema() -> str:
    schema = yaml.safe_load(Path(__file__).with_name("values-schema.yaml").read_text())
    schema["properties"]["preset"] = {"enum": [*PRESETS, None]}
    prometheus = schema["properties"]["prometheus"] = _of(PrometheusFile)
    prometheus["properties"] |= {
        "url": {"type": "string", "pattern": "^(https?://[^@?#/ ][^@?# ]*)?$"},
        "secret": {"$ref": "#/definitions/optionalName"},
    }
    config = schema["properties"]["config"] = _of(Configuration)
    config["required"] = ["profiles"]
    fields = config["properties"]
    fields |= {"apiVersion": {"const": API_VERSION}, "kind": {"const": KIND}}
    fields["profiles"] |= {"type": "array", "minItems": 1, "maxItems": MAX_PROFILES}
    fields["leaderElection"]["properties"] |= {
        "resourceLock": {"const": "leases"},
        "resourceName": {"$ref": "#/definitions/optionalName"},
        "resourceNamespace": {"$ref": "#/definitions/optionalName"},
    }
    fields["extenders"]["maxItems"] = MAX_EXTENDERS
    managed = fields["extenders"]["items"]["properties"]["managedResources"]["items"]
    managed["properties"]["name"] = {"$ref": "#/definitions/labelKey"}

    # A profile with no name would be default-scheduler, and take the whole cluster by accident.
    profile = fields["profiles"]["items"]
    profile["required"] = ["schedulerName"]
    name = schema["definitions"]["labelValue"] | {"minLength": 1}
    profile["properties"]["schedulerName"] = name
    profile["properties"]["pluginConfig"]["items"]["allOf"] = [
        {
            "if": {"properties": {"name": {"const": plugin}}},
            "then": {"properties": {"args": _args_of(plugin, entry)}},
        }
        for plugin, entry in {**DEFAULTS, **OPTIONAL}.items()
    ]

    points = profile["properties"]["plugins"]["properties"]
    schema["definitions"]["pluginSet"] = points["multiPoint"]
    points |= {point: {"$ref": "#/definitions/pluginSet"} for point in points}
    return json.dumps(schema, indent=1, ensure_ascii=False) + "\n"


def _args_of(name: str, entry: Registration) -> Schema:
    args = _nullable(_of(entry.unused_args))
    args["properties"] |= {"apiVersion": {"const": API_VERSION}, "kind": {"const": f"{name}Args"}}
    if entry.implementation is not None:
        args["properties"] |= _of(entry.implementation)["properties"]
    return args


def _of(target: Any) -> Schema:
    origin, parameters = get_origin(target), get_args(target)
    if origin is Annotated:
        limits = {"minimum": parameters[1].ge, "maximum": parameters[1].le}
        return _of(parameters[0]) | {key: n for key, n in limits.items() if n is not None}
    if (present := unless_none(target)) is not None:
        return _of(present)
    if origin is Literal:
        return {"enum": list(parameters)}
    if is_list(target):
        return {"type": "array", "items": _of(parameters[0])}
    if origin in (dict, Mapping):
        return {"type": "object", "additionalProperties": _of(parameters[1])}
    if is_record(target):
        return _of_record(target)
    return dict(_SCALARS[target])


def _of_record(record: Any) -> Schema:
    fields = fields_of(record)
    properties = {
        name: _of(field.type) if field.required else _nullable(_of(field.type))
        for name, field in fields.items()
    }
    schema = {"type": "object", "additionalProperties": False, "properties": properties}
    required = [name for name, field in fields.items() if field.required]
    return schema | {"required": required} if required else schema


def _nullable(schema: Schema) -> Schema:
    """As in a file, null means the default."""
    if "enum" in schema:
        return {"enum": [*schema["enum"], None]}
    return schema | {"type": [schema["type"], "null"]}
