"""The kinds that Berth watches."""

from functools import partial

from scheduler.model import csi, devices, groupings, storage
from scheduler.model.daemon_set import parse_daemon_set
from scheduler.model.gangs.membership import Api
from scheduler.model.gangs.pod_group import parse_pod_group
from scheduler.model.kind import Kind
from scheduler.model.node import parse_node
from scheduler.model.pod import parse_pod
from scheduler.model.queue import parse_queue

POD = Kind("v1", "pods", parse_pod, partial(parse_pod, annotated=True))
NODE = Kind("v1", "nodes", parse_node, partial(parse_node, annotated=True))
NAMESPACE = Kind("v1", "namespaces", groupings.parse_namespace)
SERVICE = Kind("v1", "services", groupings.parse_selecting_by_map)
REPLICATION_CONTROLLER = Kind("v1", "replicationcontrollers", groupings.parse_selecting_by_map)
REPLICA_SET = Kind("apps/v1", "replicasets", groupings.parse_selecting)
STATEFUL_SET = Kind("apps/v1", "statefulsets", groupings.parse_selecting)
DAEMON_SET = Kind("apps/v1", "daemonsets", parse_daemon_set)
DISRUPTION_BUDGET = Kind("policy/v1", "poddisruptionbudgets", groupings.parse_disruption_budget)

VOLUME_CLAIM = Kind("v1", "persistentvolumeclaims", storage.parse_volume_claim)
PERSISTENT_VOLUME = Kind(
    "v1",
    "persistentvolumes",
    storage.parse_volume,
    about=lambda volume: (VOLUME_CLAIM, volume.claim) if volume.claim else None,
)
_STORAGE = "storage.k8s.io/v1"
STORAGE_CLASS = Kind(_STORAGE, "storageclasses", storage.parse_storage_class)
CSI_NODE = Kind(_STORAGE, "csinodes", csi.parse_csi_node)
CSI_DRIVER = Kind(_STORAGE, "csidrivers", csi.parse_csi_driver)
STORAGE_CAPACITY = Kind(_STORAGE, "csistoragecapacities", csi.parse_storage_capacity)
VOLUME_ATTACHMENT = Kind(_STORAGE, "volumeattachments", csi.parse_volume_attachment)

_RESOURCE = "resource.k8s.io/v1"
DEVICE_CLASS = Kind(_RESOURCE, "deviceclasses", devices.parse_device_class, optional=True)
RESOURCE_SLICE = Kind(_RESOURCE, "resourceslices", devices.parse_resource_slice, optional=True)
RESOURCE_CLAIM = Kind(_RESOURCE, "resourceclaims", devices.parse_resource_claim, optional=True)

QUEUE = Kind("berth.dev/v1alpha1", "queues", parse_queue, optional=True, essential=False)

POD_GROUPS = {
    api.value: Kind(
        f"{api.value}/{version}", "podgroups", parse_pod_group, optional=True, essential=False
    )
    for api, version in ((Api.COSCHEDULING, "v1alpha1"), (Api.VOLCANO, "v1beta1"))
}
