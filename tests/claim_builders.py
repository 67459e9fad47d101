"""Volumes, devices and their claims, as plain dicts that the real API server accepts.

The server drops a `status` on creation, so patch that in afterwards.
"""

from tests.builders import HOSTNAME

CSI = "disk.example.com"
NO_PROVISIONER = "kubernetes.io/no-provisioner"
BIND_COMPLETED = "pv.kubernetes.io/bind-completed"
SELECTED_NODE = "volume.kubernetes.io/selected-node"
GPU_DRIVER = "gpu.example.com"
CLAIM_FINALIZER = "resource.kubernetes.io/delete-protection"

_STORAGE, _RESOURCE = "storage.k8s.io/v1", "resource.k8s.io/v1"


def nodes_with(label, *values):
    """A node selector."""
    wanted = {"key": label, "operator": "In", "values": list(values)}
    return {"nodeSelectorTerms": [{"matchExpressions": [wanted]}]}


def node_named(name):
    """The node selector of an allocation on one node."""
    wanted = {"key": "metadata.name", "operator": "In", "values": [name]}
    return {"nodeSelectorTerms": [{"matchFields": [wanted]}]}


def storage_class(name="standard", provisioner=CSI, *, waits=True, **fields):
    mode = "WaitForFirstConsumer" if waits else "Immediate"
    made = _object(_STORAGE, "StorageClass", name)
    return made | {"provisioner": provisioner, "volumeBindingMode": mode, **fields}


def volume(name, size="1Gi", *, of_class="standard", on=None, labels=None, source=None, **spec):
    """An available PersistentVolume. `on` is a host name or a node selector."""
    selector = nodes_with(HOSTNAME, on) if isinstance(on, str) else on
    spec = {
        "capacity": {"storage": size},
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": of_class,
        **(source or {"csi": {"driver": CSI, "volumeHandle": name}}),
        **({"nodeAffinity": {"required": selector}} if selector else {}),
        **spec,
    }
    made = _object("v1", "PersistentVolume", name, labels=labels or {})
    return made | {"spec": spec, "status": {"phase": "Available"}}


def volume_claim(
    name, size="1Gi", *, of_class="standard", namespace="default", annotations=None, **spec
):
    """A pending PersistentVolumeClaim."""
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": size}},
        "storageClassName": of_class,
        **spec,
    }
    metadata = {"namespace": namespace, "annotations": annotations or {}}
    made = _object("v1", "PersistentVolumeClaim", name, **metadata)
    return made | {"spec": spec, "status": {"phase": "Pending"}}


def bound_pair(name, *, namespace="default", modes=("ReadWriteOnce",), **of_volume):
    """A volume and a claim of one name, bound to each other."""
    reference = {"kind": "PersistentVolumeClaim", "namespace": namespace, "name": name}
    made = volume(name, accessModes=list(modes), claimRef=reference, **of_volume)
    claim = volume_claim(
        name,
        of_class=made["spec"]["storageClassName"],
        namespace=namespace,
        annotations={BIND_COMPLETED: "yes"},
        accessModes=list(modes),
        volumeName=name,
    )
    return [each | {"status": {"phase": "Bound"}} for each in (made, claim)]


def mounting(*claim_names):
    """A pod's `volumes`."""
    return [
        {"name": f"volume-{index}", "persistentVolumeClaim": {"claimName": claim_name}}
        for index, claim_name in enumerate(claim_names)
    ]


def ephemeral(name, size="1Gi", *, of_class="standard"):
    """An entry of a pod's `volumes`. Its claim is named `<pod>-<name>`, and `owned_by` the pod."""
    template = {"spec": volume_claim(name, size, of_class=of_class)["spec"]}
    return {"name": name, "ephemeral": {"volumeClaimTemplate": template}}


def owned_by(obj, stored_pod):
    owner = {"apiVersion": "v1", "kind": "Pod", "controller": True}
    owner |= {field: stored_pod["metadata"][field] for field in ("name", "uid")}
    return obj | {"metadata": obj["metadata"] | {"ownerReferences": [owner]}}


def csi_node(node_name, limits, *, annotations=None):
    """`limits` maps each driver to its count of volumes, or to None."""
    drivers = [
        {"name": driver, "nodeID": node_name}
        | ({} if count is None else {"allocatable": {"count": count}})
        for driver, count in limits.items()
    ]
    made = _object(_STORAGE, "CSINode", node_name, annotations=annotations or {})
    return made | {"spec": {"drivers": drivers}}


def csi_driver(name=CSI, *, reports_capacity=True):
    return _object(_STORAGE, "CSIDriver", name) | {"spec": {"storageCapacity": reports_capacity}}


