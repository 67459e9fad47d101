"""Reading a rig's gangs."""

from datetime import UTC, datetime

from scheduler.engine.actions import Bind
from scheduler.engine.events import Refused
from tests.reference.cluster import is_terminating, name


def bound(rig, prefix=""):
    """The node of each pod whose name starts so, and that is not being deleted."""
    return {
        name(pod): pod["spec"]["nodeName"]
        for pod in rig.server.cluster.all("Pod")
        if name(pod).startswith(prefix) and pod["spec"].get("nodeName") and not is_terminating(pod)
    }


def refuse_binds(rig, *pod_names):
    def answer(write):
        is_refused = isinstance(write, Bind) and write.pod.name in pod_names
        return Refused(write, 403, "denied") if is_refused else rig.server.perform(write)

    rig.answer_to = answer


def started(pod, on, at=0):
    """Running there since this time on the rig's clock."""
    pod["spec"]["nodeName"] = on
    time = datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return pod | {"status": {"phase": "Running", "startTime": time}}
