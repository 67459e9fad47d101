"""`e2e/test_compatibility.py` has the API server store the same samples."""

import json

from scheduler.model.federation.member import Member, parse_member
from scheduler.model.queue import Order, QueueSpec, parse_queue
from scheduler.model.resize_policy import Mode, ResizePolicy, parse_resize_policy
from scheduler.model.selector_text import parse_selector
from tests.compatibility import sample

MI, GI = 2**20, 2**30


def stored(name):
    return json.dumps(sample(f"resources/{name}.yaml")).encode()


def test_a_queue():
    assert parse_queue(stored("queue")) == QueueSpec(
        key="training",
        uid="",
        version="",
        parent="research",
        weight=3,
        guaranteed=(("cpu", 1500), ("nvidia.com/gpu", 2)),
        max=(("memory", 64 * GI), ("pods", 100)),
        order=Order.FAIR,
        namespaces=frozenset({"lab", "shop"}),
    )


def test_a_resize_policy():
    assert parse_resize_policy(stored("resize-policy")) == ResizePolicy(
        key="default/web",
        uid="",
        version="",
        generation=0,
        status=sample("resources/resize-policy.yaml")["status"],
        selector=parse_selector("app in (web),tier notin (canary)", ""),
        mode=Mode.APPLY,
        least={"cpu": 100, "memory": 64 * MI},
        most={"cpu": 2000, "memory": GI},
        step_percent=40,
        step_seconds=5400,
        percentile=99.5,
        headroom_percent=35,
        history_seconds=2 * 86400,
    )


def test_a_member_cluster():
    assert parse_member(stored("member-cluster")) == Member(
        key="east",
        labels={"region": "eu"},
        secret_name="east-kubeconfig",
        weight=2,
        namespaces=frozenset({"lab"}),
        unschedulable=True,
    )
