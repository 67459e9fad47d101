"""What applying a workload does to the pods that it has already."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

import msgspec

from scheduler.analysis.workloads.mould import Replica
from scheduler.analysis.workloads.owners import controllers_of, pods_of
from scheduler.analysis.workloads.templates import has_same_template, is_like
from scheduler.analysis.workloads.workload import Workload
from scheduler.model.amounts import counted
from scheduler.model.node import Node
from scheduler.model.pod import Pod, parse_pod
from scheduler.model.snapshot import Snapshot, dig, key_of


@dataclass
class Rollout:
    workload: Workload
    count: int  # of its pods in the end; 0 for a DaemonSet
    staying: list[Pod] = field(default_factory=list)
    going: list[Pod] = field(default_factory=list)  # before any comes
    outlasting: list[Pod] = field(default_factory=list)  # go once the first new one is placed
    note: str = ""

    def coming(self, nodes: Iterable[Node]) -> Iterator[Replica]:
        workload = self.workload
        if workload.kind == "DaemonSet":
            served = {name for pod in self.staying for name in _nodes_of(pod)}
            return filter(None, (workload.replica_for(n) for n in nodes if n.name not in served))
        taken = {pod.key for pod in self.staying}
        replicas = map(workload.replica, range(self.count))
        free = (each for each in replicas if not taken or key_of(each.pod) not in taken)
        return islice(free, max(0, self.count - len(taken)))

    @property
    def why_stuck(self) -> str:
        """For when the first new pod, which is the surge pod, gets no node."""
        return (
            f"The rollout of {self.workload.key} is stuck at its surge pod: maxUnavailable comes "
            f"to 0, so one new pod must run beside its {counted(len(self.outlasting), 'old pod')} "
            "before any goes."
        )


class LivePods:
    """The pods that run or wait, arranged so that each workload looks at few of them."""

    def __init__(self, snapshot: Snapshot, pods: Iterable[Pod]) -> None:
        self._snapshot = snapshot
        self._by_name: dict[tuple[str, str], list[Pod]] = {}
        for pod in (each for each in pods if not each.terminating):
            owner = pod.owner.name if pod.owner else ""
            for name in {pod.name, owner, owner.rpartition("-")[0]} - {""}:
                self._by_name.setdefault((pod.namespace, name), []).append(pod)

    def of(self, workload: Workload) -> list[Pod]:
        kind, key = workload.kind, workload.key
        namespace, _, name = key.partition("/")
        names = {name, *(each for _, each in controllers_of(self._snapshot, kind, key))}
        near = {
            p.key: p for each in sorted(names) for p in self._by_name.get((namespace, each), ())
        }
        return pods_of(self._snapshot, near.values(), kind, key)

    def rollout(self, workload: Workload) -> Rollout:
        """Before the workload's own objects are stored."""
        pods, subject = self.of(workload), f"The {workload.kind} {workload.key}"
        if not pods:
            return Rollout(workload, workload.count)
        count = len(pods) if workload.is_count_unknown else workload.count
        wanted, surplus = _split(workload, pods, count)
        if why := _why_kept(workload, pods):
            if count == dig(self._snapshot.get(workload.kind, workload.key), "spec", "replicas"):
                wanted, surplus = pods, []  # any beyond that are of a rollout that is under way
            note = f"{subject} keeps {counted(len(wanted), 'pod')} that it has now: {why}."
            return Rollout(workload, count, wanted, surplus, note=note)
        if kept := self._rolled_back_to(workload, pods)[:count]:
            keys = {pod.key for pod in kept}
            note = (
                f"{subject} goes back to the template of {counted(len(kept), 'pod')} that it has."
            )
            return Rollout(workload, count, kept, [p for p in pods if p.key not in keys], note=note)
        running = [pod for pod in wanted if pod.node_name] if _must_surge(workload, count) else []
        outlasting = {pod.key for pod in running}
        going = [pod for pod in pods if pod.key not in outlasting]
        note = f"{subject} is changed, so it is to replace its {counted(len(pods), 'pod')}."
        if workload.is_unchanged is None and workload.kind != "Pod":
            note += " That is judged by its pods, since its stored template was not read."
        return Rollout(workload, count, [], going, running, note)

    def _rolled_back_to(self, workload: Workload, pods: list[Pod]) -> list[Pod]:
        """A Deployment scales an earlier ReplicaSet up again if that has the template."""
        owners = {pod.owner.name for pod in pods if pod.owner and workload.kind == "Deployment"}
        for name in sorted(owners):
            stored = self._snapshot.get("ReplicaSet", f"{pods[0].namespace}/{name}")
            if stored and has_same_template(workload.owners[0], stored):
                return [pod for pod in pods if pod.owner and pod.owner.name == name]
        return []


def _why_kept(workload: Workload, pods: list[Pod]) -> str:
    """Empty if its pods are replaced."""
    is_unchanged, basis = workload.is_unchanged, "its stored template"
    if is_unchanged is None:
        new = parse_pod(msgspec.json.encode(workload.replica(0).pod))
        is_unchanged, basis = all(is_like(new, pod) for pod in pods), "what runs"
    if is_unchanged:
        return (
            f"its images, resources, labels and placement equal {basis}. Berth cannot tell whether "
            "anything else has changed, such as its environment, which would replace them"
        )
    spec = workload.owners[0]["spec"] if workload.owners else {}
    if workload.kind in ("ReplicaSet", "ReplicationController"):
        return "its new template is only for pods that it makes from now on"
    if spec.get("paused") is True:
        return "it is paused, so its new template is not rolled out"
    if dig(spec, "updateStrategy", "type") == "OnDelete":
        return "under OnDelete its new template is only for pods that it makes from now on"
    return ""


def _split(workload: Workload, pods: list[Pod], count: int) -> tuple[list[Pod], list[Pod]]:
    """Those that scaling to `count` leaves, and those that it takes."""
    if workload.kind == "DaemonSet":
        return pods, []
    if workload.kind == "StatefulSet":
        names = {workload.naming(index)[0] for index in range(count)}
        return [p for p in pods if p.name in names], [p for p in pods if p.name not in names]
    ranked = sorted(pods, key=lambda pod: (not pod.node_name, pod.created, pod.key))
    return ranked[:count], ranked[count:]


def _must_surge(workload: Workload, count: int) -> bool:
    if workload.kind != "Deployment":
        return False
    strategy = workload.owners[0]["spec"].get("strategy")
    surge, unavailable = (
        _hundredths(dig(strategy, "rollingUpdate", name), count)
        for name in ("maxSurge", "maxUnavailable")
    )
    # The first is rounded up and the second down. If both are 0, the controller lets one go.
    return dig(strategy, "type") != "Recreate" and surge > 0 and unavailable < 100


def _hundredths(value: object, count: int) -> int:
    """Of a pod."""
    if isinstance(value, int):
        return value * 100
    is_share = isinstance(value, str) and value[:-1].isdecimal() and len(value) < 12
    return count * (int(str(value)[:-1]) if is_share else 25)


def _nodes_of(daemon: Pod) -> Iterable[str]:
    required = daemon.affinity.node.required
    return [daemon.node_name] if daemon.node_name else (required and required.named_nodes()) or ()
