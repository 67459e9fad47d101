"""From manifests to the pods that the API server and the controllers would make of them."""

from scheduler.analysis.workloads.existing import workload_in, workload_of_pod
from scheduler.analysis.workloads.manifests import Admitted, admit
from scheduler.analysis.workloads.mould import Replica
from scheduler.analysis.workloads.names import find_workload
from scheduler.analysis.workloads.owners import controllers_of, pods_of
from scheduler.analysis.workloads.quotas import Quotas
from scheduler.analysis.workloads.rollouts import LivePods, Rollout
from scheduler.analysis.workloads.workload import Workload, why_not_on

__all__ = [
    "Admitted",
    "LivePods",
    "Quotas",
    "Replica",
    "Rollout",
    "Workload",
    "admit",
    "controllers_of",
    "find_workload",
    "pods_of",
    "why_not_on",
    "workload_in",
    "workload_of_pod",
]
