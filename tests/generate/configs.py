"""KubeSchedulerConfigurations: the default profile, and one varied profile per strategy."""

from tests.builders import configuration
from tests.generate import selectors
from tests.generate import vocabulary as words
from tests.reference.profile import FILTERS, WEIGHTS

SCORED_RESOURCES = ("cpu", "memory", "ephemeral-storage", words.GPU, words.HUGE_PAGES)
STRATEGIES = ("MostAllocated", "RequestedToCapacityRatio", "LeastAllocated")
# Without the first nothing is ever full. The others can reject a pod at preFilter, so Berth
# refuses a profile that has them there alone.
ALWAYS_FILTERING = (
    "NodeResourcesFit",
    "NodeAffinity",
    "VolumeRestrictions",
    "VolumeBinding",
    "VolumeZone",
    "DynamicResources",
)


def config(dice):
    plain, *varied = words.PROFILES
    profiles = [
        {"schedulerName": plain},
        {"schedulerName": words.WAITING_PROFILE},
        *(_profile(dice, *pair) for pair in zip(varied, STRATEGIES, strict=True)),
    ]
    return configuration(profiles=profiles)


def _profile(dice, name, strategy):
    args = {
        "NodeResourcesFit": _fit_args(dice, strategy),
        "NodeResourcesBalancedAllocation": dice.maybe(
            0.6, resources=[{"name": r, "weight": 1} for r in dice.some(SCORED_RESOURCES, 2, 5)]
        ),
        "InterPodAffinity": {
            **dice.maybe(0.6, hardPodAffinityWeight=dice.choice([0, 10, 100])),
            **dice.maybe(0.3, ignorePreferredTermsOfExistingPods=True),
        },
        "NodeAffinity": dice.maybe(
            0.4, addedAffinity=selectors.node_affinity(dice, ["node-0", "node-1"], required=0.4)
        ),
        "PodTopologySpread": dice.maybe(
            0.5,
            defaultingType="List",
            **dice.maybe(
                0.9, defaultConstraints=selectors.spread_constraints(dice, with_selectors=False)
            ),
        ),
    }
    return {
        "schedulerName": name,
        "plugins": _plugins(dice),
        "pluginConfig": [
            {"name": plugin, "args": given} for plugin, given in args.items() if given
        ],
    }


def _plugins(dice):
    def weighted(plugin):
        return {"name": plugin, **dice.maybe(0.85, weight=dice.choice([1, 2, 5, 10]))}

    optional = ["ImageLocality", "NodePorts", "TaintToleration", "DefaultPreemption"]
    off = [plugin for plugin in optional if dice.chance(0.06)]
    off += ["VolumeZone"] * dice.chance(0.4)  # or no other plugin would meet a missing volume
    scores = [plugin for plugin in WEIGHTS if plugin not in off]
    dice.shuffle(scores)
    first, skipped = dice.sample([p for p in FILTERS if p not in off], 2)
    return {
        "multiPoint": {
            "enabled": [weighted(plugin) for plugin in dice.some(scores, 0, 3)],
            "disabled": [{"name": plugin} for plugin in off],
        },
        "filter": {
            **dice.maybe(0.3, enabled=[{"name": first}]),
            **dice.maybe(0.1 * (skipped not in ALWAYS_FILTERING), disabled=[{"name": skipped}]),
        },
        "score": {
            "enabled": [weighted(plugin) for plugin in scores[: dice.randint(1, 3)]],
            **dice.maybe(0.25, disabled=[{"name": dice.choice([*scores[3:], "*"])}]),
        },
    }


def _fit_args(dice, strategy):
    resources = [
        {"name": r, "weight": dice.randint(1, 9)} for r in dice.some(SCORED_RESOURCES, 1, 4)
    ]
    scoring = {"type": strategy, **dice.maybe(0.7, resources=resources)}
    if strategy == "RequestedToCapacityRatio":
        steps = sorted(dice.some(range(101), 1, 4))
        shape = [{"utilization": step, "score": dice.randint(0, 10)} for step in steps]
        scoring["requestedToCapacityRatio"] = {"shape": shape}
    return {
        "scoringStrategy": scoring,
        **dice.maybe(0.2, ignoredResources=[dice.choice([words.GPU, words.HUGE_PAGES])]),
        **dice.maybe(0.2, ignoredResourceGroups=[words.FPGA.partition("/")[0]]),
    }
