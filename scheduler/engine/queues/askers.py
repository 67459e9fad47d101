"""Which pods of a capped queue may ask for a node.

An autoscaler adds nodes for every pod that is Unschedulable. So only as many are as the cap could
take together, and the rest say that their queue holds them.
"""

from collections import Counter
from collections.abc import Callable, Hashable
from typing import NamedTuple

from scheduler.engine.actions import UNSCHEDULABLE
from scheduler.engine.pending import Pending
from scheduler.engine.timers import Timers
from scheduler.framework.gangs.breaking import gang_of
from scheduler.framework.gangs.terms import Terms, need_of, terms_of
from scheduler.framework.queues.caps import Excess, excesses
from scheduler.framework.queues.contracts import WAITING_FOR_QUEUE
from scheduler.model.pod import Pod
from scheduler.model.requests import Amounts
from scheduler.state.cluster import Cluster
from scheduler.state.queues.shares import asked_by
from scheduler.state.queues.tree import Share, Use

REVIEW_SECONDS = 1.0  # room under a cap that a waiting pod takes at once is no news
TURN_SECONDS = 600.0  # no node may ever suit the pods that ask, so the others get their turn


class _Ask(NamedTuple):
    queue: Share
    asked: Amounts
    gang: Hashable
    members: int  # that must start with it, itself included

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
        self._gangs: Counter[Hashable] = Counter()  # their members that ask
        self._turning: set[Share] = set()

    def vet(self, pending: Pending, reason: str, message: str) -> tuple[str, str]:
        """What to tell the pod in place of this."""
        cluster, pod = self._cluster, pending.pod
        queue = cluster.shares.queue_of(pod) if reason == UNSCHEDULABLE else None
        if queue is None or not queue.capped:
            self.forget(pending)
            return reason, message
        ask = _Ask(queue, asked_by(pod.requests), gang_of(pod), _needed(pod, cluster))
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
        self._gangs.clear()

    def _excesses(self, ask: _Ask) -> list[Excess]:
        """Nodes for a part of a gang would be of no use, so its first member asks for all."""
        count = 1 if self._gangs[ask.gang] else ask.members
        asked = tuple([(name, amount * count) for name, amount in ask.asked])
        return excesses(ask.queue, asked, self._cluster, ask.gang, self._sums)

    def _admit(self, pending: Pending, ask: _Ask) -> None:
        self._asks[pending] = ask
        self._asking.setdefault(ask.top, {})[pending] = None
        self._gangs[ask.gang] += 1
        for share in ask.queue.capped:
            self._sums.setdefault(share, Use()).add(ask.asked)

    def _silence(self, pending: Pending, ask: _Ask) -> None:
        self._asks[pending] = ask
        self._silent.setdefault(ask.top, {}).setdefault(ask, {})[pending] = None
        if self._asking.get(ask.top) and ask.top not in self._turning:
            self._turning.add(ask.top)
            self._timers.set(self._timers.now + TURN_SECONDS, self._take_turns, ask.top)

    def _drop(self, pending: Pending) -> _Ask | None:
        """Gives its ask, if it was asking."""
        if (ask := self._asks.pop(pending, None)) is None:
            return None
        if pending in self._asking.get(ask.top, ()):
            del self._asking[ask.top][pending]
            self._gangs[ask.gang] -= 1
            if not self._gangs[ask.gang]:
                del self._gangs[ask.gang]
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
            self._admit_the_silent(top)

    def _admit_the_silent(self, top: Share) -> None:
        for ask, alike in list(self._silent.get(top, {}).items()):
            while alike and not self._excesses(ask):
                self._drop(pending := next(iter(alike)))
                self._admit(pending, ask)
                self.retry(pending)

    def _take_turns(self, top: Share) -> None:
        self._turning.discard(top)
        done = list(self._asking.get(top, ())) if self._silent.get(top) else []
        for pending in done:
            self._drop(pending)
        self._admit_the_silent(top)
        for pending in done:
            self.retry(pending)


def _needed(pod: Pod, cluster: Cluster) -> int:
    """Of members that are like it. Where they differ, each asks for itself."""
    terms = terms_of(pod.gang, cluster) if pod.gang else None
    roster = cluster.gangs.by_key.get(terms.gang) if isinstance(terms, Terms) else None
    if not isinstance(terms, Terms) or roster is None:
        return 1
    waiting = roster.waiting
    are_alike = all(waiting.amounts[name] == n * len(waiting) for name, n in pod.requests.amounts)
    return max(1, need_of(terms, cluster).members) if are_alike else 1


def _less(sums: dict[Share, Use], ask: _Ask) -> dict[Share, Use]:
    rest = {share: Use(sums[share]) for share in ask.queue.capped}
    for use in rest.values():
        use.add(ask.asked, -1)
    return rest
