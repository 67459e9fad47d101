"""The workloads in which each pod has a volume or a device."""

from collections import Counter
from collections.abc import Iterator

from benchmarks.objects import ZONE, ZONES, Json, Workload, nodes, pod, zone_of

DRIVER = "gpu.example.com"

_CSI = "disk.example.com"
_VOLUMES_PER_NODE = 39
_DEVICES_PER_NODE = 8
_STORAGE, _RESOURCE = "/apis/storage.k8s.io/v1", "/apis/resource.k8s.io/v1"
DEVICE_CLAIMS = f"{_RESOURCE}/namespaces/default/resourceclaims"


def volumes(size: int) -> Workload:
    names, cluster = [f"pod-{n}" for n in range(size)], nodes(size)
    backlog = [
        pod(name, {}, volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": name}}])
        for name in names
    ]
    others = {
        f"{_STORAGE}/csinodes": [_csi_node(each["metadata"]["name"]) for each in cluster],
        "/api/v1/persistentvolumes": [_volume(name, n % ZONES) for n, name in enumerate(names)],
        "/api/v1/namespaces/default/persistentvolumeclaims": [_volume_claim(n) for n in names],
    }
    return Workload(cluster, backlog, others=others, faults=_outside_their_zones)


def devices(size: int) -> Workload:
    names, cluster = [f"pod-{n}" for n in range(size)], nodes(size)
    backlog = [
        pod(name, {}, resourceClaims=[{"name": "gpu", "resourceClaimName": name}]) for name in names
    ]
    of_driver = {"selectors": [{"cel": {"expression": f'device.driver == "{DRIVER}"'}}]}
    others = {
        f"{_RESOURCE}/deviceclasses": [{"metadata": {"name": "gpu"}, "spec": of_driver}],
        f"{_RESOURCE}/resourceslices": [_slice(each["metadata"]["name"]) for each in cluster],
        DEVICE_CLAIMS: [_device_claim(name) for name in names],
    }
    return Workload(cluster, backlog, others=others, faults=_misallocated, judged=DEVICE_CLAIMS)


def _csi_node(name: str) -> Json:
    driver = {"name": _CSI, "nodeID": name, "allocatable": {"count": _VOLUMES_PER_NODE}}
    return {"metadata": {"name": name}, "spec": {"drivers": [driver]}}


def _volume(name: str, zone: int) -> Json:
    there = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": [f"zone-{zone}"]}]}
    spec = {
        "capacity": {"storage": "1Gi"},
        "accessModes": ["ReadWriteOnce"],
        "csi": {"driver": _CSI, "volumeHandle": name},
        "claimRef": {"namespace": "default", "name": name},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [there]}},
    }
    return {"metadata": {"name": name}, "spec": spec}


def _volume_claim(name: str) -> Json:
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    metadata = {"name": name, "annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
    return {"metadata": metadata, "spec": spec | {"volumeName": name}}


def _slice(node: str) -> Json:
    """Half of its devices are large enough. As on real hardware, no two are quite alike."""
    listed = [
        {
            "name": f"gpu-{n}",
            "attributes": {"uuid": {"string": f"{node}-{n}"}},
            "capacity": {"memory": {"value": "80Gi" if n % 2 else "16Gi"}},
        }
        for n in range(_DEVICES_PER_NODE)
    ]
    pool = {"name": node, "generation": 1, "resourceSliceCount": 1}
    spec = {"driver": DRIVER, "nodeName": node, "pool": pool, "devices": listed}
    return {"metadata": {"name": node}, "spec": spec}


def _device_claim(name: str) -> Json:
    large = f'device.capacity["{DRIVER}"].memory.compareTo(quantity("40Gi")) >= 0'
    exactly = {"deviceClassName": "gpu", "selectors": [{"cel": {"expression": large}}]}
    requests = [{"name": "gpu", "exactly": exactly}]
    return {"metadata": {"name": name}, "spec": {"devices": {"requests": requests}}}


def _outside_their_zones(pods: list[Json], _: list[Json]) -> Iterator[str]:
    for each in pods:
        name = each["metadata"]["name"]
        if zone_of(each["spec"]["nodeName"]) != int(name.removeprefix("pod-")) % ZONES:
            yield f"{name} is outside its volume's zone"


def _misallocated(pods: list[Json], claims: list[Json]) -> Iterator[str]:
    given = {
        claim["metadata"]["name"]: (result["pool"], result["device"])
        for claim in claims
        for result in claim["status"].get("allocation", {}).get("devices", {}).get("results", ())
    }
    for each in pods:
        name = each["metadata"]["name"]
        pool, device = given.get(name, ("", "0"))
        if pool != each["spec"]["nodeName"] or not int(device[-1]) % 2:
            yield f"{name} has no large device on its node"
    for (pool, device), count in Counter(given.values()).items():
        if count > 1:
            yield f"{device} of {pool} was given {count} times"
