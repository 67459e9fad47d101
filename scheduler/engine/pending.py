"""A pod that is Berth's to place, from when it is first seen until it is seen bound or gone."""

import math
from dataclasses import dataclass

import msgspec

from scheduler.engine.actions import Write
from scheduler.framework.decider import Decider
from scheduler.framework.nearness import Reached
from scheduler.framework.queue_order import Unit
from scheduler.model.pod import Pod
from scheduler.model.pod_wire import Condition


@dataclass(eq=False, slots=True)
class Pending(Unit):
    decider: Decider
    queued_at: float = 0.0
    was_listed: bool = False  # rather than seen to come, so it may have waited already
    attempts: int = 0
    decided_at: float = 0.0
    decision_seconds: float = 0.0
    rejections: int = 0
    errors: int = 0  # in a row
    chosen_node: str = ""  # by its last attempt that found one
    failed_nodes: tuple[str, ...] = ()  # where a reservation or bind failed, if alternates are on
    alternates_tried: int = 0  # since its last backoff
    patient_until: float = math.inf  # while it waits for victims although it has room elsewhere
    delayed_since: float | None = None  # when it first turned down room for being far
    waited_unseen: float = 0.0  # how much of that delay had passed before it was queued
    warned_of: str = ""
    reached: Reached | None = None  # on the node that it was last given
    backoff_until: float = -math.inf
    waits_out_backoff: bool = False  # whatever wakes it
    announced_at: float = -math.inf
    # The next version of the pod ends its backoff: a write failed for being out of date.
    awaits_version: bool = False
    # Each write changes the version that the next must carry, so there is one at a time.
    writing: Write | None = None
    # Versions that Berth's own writes replaced, and that a lagging watch may still deliver.
    superseded: tuple[str, ...] = ()
    # A report may still land on the pod while it has this version.
    doubted_version: str | None = None
    was_written: bool = False  # by this process
    gone: bool = False

    def is_hurried(self, now: float, held_node: str) -> bool:
        """Whether it takes any free room. One that lost the room it chose gets no second choice."""
        if self.errors or self.failed_nodes:
            return True
        return self.patient_until < math.inf and (now >= self.patient_until or not held_node)

    @property
    def waiting_since(self) -> float:
        return min(self.pod.created, self.queued_at)

    def is_news(self, pod: Pod) -> bool:
        """Versions are opaque; this works because every write names the version it replaces."""
        if pod.version in self.superseded:
            return False
        self.superseded = ()
        return pod.version != self.pod.version or not pod.version

    def wrote(self, before: Pod, version: str, condition: Condition | None, nominated: str) -> None:
        """Takes on the result of a write, unless the watch has already delivered it."""
        self.was_written = True
        if self.pod.version == before.version != version:
            self.superseded += (before.version,)
            self.pod = msgspec.structs.replace(
                before, version=version, unscheduled=condition, nominated_node=nominated
            )
