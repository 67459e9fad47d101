"""Running the engine on a cluster as a draft has it, and putting everything back."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import msgspec

from scheduler.analysis.explain.case import Case
from scheduler.analysis.explain.limit_ranges import is_admissible
from scheduler.analysis.explain.remedy import Draft, Remedy
from scheduler.analysis.new_nodes import daemon_sets, needs_a_copy
from scheduler.analysis.placing import choose
from scheduler.analysis.workloads import Workload
from scheduler.model.pod import Pod
from scheduler.model.snapshot import DECIDING, Document, kind_of
from scheduler.state.cluster import Cluster
from scheduler.state.trial import Trial

_ELSEWHERE = "another node"  # no node can have this name


def fits_on(case: Case, remedies: list[Remedy]) -> str | None:
    """The node that the engine chooses after these remedies, with no eviction."""
    with rehearsing(case, remedies) as changed:
        if not is_admissible(case, changed.document):
            return None
        row = choose(changed.pod, case.decider, case.world.now, case.only)
        return None if row is None else case.world.cluster.nodes.names[row]


@contextmanager
def rehearsing(case: Case, remedies: list[Remedy]) -> Iterator[Case]:
    world, cluster, draft = case.world, case.world.cluster, Draft(case, remedies)
    with ExitStack() as undo:
        for name, document in draft.nodes.items():
            row = cluster.row_for(name)
            undo.callback(cluster.tidy, row)
            undo.callback(cluster.set_node, row, cluster.nodes.at[row])
            cluster.set_node(row, world.parse("Node", _encode(document)))
        for document in (*draft.companions, *draft.queues.values()):
            kind = DECIDING[kind_of(document)]
            parsed = world.parse(kind_of(document), _encode(document))
            undo.callback(cluster.set_object, kind, parsed.key, cluster.get(kind, parsed.key))
            cluster.set_object(kind, parsed.key, parsed)
        moved = _moved_under_a_cap(cluster, draft)
        if moved:
            undo.callback(cluster.tidy, cluster.row_for(_ELSEWHERE))
        trial = undo.enter_context(Trial(cluster))
        daemons = daemon_sets(world.snapshot) if draft.models else {}
        for name, model in draft.models.items():
            _start_daemons(case, trial, name, model, daemons)
        for key in dict.fromkeys(draft.removed_pods):
            trial.remove(key)
        for pod in moved:
            trial.place(pod, cluster.row_for(_ELSEWHERE))
        yield replace(case, pod=world.parse("Pod", _encode(draft.pod)), document=draft.pod)


def _moved_under_a_cap(cluster: Cluster, draft: Draft) -> list[Pod]:
    """A pod that goes to another node takes as much of its queue's max as before."""
    keys = dict.fromkeys(draft.removed_pods) if cluster.shares.is_active else ()
    staying = (pod for key in keys if not (pod := cluster.pods.by_key[key]).terminating)
    return [pod for pod in staying if (share := cluster.shares.lodging(pod).share) and share.capped]


def _start_daemons(
    case: Case, trial: Trial, name: str, model: str, daemons: dict[str, Workload]
) -> None:
    """As in a simulation: by their templates, or else as copies of those on the model."""
    world, cluster = case.world, case.world.cluster
    row, node = cluster.nodes.row_of[name], cluster.node(name)
    assert node is not None
    for pod in cluster.pods.on(cluster.nodes.row_of[model]):
        if needs_a_copy(pod, daemons):
            trial.place(msgspec.structs.replace(pod, key=f"{pod.key} on {name}"), row)
    for replica in filter(None, (each.replica_for(node) for each in daemons.values())):
        pod = world.parse("Pod", _encode(replica.pod))
        if choose(pod, world.decider_for(pod), world.now, name) is not None:
            trial.place(pod, row)


def _encode(document: Document) -> bytes:
    return msgspec.json.encode(document)
