"""What can be said of a pod when the nodes, or some of their pods, could not be read."""

from scheduler.framework.queues.contracts import WAITING_FOR_QUEUE
from scheduler.model.pod import Pod
from scheduler.model.snapshot import QUEUE_KIND, Snapshot

_MAX_QUOTED = 500


def blind_spot(snapshot: Snapshot) -> str:
    """A sentence that must come before any word on room, or nothing."""
    if why := snapshot.missing.get("Node"):
        return f"The nodes cannot be judged, since they are missing ({why})."
    if why := snapshot.missing.get("Pod"):
        return f"Some pods are missing ({why}), so the nodes may be fuller than is said here."
    return ""


def waits_for_an_unseen_queue(snapshot: Snapshot, pod: Pod) -> bool:
    is_held = pod.unscheduled is not None and pod.unscheduled.reason == WAITING_FOR_QUEUE
    return is_held and QUEUE_KIND in snapshot.missing


def last_said(pod: Pod) -> str:
    """Its scheduler's message, without the part on preemption."""
    message = pod.unscheduled.message if pod.unscheduled else ""
    return message.partition(" preemption: ")[0][:_MAX_QUOTED]
