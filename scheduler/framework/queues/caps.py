"""How far a request would take queues past their max."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

from scheduler.model.amounts import noun, rounded
from scheduler.model.kind import Kind
from scheduler.model.pod import Pod
from scheduler.model.requests import Amounts
from scheduler.model.set_aside import SET_ASIDE, Purpose, SetAside, key_of
from scheduler.state.cluster import Cluster
from scheduler.state.queues.shares import asked_by
from scheduler.state.queues.tree import Share, Tree, Use

_NOTHING = Use()


class Excess(NamedTuple):
    share: Share
    resource: str
    cap: int
    used: int  # by placed and nominated pods
    kept: int  # for the rest of gangs that have started
    asked: int

    @property
    def amount(self) -> int:
        return self.used + self.kept + self.asked - self.cap

    def sentence(self) -> str:
        """Without the use, or each placement would rewrite the condition of every held pod."""
        cap = f"{rounded(self.resource, self.cap)} {noun(self.resource)}"
        if self.asked > self.cap:
            asked = rounded(self.resource, self.asked)
            return f"held by queue {self.share.name}: it asks for {asked}, and the max is {cap}"
        return f"held by queue {self.share.name}: too little is left of its max of {cap}"


def total_asked(pods: Iterable[Pod], more: Amounts = ()) -> Amounts:
    total = Use(more)
    for pod in pods:
        total.add(asked_by(pod.requests))
    return tuple(total.items())


def excesses(
    queue: Share,
    asked: Amounts,
    cluster: Cluster,
    gang: Hashable = None,
    besides: Mapping[Share, Use] | None = None,
) -> list[Excess]:
    """What is kept for `gang` is not in the way. `besides` counts as kept too."""
    if not queue.capped:
        return []
    kept = cluster.index(_Kept).by_share(cluster.shares.tree)
    own = _kept_for(gang, cluster) if gang and kept else _NOTHING
    wanted, found = dict(asked), []
    for share in queue.capped:
        for resource, cap in share.spec.max:
            if amount := wanted.get(resource):
                others = max(0, kept.get(share, _NOTHING).get(resource, 0) - own.get(resource, 0))
                others += besides.get(share, _NOTHING).get(resource, 0) if besides else 0
                used = share.used.get(resource, 0)
                if used + others + amount > cap:
                    found.append(Excess(share, resource, cap, used, others, amount))
    return found


def _kept_for(gang: Hashable, cluster: Cluster) -> Use:
    total = Use()
    for purpose in (Purpose.TO_COME, Purpose.MISSING):
        if aside := cluster.get(SET_ASIDE, key_of(purpose, gang)):
            total.add(_amounts(aside))
    return total


def _amounts(aside: SetAside) -> list[tuple[str, int]]:
    return [each for _, amounts in aside.nodes for each in amounts]


class _Kept:
    """An index of the room that started gangs are owed."""

    kinds: tuple[Kind[Any], ...] = (SET_ASIDE,)

    def __init__(self) -> None:
        self._by_name: dict[str, Use] = {}
        self._tree: Tree | None = None
        self._by_share: dict[Share, Use] = {}

    def changed(self, kind: Kind[Any], old: SetAside | None, new: SetAside | None) -> None:
        for aside, sign in ((old, -1), (new, +1)):
            if aside and aside.queue and aside.purpose is not Purpose.RESERVATION:
                self._by_name.setdefault(aside.queue, Use()).add(_amounts(aside), sign)
                if not self._by_name[aside.queue]:
                    del self._by_name[aside.queue]
                self._tree = None

    def by_share(self, tree: Tree) -> dict[Share, Use]:
        if self._tree is not tree:
            self._tree, self._by_share = tree, {}
            for name, use in self._by_name.items():
                for share in tree.shares[name].capped if name in tree.shares else ():
                    self._by_share.setdefault(share, Use()).add(use.items())
        return self._by_share
