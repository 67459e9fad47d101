"""Merges a profile's `plugins` with the defaults, by kube-scheduler's rules."""

from collections.abc import Collection, Iterator

from scheduler.config.convert import fields_of
from scheduler.config.findings import Findings
from scheduler.config.hints import explain_unknown_plugin, report_idle_name
from scheduler.config.presets import Preset
from scheduler.config.registry import DEFAULTS, Registration, Registry
from scheduler.config.schema import PluginEntry, Plugins, PluginSet
from scheduler.framework.steering import Pricing, Sparing

_MULTI_POINT = "multiPoint"
_ALL = "*"
_PREEMPTION = "DefaultPreemption"

PluginLists = dict[str, dict[str, int]]
"""For each of upstream's extension points, its plugins in order, each with its weight."""


def merge_plugin_lists(
    plugins: Plugins, preset: Preset, registry: Registry, path: str, findings: Findings
) -> PluginLists:
    sets: dict[str, PluginSet] = {
        point: getattr(plugins, field.attribute) for point, field in fields_of(Plugins).items()
    }
    for point, plugin_set in sets.items():
        _check_enabled(point, plugin_set, registry, f"{path}.{point}.enabled", findings)
        _check_disabled(plugin_set, registry, f"{path}.{point}.disabled", findings)
    multi_point = sets.pop(_MULTI_POINT)
    everywhere = _merge_multi_point(multi_point, preset, registry)
    unscored = set(preset.unscored) - {entry.name for entry in multi_point.enabled}
    scoring = {name: weight for name, weight in everywhere.items() if name not in unscored}
    lists = {
        point: _merge_point(point, own, scoring if point == "score" else everywhere, registry)
        for point, own in sets.items()
    }
    named = dict.fromkeys(
        each.name for own in (multi_point, *sets.values()) for each in own.enabled
    )
    lists["queueSort"] = _without_stand_ins(lists["queueSort"], named, registry)
    if not findings.has_mistakes_under(path):
        for point, problem in _find_gaps(lists):
            findings.refuse(f"{path}.{point}", problem)
    if _PREEMPTION not in lists["postFilter"]:
        for name in named:
            if name in registry and _shapes_preemption(registry[name]):
                findings.notice(path, f"no effect: {name} needs {_PREEMPTION}, which is disabled")
    return lists


def _without_stand_ins(
    orders: dict[str, int], named: Collection[str], registry: Registry
) -> dict[str, int]:
    """A preset's order yields to one that the file names, and the default to either."""
    is_chosen = any(name in named for name in orders)
    kept = [name for name in orders if name in named or not (is_chosen and registry[name].replaces)]
    replaced = {registry[name].replaces for name in kept}
    return {name: orders[name] for name in kept if name in named or name not in replaced}


def _shapes_preemption(entry: Registration) -> bool:
    steers = issubclass(entry.implementation or object, Sparing | Pricing)
    return steers or entry.refines == _PREEMPTION


def _weights(entries: tuple[PluginEntry, ...], registry: Registry) -> dict[str, int]:
    """An omitted weight is 1, even for a plugin whose default is higher."""
    return {entry.name: entry.weight or 1 for entry in entries if entry.name in registry}


def _merge_multi_point(own: PluginSet, preset: Preset, registry: Registry) -> dict[str, int]:
    """A default that is listed again keeps its place; other names go last."""
    disabled = {entry.name for entry in own.disabled}
    defaults = {name: entry.weight for name, entry in DEFAULTS.items()} | dict(preset.enabled)
    dropped = disabled.union(preset.disabled)
    kept = {name: weight for name, weight in defaults.items() if name not in dropped}
    return ({} if _ALL in disabled else kept) | _weights(own.enabled, registry)


def _merge_point(
    point: str, own: PluginSet, everywhere: dict[str, int], registry: Registry
) -> dict[str, int]:
    """First the plugins listed both here and in multiPoint, then multiPoint's, then the rest."""
    disabled = {entry.name for entry in own.disabled}
    listed = _weights(own.enabled, registry)
    inherited = {
        name: weight
        for name, weight in everywhere.items()
        if point in registry[name].points and not disabled & {name, _ALL}
    }
    order = [*(name for name in listed if name in inherited), *inherited, *listed]
    weights = inherited | listed
    return {name: weights[name] for name in order}


def _check_enabled(
    point: str, own: PluginSet, registry: Registry, path: str, findings: Findings
) -> None:
    seen = set()
    for index, entry in enumerate(own.enabled):
        where = f"{path}[{index}].name"
        if entry.name == _ALL:
            findings.refuse(where, "'*' works only under disabled; name each plugin")
        elif entry.name not in registry:
            findings.refuse(where, explain_unknown_plugin(entry.name, registry))
        elif point != _MULTI_POINT and point not in registry[entry.name].points:
            points = ", ".join(registry[entry.name].points)
            findings.refuse(where, f"{entry.name} does not run at {point}, only at {points}")
        elif entry.name in seen:
            findings.refuse(where, f"{entry.name} is listed twice")
        seen.add(entry.name)


def _check_disabled(own: PluginSet, registry: Registry, path: str, findings: Findings) -> None:
    for index, entry in enumerate(own.disabled):
        if entry.name != _ALL and entry.name not in registry:
            where = f"{path}[{index}].name"
            report_idle_name(entry.name, registry, where, "disables nothing", findings)


def _find_gaps(lists: PluginLists) -> Iterator[tuple[str, str]]:
    if not lists["queueSort"]:
        yield "queueSort", "needs exactly one plugin, such as PrioritySort"
    elif len(lists["queueSort"]) > 1:
        listing = " and ".join(lists["queueSort"])
        yield "queueSort", f"needs exactly one plugin, but has {listing}; disable the others here"
    if not lists["bind"]:
        yield "bind", "needs DefaultBinder"
    split: dict[str, dict[str, str]] = {}
    for name, entry in DEFAULTS.items():
        for point, needed in entry.needs:
            if name in lists[point] and name not in lists[needed]:
                split.setdefault(needed, {}).setdefault(name, point)
    for needed, plugins in split.items():
        listing = ", ".join(f"{name} (at {point})" for name, point in plugins.items())
        yield (
            needed,
            f"lacks plugins that are on elsewhere and that Berth cannot run in part: {listing}. "
            "Enable them here too, or disable them there or under multiPoint",
        )
