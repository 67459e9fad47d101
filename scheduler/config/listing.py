"""Every plugin that a configuration could name, with its args, as plain values."""

import dataclasses
import inspect
from typing import Any

from scheduler.config.catalogue import Catalogue
from scheduler.config.convert import describe_type, fields_of
from scheduler.config.presets import PRESETS, Preset
from scheduler.config.registry import DEFAULTS, OPTIONAL, Registration
from scheduler.model.errors import BerthError


def list_plugins(catalogue: Catalogue) -> list[dict[str, Any]]:
    """An installed plugin that cannot be loaded has only a name and an error."""
    known = {**DEFAULTS, **OPTIONAL, **catalogue.loaded}
    listing = [_describe(name, entry) for name, entry in known.items()]
    for name, load in catalogue.installed.items():
        try:
            if name not in catalogue.loaded:
                listing.append(_describe(name, load()))
        except BerthError as error:
            listing.append({"name": name, "error": str(error)})
    return listing


def _describe(name: str, entry: Registration) -> dict[str, Any]:
    plugin_type = entry.implementation
    return {
        "name": name,
        "source": entry.origin or "built in",
        "points": list(entry.runs_at),
        "enabledByDefault": name in DEFAULTS or name in PRESETS["default"].enabled,
        "presets": [key for key, preset in PRESETS.items() if _adds(preset, name)],
        "summary": _summary(plugin_type) if plugin_type else "Binds through the API server.",
        "args": _args(plugin_type) if plugin_type else [],
    }


def _adds(preset: Preset, name: str) -> bool:
    return name in preset.enabled and name not in DEFAULTS


def _summary(plugin_type: type) -> str:
    text = inspect.cleandoc(plugin_type.__doc__ or "").partition("\n\n")[0]
    is_generated = text.startswith(f"{plugin_type.__name__}(")  # by dataclasses
    return "" if is_generated else " ".join(text.split())


def _args(plugin_type: type) -> list[dict[str, Any]]:
    declared = {field.name: field for field in dataclasses.fields(plugin_type)}
    return [
        {
            "name": name,
            "type": describe_type(field.type),
            "required": field.required,
            "default": field.write(_default(declared[field.attribute])),
        }
        for name, field in fields_of(plugin_type).items()
    ]


def _default(field: dataclasses.Field[Any]) -> object:
    if field.default_factory is not dataclasses.MISSING:
        return field.default_factory()
    return None if field.default is dataclasses.MISSING else field.default
