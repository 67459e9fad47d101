import json

import pytest

from scheduler.adapters.objects.scrubbing import Scrubber
from scheduler.model.errors import BerthError
from scheduler.state import history
from tests.builders import ZONE, node, pod
from tests.support.explaining import NOW, explained
from tests.support.extender_rig import ExtenderRig
from tests.support.nova import container, pooled, using, with_status
from tests.support.objects import running
from tests.support.rig import Rig, settings_of
from tests.support.simulation import of

FAILURES = using("StartFailures", 100)
REJECTED = {"phase": "Failed", "reason": "UnexpectedAdmissionError", "message": "Pod was rejected"}
UNEVEN = node("a", "16"), node("b", "4"), node("c", "4"), node("d", "4")


def scores(rig, plugin, probe=None):
    [weight] = [w for each, w in rig.engine.settings.profiles[0].scores if each.name == plugin]
    weighted = rig.preview(probe or pod("probe")).scores.get(plugin, {})
    return {name: points // weight for name, points in weighted.items()}


def weighers(**multipliers):
    return [{"name": name, "multiplier": value} for name, value in multipliers.items()]


def test_free_amounts_count_in_absolute_terms():
    half_full = running("r", "large", "32", extra={"memory": "128Gi"})
    objects = node("small"), node("large", "64", "256Gi"), half_full, pod("p", "100m")
    assert Rig(*objects).node_of("p") == "small"
    assert Rig(*objects, config=using("FreeResources")).node_of("p") == "large"


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ({}, {"a": 50, "b": 83}),  # (1/4 + 1 + 1/4) / 3, and (1 + 1/2 + 1) / 3
        ({"resources": weighers(cpu=-2)}, {"a": 69, "b": 38}),
        ({"pools": [{"name": "x", "resources": weighers(cpu=0, memory=-1)}]}, {"a": 62, "b": 38}),
        ({"resources": weighers(**{"example.com/gpu": 3})}, {"a": 75, "b": 42}),
        ({"resources": weighers(cpu=0, memory=0, **{"ephemeral-storage": 0})}, {"a": 0, "b": 0}),
    ],
)
def test_each_amount_is_weighed_against_the_most_on_a_feasible_node(args, expected):
    first = node("a", "2", "16Gi", extra={"ephemeral-storage": "10Gi", "example.com/gpu": "1"})
    second = pooled("b", "x", "8", memory="8Gi", extra={"ephemeral-storage": "40Gi"})
    closed = node("closed", "999", unschedulable=True)
    rig = Rig(first, second, closed, config=using("FreeResources", **args))
    assert scores(rig, "FreeResources") == expected


def using_image(image, name, **fields):
    made = pod(name, "10m", **fields)
    made["spec"]["containers"][0]["image"] = image
    return made


def fail(rig, name, node_name, image="app", status=None, namespace="default"):
    rig.add(with_status(using_image(image, name, nodeName=node_name, namespace=namespace)))
    rig.patch(rig.pod(name), status=status or container("waiting", "CreateContainerError"))


@pytest.mark.parametrize(
    ("status", "counts"),
    [
        (REJECTED, True),
        (container("waiting", "RunContainerError"), True),
        (container("terminated", "StartError", "lastState"), True),
        (container("terminated", "Error") | {"phase": "Failed"}, False),
        (container("waiting", "CrashLoopBackOff"), False),
        (container("waiting", "ImagePullBackOff"), False),
        (container("waiting", "CreateContainerConfigError"), False),
    ],
)
def test_only_a_nodes_own_failures_steer_pods_away(status, counts):
    for config in (None, FAILURES):
        rig = Rig(*UNEVEN, config=config)
        fail(rig, "failed", "a", status=status)
        rig.delete(rig.pod("failed"))
        rig.add(pod("p"))
        assert (rig.node_of("p") != "a") == bool(counts and config)


def test_a_failure_counts_once_and_fades():
    rig = Rig(*UNEVEN, config=using("StartFailures", halfLife="1m"))
    fail(rig, "one", "a")
    rig.patch(rig.pod("one"), status=container("waiting", "RunContainerError"))
    assert scores(rig, "StartFailures") == {"a": 50, "b": 100, "c": 100, "d": 100}
    fail(rig, "two", "a")
    assert scores(rig, "StartFailures")["a"] == 25
    rig.wait(60)
    assert scores(rig, "StartFailures")["a"] == 50
    rig.wait(600)
    assert scores(rig, "StartFailures") == {}


def test_it_takes_two_namespaces_to_condemn_a_node_for_the_others():
    rig = Rig(*UNEVEN, config=FAILURES)
    for n in range(3):
        fail(rig, f"p{n}", "a", f"image-{n}", namespace="careless")
    assert scores(rig, "StartFailures") == {}
    assert scores(rig, "StartFailures", pod("p", namespace="careless"))["a"] < 50
    fail(rig, "witness", "a", "other", namespace="careful")
    assert scores(rig, "StartFailures")["a"] < 50


def test_an_image_that_fails_on_three_nodes_concerns_only_its_own_pods():
    rig = Rig(*UNEVEN, config=FAILURES)
    for name in "abc":
        fail(rig, f"on-{name}", name, "broken")
    assert scores(rig, "StartFailures") == {}
    assert rig.preview(using_image("broken", "p")).node == "d"


