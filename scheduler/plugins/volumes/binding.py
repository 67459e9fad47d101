from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Annotated, NamedTuple

from msgspec import Meta

from scheduler.framework.change import Change, Changed, Standing
from scheduler.framework.plugin import CANNOT_SCHEDULE, Hold, Reason
from scheduler.framework.reservation import Reservation, Reserving
from scheduler.model.kind import Ref
from scheduler.model.kinds import CSI_DRIVER, PERSISTENT_VOLUME, STORAGE_CLASS, VOLUME_CLAIM
from scheduler.model.node_affinity import NodeTerms
from scheduler.model.pod import Pod
from scheduler.model.pod_storage import VolumeUse
from scheduler.model.storage import VolumeClaim
from scheduler.plugins.volumes.claims import name_of, named_objects, not_found, refusal
from scheduler.plugins.volumes.commitments import Commitment, first_awaited
from scheduler.plugins.volumes.shelf import NONE
from scheduler.plugins.volumes.stock import Stock, item_of
from scheduler.plugins.volumes.supply import Wish, own_volume, reaches, supply, wish_of
from scheduler.state.arrays import Mask
from scheduler.state.cluster import Cluster
from scheduler.state.rows import Rows

MAX_UNBOUND_CLAIMS = 64  # of one pod; matching them takes time by the square and more

_RESTOCKED = Changed.NODE | Changed.OBJECT
ELSEWHERE = Reason("node(s) didn't match PersistentVolume's node affinity", False, Changed.NODE)
NONE_FREE = Reason("node(s) didn't find available persistent volumes to bind", False, _RESTOCKED)
NO_SPACE = Reason("node(s) did not have enough free storage", False, _RESTOCKED)
NO_VOLUME = Reason(
    "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)", False, Changed.NODE
)
_IMMEDIATE = "pod has unbound immediate PersistentVolumeClaims"


class Key(NamedTuple):
    affinities: tuple[NodeTerms, ...]  # of the bound volumes, up to the first that is missing
    lacks_volume: bool
    wishes: tuple[Wish, ...]


@dataclass(frozen=True)
class VolumeBinding(Reserving[Key]):
    """Places a pod where its volumes are or can be, and binds the claims that waited for that."""

    bind_timeout_seconds: Annotated[int, Meta(ge=0, le=2**31 - 1)] = 600

    watches = (VOLUME_CLAIM, STORAGE_CLASS, CSI_DRIVER, *Stock.kinds)
    patches = ((VOLUME_CLAIM, ""), (PERSISTENT_VOLUME, ""))

    def key(self, pod: Pod, cluster: Cluster, now: float) -> Key | Hold | None:
        if not pod.claimed_volumes:
            return None
        claims = []
        for use in pod.claimed_volumes:
            if isinstance(claim := _usable_claim(pod, use, cluster), Hold):
                return claim
            claims.append(claim)
        unbound = _unbound(claims, cluster)
        if len(unbound) < sum(not claim.is_bound for claim in claims):
            return refusal(_IMMEDIATE + _missing_class(claims, cluster))
        if len(unbound) > MAX_UNBOUND_CLAIMS:
            return _cannot(f"it has more than {MAX_UNBOUND_CLAIMS} unbound volume claims")
        wishes = tuple(wish for _, wish in unbound)
        affinities: list[NodeTerms] = []
        for claim in (each for each in claims if each.is_bound):
            if (volume := cluster.get(PERSISTENT_VOLUME, claim.volume)) is None:
                return Key(tuple(affinities), True, wishes)
            if volume.problem:
                return _cannot(f'of its volume "{volume.key}", {volume.problem}')
            if volume.affinity is not None:
                affinities.append(volume.affinity)
        return Key(tuple(affinities), False, wishes) if affinities or wishes else None

    def uses(self, pod: Pod, cluster: Cluster) -> Iterable[Ref]:
        return named_objects(pod, cluster)

    def filter(self, key: Key, rows: Rows) -> Iterator[tuple[Reason, Mask]]:
        elsewhere = rows.filled(False)
        for affinity in key.affinities:
            elsewhere |= ~reaches(affinity, rows)
        yield ELSEWHERE, elsewhere
        if key.wishes:
            found = supply(key.wishes, rows.cluster)
            yield NONE_FREE, rows.take(found.unmet)
            yield NO_SPACE, rows.take(found.lacks_space)
        if key.lacks_volume:
            yield NO_VOLUME, ~elsewhere

    def minds(self, key: Key, other: Pod, cluster: Cluster) -> bool:
        return False

    def wakes(self, key: Key, change: Change, standing: Standing) -> bool:
        if change.what is not Changed.OBJECT:
            return change.what is Changed.NODE
        if change.kind not in Stock.kinds or (item := item_of(change.new)) is None:
            return False
        of_class, before = change.new.storage_class, item_of(change.old)
        is_the_same = before and change.old.storage_class == of_class and before[2:] == item[2:]
        if before and is_the_same and before.size >= item.size:
            return False
        return any(w.storage_class == of_class and w.size <= item.size for w in key.wishes)

    def reserve(self, pod: Pod, row: int, cluster: Cluster) -> Reservation | None:
        if not pod.claimed_volumes:
            return None
        claims = [cluster.objects(VOLUME_CLAIM).by_key[use.claim] for use in pod.claimed_volumes]
        if not (unbound := _unbound(claims, cluster)):
            return None
        found, commitments = supply(tuple(wish for _, wish in unbound), cluster), []
        for (claim, wish), ranks in zip(unbound, found.ranks, strict=True):
            if ranks[row] == NONE:
                volume = None
            elif wish.has_own_volume:
                volume = own_volume(claim, cluster)
            else:
                shelf = cluster.index(Stock).shelves[PERSISTENT_VOLUME, wish.storage_class]
                volume = cluster.get(PERSISTENT_VOLUME, shelf.key_at(ranks[row]))
            commitments.append(Commitment(claim, cluster.nodes.names[row], volume))
        return Reservation(
            edits=tuple(each.edit() for each in commitments),
            timeout=self.bind_timeout_seconds,
            awaited=partial(first_awaited, commitments),
            watched=tuple((VOLUME_CLAIM, claim.key) for claim, _ in unbound),
        )


