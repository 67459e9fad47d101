import json

import pytest

from scheduler.model.pod import parse_pod
from tests.builders import anti_affinity, pod


def parsed(status=None, **spec):
    return parse_pod(json.dumps(pod("p", **spec) | {"status": status or {}}).encode())


def container(cpu, name="main", **fields):
    return {"name": name, "resources": {"requests": {"cpu": cpu}}, **fields}


def sidecar(cpu):
    return container(cpu, "sidecar", restartPolicy="Always")


def resized(cpu, *conditions):
    status = container(cpu) | {"allocatedResources": {"cpu": cpu}}
    return {"containerStatuses": [status], "conditions": list(conditions)}


INFEASIBLE = {"type": "PodResizePending", "status": "True", "reason": "Infeasible"}


@pytest.mark.parametrize(
    ("fields", "millicores"),
    [
        ({"containers": [container("1"), container("2", "other")]}, 3000),
        ({"containers": [container("400u"), container("400u", "other")]}, 1),
        ({"initContainers": [container("3", "init")]}, 3000),
        ({"initContainers": [sidecar("2")]}, 3000),
        ({"initContainers": [sidecar("2"), container("3", "init")]}, 5000),
        ({"initContainers": [container("4", "init"), sidecar("2")]}, 4000),
        ({"overhead": {"cpu": "250m"}}, 1250),
        ({"resources": {"requests": {"cpu": "2"}}, "overhead": {"cpu": "1"}}, 3000),
        ({"containers": [{"name": "main", "resources": {"limits": {"cpu": "1"}}}]}, 0),
        ({"status": resized("2")}, 2000),
        ({"status": resized("500m")}, 1000),
        ({"status": resized("500m", INFEASIBLE)}, 500),
    ],
)
def test_requests(fields, millicores):
    assert parsed(**fields).requests.amount("cpu") == millicores


def test_only_resources_that_kube_scheduler_tracks_are_counted():
    extra = {"example.com/gpu": "1", "hugepages-2Mi": "2Mi", "widgets": "1"}
    counted = dict(parsed(extra=extra).requests.amounts)
    assert counted == {"cpu": 1000, "example.com/gpu": 1, "hugepages-2Mi": 2**21}


SPREAD = {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"affinity": {"rackAffinity": {}}}, "spec.affinity.rackAffinity"),
        ({"affinity": anti_affinity({"a": "b"}, novel=1)}, "Execution[0].novel"),
        ({"affinity": anti_affinity({"a b": "c"})}, "'a b' is not a label key"),
        ({"tolerations": [{"key": "a", "novel": 1}]}, "spec.tolerations[0].novel"),
        ({"tolerations": [{"key": "a", "operator": "Gt", "value": "1"}]}, "operator 'Gt'"),
        ({"topologySpreadConstraints": [SPREAD | {"novel": 1}]}, "Constraints[0].novel"),
        ({"topologySpreadConstraints": [SPREAD | {"whenUnsatisfiable": "Soon"}]}, "'Soon'"),
        ({"containers": [{"name": "main", "resources": {"novel": {}}}]}, "resources.novel"),
        ({"containers": [container("plenty")]}, "'plenty' is not a quantity"),
        ({"workloadRef": {"name": "job"}}, "spec.workloadRef"),
    ],
)
def test_what_cannot_be_evaluated_is_named(fields, named):
    assert named in parsed(**fields).problem


def test_an_unknown_field_elsewhere_is_no_problem():
    assert parsed(novel={"a": 1}).problem == ""


def test_the_known_terms_of_a_pod_with_an_unknown_field_still_bind_others():
    assert len(parsed(affinity=anti_affinity({"a": "b"}, novel=1)).affinity.repelled) == 1
