"""What the controllers and a provisioner would do next about volumes and claims."""

from functools import partial

from tests import claim_builders as build
from tests.reference import volume_claims
from tests.reference.cluster import annotations, dig, labels, name, namespace

_MADE = "made-"


def chores(store):
    """Calls, of which any one may be made. Ask again after each."""
    cluster = store.cluster
    for claim in cluster.all("PersistentVolumeClaim"):
        if claim["spec"].get("volumeName"):
            continue
        volumes = cluster.all("PersistentVolume")
        if promised := [each for each in volumes if volume_claims.is_promised_to(each, claim)]:
            yield partial(_bind, store, claim, promised[0])
        elif build.SELECTED_NODE in annotations(claim):
            yield partial(_provision, store, claim)

    uids = {pod["metadata"]["uid"] for pod in cluster.all("Pod")}
    for claim in cluster.all("PersistentVolumeClaim") + cluster.all("ResourceClaim"):
        users = dig(claim, "status", "reservedFor", default=[])
        staying = [each for each in users if each["uid"] in uids or each["name"] == "stranger"]
        if any(each["uid"] not in uids for each in claim["metadata"].get("ownerReferences", [])):
            yield partial(store.delete, claim)
        elif staying != users:
            freed = {} if staying else {"allocation": None}
            yield partial(store.patch_status, claim, {"reservedFor": staying, **freed})


def recycling(store):
    """Calls that free a local volume whose claim is gone, or delete one that was made for it."""
    claims = store.cluster.all("PersistentVolumeClaim")
    for volume in store.cluster.all("PersistentVolume"):
        is_used = any(volume_claims.is_promised_to(volume, claim) for claim in claims)
        if "claimRef" in volume["spec"] and not is_used:
            freed = {"spec": {"claimRef": None}, "status": {"phase": "Available"}}
            is_made = name(volume).startswith(_MADE)
            yield partial(store.delete, volume) if is_made else partial(store.patch, volume, freed)


def give_up(store, claim):
    """How a provisioner asks for another node."""
    store.patch(claim, {"metadata": {"annotations": {build.SELECTED_NODE: None}}})


def _bind(store, claim, volume):
    bound = {"status": {"phase": "Bound"}}
    store.patch(volume, {"spec": {"claimRef": {"uid": claim["metadata"]["uid"]}}, **bound})
    completed = {"annotations": {build.BIND_COMPLETED: "yes"}}
    store.patch(claim, {"metadata": completed, "spec": {"volumeName": name(volume)}, **bound})


def _provision(store, claim):
    node = store.cluster.get("Node", annotations(claim)[build.SELECTED_NODE])
    driver = dig(volume_claims.class_of(store.cluster, claim), "provisioner")
    if not node or driver in (None, build.NO_PROVISIONER):
        give_up(store, claim)
        return
    called = f"{_MADE}{len(store.changes)}"
    made = build.volume(
        called,
        claim["spec"]["resources"]["requests"]["storage"],
        of_class=volume_claims.class_name(claim),
        on=labels(node).get(build.HOSTNAME),
        source={"csi": {"driver": driver, "volumeHandle": called}},
        claimRef={"namespace": namespace(claim), "name": name(claim)},
    )
    _bind(store, claim, store.create(made))
