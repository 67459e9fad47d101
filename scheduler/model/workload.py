"""The lasting thing that a pod is a replica of."""

import re
from functools import lru_cache
from typing import NamedTuple

from scheduler.model.pod import Pod

_SCHEDULED_JOB = re.compile(r"(.+)-[0-9]{8}")  # a CronJob adds the minutes since 1970


class WorkloadKey(NamedTuple):
    namespace: str
    kind: str
    name: str


def workload_of(pod: Pod) -> WorkloadKey:
    """A bare or static pod is its own."""
    owner = pod.owner
    if owner is None or owner.kind == "Node":
        return WorkloadKey(pod.namespace, "Pod", pod.name)
    return _above(pod.namespace, owner.kind, owner.name, pod.labels.get("pod-template-hash"))


@lru_cache(maxsize=2048)
def _above(namespace: str, kind: str, name: str, template_hash: str | None) -> WorkloadKey:
    """Told by names, which outlast the objects and need no further watch."""
    if kind == "ReplicaSet" and template_hash and name.endswith(f"-{template_hash}"):
        return WorkloadKey(namespace, "Deployment", name.removesuffix(f"-{template_hash}"))
    if kind == "Job" and (scheduled := _SCHEDULED_JOB.fullmatch(name)):
        return WorkloadKey(namespace, "CronJob", scheduled[1])
    return WorkloadKey(namespace, kind, name)
