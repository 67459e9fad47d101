"""Each queue's standing: the one source of its status, `berth queues`, the page and metrics."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from scheduler.model.kinds import QUEUE
from scheduler.model.pod import Pod
from scheduler.model.queue import DEFAULT_QUEUE, QueueSpec
from scheduler.state.cluster import Cluster
from scheduler.state.queues.backing import find_unbacked
from scheduler.state.queues.lodging import address_of
from scheduler.state.queues.tree import Fault, Share

_ANY_AMOUNT = 2**128


class QueueReport(NamedTuple):
    """Its figures include those of the queues below it."""

    spec: QueueSpec
    depth: int
    used: dict[str, int]  # by placed and nominated pods
    share: float  # the largest fraction of the cluster that it uses of any one resource
    pending: int
    fault: Fault | None = None  # why no pod can use it
    overpromise: Fault | None = None  # why its guarantee evicts nobody


def report_queues(
    cluster: Cluster, pending: Iterable[Pod], *, has_nodes: bool = True
) -> list[QueueReport]:
    """Parents come before their children, and siblings by name. Unusable queues come last."""
    shares = cluster.shares
    if not shares.is_active:
        return []
    tree, unbacked, waiting = shares.tree, shares.unbacked, _count_waiting(cluster, pending)
    if not has_nodes:  # then no guarantee is known to be above the cluster
        unbacked = find_unbacked(tree, lambda _: _ANY_AMOUNT)
    reports = []
    for share in _descend(tree.tops):
        broken = list(unbacked.get(share, {}).values())
        text = "; ".join(each.text for each in broken)
        reports.append(
            QueueReport(
                share.spec,
                len(share.chain) - 1,
                dict(sorted(share.used.items())),
                shares.dominant_share(share.used),
                waiting[share.name],
                overpromise=Fault(broken[0].reason, text) if broken else None,
            )
        )
    specs = cluster.objects(QUEUE).by_key
    for name, fault in sorted(tree.faults.items()):
        reports.append(QueueReport(specs[name], 0, {}, 0.0, waiting[name], fault))
    return reports


def _descend(shares: list[Share]) -> Iterator[Share]:
    for share in sorted(shares, key=lambda each: each.name):
        yield share
        yield from _descend(share.children)


def _count_waiting(cluster: Cluster, pending: Iterable[Pod]) -> Counter[str]:
    shares = cluster.shares
    waiting: Counter[str] = Counter()
    for address, count in Counter(map(address_of, pending)).items():
        lodging = shares.lodging_at(address)
        if queue := lodging.queue:
            waiting.update({each.name: count for each in queue.chain})
        elif lodging.mistake and lodging.is_managed:
            namespace, label, *_ = address
            if (
                named := label or shares.inherited(namespace) or DEFAULT_QUEUE
            ) in shares.tree.faults:
                waiting[named] += count
    return waiting
