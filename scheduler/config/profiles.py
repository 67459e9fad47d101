"""From the `profiles` of a file to the framework's profiles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from scheduler.config.convert import fields_of
from scheduler.config.findings import Findings, quote
from scheduler.config.plugin_args import args_of, build_plugins
from scheduler.config.plugin_lists import PluginLists, merge_plugin_lists
from scheduler.config.presets import Preset
from scheduler.config.registry import DEFAULTS, Registry
from scheduler.config.schema import (
    DEFAULT_SCHEDULER,
    Configuration,
    PluginConfig,
    Plugins,
    ProfileSpec,
)
from scheduler.framework.post_filter import PostFilter
from scheduler.framework.profile import Profile
from scheduler.framework.steering import Steering
from scheduler.model.labels import is_label_key

MAX_PROFILES = 1000

_UPSTREAM_FILTERS = {name for name, entry in DEFAULTS.items() if "filter" in entry.runs_at}


@dataclass(frozen=True)
class ResolvedProfile:
    """A profile with the defaults merged in, still in the terms of the file."""

    name: str
    percentage_of_nodes_to_score: int
    upstream_lists: PluginLists
    plugins: Mapping[str, Any]
    registry: Registry
    given_args: tuple[PluginConfig, ...]
    from_preset: frozenset[str] = frozenset()  # enabled by the preset alone

    def names_at(self, point: str) -> dict[str, int]:
        """The plugins that Berth runs at a point, in order, with their weights."""
        listed = self.upstream_lists[point].items()
        return {name: weight for name, weight in listed if point in self.registry[name].runs_at}

    def plugins_at(self, point: str) -> tuple[Any, ...]:
        return tuple(self.plugins[name] for name in self.names_at(point))

    def to_profile(self) -> Profile:
        listed = {
            name: (self.plugins[name], weight)
            for point in ("postFilter", "reserve", "score")
            for name, weight in self.names_at(point).items()
        }
        scores = [(self.plugins[name], weight) for name, weight in self.names_at("score").items()]
        return Profile(
            name=self.name,
            gates=self.plugins_at("preEnqueue"),
            filters=self.plugins_at("filter"),
            scores=tuple(each for each in scores if not isinstance(each[0], Steering)),
            post_filters=self._post_filters(),
            percentage_of_nodes_to_score=self.percentage_of_nodes_to_score,
            has_upstreams_filters=self.names_at("filter").keys() >= _UPSTREAM_FILTERS,
            has_upstreams_victims=not any(self.registry[name].refines for name in listed),
            steering=tuple(each for each in listed.values() if isinstance(each[0], Steering)),
        )

    def _post_filters(self) -> tuple[PostFilter, ...]:
        refined_by = {self.registry[name].refines: name for name in self.names_at("postFilter")}
        names = (name for name in self.names_at("postFilter") if not self.registry[name].refines)
        plugins = (self.plugins[refined_by.get(name, name)] for name in names)
        return tuple(each for each in plugins if isinstance(each, PostFilter))


def resolve_profiles(
    file: Configuration, preset: Preset, registry: Registry, findings: Findings
) -> tuple[ResolvedProfile, ...]:
    if len(file.profiles) > MAX_PROFILES:
        findings.refuse("profiles", f"more than the limit of {MAX_PROFILES:,}")
    specs = file.profiles[:MAX_PROFILES]
    names = _scheduler_names(specs, findings)
    default = file.percentage_of_nodes_to_score
    profiles = tuple(
        _resolve(spec, name, default, preset, registry, f"profiles[{index}]", findings)
        for index, (spec, name) in enumerate(zip(specs, names, strict=True))
    )
    if not findings.mistakes:
        _check_one_order(profiles, findings)
    return profiles


def _check_one_order(profiles: Sequence[ResolvedProfile], findings: Findings) -> None:
    orders = [profile.plugins_at("queueSort")[0] for profile in profiles]
    described = [(order.name, args_of(order)) for order in orders]
    for index, each in enumerate(described):
        if each != described[0]:
            findings.refuse(
                f"profiles[{index}].plugins.queueSort",
                f"must be {orders[0].name}, with the args of profiles[0]: there is one queue",
            )


def _scheduler_names(specs: Sequence[ProfileSpec], findings: Findings) -> list[str]:
    names: list[str] = []
    for index, spec in enumerate(specs):
        path, name = f"profiles[{index}].schedulerName", spec.scheduler_name or DEFAULT_SCHEDULER
        if spec.scheduler_name is None and len(specs) > 1:
            findings.refuse(path, "is required when there are several profiles")
        elif not name.isprintable():
            findings.refuse(path, f"{quote(name)} has an invisible character")
        elif name in names:
            findings.refuse(path, f"{quote(name)} is taken by profiles[{names.index(name)}]")
        elif not is_label_key(name):
            findings.notice(
                path,
                f"the API server refuses events from a scheduler called {quote(name)}; "
                "use at most 63 letters, digits, '-', '_' and '.'",
            )
        names.append(name)
    return names


def _resolve(
    spec: ProfileSpec,
    name: str,
    default_percentage: int,
    preset: Preset,
    registry: Registry,
    path: str,
    findings: Findings,
) -> ResolvedProfile:
    lists = merge_plugin_lists(spec.plugins, preset, registry, f"{path}.plugins", findings)
    enabled = [plugin for plugin in registry if any(plugin in names for names in lists.values())]
    configs = preset.under(spec.plugin_config, enabled)
    sets = (getattr(spec.plugins, point.attribute) for point in fields_of(Plugins).values())
    named = {entry.name for each in sets for entry in each.enabled}
    is_wanted = "Reservations" in named | {each.name for each in spec.plugin_config}
    if is_wanted and "Reservations" in enabled and "Gangs" not in lists["filter"]:
        findings.notice(path, "Reservations has no effect while Gangs is off at filter")
    percentage = spec.percentage_of_nodes_to_score
    return ResolvedProfile(
        name=name,
        percentage_of_nodes_to_score=default_percentage if percentage is None else percentage,
        upstream_lists=lists,
        plugins=build_plugins(configs, enabled, registry, f"{path}.pluginConfig", findings),
        registry=registry,
        given_args=configs,
        from_preset=frozenset(preset.enabled.keys() - named),
    )
