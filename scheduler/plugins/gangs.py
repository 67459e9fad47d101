from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scheduler.framework.change import Change, Changed, Standing
from scheduler.framework.gangs.contracts import Ganging, ReservationRules
from scheduler.framework.gangs.domains import home_of
from scheduler.framework.gangs.terms import Terms, terms_of
from scheduler.framework.plugin import MAX_SCORE, Reads, Reason, Shortfall
from scheduler.framework.queues.rights import yields_to_claim
from scheduler.model.gangs.membership import Membership
from scheduler.model.kinds import POD_GROUPS
from scheduler.model.node_pods import is_daemon
from scheduler.model.pod import Pod
from scheduler.model.requests import PODS, Amounts
from scheduler.model.set_aside import SET_ASIDE, Purpose, SetAside, key_of
from scheduler.state.arrays import Ints, Mask
from scheduler.state.cluster import Cluster
from scheduler.state.gangs import Domain, Roster
from scheduler.state.kept_room import kept
from scheduler.state.rows import Rows

_FREED = Changed.NODE | Changed.POD_LEFT | Changed.OBJECT


class Key(NamedTuple):
    domain: Domain
    near: tuple[tuple[str, str], ...]  # labels and values, the narrowest first
    asked: Amounts
    asides: tuple[SetAside, ...]


@dataclass(frozen=True)
class Gangs(Ganging[Key]):
    """Starts a gang's members together or not at all, and keeps room for jobs that wait."""

    watches = tuple(POD_GROUPS.values())
    follows = (SET_ASIDE,)
    reads = Reads.AMOUNTS
    is_rechecked = False

    def key(self, pod: Pod, cluster: Cluster, now: float) -> Key | None:
        every = cluster.objects(SET_ASIDE).by_key
        if pod.gang is None and not every:
            return None
        asides = tuple([each for each in every.values() if _binds(each, pod, cluster, now)])
        domain, near = _topology(pod.gang, cluster) if pod.gang else ((), ())
        if not (domain or near or asides):
            return None
        return Key(domain, near, (*pod.requests.amounts, (PODS, 1)) if asides else (), asides)

    def filter(self, key: Key, rows: Rows) -> Iterator[tuple[Reason, Mask]]:
        for label, values in key.domain:
            text = f"node(s) were outside the {label} of its gang"
            yield Reason(text), rows.map(label, values.__contains__) == 0
        if key.asides:
            holders = key.asides[0].label if len(key.asides) == 1 else "other jobs"
            # An autoscaler finds that the pod fits there.
            text = f"node(s) kept their room for {holders} (no autoscaler will help)"
            short = [each.amount > 0 for each in self.shortfalls(key, rows)]
            is_kept = [rows.take(kept(key.asides, name, rows.cluster)) > 0 for name, _ in key.asked]
            yield Reason(text, True, _FREED), np.any(np.logical_and(short, is_kept), axis=0)

    def shortfalls(self, key: Key, rows: Rows) -> Iterator[Shortfall]:
        for name, asked in key.asked:
            set_aside = rows.take(kept(key.asides, name, rows.cluster))
            over = rows.requested(name) + set_aside + asked - rows.allocatable(name)
            yield Shortfall(np.where(set_aside > 0, over, -(2**60)), name)

    def wakes(self, key: Key, change: Change, standing: Standing) -> bool:
        if change.kind is SET_ASIDE:
            return change.old in key.asides
        return change.kind is None or bool(key.domain)

    def score(self, key: Key, rows: Rows) -> Ints | None:
        if not key.near:
            return None
        shared: Ints = np.sum(
            [rows.map(label, {value}.__contains__) for label, value in key.near], axis=0
        )
        return shared * MAX_SCORE // len(key.near)


@dataclass(frozen=True)
class Reservations(ReservationRules):
    """Sets room aside for the longest-waiting job, and lends it to pods that end in time."""


def _binds(aside: SetAside, pod: Pod, cluster: Cluster, now: float) -> bool:
    gang = pod.gang.gang if pod.gang else None
    if aside.holder in (gang, pod.key) or pod.priority > aside.priority:
        return False
    if is_daemon(pod):  # it has no other node
        return False
    if aside.purpose is not Purpose.RESERVATION:
        return True
    # Pods have been evicted for a nominee, and a gang that runs holds hardware already.
    roster = cluster.gangs.by_key.get(gang) if gang else None
    if pod.nominated_node or (roster is not None and _is_incomplete(pod, roster, cluster)):
        return False
    return now + pod.duration > aside.needed_at and not yields_to_claim(aside, pod, cluster)


def _is_incomplete(pod: Pod, roster: Roster, cluster: Cluster) -> bool:
    terms = terms_of(pod.gang, cluster) if pod.gang and roster.bound else None
    if not isinstance(terms, Terms):
        return False
    is_short = len(roster.bound) + len(roster.succeeded) < terms.minimum
    return is_short or cluster.get(SET_ASIDE, key_of(Purpose.TO_COME, terms.gang)) is not None


def _topology(member: Membership, cluster: Cluster) -> tuple[Domain, tuple[tuple[str, str], ...]]:
    if tried := cluster.gangs.confined.get(member.gang):
        return tried, ()
    terms = terms_of(member, cluster)
    if not isinstance(terms, Terms):
        return (), ()
    homes = ((label, home_of(member.gang, label, cluster)) for label in terms.wishes.preferred)
    near = tuple((label, home) for label, home in homes if home is not None)
    label = terms.wishes.required
    home = home_of(member.gang, label, cluster) if label else None
    return () if home is None else ((label, frozenset([home])),), near
