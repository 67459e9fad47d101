"""Runs a profile's filters on one node, and its scores on the feasible ones."""

from dataclasses import replace

from tests.reference import (
    device_claims,
    node_rules,
    pod_affinity,
    resources,
    spread,
    volume_binding,
    volume_limits,
    volume_restrictions,
    volume_zone,
)
from tests.reference.attempt import Quirk
from tests.reference.cluster import is_finished, key, name, nominated_node, priority

FILTERS = {
    "NodeUnschedulable": node_rules.filter_cordon,
    "NodeName": node_rules.filter_node_name,
    "TaintToleration": node_rules.filter_taints,
    "NodeAffinity": node_rules.filter_affinity,
    "NodePorts": node_rules.filter_ports,
    "NodeResourcesFit": resources.filter_fit,
    "VolumeRestrictions": volume_restrictions.filter_restrictions,
    "NodeVolumeLimits": volume_limits.filter_limits,
    "VolumeBinding": volume_binding.filter_binding,
    "VolumeZone": volume_zone.filter_zone,
    "PodTopologySpread": spread.filter_spread,
    "InterPodAffinity": pod_affinity.filter_pod_affinity,
    "DynamicResources": device_claims.filter_devices,
}
# In the order of PreFilter, which no profile here changes.
REJECTIONS = {
    "NodeAffinity": node_rules.rejection,
    "VolumeRestrictions": volume_restrictions.rejection,
    "VolumeBinding": volume_binding.rejection,
    "VolumeZone": volume_zone.rejection,
    "DynamicResources": device_claims.rejection,
}
SCORES = {
    "TaintToleration": node_rules.score_taints,
    "NodeAffinity": node_rules.score_affinity,
    "NodeResourcesFit": resources.score_fit,
    "PodTopologySpread": spread.score_spread,
    "InterPodAffinity": pod_affinity.score_pod_affinity,
    "NodeResourcesBalancedAllocation": resources.score_balance,
    "ImageLocality": node_rules.score_images,
}


def rejection(attempt):
    """Why no node at all will do; None if some may."""
    found = (
        reject(attempt) for plugin, reject in REJECTIONS.items() if attempt.profile.runs(plugin)
    )
    return next(filter(None, found), None)


def refusal(attempt, node):
    """Why the node will not do, with or without the pods nominated to it; None if it will."""
    nominees = _nominees(attempt, node)
    with_them = _first_refusal(attempt.including(nominees, node), node) if nominees else None
    return with_them or _first_refusal(attempt, node)


def scores(attempt, nodes):
    """{plugin: {node name: weighted score}}"""
    return {
        plugin: {
            name(node): weight * score
            for node, score in zip(nodes, SCORES[plugin](attempt, nodes), strict=True)
        }
        for plugin, weight in attempt.profile.weights.items()
    }


def _first_refusal(attempt, node):
    for plugin in attempt.profile.filters:
        if found := FILTERS[plugin](attempt, node):
            return replace(found, plugin=plugin)
    return None


def _nominees(attempt, node):
    return [
        pod
        for pod in attempt.cluster.all("Pod")
        if nominated_node(pod) == name(node)
        and not pod["spec"].get("nodeName")
        and not pod["spec"].get("schedulingGates")
        and not is_finished(pod)
        and (
            pod["spec"]["schedulerName"] in attempt.profile.served_names
            or Quirk.FOREIGN_NOMINATION not in attempt.quirks
        )
        and priority(pod) >= priority(attempt.pod)
        and key(pod) != key(attempt.pod)
    ]
