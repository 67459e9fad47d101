"""Reading a rig's queues."""

from collections import Counter
from dataclasses import replace

from scheduler.engine.actions import Bind, Evict
from scheduler.engine.events import Done
from scheduler.framework.extenders import Endpoint, Question, Screened
from tests.reference.cluster import condition, name
from tests.support.gangs import bound
from tests.support.rig import Rig, settings_of


def screened_rig(*managed):
    """With an extender that passes every node, for all pods or for those with these resources."""
    vendor = Endpoint("vendor", "", filter_verb="filter", managed_resources=frozenset(managed))
    rig = Rig(settings=replace(settings_of(), extenders=(vendor,)))
    rig.answer_to = lambda write: passing(write) or rig.server.perform(write)
    return rig


def passing(write):
    return isinstance(write, Question) and Done(write, reply=Screened(write.nodes, {}))


def running_by_prefix(rig):
    return Counter(each.rpartition("-")[0] for each in bound(rig))


def bind_order(rig):
    return [each.pod.name for each in rig.actions if isinstance(each, Bind)]


def evicted(rig):
    return sorted(each.pod.name for each in rig.actions if isinstance(each, Evict))


def reasons(rig):
    waiting = (pod for pod in rig.server.cluster.all("Pod") if not pod["spec"].get("nodeName"))
    return {name(pod): condition(pod, "PodScheduled").get("reason") for pod in waiting}
