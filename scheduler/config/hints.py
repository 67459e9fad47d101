"""What to say about a plugin name that Berth does not have."""

from collections.abc import Iterable

from scheduler.config.findings import nearest, quote

_FIT_STRATEGY = "NodeResourcesFit with scoringStrategy.type {}"

_REPLACEMENTS = {
    "AzureDiskLimits": "NodeVolumeLimits",
    "CinderLimits": "NodeVolumeLimits",
    "EBSLimits": "NodeVolumeLimits",
    "GCEPDLimits": "NodeVolumeLimits",
    "DefaultPodTopologySpread": "PodTopologySpread",
    "SelectorSpread": "PodTopologySpread",
    "NodeLabel": "NodeAffinity",
    "ServiceAffinity": "InterPodAffinity",
    "NodePreferAvoidPods": "taints",
    "NodeResourcesLeastAllocated": _FIT_STRATEGY.format("LeastAllocated"),
    "NodeResourcesMostAllocated": _FIT_STRATEGY.format("MostAllocated"),
    "RequestedToCapacityRatio": _FIT_STRATEGY.format("RequestedToCapacityRatio"),
}

_SCHEDULER_PLUGINS = {
    "CapacityScheduling",
    "Coscheduling",
    "CrossNodePreemption",
    "LoadVariationRiskBalancing",
    "LowRiskOverCommitment",
    "NetworkOverhead",
    "NodeResourceTopologyMatch",
    "NodeResourcesAllocatable",
    "Peaks",
    "PodState",
    "PreemptionToleration",
    "QOSSort",
    "SySched",
    "TargetLoadPacking",
    "TopologicalSort",
}


def explain_unknown_plugin(name: str, known: Iterable[str]) -> str:
    if name in _REPLACEMENTS:
        return f"{name} has been removed from Kubernetes; use {_REPLACEMENTS[name]}"
    if name in _SCHEDULER_PLUGINS:
        return (
            f"{name} belongs to kubernetes-sigs/scheduler-plugins, whose Go plugins Berth cannot "
            "load; keep that scheduler for the pods that need it"
        )
    if match := nearest(name, known):
        return f"unknown plugin {quote(name)}; did you mean {match}?"
    return f"unknown plugin {quote(name)}; `berth config show` lists those that Berth has"
