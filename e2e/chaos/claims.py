"""The load's volumes and devices, and a stand-in for their controllers.

A pod's claims have its name. A volume or a pool of devices is named `<node>-<number>`.
"""

from tests import claim_builders as build

_VOLUMES, _VOLUME_CLAIMS = "persistentvolumes", "persistentvolumeclaims"


def prepare(api, nodes):
    api.create(build.storage_class(provisioner=build.NO_PROVISIONER))
    api.create(build.device_class())
    for node in nodes:
        api.create(build.resource_slice(f"{node.name}-0", node.name, 1))
        _make_available(api, api.create(build.volume(f"{node.name}-0", on=node.name)))


def equip(api, pod, dice):
    """A third of the time the pod gets a volume, a device or both."""
    give(api, pod, volume=dice.random() < 0.15, device=dice.random() < 0.22)


def give(api, pod, *, volume, device):
    name, spec = pod["metadata"]["name"], pod["spec"]
    if volume:
        api.create(build.volume_claim(name))
        spec["volumes"] = build.mounting(name)
    if device:
        api.create(build.resource_claim(name))
        spec["resourceClaims"] = build.claiming(name)


def reconcile(api, pod_names):
    """Completes bindings, and frees what the pods that are gone had."""
    claims = {}
    for kind in (_VOLUME_CLAIMS, "resourceclaims"):
        for claim in api.list(kind):
            if (name := claim["metadata"]["name"]) not in pod_names:
                api.delete(kind, name)
                if claim["metadata"].get("finalizers"):
                    api.patch(kind, name, {"metadata": {"finalizers": None}})
            elif kind == _VOLUME_CLAIMS:
                claims[name] = claim["spec"]
    for volume in api.list(_VOLUMES):
        name, owner = volume["metadata"]["name"], volume["spec"].get("claimRef", {}).get("name")
        if owner in claims and "volumeName" not in claims[owner]:
            claims[owner]["volumeName"] = name
            bound = {"annotations": {build.BIND_COMPLETED: "yes"}}
            api.patch(_VOLUME_CLAIMS, owner, {"metadata": bound, "spec": {"volumeName": name}})
        elif owner and claims.get(owner, {}).get("volumeName") != name:
            api.patch(_VOLUMES, name, {"spec": {"claimRef": None}})


def _make_available(api, volume):
    status = {"status": {"phase": "Available"}}
    api.patch(_VOLUMES, volume["metadata"]["name"], status, subresource="status")
