"""What quotas let in, and that each command heeds them."""

import pytest

from scheduler.analysis.capacity import headroom
from scheduler.analysis.capacity.subject import subject_of
from scheduler.analysis.world import World
from scheduler.model.snapshot import Manifest
from tests.analysis.workloads.manifests import admitted, controller, manifest, snapshot_of
from tests.analysis.workloads.quota_cases import CASES, MOST, quota
from tests.builders import daemon_set, node, pod, priority_class
from tests.support.simulation import pending, placed, rehearse, replica, workload


@pytest.mark.parametrize(("limit", "spec", "expected"), CASES.values(), ids=CASES)
def test_so_many_are_let_in(limit, spec, expected):
    found = admitted(limit, priority_class("high", 1), manifest("Pod", spec=spec))
    refusals = [found.quotas.charge(found.workloads[0].replica(n).pod) for n in range(MOST)]
    assert refusals.count("") == expected


@pytest.mark.parametrize(("used", "expected"), [(None, 3), ({"cpu": "3", "count/pods": "0"}, 2)])
def test_what_is_in_use_comes_from_the_status_or_else_from_the_pods(used, expected):
    done = pod("done") | {"status": {"phase": "Succeeded"}}
    pods = [pod("old", "2"), pod("elsewhere", namespace="other"), done]
    into = snapshot_of(quota({"cpu": "5", "count/pods": "9"}, used), *pods)
    found = admitted(controller(), into=into)
    assert found.quotas.allowance(found.workloads[0].replica(0).pod).pods == expected


def test_what_is_not_evaluated_is_named():
    storage = quota({"requests.storage": "1Gi", "pods": "1"})
    scoped = quota({"pods": "0"}, scopes=["Novel"])
    results = [rehearse(node("a"), each, apply=[pod("p")]) for each in (storage, scoped)]
    assert [(each.ok, *each.notes) for each in results] == [
        (True, "Not evaluated in the ResourceQuota default/q: requests.storage."),
        (True, "Not evaluated in the ResourceQuota default/q: the scope Novel."),
    ]


def test_a_simulation_leaves_pods_over_the_quota_uncreated():
    result = rehearse(node("a"), quota({"cpu": "1"}), apply=[workload("Deployment", "web", 4)])
    assert (len(placed(result)), len(pending(result)), result.ok) == (1, 3, False)
    assert [group.reason for group in result.pending] == [
        "Not created: the ResourceQuota default/q limits cpu to 1, and with 1 in use a pod needs 1"
        " more."
    ]


def test_pods_that_are_replaced_give_their_quota_back():
    old = [replica(f"db-{n}", "a", kind="StatefulSet") for n in range(2)]
    full = quota({"cpu": "2"}, {"cpu": "2"})
    result = rehearse(node("a"), full, *old, apply=[workload("StatefulSet", "db", 3, cpu="900m")])
    assert (list(placed(result)), pending(result)) == (["db-0", "db-1"], ["db-2"])


def test_the_daemons_of_a_new_node_need_quota():
    result = rehearse(node("a"), daemon_set("logs"), quota({"pods": "1"}), add=["a=2"])
    assert (len(placed(result)), len(pending(result))) == (1, 1)


@pytest.mark.parametrize(
    ("hard", "most", "expected"),
    [
        ("0", None, (0, False, "the ResourceQuota")),
        ("3", None, (3, False, "the ResourceQuota")),
        ("3", 2, (2, True)),
        ("9", None, (4, False, "Insufficient cpu")),
    ],
)
def test_capacity_stops_at_the_quota_or_the_room(hard, most, expected):
    snapshot = snapshot_of(node("a"), quota({"cpu": hard}))
    subject = subject_of(snapshot, [], [Manifest("", controller())], "default")
    room = headroom(World(snapshot), subject.workload, most, quotas=subject.quotas)
    reasons = (each.reason[:17] for each in room.limits)
    assert (room.copies, room.is_cut_short, *reasons) == expected
