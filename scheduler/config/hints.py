"""What to say about a plugin name that Berth does not have."""

from collections.abc import Collection, Iterable

from scheduler.config.findings import Findings, nearest, quote

_TYPO_LIKENESS = 0.8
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


def report_idle_name(
    name: str, known: Collection[str], path: str, outcome: str, findings: Findings
) -> None:
    """kube-scheduler skips such a name. But a typo leaves on what was meant to be off."""
    is_elsewhere = name in _REPLACEMENTS or name in _SCHEDULER_PLUGINS
    is_typo = not is_elsewhere and nearest(name, known, _TYPO_LIKENESS)
    report = findings.refuse if is_typo else findings.notice
    report(path, f"{outcome}: {explain_unknown_plugin(name, known)}")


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
    return f"unknown plugin {quote(name)}; `berth plugins` lists them, and --plugin loads yours"
