"""Which workloads an autoscaler manages in a way that another change of requests would upset."""

from collections.abc import Iterable

from scheduler.model.autoscaler import Autoscaler, Metric
from scheduler.model.workload import WorkloadKey

_BUILT_IN = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob")


class Autoscalers:
    def __init__(
        self, horizontal: Iterable[Autoscaler] = (), vertical: Iterable[Autoscaler] = ()
    ) -> None:
        self._managers: dict[WorkloadKey, str] = {}
        self._by_custom_name: dict[tuple[str, str], str] = {}
        for each in horizontal:
            # With no metric, it aims at 80% of the CPU requests.
            if not each.spec.metrics or any(map(_is_utilisation, each.spec.metrics)):
                self._add("HorizontalPodAutoscaler", each)
        for each in vertical:
            if each.spec.update_policy is None or each.spec.update_policy.update_mode != "Off":
                self._add("VerticalPodAutoscaler", each)

    def manager_of(self, workload: WorkloadKey) -> str | None:
        """Such as "HorizontalPodAutoscaler web"."""
        namespace, kind, name = workload
        if manager := self._managers.get(workload):
            return manager
        # A custom kind, such as a Rollout, has its pods through an object that it names after
        # itself, with or without a hash.
        stem = name.rpartition("-")[0] if kind == "ReplicaSet" else name
        return self._by_custom_name.get((namespace, stem))

    def _add(self, kind: str, autoscaler: Autoscaler) -> None:
        namespace, manager = autoscaler.metadata.namespace, f"{kind} {autoscaler.metadata.name}"
        if target := autoscaler.spec.scale_target_ref or autoscaler.spec.target_ref:
            self._managers[WorkloadKey(namespace, target.kind, target.name)] = manager
            if target.kind not in _BUILT_IN:
                self._by_custom_name[namespace, target.name] = manager


def _is_utilisation(metric: Metric) -> bool:
    """The controller goes by the field that is set, whatever `type` says."""
    source = metric.resource or metric.container_resource
    return source is not None and source.target.average_utilization is not None
