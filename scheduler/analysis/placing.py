"""A decision of the engine's that evicts nothing, and takes effect at once."""

from collections.abc import Callable

import msgspec

from scheduler.framework.decider import Decider, Held
from scheduler.framework.plugin import PodError
from scheduler.model.kinds import PERSISTENT_VOLUME, STORAGE_CLASS, VOLUME_CLAIM
from scheduler.model.pod import Pod
from scheduler.model.storage import StorageClass
from scheduler.state.cluster import Cluster

Progress = Callable[[int, int], None]  # is told how much is done, and of how much


def choose(pod: Pod, decider: Decider, now: float, only: str | None = None) -> int | None:
    """The row that it would get, of all or of this one node. None if it has to wait."""
    try:
        with decider.attempting(pod, now) as attempt:
            if isinstance(attempt, Held):
                return None
            if only is not None:
                row = decider.cluster.nodes.row_of[only]
                return row if row in attempt.feasible() else None
            rows = decider.candidates(attempt)
            return attempt.best(rows) if len(rows) else None
    except PodError:
        return None


def place(pod: Pod, decider: Decider, now: float, only: str | None = None) -> int | None:
    """Like `choose`, and the pod takes its room, its volumes and its devices there."""
    if (row := choose(pod, decider, now, only)) is None:
        return None
    try:
        reserved = decider.reserve(pod, row)
    except PodError:
        return None
    for _, reservation in reserved:
        for edit in reservation.edits:
            decider.cluster.set_object(edit.kind, edit.after.key, edit.after)
    decider.cluster.place(pod, row)
    return row


def await_consumers(pod: Pod, cluster: Cluster) -> list[str]:
    """Lets the claims that others would bind at once wait for the pod, with a note for each class.

    Nobody can tell where such a volume would be, so it is put where the pod has room.
    """
    changed = []
    for use in pod.claimed_volumes:
        claim = cluster.get(VOLUME_CLAIM, use.claim)
        if claim is None or claim.volume:
            continue
        name = claim.storage_class
        found = cluster.get(STORAGE_CLASS, name)
        volumes = cluster.objects(PERSISTENT_VOLUME).by_key.values()
        if found is None and any(each.storage_class == name for each in volumes):
            found = StorageClass(name, "", "", "", False, None)
        if found is not None and not found.waits_for_consumer:
            waiting = msgspec.structs.replace(found, waits_for_consumer=True)
            cluster.set_object(STORAGE_CLASS, name, waiting)
            changed.append(name)
    return [
        f'Claims of the storage class "{name}" are bound before their pod is placed. This assumes'
        " that each volume lands where its pod has room."
        for name in changed
    ]