def storage_capacity(name, size, node_labels, *, of_class="standard", **fields):
    made = _object(_STORAGE, "CSIStorageCapacity", name, namespace="default")
    made |= {"storageClassName": of_class, "nodeTopology": {"matchLabels": node_labels}}
    return made | {"capacity": size, **fields}


def volume_attachment(name, node_name, volume_name, driver=CSI):
    source = {"persistentVolumeName": volume_name}
    spec = {"attacher": driver, "nodeName": node_name, "source": source}
    return _object(_STORAGE, "VolumeAttachment", name) | {"spec": spec}


def cel(*expressions):
    """A `selectors` list."""
    return [{"cel": {"expression": expression}} for expression in expressions]


def device_class(name="gpu", *expressions, **spec):
    """With no expression, it selects the devices of GPU_DRIVER."""
    selectors = cel(*(expressions or [f'device.driver == "{GPU_DRIVER}"']))
    return _object(_RESOURCE, "DeviceClass", name) | {"spec": {"selectors": selectors, **spec}}


def device(name, *, capacity=None, **attributes):
    """An attribute is a bool, an int, a string, or typed already: {"version": "1.2.3"}."""
    types = {bool: "bool", int: "int", str: "string"}
    return {
        "name": name,
        "attributes": {
            attribute: value if isinstance(value, dict) else {types[type(value)]: value}
            for attribute, value in attributes.items()
        },
        "capacity": {what: {"value": amount} for what, amount in (capacity or {}).items()},
    }


def resource_slice(name, on, devices, *, driver=GPU_DRIVER, pool=None, generation=1, slices=1):
    """`on` is a node's name, a node selector or None for all nodes. `devices` may be a count."""
    if isinstance(devices, int):
        devices = [device(f"gpu-{index}") for index in range(devices)]
    field = "allNodes" if on is None else "nodeName" if isinstance(on, str) else "nodeSelector"
    spec = {
        "driver": driver,
        "pool": {"name": pool or name, "generation": generation, "resourceSliceCount": slices},
        field: on or True,
        "devices": devices,
    }
    return _object(_RESOURCE, "ResourceSlice", name) | {"spec": spec}


def wanted(*expressions, of_class="gpu", count=1, **fields):
    """What a request or one of its alternatives asks for. A `count` of None asks for all."""
    mode = {"allocationMode": "ExactCount", "count": count} if count else {"allocationMode": "All"}
    return {"deviceClassName": of_class, "selectors": cel(*expressions), **mode, **fields}


def request(*expressions, name="gpu", **fields):
    """Takes what `wanted` takes."""
    return {"name": name, "exactly": wanted(*expressions, **fields)}


def first_available(name="gpu", **alternatives):
    """Each alternative is a `wanted`."""
    listed = [{"name": each, **asked} for each, asked in alternatives.items()]
    return {"name": name, "firstAvailable": listed}


def resource_claim(name, *requests, namespace="default", **devices):
    """With no request, it asks for one device of the class `gpu`. Keywords take `constraints`."""
    spec = {"devices": {"requests": list(requests or [request()]), **devices}}
    return _object(_RESOURCE, "ResourceClaim", name, namespace=namespace) | {"spec": spec}


def claim_template(name, *requests, **fields):
    made = resource_claim(name, *requests, **fields)
    return made | {"kind": "ResourceClaimTemplate", "spec": {"spec": made["spec"]}}


def allocated(claim, pool, *device_names, on=None, reserved_for=(), driver=GPU_DRIVER):
    """The devices go to its first request. `on` is a node's name; `reserved_for` stored pods."""
    asked = claim["spec"]["devices"]["requests"][0]["name"]
    results = [
        {"request": asked, "driver": driver, "pool": pool, "device": each} for each in device_names
    ]
    allocation = {"devices": {"results": results}} | (
        {"nodeSelector": node_named(on)} if on else {}
    )
    status = {"allocation": allocation, "reservedFor": [consumer(pod) for pod in reserved_for]}
    metadata = claim["metadata"] | {"finalizers": [CLAIM_FINALIZER]}
    return claim | {"metadata": metadata, "status": status}


def consumer(stored_pod):
    """An entry of `reservedFor`."""
    metadata = stored_pod["metadata"]
    return {"resource": "pods", "name": metadata["name"], "uid": metadata["uid"]}


def claiming(*claim_names):
    """A pod's `resourceClaims`."""
    return [
        {"name": f"claim-{index}", "resourceClaimName": claim_name}
        for index, claim_name in enumerate(claim_names)
    ]


def _object(api_version, kind, name, **metadata):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **metadata}}
