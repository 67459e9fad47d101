"""VolumeBinding: where bound volumes reach, and where the other claims can get one."""

from tests.reference import matching, volume_claims
from tests.reference.attempt import hopeless
from tests.reference.cluster import (
    annotations,
    dig,
    is_controlled_by,
    is_terminating,
    key,
    labels,
    name,
)
from tests.reference.requests import quantity
from tests.reference.volume_claims import SELECTED_NODE, requested

OUT_OF_REACH = "node(s) didn't match PersistentVolume's node affinity"
VOLUME_GONE = "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)"
NO_VOLUME = "node(s) didn't find available persistent volumes to bind"
NO_STORAGE = "node(s) did not have enough free storage"


def rejection(attempt):
    cluster, pod = attempt.cluster, attempt.pod
    for volume in volume_claims.volumes(pod):
        if found := _flaw_of_claim(cluster, pod, volume):
            return found
    for claim in volume_claims.claims(cluster, pod):
        if not (volume_claims.is_bound(claim) or volume_claims.is_delayed(cluster, claim)):
            return "pod has unbound immediate PersistentVolumeClaims"
    return None


def filter_binding(attempt, node):
    reasons = [_flaw_of_bound(attempt, node), _flaw_of_delayed(attempt, node)]
    return hopeless(*filter(None, reasons)) if any(reasons) else None


def matchings(attempt, node):
    """Lists of (delayed claim, its volume or None): one for each way to break ties in size."""
    cluster = attempt.cluster
    claims = volume_claims.claims(cluster, attempt.pod)
    delayed = [claim for claim in claims if not volume_claims.is_bound(claim)]
    selected = [claim for claim in delayed if SELECTED_NODE in annotations(claim)]

    def extend(pairs, rest):
        if not rest:
            yield pairs
            return
        taken = [volume for _, volume in pairs]
        free = [volume for volume in cluster.all("PersistentVolume") if volume not in taken]
        for volume in _best_volumes(rest[0], free, node) or [None]:
            yield from extend([*pairs, (rest[0], volume)], rest[1:])

    others = sorted((claim for claim in delayed if claim not in selected), key=requested)
    return extend([(claim, None) for claim in selected], others)


def reaches(volume, node):
    """A volume's `matchFields` are never looked at."""
    terms = dig(volume, "spec", "nodeAffinity", "required", "nodeSelectorTerms")
    return terms is None or any(
        any(term.values())
        and all(matching.holds(each, labels(node)) for each in term.get("matchExpressions", []))
        for term in terms
    )


def _flaw_of_claim(cluster, pod, volume):
    if not (wanted := volume_claims.claim_name(pod, volume)):
        return None
    claim, called = volume_claims.find(cluster, pod, wanted), f'persistentvolumeclaim "{wanted}"'
    if claim is None and "ephemeral" in volume:
        return f"waiting for ephemeral volume controller to create the {called}"
    if claim is None:
        return f"{called} not found"
    if dig(claim, "status", "phase") == "Lost":
        lost = claim["spec"].get("volumeName", "")
        return f'{called} bound to non-existent persistentvolume "{lost}"'
    if is_terminating(claim):
        return f"{called} is being deleted"
    if "ephemeral" in volume and not is_controlled_by(claim, pod):
        return f"PVC {key(claim)} was not created for pod {key(pod)} (pod is not owner)"
    return None


def _flaw_of_bound(attempt, node):
    for claim in filter(volume_claims.is_bound, volume_claims.claims(attempt.cluster, attempt.pod)):
        if not (volume := volume_claims.volume_of(attempt.cluster, claim)):
            return VOLUME_GONE
        if not reaches(volume, node):
            return OUT_OF_REACH
    return None


def _flaw_of_delayed(attempt, node):
    cluster = attempt.cluster
    unmatched = [claim for claim, volume in next(matchings(attempt, node)) if volume is None]
    if any(annotations(claim).get(SELECTED_NODE, name(node)) != name(node) for claim in unmatched):
        return NO_VOLUME
    for claim in unmatched:
        storage_class = volume_claims.class_of(cluster, claim)
        if not _provisions_on(storage_class, node):
            return NO_VOLUME
        if not _has_room(cluster, storage_class, claim, node):
            return NO_STORAGE
    return None


def _best_volumes(claim, volumes, node):
    suitable = [volume for volume in volumes if _suits(volume, claim)]
    if promised := [volume for volume in suitable if volume_claims.is_promised_to(volume, claim)]:
        return [volume for volume in promised if reaches(volume, node)]
    offered = [
        volume
        for volume in suitable
        if "claimRef" not in volume["spec"]
        and dig(volume, "status", "phase") == "Available"
        and matching.selects(claim["spec"].get("selector", {}), labels(volume))
        and {*claim["spec"]["accessModes"]} <= {*volume["spec"]["accessModes"]}
        and reaches(volume, node)
    ]
    return [volume for volume in offered if _size(volume) == min(map(_size, offered))]


def _suits(volume, claim):
    def sort_of(obj):
        mode = obj["spec"].get("volumeMode", "Filesystem")
        return volume_claims.class_name(obj), mode, obj["spec"].get("volumeAttributesClassName")

    is_large_enough = _size(volume) >= requested(claim)
    return sort_of(volume) == sort_of(claim) and is_large_enough and not is_terminating(volume)


def _size(volume):
    return quantity(volume["spec"]["capacity"]["storage"])


def _provisions_on(storage_class, node):
    def allows(term):
        wanted = term.get("matchLabelExpressions", [])
        return wanted and all(labels(node).get(each["key"]) in each["values"] for each in wanted)

    terms = storage_class.get("allowedTopologies")
    has_provisioner = storage_class["provisioner"] != "kubernetes.io/no-provisioner"
    return has_provisioner and (not terms or any(map(allows, terms)))


def _has_room(cluster, storage_class, claim, node):
    if not dig(cluster.get("CSIDriver", storage_class["provisioner"]), "spec", "storageCapacity"):
        return True
    return any(
        each["storageClassName"] == name(storage_class)
        and matching.selects(each.get("nodeTopology"), labels(node))
        and quantity(each.get("maximumVolumeSize") or each.get("capacity", "0")) >= requested(claim)
        for each in cluster.all("CSIStorageCapacity")
    )
