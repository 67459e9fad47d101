"""Preemptors that would fit if some binds of lower pods, which are still under way, failed.

Evicting now could prove needless, so they wait until those binds are settled.
"""

import math
from collections.abc import Callable

from scheduler.engine.binding import Binding
from scheduler.engine.pending import Pending
from scheduler.engine.queue import Queue
from scheduler.framework.queues.rights import Rights, Title
from scheduler.model.pod import Pod
from scheduler.state.cluster import Cluster
from scheduler.state.queues.lodging import address_of
from scheduler.state.trial import Trial

PATIENCE_SECONDS = 30.0  # or one pod whose writes all fail could hold a preemptor up for good


class Deferrals:
    def __init__(self, cluster: Cluster, binding: Binding, queue: Queue) -> None:
        self._cluster, self._binding, self._queue = cluster, binding, queue
        self._deadlines: dict[Pending, float] = {}
        self._awaited: dict[Pending, set[Pending]] = {}

    def defer(
        self,
        preemptor: Pending,
        rights: Rights | None,
        displaceable: Callable[[], list[Pod]],
        now: float,
    ) -> bool:
        """False if the evictions are needed however those binds end."""
        pod = preemptor.pod
        lower = [each for each in self._binding.unconfirmed() if _outranks(pod, rights, each.pod)]
        if not lower or now >= self._deadlines.get(preemptor, math.inf):
            return False

        def fits_without(others: list[Pod]) -> bool:
            with Trial(self._cluster) as trial:
                for each in others:
                    trial.remove(each.key)
                return preemptor.decider.fits_somewhere(pod, now)

        if not fits_without(sent := [each.pod for each in lower]):
            unsent = displaceable()
            if not unsent or not fits_without(sent + unsent):
                return False
        self._awaited[preemptor] = set(lower)
        deadline = self._deadlines.setdefault(preemptor, now + PATIENCE_SECONDS)
        self._queue.retry_after(preemptor, deadline - now)
        return True

    def forget(self, preemptor: Pending) -> None:
        self._awaited.pop(preemptor, None)
        self._deadlines.pop(preemptor, None)

    def wake_all(self) -> None:
        """Room may have been freed, which no lower pod must get first."""
        while self._awaited:
            self._queue.activate(self._awaited.popitem()[0])

    def settled(self, pending: Pending) -> None:
        """Its bind has landed, or never will."""
        for preemptor, awaited in list(self._awaited.items()):
            awaited.discard(pending)
            if not awaited:
                del self._awaited[preemptor]
                self._queue.activate(preemptor)


def _outranks(preemptor: Pod, rights: Rights | None, other: Pod) -> bool:
    """One that reclaims outranks a borrower of any priority."""
    is_lower = other.priority < preemptor.priority
    return is_lower or bool(rights and rights.title(address_of(other)) is Title.BORROWING)
