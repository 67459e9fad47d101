"""What each queue uses. Nothing is counted until someone asks."""

from collections.abc import Callable, Iterable, Set
from functools import lru_cache
from typing import NamedTuple

from scheduler.model.groupings import Namespace
from scheduler.model.pod import Pod
from scheduler.model.queue import DEFAULT_QUEUE, QUEUE_LABEL, QueueSpec
from scheduler.model.requests import PODS, Amounts, Requests
from scheduler.state.nodes import NodeTable
from scheduler.state.objects import Objects
from scheduler.state.placements import Placements
from scheduler.state.queues.backing import Unbacked, find_unbacked
from scheduler.state.queues.lodging import Address, Lodging, address_of, lodge
from scheduler.state.queues.tree import Share, Tree, Use

_MAX_LODGINGS = 65_536


@lru_cache(maxsize=4096)
def asked_by(requests: Requests) -> Amounts:
    return (*requests.amounts, (PODS, 1))


class _Account(NamedTuple):
    """Kept by address, so that a new tree is filled without a look at any pod."""

    used: Use
    settled: Use


class _Signed:
    def __init__(self, charge: Callable[[Pod, int], None]) -> None:
        self._charge = charge

    def add(self, pod: Pod, row: int) -> None:
        self._charge(pod, +1)

    def remove(self, pod: Pod, row: int) -> None:
        self._charge(pod, -1)


class Shares:
    def __init__(
        self,
        nodes: NodeTable,
        pods: Placements,
        holds: Placements,
        queues: Objects[QueueSpec],
        namespaces: Objects[Namespace],
    ) -> None:
        self._nodes, self._pods, self._holds = nodes, pods, holds
        self._queues, self._namespaces = queues, namespaces
        self.manages: Callable[[str], bool] = lambda scheduler_name: False
        # Pods that got in by reclaiming, with the queue whose guarantee they used.
        self.reclaimers: dict[str, str] = {}
        self.orphaned: set[Address] = set()  # they were in the default queue when it was deleted
        self._tree: Tree | None = None
        self._accounts: dict[Address, _Account] = {}
        self._lodgings: dict[Address, Lodging] = {}
        self._is_counting = False
        self._unbacked: tuple[Tree | None, int, Unbacked] = None, 0, {}

    @property
    def is_active(self) -> bool:
        return bool(self._queues.by_key)

    @property
    def tree(self) -> Tree:
        """Another object after each change to a Queue, or to a Namespace's choice of one."""
        return self._tree or self._grow()

    def note_orphans(self) -> None:
        """Call it just before the default queue goes."""
        if lost := self.tree.shares.get(DEFAULT_QUEUE):
            self.orphaned = {each for each in self._accounts if self.lodging_at(each).queue is lost}

    def outdate(self) -> None:
        if DEFAULT_QUEUE in self._queues.by_key or not self.is_active:
            self.orphaned.clear()
        self._tree = None
        self._lodgings.clear()

    def lodging(self, pod: Pod) -> Lodging:
        return self.lodging_at(address_of(pod))

    def lodging_at(self, address: Address) -> Lodging:
        if (found := self._lodgings.get(address)) is None:
            tree, is_managed = self.tree, self.manages(address[2])
            found = Lodging(is_managed=is_managed)
            if self.is_active:
                found = lodge(address, self.inherited(address[0]), tree, is_managed=is_managed)
            if len(self._lodgings) >= _MAX_LODGINGS:
                self._lodgings.clear()
            self._lodgings[address] = found
        return found

    def queue_of(self, pod: Pod) -> Share | None:
        return self.lodging(pod).queue if self._queues.by_key else None

    def is_charged_to_any(self, pod: Pod, shares: Set[Share]) -> bool:
        share = self.lodging(pod).share if shares else None
        return share is not None and not shares.isdisjoint(share.chain)

    def queue_name_of(self, pod: Pod) -> str:
        queue = self.queue_of(pod)
        return queue.name if queue else ""

    def inherited(self, namespace: str) -> str:
        return queue_named_by(self._namespaces.by_key.get(namespace))

    def total(self, resource: str) -> int:
        """What the nodes offer."""
        total: int = self._nodes.derived(_total, self._nodes, resource)
        return total

    def dominant_share(self, use: Use) -> float:
        """The largest fraction of the cluster that it is of any one resource."""
        largest = 0.0
        for resource, amount in use.items():
            if (total := self.total(resource)) and amount > largest * total:
                largest = amount / total
        return largest

    @property
    def unbacked(self) -> Unbacked:
        as_of = self.tree, self._nodes.log.position
        if self._unbacked[:2] != as_of:
            self._unbacked = (*as_of, find_unbacked(self.tree, self.total))
        return self._unbacked[2]

    def _grow(self) -> Tree:
        if not self._is_counting:
            self._start_counting()
        self._tree = tree = Tree(self._queues.by_key.values())
        for address, account in self._accounts.items():
            self._charge_tree(tree, address, account.used.items(), account.settled.items(), +1)
        return tree

    def _start_counting(self) -> None:
        self._is_counting = True
        for pod in self._pods.by_key.values():
            self._charge(pod, +1, is_placed=True)
        for pod in self._holds.by_key.values():
            self._held(pod, +1)
        self._pods.listen(_Signed(self._placed))
        self._holds.listen(_Signed(self._held))

    def _placed(self, pod: Pod, sign: int) -> None:
        """A pod that is placed while it still has a hold counts once."""
        self._charge(pod, sign, is_placed=True)
        if holder := self._holds.by_key.get(pod.key):
            self._charge(holder, -sign, is_placed=False)

    def _held(self, pod: Pod, sign: int) -> None:
        if pod.key not in self._pods.by_key:
            self._charge(pod, sign, is_placed=False)

    def _charge(self, pod: Pod, sign: int, *, is_placed: bool) -> None:
        address, asked = address_of(pod), asked_by(pod.requests)
        settled = asked if is_placed and not pod.terminating else ()
        if (account := self._accounts.get(address)) is None:
            account = self._accounts[address] = _Account(Use(), Use())
        account.used.add(asked, sign)
        account.settled.add(settled, sign)
        if not (account.used or account.settled):
            del self._accounts[address]
        if self._tree is not None:
            self._charge_tree(self._tree, address, asked, settled, sign)

    def _charge_tree(
        self,
        tree: Tree,
        address: Address,
        used: Iterable[tuple[str, int]],
        settled: Iterable[tuple[str, int]],
        sign: int,
    ) -> None:
        lodging = self.lodging_at(address)
        share = lodging.share or tree.outside
        share.direct.add(used, sign)
        for each in share.chain:
            each.used.add(used, sign)
            if each.guaranteed and not lodging.mistake:
                each.settled.add(settled, sign)


def queue_named_by(namespace: Namespace | None) -> str:
    return namespace.labels.get(QUEUE_LABEL, "") if namespace else ""


def _total(nodes: NodeTable, resource: str) -> int:
    return sum(nodes.allocatable.columns[resource].tolist())
