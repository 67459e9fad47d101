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

    summary: str = ""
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


_FIT, _BALANCE, _IMAGES = "NodeResourcesFit", "NodeResourcesBalancedAllocation", "ImageLocality"
_BEST_FIT: Mapping[str, Args] = {_FIT: {"scoringStrategy": {"type": "MostAllocated"}}}
# An empty list of default constraints. A pod's own still count.
_NO_SPREADING: Mapping[str, Args] = {"PodTopologySpread": {"defaultingType": "List"}}
_JOBS = {"Gangs": 100, "Reservations": 1, "Queues": 1, "Locality": 100}
# With the plugins that read pods' annotations, so that no preset ignores one.
_EVERY = {**_JOBS, "FewestVictims": 1, "MaxPerNode": 1, "ImageAffinity": 2}
# Ten times their usual weights, so that a preset's own scores yield to a pod's preferences.
_PACKING = {
    **_EVERY,
    "TaintToleration": 30,
    "NodeAffinity": 20,
    "PodTopologySpread": 20,
    "InterPodAffinity": 20,
    "ImageAffinity": 20,
}
# Swarm's soft affinity is a filter that yields, so it must outweigh the other scores.
_SWARM = {**_EVERY, "ImageAffinity": 100}

PRESETS: Mapping[str, Preset] = {
    "default": Preset(
        "kube-scheduler's plugins and weights, with gangs, queues and locality.", enabled=_JOBS
    ),
    "pack": Preset(
        "Keeps free room usable for the pods that the cluster runs.",
        enabled={**_PACKING, "Fragmentation": 10},
        unscored=(_FIT, _BALANCE, _IMAGES),
        args=_NO_SPREADING,
    ),
    "borg": Preset(
        "Takes turns among namespaces, strands few resources and mixes priorities.",
        # The system's default constraints stay: a list of them would not score a node without zone.
        enabled={
            **_PACKING,
            "StrandedResources": 2,
            "PriorityMix": 1,
            "PriorityBands": 1,
            "TurnTaking": 1,
        },
        unscored=(_BALANCE,),
        args={**_BEST_FIT, "Reservations": {"plainPods": True}},
    ),
    "spark": Preset(
        "Gives each namespace a fair share, and deals a job's pods round the nodes.",
        enabled={**_PACKING, "NamespaceFairShare": 1, "JobSpread": 10},
    ),
    "nova": Preset(
        "Confines tenants to pools, caps nodes and prefers the most free room.",
        enabled={
            **_EVERY,
            "TenantPools": 1,
            "PodCaps": 1,
            "FreeResources": 1,
            "StartFailures": 100,
            "OwnerCell": 1,
            "RandomAmongBest": 1,
            "Alternates": 1,
            "Expression": 1,
        },
        unscored=(_FIT, _BALANCE),
    ),
    "load": Preset(
        "Places by measured use, and keeps the sum of limits within a ratio.",
        enabled={**_EVERY, "LoadAware": 5, "LimitRatio": 20},
        unscored=(_FIT, _BALANCE),  # LoadAware itself goes by requests when it has no readings
    ),
    "spread": Preset(
        "Takes the emptiest node, then the one with the fewest pods.",
        enabled={**_SWARM, "PodCountTieBreak": 1},
        unscored=(_BALANCE, _IMAGES),
    ),
    "binpack": Preset(
        "Takes the fullest node, then the one with the most pods.",
        enabled={**_SWARM, "PodCountTieBreak": 1},
        unscored=(_BALANCE, _IMAGES),
        args={**_BEST_FIT, **_NO_SPREADING, "PodCountTieBreak": {"prefer": "Most"}},
    ),
    "random": Preset(
        "Takes any node that fits, unless the pod prefers some.",
        enabled=_SWARM,
        unscored=(_FIT, _BALANCE, _IMAGES),
        args=_NO_SPREADING,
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