def test_failures_are_rebuilt_after_a_restart_and_from_a_snapshot():
    status = container("waiting", "CreateContainerError")
    failed = [
        with_status(pod("x", "10m", nodeName="a"), since=NOW - 300, **status),
        with_status(pod("y", nodeName="b"), since=NOW, **REJECTED),
    ]
    rig = Rig(*UNEVEN, config=FAILURES)
    rig.now = NOW
    rig.add(*failed)
    rig.restart()
    rig.settle()
    expected = {"a": 71, "b": 50, "c": 100, "d": 100}
    assert scores(rig, "StartFailures") == expected
    kept = [json.loads(Scrubber().scrub("Pod", json.dumps(each).encode())) for each in failed]
    ranking = explained(*UNEVEN, *kept, pod("p"), config=FAILURES).ranking
    found = {r.node: s.score for r in ranking for s in r.scores if s.plugin == "StartFailures"}
    assert found == expected


def test_the_history_is_bounded_and_keeps_the_latest(monkeypatch):
    monkeypatch.setattr(history, "MAX_FAILURES", 8)
    monkeypatch.setattr(history, "MAX_OWNERS", 8)
    rig = Rig(*UNEVEN, config=FAILURES)
    for n in range(30):
        rig.now += 1
        fail(rig, f"p{n}", "a")
        rig.add(of("Job", f"job{n}", running(f"q{n}", "b", "1m")))
    kept, placed = rig.engine.cluster.history, rig.engine.cluster.pods.by_key
    assert len(kept.failures) <= 8
    assert max(each.at for each in kept.failures.values()) == 30
    assert [n for n in range(30) if kept.last_stay(placed[f"default/q{n}"])] == [*range(22, 30)]


ZONED = [
    node(z + n, cpu, labels={ZONE: z}) for z, cpu in (("east", "4"), ("west", "16")) for n in "12"
]


def owned(name, kind, owner, **fields):
    labels = {"pod-template-hash": owner.rpartition("-")[2]} if kind == "ReplicaSet" else {}
    return of(kind, owner, pod(name, labels=labels, **fields))


@pytest.mark.parametrize(
    ("kind", "before", "after", "follows"),
    [
        ("StatefulSet", "db", "db", True),
        ("ReplicaSet", "web-5d4f", "web-7c9b", True),
        ("Job", "report-29000000", "report-29000060", True),
        ("Job", "shard-1", "shard-2", False),
        ("ReplicaSet", "web-5d4f", "api-5d4f", False),
    ],
)
def test_a_pod_follows_its_owners_last_though_that_and_its_node_are_gone(
    kind, before, after, follows
):
    for config in (None, using("OwnerCell")):
        last = owned("last", kind, before, nodeName="east1")
        rig = Rig(*ZONED, config=config)
        rig.add(last)
        rig.delete(last, ZONED[0])
        rig.add(owned("p", kind, after))
        assert (rig.node_of("p") == "east2") == bool(follows and config)


def test_the_last_pod_is_found_among_finished_ones_in_any_order():
    ended = [
        with_status(owned(name, "Job", "j", nodeName=at), "Succeeded", since=NOW - age)
        for name, at, age in (("x", "west1", 90), ("y", "east1", 10), ("z", "west2", 50))
    ]
    config = using("OwnerCell", cellLabel="kubernetes.io/hostname")
    assert explained(*ZONED, *ended, owned("p", "Job", "j"), config=config).node == "east1"


@pytest.mark.parametrize(
    ("config", "best"),
    [
        (using("OwnerCell"), "east1"),
        (FAILURES, "east1"),
        (using("FreeResources", 50, resources=weighers(cpu=-1)), "east1"),
        (using("FreeResources"), "west1"),
    ],
)
def test_the_extender_scores_with_them(config, best):
    last = with_status(owned("last", "Job", "j", nodeName="east2"), "Succeeded")
    failed = with_status(pod("failed", nodeName="west1"), **REJECTED)
    rig = ExtenderRig(*ZONED, last, failed, owned("p", "Job", "j"), config=config)
    assert rig.grades("p", "east1", "west1") == [10 * (best == n) for n in ("east1", "west1")]


@pytest.mark.parametrize(
    ("name", "args", "field"),
    [
        ("TenantPools", {"poolLabel": "a b"}, "poolLabel"),
        ("TenantPools", {"reservedPools": ["a,b"]}, "reservedPools"),
        ("TenantPools", {"exemptNamespaces": ["kube-*"]}, r"exemptNamespaces\[0\]"),
        ("PodCaps", {"maxStarting": -1}, "maxStarting"),
        ("PodCaps", {"pools": [{"name": "a", "maxPods": 2**40}]}, r"pools\[0\].maxPods"),
        ("PodCaps", {"pools": [{"name": "a"}, {"name": "a"}]}, "pools: the pool a is listed twice"),
        ("MaxPerNode", {"limit": 2}, "limit"),
        ("FreeResources", {"resources": weighers(disk=1)}, r"resources\[0\]: 'disk' is not"),
        ("FreeResources", {"resources": weighers(cpu=1e300)}, "multiplier"),
        ("FreeResources", {"resources": weighers(cpu=1) * 2}, r"resources\[1\]: 'cpu' is listed"),
        ("FreeResources", {"resources": [{"name": f"a.b/r{n}"} for n in range(20)]}, "limit of 16"),
        ("StartFailures", {"halfLife": "0s"}, "halfLife"),
        ("OwnerCell", {"cellLabel": "/"}, "cellLabel"),
    ],
)
def test_a_wrong_argument_is_refused_by_name(name, args, field):
    with pytest.raises(BerthError, match=field):
        settings_of(using(name, **args))
