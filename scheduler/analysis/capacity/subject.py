"""The workload whose copies a user asks about."""

from typing import NamedTuple

from scheduler.analysis.workloads import (
    Admitted,
    Quotas,
    Workload,
    admit,
    find_workload,
    workload_in,
)
from scheduler.analysis.workloads.federated import is_federated
from scheduler.model.errors import BerthError
from scheduler.model.snapshot import Manifest, Snapshot

_MAX_LISTED = 10


class Subject(NamedTuple):
    workload: Workload
    quotas: Quotas
    caveats: list[str]


def subject_of(
    snapshot: Snapshot, words: list[str], manifests: list[Manifest] | None, namespace: str
) -> Subject:
    """The manifests' other objects, such as classes and claims, are put in the snapshot."""
    if manifests is None:
        kind, key = find_workload(snapshot, words, namespace)
        if is_federated(snapshot.get(kind, key) or {}):
            raise BerthError(
                f"the {kind} {key} is federated, so its pods are made on a member cluster, not here"
            )
        found = workload_in(snapshot, kind, key)
        assert found is not None
        quotas, caveats = Quotas(snapshot), []
    else:
        admitted = admit(manifests, snapshot, namespace)
        for document in admitted.objects:
            snapshot.put(document)
        found, quotas, caveats = (
            _chosen(admitted, words, namespace),
            admitted.quotas,
            admitted.caveats,
        )
    return Subject(found, quotas, caveats + quotas.unevaluated(found.key))


def _chosen(admitted: Admitted, words: list[str], namespace: str) -> Workload:
    if not admitted.workloads:
        raise admitted.lacking("no pod or workload")
    if words:
        return _named(admitted.workloads, words, namespace)
    choices = [each for each in admitted.workloads if each.kind != "DaemonSet"]
    choices = choices or admitted.workloads
    if len(choices) > 1:
        names = [f"{each.kind.lower()}/{each.key.partition('/')[2]}" for each in choices]
        listed = ", ".join(names[:_MAX_LISTED]) + (", ..." if len(names) > _MAX_LISTED else "")
        raise BerthError(f"the manifests have several workloads, so name one of them: {listed}")
    return choices[0]


def _named(workloads: list[Workload], words: list[str], namespace: str) -> Workload:
    """A manifest may have a namespace of its own, which the user need not repeat."""
    by_name: dict[tuple[str, str], Workload] = {}
    names = Snapshot(0)
    for each in sorted(workloads, key=lambda each: each.key.startswith(f"{namespace}/")):
        key = f"{namespace}/{each.key.partition('/')[2]}"
        by_name[each.kind, key], names.of(each.kind)[key] = each, b"{}"
    try:
        return by_name[find_workload(names, words, namespace)]
    except BerthError as error:
        raise BerthError(f"in the manifests, {error}") from None
