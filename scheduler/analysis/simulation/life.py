"""A pod and the pods that replace it."""

from dataclasses import dataclass
from enum import Enum, auto

from msgspec.structs import replace

from scheduler.analysis.simulation.result import Placement
from scheduler.analysis.workloads import Workload
from scheduler.model.pod import Pod
from scheduler.model.snapshot import Document


class Return(Enum):
    """When a controller makes another."""

    NEVER = auto()
    AT_ONCE = auto()  # under a new name, while this one still ends
    ONCE_GONE = auto()

    @classmethod
    def of(cls, pod: Pod) -> "Return":
        if pod.owner is None or pod.owner.kind == "Node":
            return cls.NEVER
        return cls.ONCE_GONE if pod.owner.kind in ("StatefulSet", "DaemonSet") else cls.AT_ONCE


@dataclass(eq=False, slots=True)
class Lineage:
    first_name: str
    returns: Return
    duration: float | None = None
    grace: float | None = None  # None until it is looked up
    successors: Workload | None = None  # only for pods that own claims
    replacements: int = 0
    preemptions: int = 0  # the times that its pods evicted others
    releases: int = 0  # the times that its pods were deleted for a gang that was short
    was_pending: bool = False  # before the scenario, and ever since


@dataclass(eq=False, slots=True)
class Life:
    pod: Pod
    lineage: Lineage
    claims: tuple[Document, ...] = ()  # to be created with it
    placement: Placement | None = None  # None for one that was running already
    is_created: bool = True
    errors: int = 0
    set_aside: str = ""  # why the engine is no longer shown it
    preface: str = ""  # to the reason for which it is pending
    why_not_replaced: str = ""
    is_cut_short: bool = False  # by an eviction
    is_followed: bool = False  # by another, once it has gone
    timer: int = -1  # the one entry of the agenda that counts


def unplaced(pod: Pod, name: str, uid: str, now: float) -> Pod:
    """A new pod of the same shape."""
    return replace(
        pod,
        name=name,
        key=f"{pod.namespace}/{name}",
        uid=uid,
        version=uid,
        created=now,
        node_name="",
        nominated_node="",
        unscheduled=None,
        start_failure=False,
        terminating=False,
        preempted=False,
        start_time=float("inf"),
    )
