"""An object of each kind that a snapshot holds, with a canary wherever a secret could be."""

from copy import deepcopy

from scheduler.model.snapshot import CLUSTER_SCOPED, KINDS
from tests import builders, claim_builders

CANARY = C = "canary"

_ANNOTATIONS = {"kubectl.kubernetes.io/last-applied-configuration": C, f"example.com/{C}": C}
_LABELS = {"app": "web"}
_METADATA = {"labels": _LABELS, "annotations": _ANNOTATIONS}
_REFERENCE = {"name": C}
_HTTP = {"httpGet": {"port": 80, "path": C, "httpHeaders": [{"name": C, "value": C}]}}
_EXEC = {"exec": {"command": [C]}}
_PROGRAM = {
    "image": "app",
    "command": [C],
    "args": [C],
    "workingDir": f"/{C}",
    "env": [
        {"name": C, "value": C},
        {"name": "B", "valueFrom": {"secretKeyRef": {"name": C, "key": C}}},
    ],
    "envFrom": [{"secretRef": _REFERENCE}, {"configMapRef": _REFERENCE}],
    "volumeMounts": [{"name": C, "mountPath": f"/{C}"}],
    "terminationMessagePath": f"/{C}",
}
_CONTAINER = _PROGRAM | {
    "name": "main",
    "livenessProbe": _EXEC,
    "readinessProbe": _HTTP,
    "startupProbe": _EXEC,
    "lifecycle": {"postStart": _EXEC, "preStop": _HTTP},
    "securityContext": {"windowsOptions": {"gmsaCredentialSpec": C}},
}
_CLAIM = {
    "metadata": _METADATA,
    "spec": {
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "1Gi"}},
        "dataSource": {"kind": "PersistentVolumeClaim", "name": C},
    },
}
_RBD = {"monitors": ["m"], "image": "i", "user": C, "keyring": C, "secretRef": _REFERENCE}
_ISCSI = {"targetPortal": C, "iqn": "iqn.2001-04.com.example:a", "lun": 0, "secretRef": _REFERENCE}
_SOURCES = [
    {"configMap": _REFERENCE},
    {"projected": {"sources": [{"secret": _REFERENCE}]}},
    {"hostPath": {"path": f"/{C}"}},
    {"csi": {"driver": "d", "volumeAttributes": {C: C}, "nodePublishSecretRef": _REFERENCE}},
    {"flexVolume": {"driver": "d", "options": {C: C}, "secretRef": _REFERENCE}},
    {"gitRepo": {"repository": f"https://me:{C}@example.com"}},
    {"rbd": _RBD},
    {"iscsi": _ISCSI},
    {"ephemeral": {"volumeClaimTemplate": _CLAIM}},
]
_SPEC = {
    "containers": [_CONTAINER],
    "initContainers": [_PROGRAM | {"name": "first"}],
    "imagePullSecrets": [_REFERENCE],
    "hostAliases": [{"ip": "10.0.0.1", "hostnames": [C]}],
    "volumes": [
        {"name": C, "secret": {"secretName": C}},
        *({"name": f"v{index}", **source} for index, source in enumerate(_SOURCES)),
    ],
}
_TEMPLATE = {"metadata": _METADATA, "spec": _SPEC}
_SELECTING = {"selector": {"matchLabels": _LABELS}, "template": _TEMPLATE}
_JOB = {"template": {"metadata": _METADATA, "spec": _SPEC | {"restartPolicy": "Never"}}}
_SECRET = {"name": C, "namespace": C}
_CSI = {"driver": "d", "volumeHandle": "h", "volumeAttributes": {C: C}}
_VOLUME = {
    "accessModes": ["ReadWriteOnce"],
    "mountOptions": [f"password={C}"],
    "csi": _CSI | {"nodeStageSecretRef": _SECRET, "controllerPublishSecretRef": _SECRET},
}
_OPAQUE = {"opaque": {"driver": claim_builders.GPU_DRIVER, "parameters": {"key": C}}}
_DEVICES = {"devices": {"requests": [claim_builders.request()], "config": [_OPAQUE]}}
_DEVICE = {"driver": claim_builders.GPU_DRIVER, "pool": "p", "device": "gpu-0"}
_ENDED = {"terminated": {"exitCode": 1, "message": C}}

