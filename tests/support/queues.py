"""Reading a rig's queues."""

from collections import Counter

from scheduler.engine.actions import Bind, Evict
from tests.reference.cluster import condition, name
from tests.support.gangs import bound


def running_by_prefix(rig):
    return Counter(each.rpartition("-")[0] for each in bound(rig))


def bind_order(rig):
    return [each.pod.name for each in rig.actions if isinstance(each, Bind)]


def evicted(rig):
    return sorted(each.pod.name for each in rig.actions if isinstance(each, Evict))


def reasons(rig):
    waiting = (pod for pod in rig.server.cluster.all("Pod") if not pod["spec"].get("nodeName"))
    return {name(pod): condition(pod, "PodScheduled").get("reason") for pod in waiting}
