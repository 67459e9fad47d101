"""Pods from creation to deletion: the parts of the API server, the kubelet and their controller."""

import math
from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count

import msgspec
from msgspec.structs import replace

from scheduler.analysis.kubelet import admits
from scheduler.analysis.namespaces import assume_namespace
from scheduler.analysis.simulation.budgets import Budgets
from scheduler.analysis.simulation.claims import Claims, has_own_claims
from scheduler.analysis.simulation.life import Life, Lineage, Return, unplaced
from scheduler.analysis.simulation.meter import Meter
from scheduler.analysis.simulation.ordering import Ordering
from scheduler.analysis.simulation.result import Cause, Eviction, Placement
from scheduler.analysis.simulation.store import Store
from scheduler.analysis.workloads import Replica, workload_of_pod
from scheduler.analysis.workloads.identity import generated
from scheduler.engine.events import Gone, Seen
from scheduler.model.errors import BerthError
from scheduler.model.kinds import POD
from scheduler.model.pod import Pod
from scheduler.model.pod_template import DEFAULT_GRACE
from scheduler.model.snapshot import dig, key_of

_LONGEST_GRACE = 4e9


class Pods:
    """A pod that was running already gets a Life only when something happens to it."""

    def __init__(self, store: Store, claims: Claims, budgets: Budgets, meter: Meter) -> None:
        self._store, self._claims, self._budgets, self._meter = store, claims, budgets, meter
        self._placed = store.cluster.pods.by_key
        self.ordering = Ordering(store)
        self.waiting: dict[str, Life] = {}
        self.placements: list[Placement] = []
        self.evictions: list[Eviction] = []
        self._running: dict[str, Life] = {}
        self._agenda: list[tuple[float, int, Life]] = []
        self._serials = count()

    def expected(self) -> Iterator[Pod]:
        """Those that run or wait, when none is ending."""
        yield from self._placed.values()
        yield from (life.pod for life in self.waiting.values())

    def life_of(self, pod: Pod) -> Life:
        life = self.waiting.get(pod.key) or self._running.get(pod.key)
        if life is None:
            life = self._running[pod.key] = Life(pod, Lineage(pod.name, Return.of(pod)))
        return life

    def adopt(self, pod: Pod) -> None:
        """One that the cluster has, and that is pending."""
        life = self.waiting[pod.key] = Life(pod, Lineage(pod.name, Return.of(pod)))
        life.placement = Placement(pod.key, None)
        self.placements.append(life.placement)
        self.ordering.went_down(pod)
        self._show(life)

    def create_replica(self, replica: Replica, *, refusal: str = "", unserved: str = "") -> Life:
        """With a `refusal` it is never created, and if it is `unserved` no scheduler tries it."""
        pod = self._stored(replica)
        life = Life(pod, Lineage(pod.name, Return.of(pod), grace=_grace_of(replica.pod)))
        life.claims, life.set_aside = replica.claims, "" if pod.node_name else unserved
        self._budgets.count(pod, expected=+1)
        self._ask_for(life, refusal)
        return life

    def create(self, life: Life) -> None:
        self._budgets.count(life.pod, expected=+1)
        self._ask_for(life)

    def start(self, life: Life, node: str) -> None:
        following: Life | None = life
        while following is not None:  # a loop, as pods that name their node start at once
            following = self._start(following, node)
            node = following.pod.node_name if following else ""
            if following and not self._make(following):
                break

    def evict(self, life: Life, cause: Cause, by: Pod | None = None) -> None:
        """It ends when its grace period has, unless its node is lost."""
        pod, lineage = life.pod, life.lineage
        life.pod = replace(pod, terminating=True, preempted=by is not None)
        self._store.tell(Seen(POD, life.pod))
        if pod.terminating:
            return
        self._note(life, cause, by, is_lost=lineage.returns is Return.NEVER)
        self._budgets.count(pod, running=-1)
        self.ordering.went_down(pod)
        if lineage.grace is None:
            lineage.grace = _grace_of(self._store.snapshot.get("Pod", pod.key))
        grace = 0 if cause == "zoneLost" else lineage.grace
        ran = self._store.now - pod.start_time
        if lineage.duration is not None and lineage.duration - ran <= grace:
            self._budgets.count(pod, expected=-1)
            return  # it gets to finish
        self.set_timer(life, grace)
        life.is_cut_short = True
        life.is_followed = lineage.returns is Return.ONCE_GONE
        if lineage.returns is Return.AT_ONCE:
            self._ask_for(self._successor(life), life.why_not_replaced)
        elif lineage.returns is Return.NEVER:
            self._budgets.count(pod, expected=-1)

    def delete(self, life: Life, *, has_succeeded: bool = False) -> None:
        """At once. The engine keeps a member that has succeeded, as it counts for its gang."""
        pod = life.pod
        life.timer = -1
        was_running = self.waiting.pop(pod.key, None) is None
        if was_running:
            del self._running[pod.key]
            self._meter.count(pod, -1)
        if not pod.terminating:
            self._budgets.count(pod, running=-was_running, expected=-1)
        if life.placement is not None:
            life.placement.ended = self._store.elapsed
        if has_succeeded and pod.gang:
            self._store.tell(Seen(POD, replace(pod, finished=True, succeeded=True)))
        else:
            self._store.tell(Gone(POD, pod))
        self._claims.release(pod)
        if life.is_followed:
            self._ask_for(self._successor(life), life.why_not_replaced)

    def set_aside(self, life: Life, why: str) -> None:
        """It stays pending, but the engine forgets it until its timer, if it has one."""
        life.set_aside = why
        self._store.tell(Gone(POD, life.pod))

    def bring_back(self, life: Life) -> None:
        """One that was set aside."""
        life.set_aside, life.pod = "", replace(life.pod, unscheduled=None, nominated_node="")
        self._show(life)

    def set_timer(self, life: Life, seconds: float) -> None:
        life.timer = next(self._serials)
        heappush(self._agenda, (self._store.now + seconds, life.timer, life))

    def next_due(self) -> float:
        agenda = self._agenda
        while agenda and agenda[0][1] != agenda[0][2].timer:
            heappop(agenda)
        return agenda[0][0] if agenda else math.inf

    def run_next(self) -> None:
        """After `next_due`."""
        _, _, life = heappop(self._agenda)
        if life.set_aside:
            self.bring_back(life)
        else:
            self.delete(life, has_succeeded=not life.is_cut_short)

    def _ask_for(self, life: Life, refusal: str = "") -> None:
        key = life.pod.key
        if key in self.waiting or key in self._placed:
            raise BerthError(f"there would be two pods named {key}")
        self.waiting[key], life.is_created = life, False
        life.placement = Placement(key, self._store.elapsed)
        self.placements.append(life.placement)
        if refusal:
            life.set_aside = f"Not created: {refusal}."
        elif (first := self.ordering.asked_for(life)) and self._make(first):
            self.start(first, first.pod.node_name)

    def _make(self, life: Life) -> bool:
        """True if it names its node, and the kubelet there admits it."""
        pod, cluster = life.pod, self._store.cluster
        life.is_created = True
        self._claims.create(life.claims)
        if not pod.node_name:
            self._show(life)
            return False
        if admits(pod, cluster):
            return True
        self._note(life, "rejected", None, is_lost=True)
        self.delete(life)
        return False

    def _show(self, life: Life) -> None:
        if life.set_aside:
            return
        engine = self._store.engine
        assume_namespace(life.pod.namespace, engine.cluster, self._store.snapshot)
        if life.pod.scheduler_name not in engine.deciders:
            life.pod = replace(life.pod, scheduler_name=engine.settings.profiles[0].name)
        self._store.tell(Seen(POD, life.pod))

    def _start(self, life: Life, node: str) -> Life | None:
        store, lineage = self._store, life.lineage
        pod = life.pod = replace(
            life.pod,
            node_name=node,
            start_time=store.now,
            nominated_node="",
            unscheduled=None,
            starting=False,
        )
        self._running[pod.key] = self.waiting.pop(pod.key)
        lineage.was_pending = False
        assert life.placement is not None
        life.placement.node, life.placement.started = node, store.elapsed
        store.tell(Seen(POD, pod))
        self._meter.count(pod, +1)
        self._budgets.count(pod, running=+1)
        if lineage.duration is not None:
            self.set_timer(life, lineage.duration)
        return self.ordering.came_up(pod)

    def _successor(self, life: Life) -> Life:
        pod, lineage, store = life.pod, life.lineage, self._store
        number, lineage.replacements = lineage.replacements, lineage.replacements + 1
        keeps_name = lineage.returns is Return.ONCE_GONE
        if not has_own_claims(pod):
            name = pod.name if keeps_name else generated(f"{lineage.first_name}-", number)
            return Life(unplaced(pod, name, store.next_version(), store.now), lineage)
        if lineage.successors is None:
            document = store.snapshot.get("Pod", pod.key) or {}
            lineage.successors = workload_of_pod(document, store.snapshot)
        replica = lineage.successors.replica(0 if keeps_name else number)
        return Life(self._stored(replica), lineage, replica.claims)

    def _stored(self, replica: Replica) -> Pod:
        key, json = key_of(replica.pod), msgspec.json.encode(replica.pod)
        pod: Pod = self._store.parse("Pod", key, json)
        if has_own_claims(pod):
            self._store.snapshot.of("Pod")[key] = json
        return replace(pod, created=self._store.now)

    def _note(self, life: Life, cause: Cause, by: Pod | None, *, is_lost: bool) -> None:
        pod, at = life.pod, self._store.elapsed
        self.evictions.append(
            Eviction(pod.key, pod.node_name, at, cause, by.key if by else None, is_lost, False)
        )


def _grace_of(pod: object) -> float:
    seconds = dig(pod, "spec", "terminationGracePeriodSeconds")
    return min(max(seconds, 0), _LONGEST_GRACE) if isinstance(seconds, int) else DEFAULT_GRACE
