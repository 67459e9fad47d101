from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from scheduler.framework.change import Change, Changed, Standing
from scheduler.framework.plugin import Hold, Reason, Shortfall
from scheduler.framework.queues.caps import Excess, excesses
from scheduler.framework.queues.contracts import WAITING_FOR_QUEUE, Sharing
from scheduler.framework.queues.rights import claim_of
from scheduler.model.gangs.membership import GangKey
from scheduler.model.kinds import DISRUPTION_BUDGET, NAMESPACE, QUEUE
from scheduler.model.pod import Pod
from scheduler.model.queue import QUEUE_LABEL
from scheduler.model.requests import Amounts
from scheduler.model.set_aside import SET_ASIDE
from scheduler.state.arrays import Mask
from scheduler.state.by_priority import lowest_priority
from scheduler.state.cluster import Cluster
from scheduler.state.queues.shares import asked_by
from scheduler.state.queues.tree import Share
from scheduler.state.rows import Rows

_FREED = Changed.POD_LEFT | Changed.OBJECT


class Key(NamedTuple):
    queue: str = ""
    asked: Amounts = ()
    gang: GangKey | None = None  # only where it bears on a cap


@dataclass(frozen=True)
class Queues(Sharing[Key]):
    """Shares the cluster by the Queue objects, once there is one."""

    # The engine tries every pod again when a Queue, or a Namespace's choice of one, changes.
    watches = (QUEUE, NAMESPACE, DISRUPTION_BUDGET)
    follows = (SET_ASIDE,)
    is_rechecked = False

    def key(self, pod: Pod, cluster: Cluster, now: float) -> Key | Hold | None:
        queues, shares = cluster.objects(QUEUE), cluster.shares
        if queues.fault and (pod.labels.get(QUEUE_LABEL) or shares.inherited(pod.namespace)):
            return Hold(f"Berth cannot read the Queues: {queues.fault}", reason=WAITING_FOR_QUEUE)
        if not queues.by_key:
            return None
        lodging = shares.lodging(pod)
        if lodging.mistake:
            return Hold(lodging.mistake, reason=WAITING_FOR_QUEUE)
        if (queue := lodging.share) is None:
            return Key()
        gang = pod.gang.gang if pod.gang and queue.capped else None
        return Key(queue.name, asked_by(pod.requests), gang)

    def filter(self, key: Key, rows: Rows) -> Iterator[tuple[Reason, Mask]]:
        for excess in _excesses(key, rows.cluster)[:1]:
            text = f"node(s) were beyond the max of queue {excess.share.name}"
            yield Reason(text, True, _FREED), rows.filled(True)

    def shortfalls(self, key: Key, rows: Rows) -> tuple[Shortfall, ...] | None:
        return None if _excesses(key, rows.cluster) else ()

    def minds(self, key: Key, other: Pod, cluster: Cluster) -> bool:
        """A nominee is charged already, wherever it is tried."""
        queue = _queue(key, cluster)
        is_capped = queue is not None and _is_under(other, queue.capped[-1:], cluster)
        return is_capped and other.key not in cluster.holds.by_key

    def wakes(self, key: Key, change: Change, standing: Standing) -> bool:
        """Besides what lifts a cap, that is what may give the pod a victim."""
        cluster, other = change.cluster, change.pod
        queue = _queue(key, cluster)
        if change.kind in (QUEUE, NAMESPACE) or not cluster.shares.is_active:
            return False
        claim = claim_of(queue, key.asked, cluster) if queue and standing.may_evict else None
        outranks = standing.may_evict and lowest_priority(cluster.pods) < standing.priority
        if change.what is Changed.POD_CAME and other is not None:  # a queue may borrow now
            theirs = cluster.shares.queue_of(other)
            is_exposed = theirs is not None and any(each.guaranteed for each in theirs.chain)
            if claim:
                return is_exposed and not _is_under(other, (claim,), cluster)
            return is_exposed and outranks and queue is None
        if claim or (outranks and other is None):
            return True
        if queue is None or not queue.capped:
            return False
        if change.kind is SET_ASIDE:
            return change.old is not None and not _excesses(key, cluster)
        if other is None or not _is_under(other, queue.capped[-1:], cluster):
            return False
        # A nominee's own hold is part of the use, so the sum says nothing of it.
        full = tuple(each.share for each in _excesses(key, cluster))
        may_help = outranks or bool(cluster.holds.by_key)
        return not full or (may_help and _is_under(other, full, cluster))


def _queue(key: Key, cluster: Cluster) -> Share | None:
    return cluster.shares.tree.shares.get(key.queue) if key.queue else None


def _excesses(key: Key, cluster: Cluster) -> list[Excess]:
    queue = _queue(key, cluster)
    return excesses(queue, key.asked, cluster, key.gang) if queue else []


def _is_under(pod: Pod, shares: tuple[Share, ...], cluster: Cluster) -> bool:
    charged = cluster.shares.lodging(pod).share if shares else None
    return charged is not None and any(share in charged.chain for share in shares)
