"""The filters for volumes and devices, with the claims that they refuse a node for."""

from collections.abc import Callable, Iterator

from scheduler.analysis.explain import wording
from scheduler.analysis.explain.obstacles import occupants
from scheduler.analysis.explain.obstacles.obstacle import (
    Detail,
    Obstacle,
    Options,
    Refusing,
    Weight,
)
from scheduler.framework.plugin import Reason
from scheduler.model.amounts import rounded
from scheduler.model.kinds import PERSISTENT_VOLUME, RESOURCE_CLAIM, VOLUME_CLAIM
from scheduler.model.requests import STORAGE
from scheduler.model.storage import VolumeClaim
from scheduler.plugins.dynamic_resources.needs import still_wanted
from scheduler.plugins.dynamic_resources.solver import CANNOT_ALLOCATE
from scheduler.plugins.volumes.binding import ELSEWHERE, NO_SPACE, NONE_FREE
from scheduler.plugins.volumes.limits import TOO_MANY
from scheduler.plugins.volumes.restrictions import CLAIM_TAKEN, DISK_TAKEN, Holders
from scheduler.plugins.volumes.zone import WRONG_ZONE
from scheduler.state.arrays import Ints
from scheduler.state.rows import Rows


def obstacles(refusing: Refusing) -> Iterator[Obstacle]:
    for reason, rows in refusing.plugin.filter(refusing.key, Rows(refusing.cluster)):
        if reason in _KNOWN and rows.any():
            name, weight, describe = _KNOWN[reason]
            yield Obstacle(
                refusing.plugin.name,
                name,
                rows,
                weight,
                _always(Detail(describe(refusing))),
                spares_new_nodes=reason in (TOO_MANY, CANNOT_ALLOCATE),
            )


def sharing(refusing: Refusing) -> Iterator[Obstacle]:
    cluster, (mounts, claims) = refusing.cluster, refusing.key
    holders = cluster.pods.tally(Holders)
    has_claim = sorted({key for pods in holders.among(claims) for key in pods.keys})

    def has_disk(rows: Ints) -> list[str]:
        return occupants.near(holders.among(mounts), rows, cluster)

    def disk_options(row: int) -> Options:
        return occupants.removals(refusing, has_disk(Rows.one(cluster, row).numbers()))

    yield Obstacle(
        refusing.plugin.name,
        "its disk is in use",
        refusing.failing((mounts, frozenset()), DISK_TAKEN),
        Weight.OCCUPIED,
        lambda rows: Detail("two pods on a node cannot both have it", has_disk(rows)),
        disk_options,
        spares_new_nodes=True,
    )
    taken = wording.some(sorted(each for each in claims if each in holders.of))
    yield Obstacle(
        refusing.plugin.name,
        "its ReadWriteOncePod claim is in use",
        refusing.failing((frozenset(), claims), CLAIM_TAKEN),
        Weight.OCCUPIED,
        _always(Detail(f"one pod at a time can have {taken}", has_claim)),
        lambda _: occupants.removals(refusing, has_claim),
    )


def _always(detail: Detail) -> Callable[[Ints], Detail]:
    return lambda _: detail


def _volume_claims(refusing: Refusing) -> list[VolumeClaim]:
    uses = refusing.case.pod.claimed_volumes
    return [claim for use in uses if (claim := refusing.cluster.get(VOLUME_CLAIM, use.claim))]


def _bound(refusing: Refusing) -> str:
    phrases = []
    for claim in _volume_claims(refusing):
        if volume := refusing.cluster.get(PERSISTENT_VOLUME, claim.volume):
            zones = [f"{k}={v}" for k, v in volume.labels.items() if k.endswith(("zone", "region"))]
            needs = wording.node_terms(volume.affinity) if volume.affinity else ", ".join(zones)
            if needs:
                phrases.append(f"claim {claim.name} has volume {volume.key}, which needs {needs}")
    return "; ".join(phrases)


def _unbound(refusing: Refusing) -> str:
    return "; ".join(
        f"claim {claim.name} wants {rounded(STORAGE, claim.size)} of class {claim.storage_class}"
        + (f", and is being provisioned for {claim.selected_node}" if claim.selected_node else "")
        for claim in _volume_claims(refusing)
        if not claim.volume
    )


def _devices(refusing: Refusing) -> str:
    phrases = []
    for use in refusing.case.pod.device_claims:
        claim = refusing.cluster.get(RESOURCE_CLAIM, use.claim)
        if claim and (classes := sorted({each.device_class for each in still_wanted(claim)})):
            phrases.append(f"claim {claim.key} wants devices of class {wording.some(classes)}")
    return "; ".join(phrases)


def _attachments(refusing: Refusing) -> str:
    drivers = wording.some(sorted({each.driver for each in refusing.key}))
    return f"it brings {len(refusing.key)} more, past what {drivers} can attach to a node"


_KNOWN: dict[Reason, tuple[str, Weight, Callable[[Refusing], str]]] = {
    ELSEWHERE: ("its volume is elsewhere", Weight.FOREIGN, _bound),
    WRONG_ZONE: ("its volume is elsewhere", Weight.FOREIGN, _bound),
    NONE_FREE: ("no volume to bind", Weight.RULE, _unbound),
    NO_SPACE: ("not enough storage to provision", Weight.RULE, _unbound),
    TOO_MANY: ("too many volumes", Weight.OCCUPIED, _attachments),
    CANNOT_ALLOCATE: ("no free devices that match", Weight.RULE, _devices),
}
