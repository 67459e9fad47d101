"""What Berth reads of a HorizontalPodAutoscaler or a VerticalPodAutoscaler."""

import msgspec

from scheduler.model.kind import Json, Kind
from scheduler.model.wire import Metadata, Wire


class _Reference(Wire, frozen=True):
    kind: str = ""
    name: str = ""


class _Target(Wire, frozen=True):
    average_utilization: int | None = None


class _ResourceMetric(Wire, frozen=True):
    target: _Target = _Target()


class Metric(Wire, frozen=True):
    resource: _ResourceMetric | None = None
    container_resource: _ResourceMetric | None = None


class _UpdatePolicy(Wire, frozen=True):
    update_mode: str | None = None


class _Spec(Wire, frozen=True):
    scale_target_ref: _Reference | None = None
    metrics: tuple[Metric, ...] | None = None
    target_ref: _Reference | None = None
    update_policy: _UpdatePolicy | None = None


class Autoscaler(Wire, frozen=True):
    metadata: Metadata
    spec: _Spec = _Spec()

    @property
    def key(self) -> str:
        return self.metadata.key

    @property
    def uid(self) -> str:
        return self.metadata.uid

    @property
    def version(self) -> str:
        return self.metadata.resource_version


def parse_autoscaler(json: Json) -> Autoscaler:
    return msgspec.json.decode(json, type=Autoscaler)


HORIZONTAL = Kind("autoscaling/v2", "horizontalpodautoscalers", parse_autoscaler)
VERTICAL = Kind("autoscaling.k8s.io/v1", "verticalpodautoscalers", parse_autoscaler, optional=True)
