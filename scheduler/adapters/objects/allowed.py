"""The fields that a snapshot keeps of each kind. Whatever is not listed here is left out.

A part that is kept whole keeps fields that Berth does not know too, since it refuses to guess what
they mean. `scrubbing.py` narrows those that are marked with a `Part`.
"""

from enum import Enum, auto
from typing import Any

from scheduler.model.annotations import VOLCANO_ANNOTATIONS
from scheduler.model.disks import DiskSources
from scheduler.model.snapshot import POD_GROUP_KINDS, QUEUE_KIND

Fields = dict[Any, Any]  # by name: None to keep it whole, its own Fields, or those in a list


class Part(Enum):
    """What some Fields are. It stands among them under the key `Part`."""

    METADATA = auto()
    VOLUMES_OWNER = auto()
    POD_STATUS = auto()
    DEVICE_CONFIG = auto()


ANNOTATIONS = frozenset(
    {
        "cluster-autoscaler.kubernetes.io/safe-to-evict",
        "controller.kubernetes.io/pod-deletion-cost",
        "deployment.kubernetes.io/revision",
        "karpenter.sh/do-not-disrupt",
        "kubernetes.io/config.mirror",
        "pv.kubernetes.io/bind-completed",
        "pv.kubernetes.io/bound-by-controller",
        "resource.kubernetes.io/pod-claim-name",
        "storage.alpha.kubernetes.io/migrated-plugins",
        "storageclass.beta.kubernetes.io/is-default-class",
        "storageclass.kubernetes.io/is-default-class",
        "volume.beta.kubernetes.io/storage-class",
        "volume.kubernetes.io/selected-node",
        *VOLCANO_ANNOTATIONS,
    }
)


def _keep(names: str = "", part: Part | None = None, **inner: Any) -> Fields:
    return {**dict.fromkeys(names.split()), **inner, **({Part: part} if part else {})}


_METADATA = _keep(
    "name generateName namespace uid resourceVersion generation creationTimestamp "
    "deletionTimestamp deletionGracePeriodSeconds labels annotations finalizers",
    Part.METADATA,
    ownerReferences=[_keep("apiVersion kind name uid controller")],
)
_CONDITION = _keep(
    "type status reason message observedGeneration lastTransitionTime lastUpdateTime "
    "lastHeartbeatTime"
)
_DISKS: dict[str, Any] = dict.fromkeys(
    DiskSources.__struct_encode_fields__,
    _keep("volumeID diskURI pdName iqn pool image monitors readOnly"),
)
_FORMAT = "storageClassName accessModes volumeMode volumeAttributesClassName"
_CLAIM_SPEC = _keep(f"{_FORMAT} resources selector volumeName")
_CLAIM_TEMPLATE = _keep(metadata=_METADATA, spec=_CLAIM_SPEC)
_CONTAINER = _keep(
    "name image restartPolicy resources",
    ports=[_keep("containerPort hostPort hostIP protocol")],
)
_VOLUME = _keep(
    "name",
    persistentVolumeClaim=_keep("claimName readOnly"),
    ephemeral=_keep(volumeClaimTemplate=_CLAIM_TEMPLATE),
    **_DISKS,
)
_POD_SPEC = _keep(
    "nodeName schedulerName priority priorityClassName preemptionPolicy schedulingGates "
    "nodeSelector affinity tolerations topologySpreadConstraints resources overhead "
    "resourceClaims workloadRef schedulingGroup runtimeClassName hostNetwork os restartPolicy "
    "terminationGracePeriodSeconds activeDeadlineSeconds",
    Part.VOLUMES_OWNER,
    containers=[_CONTAINER],
    initContainers=[_CONTAINER],
    volumes=[_VOLUME],
)
_CONTAINER_STATE = _keep(waiting=_keep("reason"), terminated=_keep("reason"))
_CONTAINER_STATUS = _keep(
    "name resources allocatedResources", state=_CONTAINER_STATE, lastState=_CONTAINER_STATE
)
_POD_STATUS = _keep(
    "phase reason message startTime nominatedNodeName qosClass resourceClaimStatuses",
    Part.POD_STATUS,
    conditions=[_CONDITION],
    containerStatuses=[_CONTAINER_STATUS],
    initContainerStatuses=[_CONTAINER_STATUS],
)
_TEMPLATE = _keep(metadata=_METADATA, spec=_POD_SPEC)
_WORKLOAD_SPEC = _keep(
    "replicas selector paused strategy updateStrategy minReadySeconds podManagementPolicy "
    "serviceName ordinals parallelism completions completionMode suspend manualSelector "
    "activeDeadlineSeconds managedBy",
    template=_TEMPLATE,
    volumeClaimTemplates=[_CLAIM_TEMPLATE],
)
_WORKLOAD_STATUS = _keep(
    "observedGeneration replicas readyReplicas availableReplicas unavailableReplicas "
    "updatedReplicas currentReplicas terminatingReplicas currentRevision updateRevision "
    "desiredNumberScheduled currentNumberScheduled updatedNumberScheduled numberMisscheduled "
    "numberReady numberAvailable numberUnavailable active ready succeeded failed terminating "
    "startTime completionTime lastScheduleTime",
    conditions=[_CONDITION],
)
_WORKLOAD = _keep(spec=_WORKLOAD_SPEC, status=_WORKLOAD_STATUS)
_DEVICE_CONFIG = _keep("spec", Part.DEVICE_CONFIG)
_REFERENCE = _keep("apiVersion kind namespace name uid")

