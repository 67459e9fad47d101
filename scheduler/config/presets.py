"""Named starting points for every profile. What a file says is laid over one."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from scheduler.config.findings import quote
from scheduler.config.schema import PluginConfig
from scheduler.model.errors import BerthError

Args = dict[str, object]


@dataclass(frozen=True)
class Preset:
    """How it differs from kube-scheduler's defaults."""

    enabled: Mapping[str, int] = field(default_factory=dict)  # at all their points, with weights
    disabled: tuple[str, ...] = ()  # everywhere
    unscored: tuple[str, ...] = ()  # off at `score` only
    args: Mapping[str, Args] = field(default_factory=dict)  # as a file would give them

    def under(
        self, configs: Sequence[PluginConfig], enabled: Collection[str]
    ) -> tuple[PluginConfig, ...]:
        """A file's `pluginConfig`, in its order, completed with these args."""
        named = {each.name for each in configs}
        added = [PluginConfig(name) for name in self.args if name in enabled and name not in named]
        return tuple(
            PluginConfig(each.name, _overlay(self.args.get(each.name, {}), each.args))
            for each in (*configs, *added)
        )


PRESETS: Mapping[str, Preset] = {
    "default": Preset(),
    "binpack": Preset(
        unscored=("NodeResourcesBalancedAllocation",),
        args={
            "NodeResourcesFit": {"scoringStrategy": {"type": "MostAllocated"}},
            # An empty list of default constraints. A pod's own still count.
            "PodTopologySpread": {"defaultingType": "List"},
        },
    ),
}


def find_preset(name: str | None) -> Preset:
    preset = PRESETS.get("default" if name is None else name.lower())
    if preset is None:
        raise BerthError(f"unknown preset {quote(name)}; the presets are {', '.join(PRESETS)}")
    return preset


def _overlay(base: Args, given: Args) -> Args:
    """Mappings merge field by field, and a list is replaced whole."""
    merged = dict(base)
    for name, value in given.items():
        under = base.get(name)
        if isinstance(under, dict) and isinstance(value, dict):
            merged[name] = _overlay(under, value)
        elif name not in base or value not in (None, "", []):
            merged[name] = value
    return merged
