"""Builds a profile's plugins from its `pluginConfig`."""

from collections.abc import Collection, Sequence
from typing import Any

from scheduler.config.convert import fields_of, from_document, to_document
from scheduler.config.findings import Findings, nearest
from scheduler.config.hints import report_idle_name
from scheduler.config.registry import Registration, Registry
from scheduler.config.schema import API_VERSION, PluginConfig
from scheduler.config.user_plugins import guard
from scheduler.framework.guard.calls import Guarded


def build_plugins(
    configs: Sequence[PluginConfig],
    enabled: Collection[str],
    registry: Registry,
    path: str,
    findings: Findings,
) -> dict[str, Any]:
    """One instance of each enabled plugin that has a class. The args of others are checked too."""
    plugins: dict[str, Any] = {}
    for index, config in enumerate(configs):
        name, where = config.name, f"{path}[{index}]"
        if name not in registry:
            report_idle_name(name, registry, f"{where}.name", "configures nothing", findings)
        elif name in plugins:
            findings.refuse(f"{where}.name", f"{name} is configured twice")
        else:
            plugins[name] = _build(name, registry[name], config.args, f"{where}.args", findings)
            if name not in enabled:
                findings.notice(where, f"no effect: {name} is disabled in this profile")
    for name in enabled:
        if name not in plugins:
            plugins[name] = _build(name, registry[name], {}, f"{path}[{name}].args", findings)
    return {name: plugins[name] for name in enabled if plugins[name] is not None}


def args_of(plugin: object) -> object:
    """As a file would give them."""
    return to_document(plugin.inner if isinstance(plugin, Guarded) else plugin)


def _build(
    name: str, entry: Registration, given: dict[str, object], path: str, findings: Findings
) -> object:
    args = dict(given)
    own_fields = fields_of(entry.implementation or object)
    for key, expected in (("apiVersion", API_VERSION), ("kind", f"{name}Args")):
        if key not in own_fields and args.pop(key, None) not in (None, "", expected):
            findings.refuse(f"{path}.{key}", f"must be {expected}")
    unused_args: type = entry.unused_args
    unused_fields = fields_of(unused_args)
    all_fields = [*own_fields, *unused_fields]
    # A misspelt field goes with the one it resembles, so that its error can name that one.
    unused = {key: args.pop(key) for key in list(args) if nearest(key, all_fields) in unused_fields}
    from_document(unused, entry.unused_args, path, findings)
    if set_fields := [key for key, value in unused.items() if value is not None]:
        findings.notice(f"{path}.{', '.join(set_fields)}", f"no effect: {entry.unused_args.why}")
    plugin: object = from_document(args, entry.implementation or object, path, findings)
    if entry.origin and plugin is not None:
        return guard(plugin, path, findings)
    return plugin if entry.implementation else None