_BESIDE_METADATA: dict[str, Fields] = {
    "Node": _keep(
        spec=_keep("taints unschedulable"),
        status=_keep("allocatable capacity images declaredFeatures", conditions=[_CONDITION]),
    ),
    "Pod": _keep(spec=_POD_SPEC, status=_POD_STATUS),
    "Namespace": _keep(status=_keep("phase")),
    "Service": _keep(spec=_keep("selector")),
    **dict.fromkeys(
        ("ReplicationController", "ReplicaSet", "StatefulSet", "DaemonSet", "Deployment", "Job"),
        _WORKLOAD,
    ),
    "CronJob": _keep(
        spec=_keep(
            "schedule timeZone suspend concurrencyPolicy",
            jobTemplate=_keep(metadata=_METADATA, spec=_WORKLOAD_SPEC),
        ),
        status=_WORKLOAD_STATUS,
    ),
    "PodDisruptionBudget": _keep(
        spec=_keep("selector minAvailable maxUnavailable unhealthyPodEvictionPolicy"),
        status=_keep(
            "observedGeneration disruptionsAllowed disruptedPods currentHealthy desiredHealthy "
            "expectedPods",
            conditions=[_CONDITION],
        ),
    ),
    "PersistentVolumeClaim": _keep(spec=_CLAIM_SPEC, status=_keep("phase capacity")),
    "PersistentVolume": _keep(
        spec=_keep(
            f"{_FORMAT} capacity nodeAffinity",
            claimRef=_REFERENCE,
            csi=_keep("driver volumeHandle"),
            local=_keep(),
            **_DISKS,
        ),
        status=_keep("phase"),
    ),
    "StorageClass": _keep("provisioner volumeBindingMode allowedTopologies"),
    "CSINode": _keep(spec=_keep(drivers=[_keep("name topologyKeys allocatable")])),
    "CSIDriver": _keep(spec=_keep("storageCapacity attachRequired")),
    "CSIStorageCapacity": _keep("storageClassName nodeTopology capacity maximumVolumeSize"),
    "VolumeAttachment": _keep(
        spec=_keep("attacher nodeName", source=_keep("persistentVolumeName")),
        status=_keep("attached"),
    ),
    "DeviceClass": _DEVICE_CONFIG,
    "ResourceSlice": _keep("spec"),
    "ResourceClaim": _DEVICE_CONFIG
    | _keep(
        status=_keep("reservedFor", allocation=_keep("nodeSelector", devices=_keep("results")))
    ),
    "ResourceClaimTemplate": _keep(spec=_DEVICE_CONFIG | _keep(metadata=_METADATA)),
    **dict.fromkeys(POD_GROUP_KINDS.values(), _keep("spec status")),
    QUEUE_KIND: _keep("spec status"),
    "PriorityClass": _keep("value globalDefault preemptionPolicy"),
    "RuntimeClass": _keep("handler overhead scheduling"),
    "LimitRange": _keep(spec=_keep("limits")),
    "ResourceQuota": _keep(spec=_keep("hard scopes scopeSelector"), status=_keep("hard used")),
    "Lease": _keep(
        spec=_keep("holderIdentity leaseDurationSeconds acquireTime renewTime leaseTransitions")
    ),
    "Event": _keep(
        "type reason message count firstTimestamp lastTimestamp eventTime series "
        "reportingComponent",
        involvedObject=_REFERENCE,
        source=_keep("component"),
    ),
}

ALLOWED = {
    kind: _keep("apiVersion kind", metadata=_METADATA) | fields
    for kind, fields in _BESIDE_METADATA.items()
}
