"""The built-in plugins: kube-scheduler's in their default order, and Berth's own."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import permutations

from scheduler.config.unused_args import (
    CandidateLimits,
    CapacityShape,
    UnusedArgs,
)
from scheduler.plugins.alternates import Alternates
from scheduler.plugins.daemon_set_headroom import DaemonSetHeadroom
from scheduler.plugins.dynamic_resources import DynamicResources
from scheduler.plugins.eviction_cost import EvictionCost
from scheduler.plugins.expression import Expression
from scheduler.plugins.fragmentation import Fragmentation
from scheduler.plugins.gangs import Gangs, Reservations
from scheduler.plugins.image_affinity import ImageAffinity
from scheduler.plugins.image_locality import ImageLocality
from scheduler.plugins.inter_pod_affinity import InterPodAffinity
from scheduler.plugins.job_spread import JobSpread
from scheduler.plugins.limit_ratio import LimitRatio
from scheduler.plugins.load_aware import LoadAware
from scheduler.plugins.locality import Locality
from scheduler.plugins.marginal_cost import MarginalCost
from scheduler.plugins.max_per_node import MaxPerNode
from scheduler.plugins.node_affinity import NodeAffinity
from scheduler.plugins.node_name import NodeName
from scheduler.plugins.node_ports import NodePorts
from scheduler.plugins.node_resources import NodeResourcesBalancedAllocation, NodeResourcesFit
from scheduler.plugins.node_unschedulable import NodeUnschedulable
from scheduler.plugins.owner_cell import OwnerCell
from scheduler.plugins.pod_count_tie_break import PodCountTieBreak
from scheduler.plugins.pod_topology_spread import PodTopologySpread
from scheduler.plugins.pools import FreeResources, PodCaps, TenantPools
from scheduler.plugins.preemption import DefaultPreemption, FewestVictims
from scheduler.plugins.priority_bands import PriorityBands
from scheduler.plugins.priority_mix import PriorityMix
from scheduler.plugins.priority_sort import PrioritySort
from scheduler.plugins.queues import Queues
from scheduler.plugins.random_among_best import RandomAmongBest
from scheduler.plugins.scheduling_gates import SchedulingGates
from scheduler.plugins.start_failures import StartFailures
from scheduler.plugins.stranded_resources import StrandedResources
from scheduler.plugins.taint_toleration import TaintToleration
from scheduler.plugins.tenant_orders import NamespaceFairShare, TurnTaking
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
    refines: str = ""
    """It takes this plugin's place, and is off wherever that is."""
    replaces: str = ""
    """That default need not be disabled for this to be enabled."""
    origin: str = ""
    """Where a user's plugin was loaded from."""

    @property
    def points(self) -> tuple[str, ...]:
        return self.runs_at + self.also_at


_SORT = ("queueSort",)
_FILTER = ("filter",)
_SCORE = ("score",)
_POST_FILTER = ("postFilter",)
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
    "PrioritySort": Registration(PrioritySort, _SORT),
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
    "Gangs": Registration(Gangs, _FILTER + _SCORE),
    "Queues": Registration(Queues, _FILTER),
    "Locality": Registration(Locality, _SCORE),
    "JobSpread": Registration(JobSpread, _SCORE),
    "TurnTaking": Registration(TurnTaking, _SORT, replaces="PrioritySort"),
    "NamespaceFairShare": Registration(NamespaceFairShare, _SORT, replaces="PrioritySort"),
    "Reservations": Registration(Reservations, _POST_FILTER),
    "Fragmentation": Registration(Fragmentation, _SCORE),
    "FewestVictims": Registration(FewestVictims, _POST_FILTER, refines="DefaultPreemption"),
    "MarginalCost": Registration(MarginalCost, _SCORE),
    "StrandedResources": Registration(StrandedResources, _SCORE),
    "PriorityMix": Registration(PriorityMix, _SCORE),
    "PriorityBands": Registration(PriorityBands, _POST_FILTER),
    "EvictionCost": Registration(EvictionCost, _SCORE),
    "TenantPools": Registration(TenantPools, _FILTER),
    "PodCaps": Registration(PodCaps, _FILTER),
    "MaxPerNode": Registration(MaxPerNode, _FILTER),
    "FreeResources": Registration(FreeResources, _SCORE),
    "StartFailures": Registration(StartFailures, _SCORE),
    "OwnerCell": Registration(OwnerCell, _SCORE),
    "RandomAmongBest": Registration(RandomAmongBest, _SCORE),
    "Alternates": Registration(Alternates, ("reserve",)),
    "Expression": Registration(Expression, _FILTER + _SCORE),
    "ImageAffinity": Registration(ImageAffinity, _FILTER + _SCORE),
    "LoadAware": Registration(LoadAware, _FILTER + _SCORE),
    "LimitRatio": Registration(LimitRatio, _SCORE),
    "PodCountTieBreak": Registration(PodCountTieBreak, _SCORE),
}
