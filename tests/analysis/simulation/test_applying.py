"""Applying a workload that the cluster has already."""

import pytest

from tests.analysis.workloads.live import changed, live, only_pods
from tests.analysis.workloads.manifests import controller
from tests.analysis.workloads.quota_cases import quota
from tests.builders import anti_affinity, node, pod
from tests.support.simulation import pending, placed, rehearse, usage

CORDONED = node("a", unschedulable=True)
ENV = [{"name": "MODE", "value": "fast"}]
APART = {"affinity": anti_affinity({"app": "web"})}


def rolling(**limits):
    return {"strategy": {"rollingUpdate": limits}}


@pytest.mark.parametrize("known", [list, only_pods])
@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "ReplicaSet"])
@pytest.mark.parametrize(("replicas", "cpus", "waiting"), [(3, 3, 0), (2, 2, 0), (5, 3, 2)])
def test_an_unchanged_workload_keeps_its_pods(known, kind, replicas, cpus, waiting):
    old = known(live(changed(controller(kind, replicas=3), env=ENV), "aaa"))
    new = changed(controller(kind, replicas=replicas, cpu="1000m"), env=ENV)
    result = rehearse(CORDONED, *old, apply=[new])
    assert (usage(result).requested, len(pending(result))) == (cpus * 1000, waiting)
    assert "cannot tell whether anything else has changed" in result.notes[0]


def test_a_stateful_set_fills_the_gaps_in_its_ordinals():
    db = controller("StatefulSet", "db", replicas=3)
    stored, _, second = live(db, "aa")
    assert list(placed(rehearse(node("a"), stored, second, apply=[db]))) == ["db-0", "db-2"]


def test_a_stateful_set_that_grows_waits_for_its_pending_pod():
    old = live(controller("StatefulSet", "db", replicas=1), [""])
    result = rehearse(CORDONED, *old, apply=[controller("StatefulSet", "db", replicas=2)])
    assert "waits for an earlier pod" in result.pending[0].reason


def test_an_unchanged_daemon_set_or_pod_stays():
    logs = controller("DaemonSet", "logs")
    old = [*live(logs, "a"), *live(pod("bare"), "a")]
    result = rehearse(CORDONED, node("b"), *old, apply=[logs, pod("bare")])
    assert (list(placed(result).values()), result.ok) == (["b"], True)


@pytest.mark.parametrize("known", [list, only_pods])
def test_a_manifest_without_replicas_keeps_the_live_count(known):
    old = known(live(controller(replicas=4), "aaaa"))
    result = rehearse(node("a"), *old, apply=[controller(cpu="2")])
    assert (len(placed(result)), len(pending(result))) == (2, 2)


@pytest.mark.parametrize(
    ("change", "scrubbed", "new"),
    [
        ({"image": "next"}, True, 1),
        ({"resources": {"requests": {"cpu": "1"}, "limits": {"cpu": "2"}}}, True, 1),
        ({"env": []}, False, 1),
        ({"env": []}, True, 0),
        ({}, False, 0),
    ],
)
def test_all_that_can_be_compared_is(change, scrubbed, new):
    web = changed(controller(replicas=1), env=ENV)
    result = rehearse(node("a"), *live(web, "a", scrubbed=scrubbed), apply=[changed(web, **change)])
    assert (len(placed(result)), usage(result).requested) == (new, 1000)


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        ("ReplicaSet", {}),
        ("Deployment", {"paused": True}),
        ("StatefulSet", {"updateStrategy": {"type": "OnDelete"}}),
    ],
)
def test_some_controllers_do_not_roll_a_change_out(kind, spec):
    old = live(controller(kind, replicas=1), "a")
    result = rehearse(node("a"), *old, apply=[controller(kind, cpu="9", **spec)])
    assert (result.placements, "new template" in result.notes[0]) == ([], True)


@pytest.mark.parametrize(
    ("replicas", "spec", "is_stuck"),
    [
        (3, {}, True),
        (4, {}, False),
        (4, rolling(maxUnavailable=0, maxSurge=1), True),
        (4, rolling(maxUnavailable="10%"), True),
        (4, rolling(maxUnavailable="10%", maxSurge=0), False),
        (3, rolling(maxUnavailable=1), False),
        (3, {"strategy": {"type": "Recreate"}}, False),
    ],
)
def test_a_rollout_that_may_lose_no_pod_needs_room_for_a_surge_pod(replicas, spec, is_stuck):
    web, names = controller(replicas=replicas, pods=APART, **spec), "abcd"[:replicas]
    result = rehearse(*map(node, names), *live(web, names), apply=[changed(web, image="next")])
    assert (len(placed(result)), len(pending(result))) == ((0, 1) if is_stuck else (replicas, 0))
    assert usage(result).requested == replicas * 1000
    assert all("stuck at its surge pod" in group.reason for group in result.pending)


def test_undoing_a_stuck_rollout_needs_no_room():
    web = controller(replicas=2, pods=APART)
    cluster = [node("a"), node("b"), *live(web, "ab"), *live(changed(web, image="next"), [""])]
    result = rehearse(*cluster, apply=[web])
    assert (result.pending, placed(result), usage(result).requested) == ([], {}, 2000)


def test_a_surge_pod_needs_quota_too():
    web = controller(replicas=2)
    cluster = [node("a"), quota({"pods": "2"}), *live(web, "aa")]
    [group] = rehearse(*cluster, apply=[changed(web, image="next")]).pending
    assert "surge pod" in group.reason
    assert "ResourceQuota" in group.reason


def test_a_rollout_goes_on_once_a_later_one_has_made_room():
    web, api = controller(replicas=1), controller(name="api", replicas=1, cpu="2500m")
    apply = [changed(web, image="next"), controller(name="api", cpu="500m")]
    result = rehearse(node("a"), *live(web, "a"), *live(api, "a"), apply=apply)
    assert (len(placed(result)), usage(result).requested, result.ok) == (2, 1500, True)
