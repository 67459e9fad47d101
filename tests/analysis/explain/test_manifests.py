"""`berth explain -f`."""

import pytest

from scheduler.analysis.explain.manifests import explain_manifests
from scheduler.analysis.world import World
from tests.analysis.workloads.live import changed, live, only_pods
from tests.analysis.workloads.manifests import admitted, controller, snapshot_of
from tests.analysis.workloads.quota_cases import quota
from tests.builders import anti_affinity, node, pod, priority_class

HIGH = {"priorityClassName": "high"}
FULL = [node("a"), node("b"), priority_class("high", 9)]
FULL += [pod(f"low-{name}{n}", "2", nodeName=name) for name in "ab" for n in range(2)]


def answer(manifest, *cluster, only=None, missing=()):
    snapshot = snapshot_of(*cluster, missing=dict.fromkeys(("Lease", *missing), "none given"))
    applied = admitted(manifest, into=snapshot)
    [found] = explain_manifests(World(snapshot), applied, only)
    return found


@pytest.mark.parametrize("known", [list, only_pods])
def test_the_live_pods_make_way_and_give_the_count(known):
    found = answer(controller(cpu="2"), node("a"), *known(live(controller(replicas=4), "aaaa")))
    assert found.state == "blocked"
    assert found.verdict[0].startswith("Of its 4 pods, 2 fit together.")


def test_an_unchanged_workload_needs_room_only_for_more_replicas():
    cluster = [node("a", unschedulable=True), node("b", "1"), *live(controller(replicas=3), "aaa")]
    same, more = (answer(controller(replicas=count), *cluster) for count in (3, 5))
    assert (same.state, same.verdict[0]) == ("placed", "Applying it makes no new pod.")
    assert more.verdict[0].startswith("Of its 2 new pods, 1 fit together.")
    assert any("cannot tell" in each for each in same.caveats)


@pytest.mark.parametrize(
    ("nodes", "state", "words"),
    [("ab", "blocked", "stuck at its surge pod"), ("abc", "fits", "All of its 2 pods fit")],
)
def test_a_surge_pod_must_fit_beside_the_old_ones(nodes, state, words):
    web = controller(replicas=2, pods={"affinity": anti_affinity({"app": "web"})})
    found = answer(changed(web, image="next"), *map(node, nodes), *live(web, "ab"))
    assert (found.state, words in found.verdict[0]) == (state, True)


def test_a_quota_stops_the_pods():
    found = answer(controller(replicas=4), node("a"), quota({"requests.cpu": "1"}))
    assert found.state == "blocked"
    assert found.verdict[0].startswith("Of its 4 pods, 1 fit together.")
    assert "the ResourceQuota default/q limits requests.cpu to 1" in found.verdict[1]


@pytest.mark.parametrize(
    ("replicas", "more", "state", "opening"),
    [
        (2, [], "preempts", "All of its 2 pods fit together, 2 of them by evicting 4 pods in all."),
        (2, [node("c")], "preempts", "All of its 2 pods fit together, 1 of them by evicting 2 "),
        (3, [], "blocked", "Of its 3 pods, 2 fit together, 2 of them by evicting 4 pods in all."),
    ],
)
def test_replicas_preempt(replicas, more, state, opening):
    found = answer(controller(replicas=replicas, cpu="4", pods=HIGH), *FULL, *more)
    assert (found.state, found.verdict[0][: len(opening)]) == (state, opening)


@pytest.mark.parametrize(("more", "fitting"), [([], 1), ([node("c")], 0)])
def test_on_one_node_they_preempt_only_if_no_other_fits(more, fitting):
    found = answer(controller(replicas=2, cpu="4", pods=HIGH), *FULL, *more, only="a")
    assert found.verdict[0].startswith(f"Of its 2 pods, {fitting} fit together")


TAINTED = node("a", taints=[{"key": "gpu", "value": "yes", "effect": "NoSchedule"}])
TERM = {"matchExpressions": [{"key": "disk", "operator": "Exists"}]}
REQUIRED = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [TERM]}}


@pytest.mark.parametrize(
    ("pods", "why"),
    [
        ({}, "it does not tolerate the taint gpu=yes:NoSchedule"),
        ({"nodeSelector": {"disk": "ssd"}}, "its nodeSelector asks for the label disk=ssd"),
        ({"affinity": {"nodeAffinity": REQUIRED}}, "no term of its required node affinity matches"),
    ],
)
def test_a_daemon_set_says_what_excludes_a_node(pods, why):
    logs = controller("DaemonSet", pods=pods)
    assert answer(logs, TAINTED, only="a").verdict == [f"It would have no pod on a: {why}."]
    assert answer(logs, TAINTED).verdict == ["It would have no pods.", f"On 1 node, {why}."]


@pytest.mark.parametrize("kind", ["Deployment", "DaemonSet"])
@pytest.mark.parametrize("only", [None, "a"])
def test_without_nodes_nothing_is_said_of_room(kind, only):
    found = answer(controller(kind), only=only, missing=["Node"])
    assert not any("fit together" in each or "no pod" in each for each in found.verdict)
    assert any("nodes" in each for each in found.verdict)


def test_pods_that_name_a_node_take_their_room_there():
    found = answer(controller(replicas=3, cpu="2", pods={"nodeName": "a"}), node("a"), node("b"))
    assert found.verdict[0].startswith("Of its 3 pods, 2 fit together.")
