"""The built-in plugins: kube-scheduler's in their default order, and Berth's own."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import permutations

from scheduler.config.unused_args import (
    CandidateLimits,
    CapacityShape,
    UnusedArgs,
)
from scheduler.plugins.daemon_set_headroom import DaemonSetHeadroom
from scheduler.plugins.default_preemption import DefaultPreemption
from scheduler.plugins.dynamic_resources import DynamicResources
from scheduler.plugins.image_locality import ImageLocality
from scheduler.plugins.inter_pod_affinity import InterPodAffinity
from scheduler.plugins.node_affinity import NodeAffinity
from scheduler.plugins.node_name import NodeName
from scheduler.plugins.node_ports import NodePorts
from scheduler.plugins.node_resources import NodeResourcesBalancedAllocation, NodeResourcesFit
from scheduler.plugins.node_unschedulable import NodeUnschedulable
from scheduler.plugins.pod_topology_spread import PodTopologySpread
from scheduler.plugins.priority_sort import PrioritySort
from scheduler.plugins.scheduling_gates import SchedulingGates
from scheduler.plugins.taint_toleration import TaintToleration
from scheduler.plugins.volumes import (
    NodeVolumeLimits,
    VolumeBinding,
    VolumeRestrictions,
    VolumeZone,
)

Needs = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Registration:
    implementation: type | None
    runs_at: tuple[str, ...]
    """The extension points at which Berth runs it."""
    also_at: tuple[str, ...] = ()
    """Further points that it has upstream. A file may list it there."""
    needs: Needs = ()
    """Pairs of points. With the plugin on at the first and off at the second, kube-scheduler fails
    pods or applies half of the rule, and Berth can do neither."""
    weight: int = 1
    unused_args: type[UnusedArgs] = UnusedArgs
    left_to_upstream: bool = False
    """Under an extender it is off, since kube-scheduler's own reserves what the pod needs."""
    origin: str = ""
    """Where a user's plugin was loaded from."""

    @property
    def points(self) -> tuple[str, ...]:
        return self.runs_at + self.also_at


_FILTER = ("filter",)
_SCORE = ("score",)
_PRE_FILTER = ("preFilter",)
_PRE_SCORE = ("preScore",)
_CLAIM_POINTS = ("preFilter", "reserve", "preBind")

_FILTER_READS_PRE_FILTER: Needs = (("filter", "preFilter"),)
_SCORE_READS_PRE_SCORE: Needs = (("score", "preScore"),)
_PRE_FILTER_REJECTS: Needs = (("preFilter", "filter"),)
_CLAIMS_ARE_ONE_STEP: Needs = tuple(permutations(_FILTER + _CLAIM_POINTS, 2))

Registry = Mapping[str, Registration]

DEFAULTS: Registry = {
    "SchedulingGates": Registration(SchedulingGates, ("preEnqueue",)),
    "PrioritySort": Registration(PrioritySort, ("queueSort",)),
    "NodeUnschedulable": Registration(NodeUnschedulable, _FILTER),
    "NodeName": Registration(NodeName, _FILTER),
    "TaintToleration": Registration(
        TaintToleration, _FILTER + _SCORE, _PRE_SCORE, _SCORE_READS_PRE_SCORE, weight=3
    ),
    "NodeAffinity": Registration(
        NodeAffinity, _FILTER + _SCORE, _PRE_FILTER + _PRE_SCORE, _PRE_FILTER_REJECTS, weight=2
    ),
    "NodePorts": Registration(NodePorts, _FILTER, _PRE_FILTER, _FILTER_READS_PRE_FILTER),
    "NodeResourcesFit": Registration(
        NodeResourcesFit, _FILTER + _SCORE, _PRE_FILTER + _PRE_SCORE, _FILTER_READS_PRE_FILTER
    ),
    "VolumeRestrictions": Registration(
        VolumeRestrictions,
        _FILTER,
        _PRE_FILTER,
        _FILTER_READS_PRE_FILTER + _PRE_FILTER_REJECTS,
        left_to_upstream=True,
    ),
    "NodeVolumeLimits": Registration(NodeVolumeLimits, _FILTER, _PRE_FILTER, left_to_upstream=True),
    "VolumeBinding": Registration(
        VolumeBinding,
        _FILTER,
        _CLAIM_POINTS + _PRE_SCORE + _SCORE,  # It scores only behind an alpha feature gate.
        _CLAIMS_ARE_ONE_STEP,
        unused_args=CapacityShape,
        left_to_upstream=True,
    ),
    "VolumeZone": Registration(
        VolumeZone, _FILTER, _PRE_FILTER, _PRE_FILTER_REJECTS, left_to_upstream=True
    ),
    "PodTopologySpread": Registration(
        PodTopologySpread,
        _FILTER + _SCORE,
        _PRE_FILTER + _PRE_SCORE,
        _FILTER_READS_PRE_FILTER + _SCORE_READS_PRE_SCORE,
        weight=2,
    ),
    "InterPodAffinity": Registration(
        InterPodAffinity,
        _FILTER + _SCORE,
        _PRE_FILTER + _PRE_SCORE,
        _FILTER_READS_PRE_FILTER + _SCORE_READS_PRE_SCORE,
        weight=2,
    ),
    "DynamicResources": Registration(
        DynamicResources,
        (*_FILTER, "postFilter"),
        (*_CLAIM_POINTS, "preEnqueue"),
        (*_CLAIMS_ARE_ONE_STEP, ("preEnqueue", "filter"), ("postFilter", "filter")),
        left_to_upstream=True,
    ),
    "DefaultPreemption": Registration(
        DefaultPreemption, ("postFilter",), ("preEnqueue",), unused_args=CandidateLimits
    ),
    "NodeResourcesBalancedAllocation": Registration(
        NodeResourcesBalancedAllocation, _SCORE, _PRE_SCORE
    ),
    "ImageLocality": Registration(ImageLocality, _SCORE),
    "DefaultBinder": Registration(None, ("bind",)),
}

# Off unless a profile enables them. A user's plugin of the same name wins, so that adding one
# here breaks nobody's configuration.
OPTIONAL: Registry = {
    "DaemonSetHeadroom": Registration(DaemonSetHeadroom, _FILTER),
}
