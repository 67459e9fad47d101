"""What the metrics say of gangs."""

from collections.abc import Collection, Iterable

from scheduler.engine.actions import Action, Evict
from scheduler.framework.gangs.terms import Mistake, Terms, need_of, terms_of
from scheduler.model.gangs.membership import GangKey
from scheduler.model.set_aside import SET_ASIDE, Purpose
from scheduler.state.cluster import Cluster
from scheduler.state.gangs import Roster


class Figures:
    def __init__(self, names: Collection[str], cluster: Cluster) -> None:
        """`names` are those of the profiles that start gangs."""
        self._names, self._cluster = names, cluster
        self.released = 0
        self._releasing: set[GangKey] = set()

    @property
    def waiting(self) -> int:
        return sum(map(self._waits, self._cluster.gangs.by_key.values()))

    @property
    def reservations(self) -> int:
        asides = self._cluster.objects(SET_ASIDE).by_key.values()
        return sum(each.purpose is Purpose.RESERVATION for each in asides)

    def sent(self, actions: Iterable[Action]) -> None:
        for action in actions:
            if isinstance(action, Evict) and action.pod is action.preemptor and action.pod.gang:
                self.released += action.pod.gang.gang not in self._releasing
                self._releasing.add(action.pod.gang.gang)

    def member_left(self, key: GangKey) -> None:
        roster = self._cluster.gangs.by_key.get(key)
        if roster is None or not roster.bound:
            self._releasing.discard(key)

    def _waits(self, roster: Roster) -> bool:
        pod = next(iter(roster.waiting.by_key.values()), None)
        if pod is None or pod.gang is None or pod.scheduler_name not in self._names:
            return False
        terms = terms_of(pod.gang, self._cluster)
        if isinstance(terms, Terms):
            return need_of(terms, self._cluster).members > 0
        return isinstance(terms, Mistake)
