"""Which pods of a capped queue may ask for a node.

An autoscaler adds nodes for every pod that is Unschedulable. So only as many are as the cap could
take together, and the rest say that their queue holds them.
"""

from collections.abc import Callable, Hashable
from typing import NamedTuple

from scheduler.engine.actions import UNSCHEDULABLE
from scheduler.engine.pending import Pending
from scheduler.engine.timers import Timers
from scheduler.framework.gangs.breaking import gang_of
from scheduler.framework.queues.caps import Excess, excesses
from scheduler.framework.queues.contracts import WAITING_FOR_QUEUE
from scheduler.model.pod import Pod
from scheduler.model.requests import Amounts
from scheduler.state.cluster import Cluster
from scheduler.state.queues.shares import asked_by
from scheduler.state.queues.tree import Share, Use

REVIEW_SECONDS = 1.0  # room under a cap that a waiting pod takes at once is no news


class _Ask(NamedTuple):
    queue: Share
    asked: Amounts
    gang: Hashable

    @property
    def top(self) -> Share:
        return self.queue.capped[-1]


class Askers:
    def __init__(
        self, cluster: Cluster, timers: Timers, owe: Callable[[Pending, str, str], None]
    ) -> None:
        self._cluster, self._timers, self._owe = cluster, timers, owe
        self.retry: Callable[[Pending], None] = lambda _: None
        self._asks: dict[Pending, _Ask] = {}
        self._sums: dict[Share, Use] = {}
        # Both by the highest capped queue, and with the earliest first.
        self._asking: dict[Share, dict[Pending, None]] = {}
        self._silent: dict[Share, dict[_Ask, dict[Pending, None]]] = {}
        self._changed: dict[Share, None] = {}

    def vet(self, pending: Pending, reason: str, message: str) -> tuple[str, str]:
        """What to tell the pod in place of this."""
        cluster, pod = self._cluster, pending.pod
        queue = cluster.shares.queue_of(pod) if reason == UNSCHEDULABLE else None
        if queue is None or not queue.capped:
            self.forget(pending)
            return reason, message
        ask = _Ask(queue, asked_by(pod.requests), gang_of(pod))
        if pod.key in cluster.holds.by_key:  # it is part of the use already
            self.forget(pending)
            self.use_changed(pod)  # no change announces a nomination
            own = {share: Use((name, -n) for name, n in ask.asked) for share in queue.capped}
            found = excesses(queue, ask.asked, cluster, ask.gang, own)
        else:
            earlier = self._drop(pending)
            found = self._excesses(ask)
            if earlier and (found or earlier != ask):  # another may ask in its place
                self._review_soon(earlier.top)
            (self._silence if found else self._admit)(pending, ask)
        return (WAITING_FOR_QUEUE, found[0].sentence()) if found else (reason, message)

    def forget(self, pending: Pending) -> None:
        if self._asks and (ask := self._drop(pending)):
            self._review_soon(ask.top)

    def use_changed(self, pod: Pod | None) -> None:
        """With no pod, any queue's may have."""
        if not self._asks:
            return
        if pod is None:
            for top in (*self._asking, *self._silent):
                self._review_soon(top)
        elif (share := self._cluster.shares.lodging(pod).share) and share.capped:
            self._review_soon(share.capped[-1])

    def start_over(self) -> None:
        """The queues are others now, and every pod is about to be tried again."""
        for each in (self._asks, self._sums, self._asking, self._silent, self._changed):
            each.clear()

    def _excesses(self, ask: _Ask) -> list[Excess]:
        return excesses(ask.queue, ask.asked, self._cluster, ask.gang, self._sums)

    def _admit(self, pending: Pending, ask: _Ask) -> None:
        self._asks[pending] = ask
        self._asking.setdefault(ask.top, {})[pending] = None
        for share in ask.queue.capped:
            self._sums.setdefault(share, Use()).add(ask.asked)

    def _silence(self, pending: Pending, ask: _Ask) -> None:
        self._asks[pending] = ask
        self._silent.setdefault(ask.top, {}).setdefault(ask, {})[pending] = None

    def _drop(self, pending: Pending) -> _Ask | None:
        """Gives its ask, if it was asking."""
        if (ask := self._asks.pop(pending, None)) is None:
            return None
        if pending in self._asking.get(ask.top, ()):
            del self._asking[ask.top][pending]
            for share in ask.queue.capped:
                self._sums[share].add(ask.asked, -1)
            return ask
        alike = self._silent[ask.top][ask]
        del alike[pending]
        if not alike:
            del self._silent[ask.top][ask]
        return None

    def _review_soon(self, top: Share) -> None:
        if not self._changed:
            self._timers.set(self._timers.now + REVIEW_SECONDS, self._review, None)
        self._changed[top] = None

    def _review(self, _: None) -> None:
        """A pod that may ask now is tried again, since the nodes may not be why it waits."""
        changed, self._changed = self._changed, {}
        for top in changed:
            for pending in reversed(list(self._asking.get(top, ()))):
                ask = self._asks[pending]
                own = _less(self._sums, ask)
                if excesses(ask.queue, ask.asked, self._cluster, ask.gang, own):
                    self._owe(pending, UNSCHEDULABLE, "")
            for ask, alike in list(self._silent.get(top, {}).items()):
                while alike and not self._excesses(ask):
                    self._drop(pending := next(iter(alike)))
                    self._admit(pending, ask)
                    self.retry(pending)


def _less(sums: dict[Share, Use], ask: _Ask) -> dict[Share, Use]:
    rest = {share: Use(sums[share]) for share in ask.queue.capped}
    for use in rest.values():
        use.add(ask.asked, -1)
    return rest
