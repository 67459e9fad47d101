"""The loop: the engine steps, its actions are answered, and the clock jumps to what is next."""

import math
from collections import Counter
from collections.abc import Callable

from msgspec.structs import replace

from scheduler.analysis.simulation.budgets import Budgets
from scheduler.analysis.simulation.claims import Claims
from scheduler.analysis.simulation.life import Life
from scheduler.analysis.simulation.meter import Meter
from scheduler.analysis.simulation.pods import Pods
from scheduler.analysis.simulation.scenario import Scenario
from scheduler.analysis.simulation.store import Store
from scheduler.engine.actions import SCHEDULER_ERROR, Action, Bind, Evict, Fence, Patch, Report
from scheduler.engine.events import Done, Seen
from scheduler.framework.profile import Settings
from scheduler.model.errors import BerthError
from scheduler.model.kinds import POD
from scheduler.model.node_pods import comes_with_its_node
from scheduler.model.pod import Pod
from scheduler.model.requests import CPU, MEMORY, PODS, is_tracked
from scheduler.model.snapshot import Snapshot, dig

MAX_PREEMPTIONS = 100  # by one pod and its replacements
MAX_RELEASES = 100  # of one pod and its replacements
MAX_ERRORS = 3  # of one pod
MAX_RESOURCES = 24  # that are metered

_SECONDS_AFTER_ERROR = 10.0
_MAX_STEPS_PER_POD = 1000  # at one instant
_WORK = 10  # of scheduling a pod, where reading one is 1