def _usable_claim(pod: Pod, use: VolumeUse, cluster: Cluster) -> VolumeClaim | Hold:
    claim, named = cluster.get(VOLUME_CLAIM, use.claim), f'"{name_of(use.claim)}"'
    if claim is None and use.is_ephemeral:
        return refusal(
            f"waiting for ephemeral volume controller to create the persistentvolumeclaim {named}"
        )
    if claim is None:
        return not_found("persistentvolumeclaim", use.claim)
    if claim.is_lost:
        return refusal(
            f'persistentvolumeclaim {named} bound to non-existent persistentvolume "{claim.volume}"'
        )
    if claim.terminating:
        return refusal(f"persistentvolumeclaim {named} is being deleted")
    if use.is_ephemeral and claim.owner_uid != pod.uid:
        return refusal(f"PVC {claim.key} was not created for pod {pod.key} (pod is not owner)")
    if claim.problem and not claim.is_bound:
        return _cannot(f"of its volume claim {named}, {claim.problem}")
    return claim


def _unbound(claims: list[VolumeClaim], cluster: Cluster) -> list[tuple[VolumeClaim, Wish]]:
    """Those that wait for their pod: first the ones being provisioned, then smallest first."""
    found = []
    for claim in (each for each in claims if not each.volume):
        storage_class = cluster.get(STORAGE_CLASS, claim.storage_class)
        if storage_class is not None and storage_class.waits_for_consumer:
            found.append((claim, wish_of(claim, storage_class, cluster)))
    return sorted(found, key=lambda each: each[0].size if each[0].selected_node is None else -1)


def _missing_class(claims: list[VolumeClaim], cluster: Cluster) -> str:
    """A second sentence: kube-scheduler's does not tell a slow provisioner from a misspelt name."""
    for claim in claims:
        named = claim.storage_class
        if named and not claim.volume and cluster.get(STORAGE_CLASS, named) is None:
            return f'. The storage class "{named}" does not exist'
    return ""


def _cannot(problem: str) -> Hold:
    return Hold(f"{CANNOT_SCHEDULE}: {problem}")
