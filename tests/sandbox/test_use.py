import json
import math

import pytest

from scheduler.sandbox.simulation.admission import admit
from scheduler.sandbox.simulation.lifecycle import Lifecycle
from scheduler.sandbox.simulation.objects import read_pod
from scheduler.sandbox.simulation.pod_status import pod_status
from scheduler.sandbox.simulation.use import USE, annotated_use
from tests.sandbox.test_simulation import node

MI = 2**20


def pod(use, limit="100Mi", request="40Mi", restart="Always"):
    resources = {"requests": {"memory": request}, "limits": {"memory": limit}}
    containers = [{"name": name, "resources": resources} for name in ("main", "other")]
    metadata = {"name": "p", "namespace": "default", "uid": "p", "annotations": {USE: use}}
    spec = {"nodeName": "node", "restartPolicy": restart, "containers": containers}
    return read_pod(json.dumps({"metadata": metadata, "spec": spec, "status": {}}).encode())


def step(lifecycle, now, changed=None):
    lifecycle.pod = changed or lifecycle.pod
    admit(node().model, [lifecycle])
    return lifecycle.advance(now)


def first(lifecycle):
    return pod_status(lifecycle)["containerStatuses"][0]


@pytest.mark.parametrize(
    ("text", "amounts"),
    [
        (" CPU = 0.5 ,, memory=1Mi, ", {"cpu": 500, "memory": MI}),
        ("", {}),
        *((bad, None) for bad in ("cpu", "cpu=-1", "cpu=NaN", "gpu=1", "cpu=1,cpu=2", " " * 257)),
    ],
)
def test_the_annotation_as_people_type_it(text, amounts):
    assert annotated_use(pod(text).body) == amounts


def test_a_malformed_use_keeps_a_pod_from_starting():
    lifecycle = Lifecycle(pod("memory=lots"), arrived_at=0)
    step(lifecycle, 0)
    assert USE in first(lifecycle)["state"]["waiting"]["message"]
    assert lifecycle.use() == {}


def test_the_default_use_does_not_follow_a_resize():
    lifecycle = Lifecycle(pod(""), arrived_at=0)
    step(lifecycle, 0)
    step(lifecycle, 1, pod("cpu=1", request="80Mi"))
    assert lifecycle.use() == {
        "main": {"cpu": 1000, "memory": 20 * MI},
        "other": {"cpu": 0, "memory": 20 * MI},
    }


def test_oom_kills_back_off_until_use_falls():
    lifecycle = Lifecycle(pod("memory=101Mi"), arrived_at=100)
    times = [100]
    for _ in range(7):
        times.append(step(lifecycle, times[-1]))
    assert times == [100, 101, 103, 107, 115, 131, 161, 191]
    assert first(lifecycle)["state"]["waiting"]["reason"] == "CrashLoopBackOff"
    assert list(lifecycle.use()) == ["other"]
    assert step(lifecycle, 170, pod("memory=100Mi")) == 191
    assert step(lifecycle, 191) == math.inf
    main, other = pod_status(lifecycle)["containerStatuses"]
    assert (main["ready"], main["restartCount"], other["restartCount"]) == (True, 8, 0)
    assert main["lastState"]["terminated"].items() >= {("reason", "OOMKilled"), ("exitCode", 137)}


def test_a_pod_that_never_restarts_fails_of_an_oom_kill():
    lifecycle = Lifecycle(pod("memory=101Mi", restart="Never"), arrived_at=0)
    step(lifecycle, 0)
    assert pod_status(lifecycle)["phase"] == "Failed"
    assert first(lifecycle)["state"]["terminated"]["reason"] == "OOMKilled"
    assert first(lifecycle)["restartCount"] == 0
