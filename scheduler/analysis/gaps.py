"""What an answer is missing, when some kind could not be read."""

from scheduler.model.snapshot import KINDS, Snapshot

_WITHOUT = {
    ("Node",): "no node is known, so nothing can fit",
    ("Pod",): "nodes may look emptier than they are",
    ("Namespace",): "a pod affinity's namespaceSelector may select too little",
    ("Service", "ReplicationController", "ReplicaSet", "StatefulSet"): (
        "the default spreading may rank nodes differently"
    ),
    ("PodDisruptionBudget",): "preemption may choose other victims",
    (
        *("PersistentVolumeClaim", "PersistentVolume", "StorageClass", "CSINode", "CSIDriver"),
        *("CSIStorageCapacity", "VolumeAttachment"),
    ): "the answer for a pod with a volume claim may be wrong",
    ("DeviceClass", "ResourceSlice", "ResourceClaim", "ResourceClaimTemplate"): (
        "the answer for a pod with a device claim may be wrong"
    ),
    ("DaemonSet", "Deployment", "Job", "CronJob"): "these workloads are not known",
    ("PriorityClass", "RuntimeClass", "LimitRange"): (
        "a pod that is not created yet may lack its priority, overhead or default requests"
    ),
    ("Lease",): "it is not known which schedulers run, or how Berth is configured",
    ("Event",): "an autoscaler's work and a controller's failures are not seen",
}


def gaps(snapshot: Snapshot) -> list[str]:
    """A sentence for each consequence."""
    sentences = []
    for kinds, consequence in _WITHOUT.items():
        plurals_by_cause: dict[str, list[str]] = {}
        for kind in kinds:
            if kind in snapshot.missing:
                plurals_by_cause.setdefault(snapshot.missing[kind], []).append(KINDS[kind].plural)
        if causes := [f"{', '.join(names)} ({why})" for why, names in plurals_by_cause.items()]:
            sentences.append(f"Missing {' and '.join(causes)}: {consequence}.")
    return sentences
