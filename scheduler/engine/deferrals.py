"""Preemptors that would fit if some binds of lower pods, which are still under way, failed.

Evicting now could prove needless, so they wait until those binds are settled.
"""

from scheduler.engine.binding import Binding
from scheduler.engine.pending import Pending
from scheduler.engine.queue import Queue
from scheduler.state.cluster import Cluster
from scheduler.state.trial import Trial

_RETRY_SECONDS = 1.0  # other room may be freed meanwhile


class Deferrals:
    def __init__(self, cluster: Cluster, binding: Binding, queue: Queue) -> None:
        self._cluster, self._binding, self._queue = cluster, binding, queue
        self._awaited: dict[Pending, set[Pending]] = {}

    def defer(self, preemptor: Pending, now: float) -> bool:
        """False if the evictions are needed however those binds end."""
        pod = preemptor.pod
        lower = [each for each in self._binding.unconfirmed() if each.pod.priority < pod.priority]
        if not lower:
            return False
        with Trial(self._cluster) as trial:
            for each in lower:
                trial.remove(each.pod.key)
            if not preemptor.decider.fits_somewhere(pod, now):
                return False
        self._awaited[preemptor] = set(lower)
        self._queue.retry_after(preemptor, _RETRY_SECONDS)
        return True

    def forget(self, preemptor: Pending) -> None:
        self._awaited.pop(preemptor, None)

    def settled(self, pending: Pending) -> None:
        """Its bind has landed, or never will."""
        for preemptor, awaited in list(self._awaited.items()):
            awaited.discard(pending)
            if not awaited:
                del self._awaited[preemptor]
                self._queue.activate(preemptor)
