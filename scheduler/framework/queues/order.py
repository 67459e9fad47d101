"""The order in which pods are tried, where tenants or queues share the cluster."""

from collections.abc import Iterator

from scheduler.framework.queue_order import Ordering, QueuePlugin, Unit, rank_of
from scheduler.framework.queues.branch import Branch
from scheduler.framework.queues.contracts import TenantOrder
from scheduler.framework.queues.ranks import Path, Ranks, Route
from scheduler.model.groupings import Namespace
from scheduler.model.pod import Pod
from scheduler.model.queue import Order
from scheduler.state.cluster import Cluster
from scheduler.state.queues.jobs import group_of
from scheduler.state.queues.tree import Share, Tree

_DIRECT, _ANYONE = "its own pods", "anyone"  # keys that no queue or tenant can have


class FairOrder(Ordering):
    """One of those that share `ranks` must hear of each change."""

    def __init__(self, plugin: QueuePlugin, cluster: Cluster, ranks: Ranks) -> None:
        self._plugin, self._cluster, self._ranks = plugin, cluster, ranks
        self._tenants = plugin if isinstance(plugin, TenantOrder) else None
        self._queued = Branch(None, None, ranks.by_age)
        self._outside = Branch(None, None, ranks.by_age)
        self._leaf_of: dict[int, Branch] = {}  # by arrival
        self._tree: Tree | None = None
        self._paths: dict[Share, Path] = {}
        self._nodes_as_of, self._touches, self._regroupings = -1, ranks.touches, ranks.regroupings

    def __len__(self) -> int:
        return len(self._leaf_of)

    def units(self) -> Iterator[Unit]:
        return (leaf.pods[arrival].unit for arrival, leaf in self._leaf_of.items())

    def push(self, unit: Unit) -> None:
        self.discard(unit)
        is_queued, path = self._route(unit.pod)
        branch = self._queued if is_queued else self._outside
        for key, ranking in path:
            branch = branch.child(key, ranking)
        self._leaf_of[unit.arrival] = branch
        by_age = self._is_by_age(unit.pod)
        if by_age:
            self._ranks.note_birth(unit)
        unit.seniority = (*self._ranks.seniority(unit), unit.pod.created) if by_age else ()
        # Under FIFO the jobs share a lane, in which the most senior goes first.
        is_fifo = by_age and path[-1][1] == self._ranks.by_age
        unit.lane = tuple([key for key, _ in (path[:-1] if is_fifo else path)])
        branch.push(unit, rank_of(self._plugin, unit), unit.pod.created if by_age else 0.0)

    def discard(self, unit: Unit) -> None:
        if (leaf := self._leaf_of.pop(unit.arrival, None)) is not None:
            leaf.discard(unit)

    def first(self) -> Unit | None:
        """Between a pod in a queue and one in none, priority decides before use does."""
        self._catch_up()
        queued, outside = self._queued.refresh(), self._outside.refresh()
        if queued is None or outside is None or (top := self._queued.top) is None:
            head = queued or outside
        elif queued.rank != outside.rank:
            head = min(queued, outside)
        else:
            used = self._cluster.shares.tree.outside.used
            is_behind = self._ranks.as_weight_one(self._outside, used) > top.ranking(top, queued)
            head = queued if is_behind else outside
        return head.unit if head else None

    def reorder(self) -> None:
        units = list(self.units())
        self._queued = Branch(None, None, self._ranks.by_age)
        self._outside = Branch(None, None, self._ranks.by_age)
        self._leaf_of.clear()
        self._paths.clear()
        for unit in units:
            self.push(unit)

    def namespace_changed(self, old: Namespace | None, new: Namespace | None) -> None:
        self._ranks.regroupings += self._tenants is not None and self._tenants.regroups(old, new)

    def use_changed(self, pod: Pod) -> None:
        shares = self._cluster.shares
        self._ranks.touch(route := self._route(pod))
        if not route[0] and shares.is_active and (charged := shares.lodging(pod).share):
            self._ranks.touch((True, self._path_to(charged)))

    def tried(self, pod: Pod, *, is_placed: bool) -> None:
        is_queued, path = route = self._route(pod)
        if is_placed and not is_queued and self._tenants:
            self._ranks.take_turn(path[0][0])
            self._ranks.touch(route)
        branch: Branch | None = self._nearest(route)
        if branch is not None:
            branch.touch()
        while branch is not None:
            branch.refusals = 0 if is_placed else branch.refusals + 1
            branch = branch.parent

    def _catch_up(self) -> None:
        shares, position = self._cluster.shares, self._cluster.nodes.log.position
        tree = shares.tree if shares.is_active else None
        if tree is not self._tree or self._regroupings != self._ranks.regroupings:
            self._tree, self._regroupings = tree, self._ranks.regroupings
            self.reorder()
        touched, self._touches = self._ranks.touched_since(self._touches), self._ranks.touches
        for route in touched or ():
            self._nearest(route).touch()
        if touched is None or position != self._nodes_as_of:  # shares are of the nodes' total
            self._nodes_as_of = position
            self._queued.touch_all()
            self._outside.touch_all()
        if not self._outside.children:
            self._outside.refusals = 0

    def _is_by_age(self, pod: Pod) -> bool:
        is_pooled = self._tenants is not None and self._tenants.is_by_use
        return is_pooled or self._cluster.shares.queue_of(pod) is not None

    def _route(self, pod: Pod) -> Route:
        ranks, tenants = self._ranks, self._tenants
        if queue := self._cluster.shares.queue_of(pod):
            among_jobs = ranks.by_job_use if queue.spec.order is Order.FAIR else ranks.by_age
            return True, [*self._path_to(queue), (group_of(pod), among_jobs)]
        if tenants is None:
            return False, [(_ANYONE, ranks.by_turn)]
        if tenants.is_by_use:
            pool = pod.namespace, ranks.by_namespace_use
            return False, [pool, (group_of(pod), ranks.by_age)]
        return False, [(tenants.tenant(pod, self._cluster), ranks.by_turn)]

    def _path_to(self, queue: Share) -> Path:
        if (path := self._paths.get(queue)) is None:
            ranks, order, path = self._ranks, None, []
            for share in reversed(queue.chain):
                path.append((share, ranks.by_age if order is Order.FIFO else ranks.by_queue_use))
                order = share.spec.order
            if queue.children:
                path.append((_DIRECT, ranks.by_age if order is Order.FIFO else ranks.by_direct_use))
            self._paths[queue] = path
        return path

    def _nearest(self, route: Route) -> Branch:
        """As far along it as there are pods waiting."""
        branch = self._queued if route[0] else self._outside
        for key, _ in route[1]:
            if (child := branch.children.get(key)) is None:
                break
            branch = child
        return branch
