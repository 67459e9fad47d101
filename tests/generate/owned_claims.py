"""The claims that controllers make for one pod: for its ephemeral volumes and from templates."""

from tests import claim_builders as build
from tests.generate.edits import replace
from tests.reference import volume_claims
from tests.reference.cluster import dig, is_controlled_by, name, namespace


def are_needed(pod):
    return bool(_ephemeral(pod) or _from_templates(pod))


def create(store, pod):
    """For a stored pod; returns the status that it needs, if any.

    The claim of a volume named `absent` is never made, and that of `foreign` has no owner.
    """
    for volume in _ephemeral(pod):
        made = build.volume_claim(volume_claims.claim_name(pod, volume), namespace=namespace(pod))
        made["spec"] = volume["ephemeral"]["volumeClaimTemplate"]["spec"]
        if volume["name"] != "absent":
            replace(store, made if volume["name"] == "foreign" else build.owned_by(made, pod))
    statuses = []
    for entry in _from_templates(pod):
        template_key = f"{namespace(pod)}/{entry['resourceClaimTemplateName']}"
        made = build.resource_claim(f"{name(pod)}-{entry['name']}", namespace=namespace(pod))
        made["spec"] = dig(store.cluster.get("ResourceClaimTemplate", template_key), "spec", "spec")
        replace(store, build.owned_by(made, pod))
        statuses.append({"name": entry["name"], "resourceClaimName": name(made)})
    return {"resourceClaimStatuses": statuses} if statuses else {}


def create_with_pod(store, pod):
    stored = store.create(pod)
    status = create(store, stored)
    return store.patch_status(stored, status) if status else stored


def delete(store, pod):
    for claim in store.cluster.all("PersistentVolumeClaim") + store.cluster.all("ResourceClaim"):
        if is_controlled_by(claim, pod):
            store.delete(claim)


def _ephemeral(pod):
    return [volume for volume in volume_claims.volumes(pod) if "ephemeral" in volume]


def _from_templates(pod):
    return [
        each for each in pod["spec"].get("resourceClaims", []) if "resourceClaimName" not in each
    ]
