"""`berth plugins`."""

import json
import textwrap
from typing import Any

from scheduler.cli.options import Format, Output, PluginSources
from scheduler.cli.tables import print_json, print_table

_WIDTH = 100
_INDENT = "    "


def plugins(plugin: PluginSources = None, output: Format = Output.TABLE) -> None:
    """List the built-in, installed and loaded plugins, with their args. Needs no cluster."""
    from scheduler.adapters.plugin_sources import find_plugins
    from scheduler.config.listing import list_plugins

    listing = list_plugins(find_plugins(plugin or ()))
    if output is Output.JSON:
        print_json({"plugins": listing})
        return
    for entry in listing:
        _print_plugin(entry)


def _print_plugin(entry: dict[str, Any]) -> None:
    if "error" in entry:
        print(f"{entry['name']} (cannot be used)\n{_INDENT}{entry['error']}")
        return
    presets = f"; on in {', '.join(entry['presets'])}" if entry["presets"] else ""
    print(f"{entry['name']} ({', '.join(entry['points'])}; {entry['source']}{presets})")
    for line in textwrap.wrap(entry["summary"], _WIDTH - len(_INDENT)):
        print(_INDENT + line)
    if entry["args"]:
        print_table([(f"- {arg['name']}:", _describe(arg)) for arg in entry["args"]], _INDENT)


def _describe(arg: dict[str, Any]) -> str:
    if arg["required"]:
        return f"{arg['type']}; required"
    if arg["default"] in (None, [], {}):
        return str(arg["type"])
    if arg["type"] == "duration":
        return f"duration; default {arg['default']}"
    return f"{arg['type']}; default {json.dumps(arg['default'])}"
