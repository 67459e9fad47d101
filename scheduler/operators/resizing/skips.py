"""Why a pod is left as it is."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from scheduler.model.amounts import rounded
from scheduler.model.requests import MEMORY
from scheduler.model.resize_record import ANNOTATION
from scheduler.operators.resizing.admitting import qos_class
from scheduler.operators.resizing.subject import Subject


class Skip(NamedTuple):
    reason: str
    message: str


TOO_LITTLE_HISTORY = Skip(
    "TooLittleHistory", "a container has less history than minHistory, or none that is recent"
)
NO_FRESH_READING = Skip(
    "NoFreshReading", "a container's present use is unknown, so it is not shrunk"
)
QOS_CLASS = Skip("QoSClass", "the change would give it another QoS class")
AWAITS_TURN = Skip("AwaitsTurn", "only a few pods are resized at once")
CHANGED = Skip("Changed", "it changed while it was being resized, and is looked at again")
NOT_RESTORED = Skip(
    "NotRestored",
    "an original value is above max, below present or unknown use or the peak of memory, or held "
    "off by a recent OOM kill or a resize that was taken back",
)


def would_restart(container: str, resource: str) -> Skip:
    return Skip(
        "WouldRestart", f"the resizePolicy of {container} restarts it if {resource} changes"
    )


def peak_above_max(container: str, peak: float) -> Skip:
    return Skip(
        "PeakAboveMax",
        f"the memory of {container} peaks at {rounded(MEMORY, math.ceil(peak))}, for which max or "
        "a LimitRange leaves too little room; its limit is not lowered to that bound",
    )


def cannot_raise(container: str) -> Skip:
    return Skip(
        "CannotRaise",
        f"{container} was OOM-killed in its workload, but sets no memory, or a bound or its node "
        "allows no more",
    )


def exclusion(subject: Subject, manager: str | None, rivals: Sequence[str]) -> Skip | None:
    """What keeps the policy off it. `rivals` are the other policies that select it."""
    owner = subject.pod.owner
    if rivals:
        return Skip("TwoPolicies", f"the policy {rivals[0]} selects it too")
    if manager:
        return Skip("Autoscaled", f"the {manager} manages it")
    if subject.has_pod_resources:
        return Skip("PodLevelResources", "it sets resources for the whole pod")
    if owner and owner.kind == "Node":
        return Skip("StaticPod", "its node's own file defines it")
    if qos_class(subject, {}) == "BestEffort":
        return Skip("BestEffort", "a request would change its QoS class")
    if subject.has_garbled_record:
        return Skip("UnreadableRecord", f"correct or remove its annotation {ANNOTATION}")
    return None


def delay(subject: Subject) -> Skip | None:
    if not subject.pod.running:
        return Skip("NotRunning", "it has not started")
    if subject.pending:
        return Skip("ResizePending", f"its node finds its last resize {subject.pending}")
    if subject.is_being_resized:
        return Skip("ResizeInProgress", "its node has not finished its last resize")
    if any(each.actual is None for each in subject.lasting):
        return Skip("NodeCannotResize", "its node does not report its containers' resources")
    return None
