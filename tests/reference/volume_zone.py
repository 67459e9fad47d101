"""VolumeZone: the zone and region labels of bound volumes."""

from tests.reference import volume_claims
from tests.reference.attempt import hopeless
from tests.reference.cluster import labels

# Each label, and the one that a node may have in its place.
LABELS = {
    f"{prefix}/{level}": f"topology.kubernetes.io/{level}"
    for prefix in ("topology.kubernetes.io", "failure-domain.beta.kubernetes.io")
    for level in ("zone", "region")
}


def rejection(attempt):
    for claim in _claims_with_a_volume(attempt):
        if not volume_claims.volume_of(attempt.cluster, claim):
            return f'persistentvolume "{claim["spec"]["volumeName"]}" not found'
    return None


def filter_zone(attempt, node):
    found = labels(node)
    if found.keys().isdisjoint(LABELS):
        return None
    for claim in _claims_with_a_volume(attempt):
        for label, value in labels(volume_claims.volume_of(attempt.cluster, claim)).items():
            if label not in LABELS or "" in (allowed := value.split("__")):
                continue
            if found.get(label, found.get(LABELS[label])) not in allowed:
                return hopeless("node(s) had no available volume zone")
    return None


def _claims_with_a_volume(attempt):
    claims = volume_claims.claims(attempt.cluster, attempt.pod, ephemeral=False)
    return [claim for claim in claims if claim["spec"].get("volumeName")]
