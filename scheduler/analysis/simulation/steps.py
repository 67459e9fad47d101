"""The steps of a scenario. Each leaves the cluster at rest."""

import math
from collections import deque
from collections.abc import Collection, Iterator, Sequence

import msgspec
from msgspec.structs import replace

from scheduler.analysis.new_nodes import daemon_sets, needs_a_copy
from scheduler.analysis.simulation.budgets import Budget
from scheduler.analysis.simulation.life import Life, Lineage, Return, unplaced
from scheduler.analysis.simulation.result import Blocked
from scheduler.analysis.simulation.run import Run
from scheduler.analysis.simulation.scenario import Arrival, Scenario
from scheduler.analysis.workloads import Quotas
from scheduler.engine.events import Seen
from scheduler.model.affinity import parse_affinity
from scheduler.model.kinds import NODE
from scheduler.model.labels import HOSTNAME, Selector
from scheduler.model.node import Node
from scheduler.model.node_pods import comes_with_its_node
from scheduler.model.pod import Pod
from scheduler.model.pod_template import DEFAULT_GRACE
from scheduler.model.snapshot import Document, key_of
from scheduler.model.taints import HARD_EFFECTS, Taint

_UNREACHABLE = tuple(Taint("node.kubernetes.io/unreachable", "", each) for each in HARD_EFFECTS)


def apply_objects(run: Run, objects: Sequence[Document]) -> None:
    """All but the nodes."""
    store, budgets = run.store, []
    for document in objects:
        kind, key = document["kind"], key_of(document)
        if kind != "Node":
            store.put(document)
        if kind == "PodDisruptionBudget":
            budgets.append(key)
    if objects:
        run.budgets.define(budgets, run.pods.expected())
        run.claims.volumes.reconcile_all()
        run.rest()


def add_nodes(run: Run, scenario: Scenario, quotas: Quotas) -> None:
    """They are cordoned until their DaemonSets' pods have had their turn."""
    store, cluster = run.store, run.cluster
    written = [("", [each]) for each in scenario.objects if each["kind"] == "Node"]
    if not written and not scenario.added:
        return
    daemons, nodes = daemon_sets(store.snapshot), []
    for model, (document, *companions) in (*written, *scenario.added):
        name = key_of(document)
        node: Node = store.parse("Node", name, msgspec.json.encode(document))
        is_new = cluster.node(name) is None
        nodes.append(node)
        store.snapshot.put(document)
        _set_node(run, replace(node, unschedulable=True), is_in_service=True)
        for each in companions:
            store.put(each)
        for daemon in daemons.values() if is_new else ():
            if replica := daemon.replica_for(node):
                run.pods.create_replica(replica, refusal=quotas.charge(replica.pod))
        for pod in _pods_on(run, model):
            if needs_a_copy(pod, daemons):
                _copy_to(run, pod, name)
    run.settle()
    for node in nodes:
        store.tell(Seen(NODE, node))
    run.rest()


def lose_nodes(run: Run, names: Collection[str]) -> None:
    """Their Node objects stay, as in an outage, and so still count for topology spread."""
    for node in filter(None, map(run.cluster.node, names)):
        dead = replace(node, taints=node.taints + _UNREACHABLE, allocatable={})
        _set_node(run, dead, is_in_service=False)
    for pod in [pod for name in names for pod in _pods_on(run, name)]:
        if comes_with_its_node(pod):
            run.pods.delete(run.pods.life_of(pod))
        else:
            life = run.pods.life_of(pod)
            life.why_not_replaced = _why_it_lingers(pod)
            run.pods.evict(life, "zoneLost")
    if names:
        run.rest()


def _why_it_lingers(pod: Pod) -> str:
    """No kubelet confirms that it has ended, and some controllers wait for that."""
    until = "until its node is deleted or tainted node.kubernetes.io/out-of-service"
    tolerating = [each for each in pod.tolerations if each.tolerates(_UNREACHABLE[-1])]
    if tolerating and tolerating[0].toleration_seconds is None:
        return "the pod in the lost zone tolerates an unreachable node for ever, and is not evicted"
    if pod.owner is not None and pod.owner.kind == "StatefulSet":
        return (
            f"a StatefulSet's pod in the lost zone stays Terminating, and is not replaced {until}"
        )
    return ""


def drain(run: Run, names: Collection[str]) -> list[Blocked]:
    """Cordons them all, then evicts in waves, as far as budgets allow."""
    for node in filter(None, map(run.cluster.node, names)):
        _set_node(run, replace(node, unschedulable=True), is_in_service=False)
    queues: dict[tuple[Budget, ...], deque[Life]] = {}
    for pod in (pod for name in names for pod in _pods_on(run, name)):
        if not comes_with_its_node(pod):
            budgets = tuple(sorted(run.budgets.covering(pod), key=lambda each: each.key))
            queues.setdefault(budgets, deque()).append(run.pods.life_of(pod))
    is_moving = bool(names)
    while is_moving:
        is_moving = False
        for budgets, queue in queues.items():
            while queue and len(budgets) <= 1 and all(each.slack > 0 for each in budgets):
                if not (life := queue.popleft()).pod.terminating:
                    run.pods.evict(life, "drained")
                is_moving = True
        run.rest()
    return [
        Blocked([each.key for each in budgets], staying)
        for budgets, queue in queues.items()
        if (staying := [life.pod.key for life in queue if not life.pod.terminating])
    ]


def replay(run: Run, trace: Sequence[Arrival]) -> None:
    """Pods that end at some time make way for those that arrive at it."""
    store, start = run.store, run.store.now
    for at, duration, name, shape in trace:
        run.pass_time(start + at)
        store.move_clock(start + at)
        pod = unplaced(shape, name, store.next_version(), store.now)
        run.pods.create(Life(pod, Lineage(name, Return.ONCE_GONE, duration, DEFAULT_GRACE)))
        run.settle()
    run.pass_time(math.inf)


def ask_gangs_again(run: Run) -> None:
    """Their conditions may be from long ago, so the engine is shown their members afresh."""
    waiting = run.pods.waiting.values()
    members = [each for each in waiting if each.pod.gang and each.is_created and not each.set_aside]
    for life in members:
        run.pods.set_aside(life, "")
    run.settle(may_be_idle=True)
    for life in members:
        run.pods.bring_back(life)
    run.settle(may_be_idle=True)
    run.pass_time(math.inf)


def _set_node(run: Run, node: Node, *, is_in_service: bool) -> None:
    run.store.tell(Seen(NODE, node))
    room = node.allocatable if is_in_service else None
    run.meter.set_node(node.name, room, _pods_on(run, node.name))


def _pods_on(run: Run, name: str) -> Iterator[Pod]:
    pods = run.cluster.pods.on(run.cluster.nodes.row_of.get(name, -1))
    return iter(sorted(pods, key=lambda pod: pod.key))


def _copy_to(run: Run, pod: Pod, node: str) -> None:
    """For a static pod, or one whose DaemonSet is not known. Its claims stay behind."""
    name = f"{pod.name}-{node}"
    copy = replace(
        unplaced(pod, name, run.store.next_version(), run.store.now),
        node_name=node,
        node_selector=Selector.of({HOSTNAME: node}),
        affinity=parse_affinity(b"null", pod.namespace)[0],
        claimed_volumes=(),
        device_claims=(),
    )
    run.pods.create(Life(copy, Lineage(name, Return.of(pod))))
