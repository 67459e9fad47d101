"""A pod that names its node meets no scheduler, only that kubelet's fewer checks."""

from typing import Any

import msgspec

from scheduler.framework.plugin import Hold, Plugin
from scheduler.framework.profile import Profile
from scheduler.model.pod import Pod
from scheduler.model.taints import Toleration
from scheduler.plugins.node_affinity import NodeAffinity
from scheduler.plugins.node_name import NodeName
from scheduler.plugins.node_ports import NodePorts
from scheduler.plugins.node_resources import NodeResourcesFit
from scheduler.plugins.taint_toleration import TaintToleration
from scheduler.state.cluster import Cluster
from scheduler.state.rows import Rows

_CHECKS: tuple[Plugin[Any], ...] = (
    NodeName(),
    TaintToleration(),
    NodeAffinity(),
    NodePorts(),
    NodeResourcesFit(),
)
KUBELET = Profile("kubelet", (), _CHECKS, (), ())


def as_the_kubelet_sees(pod: Pod) -> Pod:
    """Of taints it minds only NoExecute."""
    lenience = Toleration(operator="Exists", effect="NoSchedule")
    return msgspec.structs.replace(pod, tolerations=(*pod.tolerations, lenience))


def admits(pod: Pod, cluster: Cluster) -> bool:
    if cluster.node(pod.node_name) is None:
        return False
    rows, pod = Rows.one(cluster, cluster.nodes.row_of[pod.node_name]), as_the_kubelet_sees(pod)
    for check in _CHECKS:
        key = check.key(pod, cluster, 0)
        if isinstance(key, Hold):
            return False
        if key is not None and any(mask[0] for _, mask in check.filter(key, rows)):
            return False
    return True