class Run:
    """It begins with the cluster as it is, brought to rest."""

    def __init__(
        self,
        snapshot: Snapshot,
        scenario: Scenario,
        settings: Settings,
        progress: Callable[[int, int], None],
    ) -> None:
        self.store = store = Store(snapshot, settings)
        self.cluster = store.cluster
        self.claims, self.budgets = Claims(store), Budgets(store)
        self.meter = Meter(self._resources(scenario))
        self.pods = Pods(store, self.claims, self.budgets, self.meter)
        self.conditions: dict[str, Report] = {}  # the latest of each member of a gang
        self._progress, self._tried, self._loaded = progress, 0, len(store.snapshot.of("Pod"))
        self._foreseen = len(scenario.trace) + sum(each.count for each in scenario.workloads)
        self._load_pods()
        self.budgets.define(sorted(store.snapshot.of("PodDisruptionBudget")), self.pods.expected())
        self.claims.volumes.reconcile_all()
        self.rest()
        for life in self.pods.waiting.values():
            life.lineage.was_pending = True
        for eviction in self.pods.evictions:
            eviction.is_before_scenario = True

    def rest(self) -> None:
        """Goes on until nothing more can happen."""
        self.settle()
        self.pass_time(math.inf)

    def pass_time(self, until: float) -> None:
        """Does all that is due up to then."""
        store, pods = self.store, self.pods
        while True:
            own, engines = pods.next_due(), store.engine.next_timer()
            due = own if engines is None else min(own, engines)
            if due > until or due == math.inf:
                return
            store.move_clock(due)
            if own == due:
                pods.run_next()
            self.settle(may_be_idle=own != due)

    def settle(self, *, may_be_idle: bool = False) -> None:
        """Does all that takes no time. An engine's timer that moves no pod is not measured."""
        store, engine, pods = self.store, self.store.engine, self.pods
        steps = 0
        while True:
            has_worked, actions = engine.step(store.now), engine.take_actions()
            if actions:
                self._perform(actions)
            elif not has_worked:
                break
            steps += 1
            if steps > _MAX_STEPS_PER_POD * (1 + len(pods.placements)):
                raise BerthError(f"the scheduler never comes to rest, {store.elapsed:g} s in")
        if not may_be_idle or self.meter.has_news(len(pods.waiting)):
            self.meter.sample(store.elapsed, len(pods.waiting))

    def _perform(self, actions: list[Action]) -> None:
        store, pods = self.store, self.pods
        preemptors: dict[str, None] = {}
        failed: list[Report] = []
        for action in actions:
            if isinstance(action, Bind):
                store.tell(Done(action))
                pods.start(pods.waiting[action.pod.key], action.node)
                self._advance(action.pod)
            elif isinstance(action, Report | Fence):
                store.tell(Done(action, store.next_version()))
                self._advance(action.pod)
                if isinstance(action, Report) and action.pod.gang:
                    self.conditions[action.pod.key] = action
                if isinstance(action, Report) and action.reason == SCHEDULER_ERROR:
                    failed.append(action)
            elif isinstance(action, Evict) and action.why:
                store.tell(Done(action))
                self._release(pods.life_of(action.pod))
            elif isinstance(action, Evict):
                store.tell(Done(action))
                pods.evict(pods.life_of(action.pod), "preempted", action.preemptor)
                preemptors[action.preemptor.key] = None
            elif isinstance(action, Patch):
                store.perform(action)
                self.claims.patched(action)
        for report in failed:
            self._failed(pods.waiting[report.pod.key], report.message)
        for life in filter(None, map(pods.waiting.get, preemptors)):
            life.lineage.preemptions += 1
            if life.lineage.preemptions >= MAX_PREEMPTIONS:
                why = f"Given up after {MAX_PREEMPTIONS} preemptions: its victims keep coming back."
                pods.set_aside(life, why)

    def _release(self, life: Life) -> None:
        life.lineage.releases += 1
        if life.lineage.releases >= MAX_RELEASES:
            life.why_not_replaced = f"given up after its gang was released {MAX_RELEASES} times"
        self.pods.evict(life, "released")

    def _failed(self, life: Life, message: str) -> None:
        """The engine would try it every few seconds for ever."""
        self.pods.set_aside(life, message)
        life.errors += 1
        if life.errors < MAX_ERRORS:
            self.pods.set_timer(life, _SECONDS_AFTER_ERROR)

    def _advance(self, pod: Pod) -> None:
        self._tried += pod.unscheduled is None
        total = max(self._foreseen, len(self.pods.placements), self._tried)
        self._progress(self._loaded + self._tried * _WORK, self._loaded + total * _WORK)

    def _load_pods(self) -> None:
        """Those that are ending count as gone, and those that are starting as started."""
        store, pending, ending = self.store, [], []
        for done, (key, json) in enumerate(sorted(store.snapshot.of("Pod").items())):
            pod: Pod = store.parse("Pod", key, json)
            if pod.terminating or pod.finished:
                ending.append(pod)
                if pod.finished:  # for the history
                    store.tell(Seen(POD, pod))
            elif pod.node_name:
                store.tell(Seen(POD, replace(pod, starting=False) if pod.starting else pod))
            else:
                pending.append(pod)
            self._progress(done, self._loaded + self._foreseen * _WORK)
        for row, node in enumerate(self.cluster.nodes.at):
            if node is not None:
                self.meter.set_node(node.name, node.allocatable, self.cluster.pods.on(row))
        placed = self.cluster.pods.by_key.values()
        self.meter.shapes.update(pod.requests for pod in placed if not comes_with_its_node(pod))
        for pod in ending:
            self.claims.release(pod)
        for pod in sorted(pending, key=lambda each: each.created):
            self.pods.adopt(pod)

    def _resources(self, scenario: Scenario) -> list[str]:
        """Those that the most nodes have."""
        rooms = [node.allocatable for node in self.cluster.nodes.at if node is not None]
        counts = Counter(name for room in rooms for name, amount in room.items() if amount)
        for node in (each for each in scenario.objects if each["kind"] == "Node"):
            counts.update(filter(is_tracked, dig(node, "status", "allocatable") or ()))
        others = sorted(counts.keys() - {CPU, MEMORY, PODS}, key=lambda name: (-counts[name], name))
        return [CPU, MEMORY, *sorted(others[: MAX_RESOURCES - 3]), PODS]
