"""Running the engine on a cluster as a draft has it, and putting everything back."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import msgspec

from scheduler.analysis.explain.case import Case
from scheduler.analysis.explain.remedy import Draft, Remedy
from scheduler.analysis.new_nodes import comes_with_its_node
from scheduler.analysis.placing import choose
from scheduler.model.snapshot import DECIDING, Document
from scheduler.state.trial import Trial


def fits_on(case: Case, remedies: list[Remedy]) -> str | None:
    """The node that the engine chooses after these remedies, with no eviction."""
    with rehearsing(case, remedies) as changed:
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
        for document in draft.companions:
            kind, parsed = (
                DECIDING[document["kind"]],
                world.parse(document["kind"], _encode(document)),
            )
            undo.callback(cluster.set_object, kind, parsed.key, cluster.get(kind, parsed.key))
            cluster.set_object(kind, parsed.key, parsed)
        trial = undo.enter_context(Trial(cluster))
        for name, model in draft.models.items():
            for pod in filter(comes_with_its_node, cluster.pods.on(cluster.nodes.row_of[model])):
                twin = msgspec.structs.replace(pod, key=f"{pod.key} on {name}", node_name=name)
                trial.place(twin, cluster.nodes.row_of[name])
        for key in dict.fromkeys(draft.removed_pods):
            trial.remove(key)
        yield replace(case, pod=world.parse("Pod", _encode(draft.pod)), document=draft.pod)


def _encode(document: Document) -> bytes:
    return msgspec.json.encode(document)