_FIELDS = {
    "Namespace": {},
    "Node": builders.node("a", providerID=C),
    "Pod": {"spec": _SPEC},
    "Service": {"spec": {"type": "ExternalName", "externalName": f"{C}.example.com"}},
    "ReplicationController": {"spec": {"selector": _LABELS, "template": _TEMPLATE}},
    **{kind: {"spec": _SELECTING} for kind in ("ReplicaSet", "DaemonSet", "Deployment")},
    "StatefulSet": {
        "spec": _SELECTING
        | {"volumeClaimTemplates": [_CLAIM | {"metadata": _METADATA | {"name": "data"}}]}
    },
    "Job": {"spec": _JOB},
    "CronJob": {
        "spec": {"schedule": "0 0 * * *", "jobTemplate": {"metadata": _METADATA, "spec": _JOB}}
    },
    "PodDisruptionBudget": {"spec": {"minAvailable": 1}},
    "PersistentVolumeClaim": _CLAIM,
    "PersistentVolume": {"spec": _VOLUME | {"capacity": {"storage": "1Gi"}}},
    "StorageClass": {"provisioner": "d", "parameters": {C: C}, "mountOptions": [C]},
    "CSINode": {"spec": {"drivers": [{"name": "d", "nodeID": C}]}},
    "CSIDriver": {"spec": {"tokenRequests": [{"audience": C}]}},
    "CSIStorageCapacity": {"storageClassName": "a"},
    "VolumeAttachment": {
        "spec": {"attacher": "d", "nodeName": "a", "source": {"inlineVolumeSpec": _VOLUME}}
    },
    "DeviceClass": {"spec": {"config": [_OPAQUE]}},
    "ResourceSlice": claim_builders.resource_slice("a", "a", [claim_builders.device("gpu-0")]),
    "ResourceClaim": {"spec": _DEVICES},
    "ResourceClaimTemplate": {"spec": {"metadata": _METADATA, "spec": _DEVICES}},
    "PriorityClass": {"value": 1, "description": C},
    "RuntimeClass": {"handler": "runc"},
    "ResourceQuota": {"spec": {"hard": {"configmaps": "100"}}},
    "LimitRange": {"spec": {"limits": [{"type": "Container"}]}},
    "Lease": {},
    "Event": {
        "reason": "FailedCreate",
        "involvedObject": {"kind": "Job", "name": "a", "namespace": "default", "fieldPath": C},
        "source": {"component": "job-controller", "host": C},
    },
}
_STATUS = {
    "Pod": {
        "message": C,
        "conditions": [{"type": "Ready", "status": "False", "message": C}],
        "containerStatuses": [{"name": "main", "state": _ENDED, "lastState": _ENDED}],
        "initContainerStatuses": [{"name": "first", "state": _ENDED}],
    },
    "Node": {"addresses": [{"type": "Hostname", "address": C}], "nodeInfo": {"machineID": C}},
    "VolumeAttachment": {"attachmentMetadata": {C: C}, "attachError": {"message": C}},
    "ResourceClaim": {
        "allocation": {
            "devices": {
                "results": [_DEVICE | {"request": "gpu"}],
                "config": [_OPAQUE | {"source": "FromClaim"}],
            }
        },
        "devices": [_DEVICE | {"data": {"key": C}}],
    },
}


def plant(cluster):
    """Returns the objects' UIDs."""
    uids = []
    for kind, fields in _FIELDS.items():
        metadata = _METADATA | {"name": "a"}
        if kind not in CLUSTER_SCOPED:
            metadata["namespace"] = "default"
        head = {"apiVersion": KINDS[kind].api_version, "kind": kind, "metadata": metadata}
        uids.append(cluster.create(deepcopy(fields) | head)["metadata"]["uid"])
        if kind in _STATUS:
            cluster.patch(kind, "a", {"status": _STATUS[kind]}, subresource="status")
    debugging = {"spec": {"ephemeralContainers": [_PROGRAM | {"name": "debug"}]}}
    cluster.patch("Pod", "a", debugging, subresource="ephemeralcontainers")
    return uids
