"""From a pod to its PersistentVolumeClaims, and from those to their volumes and classes."""

from tests.reference.cluster import annotations, dig, name, namespace
from tests.reference.requests import quantity

BIND_COMPLETED = "pv.kubernetes.io/bind-completed"
SELECTED_NODE = "volume.kubernetes.io/selected-node"
BETA_CLASS = "volume.beta.kubernetes.io/storage-class"


def volumes(pod):
    return pod["spec"].get("volumes", [])


def claim_name(pod, volume):
    if "ephemeral" in volume:
        return f"{name(pod)}-{volume['name']}"
    return dig(volume, "persistentVolumeClaim", "claimName")


def claim_names(pod, *, ephemeral=True):
    listed = (
        claim_name(pod, each) for each in volumes(pod) if ephemeral or "ephemeral" not in each
    )
    return list(filter(None, listed))


def find(cluster, pod, wanted_name):
    return cluster.get("PersistentVolumeClaim", f"{namespace(pod)}/{wanted_name}")


def claims(cluster, pod, *, ephemeral=True):
    """Those that exist, in the order of the pod's volumes."""
    found = (find(cluster, pod, each) for each in claim_names(pod, ephemeral=ephemeral))
    return list(filter(None, found))


def volume_of(cluster, claim):
    return cluster.get("PersistentVolume", claim["spec"].get("volumeName"))


def class_name(claim_or_volume):
    stated = claim_or_volume["spec"].get("storageClassName", "")
    return annotations(claim_or_volume).get(BETA_CLASS, stated)


def class_of(cluster, claim):
    return cluster.get("StorageClass", class_name(claim))


def requested(claim):
    return quantity(claim["spec"]["resources"]["requests"]["storage"])


def is_bound(claim):
    return bool(claim["spec"].get("volumeName")) and BIND_COMPLETED in annotations(claim)


def is_delayed(cluster, claim):
    mode = dig(class_of(cluster, claim), "volumeBindingMode")
    return mode == "WaitForFirstConsumer" and not claim["spec"].get("volumeName")


def is_promised_to(volume, claim):
    reference = dig(volume, "spec", "claimRef", default={})
    names_it = (reference.get("namespace"), reference.get("name")) == (
        namespace(claim),
        name(claim),
    )
    return names_it and reference.get("uid") in (None, claim["metadata"]["uid"])
