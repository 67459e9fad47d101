"""What an answer is missing, when some kind could not be read."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from scheduler.model.pod import Pod
from scheduler.model.snapshot import KINDS, POD_GROUP_KINDS, QUEUE_KIND, Snapshot

NO_NAMESPACES = "pods without a queue label are not counted in their namespace's queue"


class _Gap(NamedTuple):
    kinds: str
    consequence: str
    bears_on: Callable[[Pod], object] = lambda _: True
    is_for_new_pods: bool = False


_GAPS = (
    _Gap("Node", "no node can be judged"),
    _Gap("Pod", "nodes may look emptier than they are"),
    _Gap(
        "Namespace",
        "a pod affinity's namespaceSelector may select too little",
        lambda pod: pod.affinity.attracted or pod.affinity.repelled or pod.affinity.preferred,
    ),
    _Gap(
        "Service ReplicationController ReplicaSet StatefulSet",
        "the default spreading may rank nodes differently",
        lambda pod: pod.labels and not pod.spread and pod.unscheduled is None,
    ),
    _Gap("PodDisruptionBudget", "preemption may choose other victims", lambda pod: pod.priority),
    _Gap(
        "PersistentVolumeClaim PersistentVolume StorageClass CSINode CSIDriver CSIStorageCapacity "
        "VolumeAttachment",
        "the answer for a pod with a volume claim may be wrong",
        lambda pod: pod.claimed_volumes or pod.inline_disks,
    ),
    _Gap(
        "DeviceClass ResourceSlice ResourceClaim ResourceClaimTemplate",
        "the answer for a pod with a device claim may be wrong",
        lambda pod: pod.device_claims,
    ),
    _Gap(QUEUE_KIND, "a queue may hold a pod that is said to fit, or change whom it evicts"),
    _Gap("DaemonSet Deployment Job CronJob", "these workloads are not known", is_for_new_pods=True),
    _Gap(
        "PriorityClass RuntimeClass LimitRange ResourceQuota",
        "a pod that is not created yet may be refused, or get another priority or other requests",
        is_for_new_pods=True,
    ),
    _Gap("Lease", "it is not known which schedulers run, or how Berth is configured"),
    _Gap("Event", "an autoscaler's work and a controller's failures are not seen"),
)


def gaps(
    snapshot: Snapshot, pods: Collection[Pod] | None = None, *, are_new: bool = False
) -> list[str]:
    """A sentence for each consequence; with `pods`, only for those that bear on one of them."""
    sentences = []
    for gap in _GAPS:
        plurals_by_cause: dict[str, list[str]] = {}
        for kind in gap.kinds.split():
            if kind in snapshot.missing:
                plurals_by_cause.setdefault(snapshot.missing[kind], []).append(KINDS[kind].plural)
        if not plurals_by_cause or (pods is not None and not _bears_on(gap, pods, are_new)):
            continue
        causes = [f"{', '.join(names)} ({why})" for why, names in plurals_by_cause.items()]
        sentences.append(f"Missing {' and '.join(causes)}: {gap.consequence}.")
    if (why := snapshot.missing.get("Namespace")) and snapshot.of(QUEUE_KIND):
        sentences.append(f"Missing namespaces ({why}): {NO_NAMESPACES}.")
    for api in sorted({pod.gang.gang.api for pod in pods or () if pod.gang}):
        if why := snapshot.missing.get(POD_GROUP_KINDS.get(api, "")):
            sentences.append(f"Missing podgroups of {api} ({why}): a gang may not be judged.")
    return sentences


def _bears_on(gap: _Gap, pods: Collection[Pod], are_new: bool) -> bool:
    return are_new if gap.is_for_new_pods else any(map(gap.bears_on, pods))
