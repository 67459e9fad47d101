import json

import pytest

from scheduler.analysis.rightsizing.autoscalers import Autoscalers
from scheduler.model.autoscaler import parse_autoscaler
from scheduler.model.workload import WorkloadKey

WEB = WorkloadKey("shop", "Deployment", "web")
UTILISATION = {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 60}}
VALUE = {"name": "cpu", "target": {"type": "AverageValue", "averageValue": "1"}}


def scaler(field, kind="Deployment", **spec):
    spec[field] = {"kind": kind, "name": "web"}
    body = {"metadata": {"namespace": "shop", "name": "scaler"}, "spec": spec}
    return [parse_autoscaler(json.dumps(body).encode())]


@pytest.mark.parametrize(
    ("metrics", "manages"),
    [
        (None, True),
        ([{"resource": UTILISATION}], True),
        ([{"external": {}}, {"containerResource": UTILISATION}], True),
        ([{"resource": VALUE}, {"pods": {}}], False),
    ],
)
def test_a_horizontal_one_counts_if_it_divides_by_requests(metrics, manages):
    found = Autoscalers(scaler("scaleTargetRef", metrics=metrics))
    assert found.manager_of(WEB) == ("HorizontalPodAutoscaler scaler" if manages else None)
    assert not found.manager_of(WEB._replace(namespace="other"))
    assert not found.manager_of(WEB._replace(kind="StatefulSet"))


@pytest.mark.parametrize("mode", [None, "Auto", "Initial", "InPlaceOrRecreate", "Off"])
def test_a_vertical_one_counts_unless_it_is_off(mode):
    found = Autoscalers([], scaler("targetRef", updatePolicy=mode and {"updateMode": mode}))
    assert found.manager_of(WEB) == (None if mode == "Off" else "VerticalPodAutoscaler scaler")


def test_a_custom_target_is_matched_by_name():
    found = Autoscalers(scaler("scaleTargetRef", "Rollout"))
    assert found.manager_of(WorkloadKey("shop", "ReplicaSet", "web-5d8f9"))
    assert found.manager_of(WorkloadKey("shop", "StatefulSet", "web"))
    assert not found.manager_of(WorkloadKey("shop", "ReplicaSet", "web-api-5d8f9"))
