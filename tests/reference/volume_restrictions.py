"""VolumeRestrictions: inline disks that a node can mount once, and ReadWriteOncePod claims."""

from tests.reference import volume_claims
from tests.reference.attempt import Quirk, crowded
from tests.reference.cluster import namespace

DISKS = {"awsElasticBlockStore", "gcePersistentDisk", "iscsi", "rbd"}
IN_USE = (
    "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode"
    " already in-use by another pod"
)


def rejection(attempt):
    for wanted in volume_claims.claim_names(attempt.pod, ephemeral=False):
        if not volume_claims.find(attempt.cluster, attempt.pod, wanted):
            return f'persistentvolumeclaim "{wanted}" not found'
    return None


def filter_restrictions(attempt, node):
    if not (wanted := volume_claims.volumes(attempt.pod)):
        return None
    mounted = [each for pod in attempt.pods_on(node) for each in volume_claims.volumes(pod)]
    if any(_clash(one, other) for one in wanted for other in mounted):
        return crowded("node(s) had no available disk")
    return crowded(IN_USE) if _rivals(attempt) > 0 else None


def _clash(one, other):
    def same(source, *fields):
        in_both = source in one and source in other
        return in_both and all(one[source][field] == other[source][field] for field in fields)

    def is_written(source):
        return not (one[source].get("readOnly") and other[source].get("readOnly"))

    return (
        same("awsElasticBlockStore", "volumeID")
        or (same("gcePersistentDisk", "pdName") and is_written("gcePersistentDisk"))
        or (same("iscsi", "iqn") and is_written("iscsi"))
        or (
            same("rbd", "pool", "image")
            and is_written("rbd")
            and not {*one["rbd"]["monitors"]}.isdisjoint(other["rbd"]["monitors"])
        )
    )


def _rivals(attempt):
    exclusive = {
        claim["metadata"]["name"]
        for claim in volume_claims.claims(attempt.cluster, attempt.pod, ephemeral=False)
        if "ReadWriteOncePod" in claim["spec"]["accessModes"]
    }
    if not exclusive:
        return 0

    def uses(pairs, *, anywhere=False):
        return [
            used
            for pod, _ in pairs
            if anywhere or namespace(pod) == namespace(attempt.pod)
            for used in volume_claims.claim_names(pod, ephemeral=False)
            if used in exclusive
        ]

    if Quirk.EXCLUSIVE_CLAIM_COUNT not in attempt.quirks:
        return len(uses(attempt.placed + attempt.cluster.stranded()))
    in_use = set(uses(attempt.cluster.placed()))
    if not in_use and not any(each.keys() & DISKS for each in volume_claims.volumes(attempt.pod)):
        return 0  # the plugin is skipped, so it never sees a nominated pod
    added, removed = (len(uses(pairs, anywhere=True)) for pairs in (attempt.added, attempt.removed))
    return len(in_use) + added - removed
