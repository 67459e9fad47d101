"""Whose room a pod, or a gang, may take once there are queues."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from scheduler.framework.queues.caps import Excess
from scheduler.model.pod import SYSTEM_CRITICAL, Pod
from scheduler.model.requests import Amounts, is_extended
from scheduler.model.set_aside import Purpose, SetAside
from scheduler.state.arrays import Mask
from scheduler.state.by_priority import Floats, lowest_priority
from scheduler.state.cluster import Cluster
from scheduler.state.queues.lodging import Address, Lodging
from scheduler.state.queues.shares import asked_by
from scheduler.state.queues.tenancy import Tenancy
from scheduler.state.queues.tree import Share

ANY_PRIORITY = 2**31
# A hold in a queue counts against every priority of other queues. Else a victim's replacement could
# take the room back, and be evicted again.
ABOVE_TENANTS = SYSTEM_CRITICAL - 1


class Title(IntEnum):
    """On what terms a pod may be evicted."""

    NONE = 0
    LOWER = 1  # if its priority is lower
    BORROWING = 2
    LOWER_AND_BORROWING = 3


def claim_of(queue: Share, asked: Amounts, cluster: Cluster) -> Share | None:
    """The nearest queue, at or above this one, that would stay within a guarantee that applies."""
    for share in queue.chain:
        listed = [(name, amount) for name, amount in asked if name in share.guaranteed]
        if (
            listed
            and all(share.used.get(name, 0) + n <= share.guaranteed[name] for name, n in listed)
            and not any(name in cluster.shares.unbacked.get(share, ()) for name, _ in listed)
            and not unpromised_devices(share, [name for name, _ in asked])
        ):
            return share
    return None


def unpromised_devices(share: Share, asks: Collection[str]) -> list[str]:
    """A guarantee of GPUs brings the CPU to use them, but one of CPU brings no GPU."""
    devices = list(filter(is_extended, asks))
    return [] if any(name in share.guaranteed for name in devices) else devices


def priority_against_holds(pod: Pod, cluster: Cluster) -> int:
    """Even a system-critical borrower must leave the room that was reclaimed from it."""
    is_capped = pod.priority > ABOVE_TENANTS and cluster.shares.queue_of(pod)
    return ABOVE_TENANTS if is_capped else pod.priority


def outranked_nominees(pod: Pod, cluster: Cluster) -> list[str]:
    """The keys of those in its own queue, whose holds yield to it.

    One that reclaims keeps its hold, or a pod with no claim would get borrowers' room through it.
    """
    holds, queue_of = cluster.holds, cluster.shares.queue_of
    if (queue := queue_of(pod)) is None:
        return []
    lower = [key for key, priority in holds.own_priorities.items() if priority < pod.priority]
    lower = [key for key in lower if key not in cluster.shares.reclaimers]
    return [key for key in lower if key in holds.by_key and queue_of(holds.by_key[key]) is queue]


def yields_to_claim(aside: SetAside, pod: Pod, cluster: Cluster) -> bool:
    """A reservation keeps no pod of another queue from its guarantee."""
    queue = cluster.shares.queue_of(pod)
    if queue is None or aside.purpose is not Purpose.RESERVATION or aside.queue == queue.name:
        return False
    return claim_of(queue, asked_by(pod.requests), cluster) is not None


@dataclass(frozen=True)
class Rights:
    cluster: Cluster
    queue: Share | None
    asked: Amounts
    below: int  # the priority that a LOWER victim must stay under
    claim: Share | None  # the queue whose guarantee it may take back
    is_supreme: bool  # as a system-critical pod in no queue is

    @classmethod
    def of(cls, pod: Pod, asked: Amounts, below: int, cluster: Cluster) -> "Rights":
        queue = cluster.shares.queue_of(pod)
        claim = claim_of(queue, asked, cluster) if queue else None
        is_supreme = queue is None and pod.priority >= SYSTEM_CRITICAL
        return cls(cluster, queue, asked, below, claim, is_supreme)

    @property
    def reach(self) -> int:
        """A priority that every victim stays under."""
        return ANY_PRIORITY if self.claim else self.below

    @property
    def has_guarantee(self) -> bool:
        """Whether it could have a claim, if its queue used less."""
        chain = self.queue.chain if self.queue else ()
        return any(name in share.guaranteed for share in chain for name, _ in self.asked)

    @property
    def may_have_victims(self) -> bool:
        return lowest_priority(self.cluster.pods) < self.reach

    def are_just_priority(self) -> bool:
        """Whether it may evict every pod of a lower priority, and no other."""
        if self.claim:
            return False
        if self.is_supreme or not self.may_have_victims:
            return True
        table = self.cluster.pods.tally(Tenancy)
        is_shielded = np.zeros(table.code_limit, np.bool_)
        for (address, _), code in table.code_of.items():
            is_shielded[code] = self.title(address) is not Title.LOWER
        return not (is_shielded[table.codes] & (table.priorities < self.below)).any()

    def title(self, address: Address) -> Title:
        lodging = self.cluster.shares.lodging_at(address)
        if self.is_supreme:
            return Title.LOWER
        if lodging.mistake and lodging.is_managed:  # a deleted queue must not expose its pods
            return Title.NONE
        if self.queue and lodging.share is None and address in self.cluster.shares.orphaned:
            return Title.NONE
        if (theirs := lodging.queue) is None or theirs is self.queue:
            return Title.LOWER
        if self.queue is None:
            return Title.LOWER_AND_BORROWING
        return Title.BORROWING if self.claim and self.claim not in theirs.chain else Title.NONE

    def is_protected(self, pod: Pod) -> bool:
        """It got in by reclaiming, so its loss must not give its queue cause to do so again."""
        name = self.cluster.shares.reclaimers.get(pod.key)
        above = self.claim.chain[1:] if self.claim else ()
        return name is not None and all(share.name != name for share in above)

    def guards_of(self, lodging: Lodging) -> list[Share]:
        """The queues whose guarantees shield such a pod. One that has the claim in it does not."""
        shared = self.claim.chain if self.claim else ()
        chain = lodging.share.chain if lodging.share else ()
        return [share for share in chain if share.guaranteed and share not in shared]

    def borrows(
        self, guard: Share, use: Mapping[str, int], asks: Collection[str], short: Collection[str]
    ) -> bool:
        """Whether a pod that asks for these is beyond the guarantee, in what is `short`."""
        listed = [name for name in asks if name in guard.guaranteed]
        over = [name for name in listed if use.get(name, 0) > guard.guaranteed[name]]
        wanted = [name for name in short if name in asks]
        claimed = self.claim.guaranteed if self.claim else ()
        # A pod that could reclaim in turn is no borrower, or two queues would swap for ever.
        taken = [name for name in unpromised_devices(guard, asks) if name in claimed]
        if not listed or any(name in over or name in taken for name in wanted):
            return True
        return bool(over) and not any(name in listed for name in wanted)

    def candidates(self) -> Mask:
        """For each slot of the Tenancy. It has every pod that may be evicted, and perhaps more."""
        table, shares = self.cluster.pods.tally(Tenancy), self.cluster.shares
        limits = np.full(table.code_limit, -ANY_PRIORITY)
        shortages = [(), *((name,) for name, _ in self.asked)]
        for (address, asks), code in table.code_of.items():
            title = self.title(address)
            guards = self.guards_of(shares.lodging_at(address)) if title >= Title.BORROWING else ()
            if title and all(
                any(self.borrows(guard, guard.settled, asks, short) for short in shortages)
                for guard in guards
            ):
                limits[code] = ANY_PRIORITY if title is Title.BORROWING else self.below
        is_leaving = table.terminating & (table.priorities < self.reach)
        found: Mask = (table.priorities < limits[table.codes]) | is_leaving
        return found

    def freed(self, candidates: Mask, resource: str) -> Floats:
        """What they take of each row."""
        table, capacity = self.cluster.pods.tally(Tenancy), self.cluster.nodes.capacity
        amounts = table.amounts[resource][candidates]
        return np.bincount(table.rows[candidates], amounts, capacity).astype(np.float64)

    def may_make_room_under(self, cap: Excess) -> bool:
        """Not under a max that was lowered below the use: one pod would empty the queue."""
        table = self.cluster.pods.tally(Tenancy)
        staying = table.amounts[cap.resource][self.within(cap.share) & ~table.terminating]
        return bool(staying.sum(dtype=float) <= cap.cap)

    def within(self, share: Share) -> Mask:
        """The slots of the pods that are charged to it."""
        table = self.cluster.pods.tally(Tenancy)
        is_inside = np.zeros(table.code_limit, np.bool_)
        for (address, _), code in table.code_of.items():
            charged = self.cluster.shares.lodging_at(address).share
            is_inside[code] = charged is not None and share in charged.chain
        return is_inside[table.codes]
