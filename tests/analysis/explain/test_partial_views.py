"""Answers for a user who may not read everything, and for pods that were never created."""

import pytest

from scheduler.analysis.explain import explain_pod, overview
from scheduler.analysis.explain.workloads import explain_workload
from scheduler.model.errors import BerthError
from scheduler.model.snapshot import KINDS
from tests.builders import daemon_set, node, pod
from tests.claim_builders import mounting, node_named
from tests.support.explaining import world_of

SAID = "0/6 nodes are available: 6 Insufficient cpu."


def refused(name="p", **spec):
    condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    condition["message"] = f"{SAID} preemption: 0/6 nodes are available."
    return pod(name, **spec) | {"status": {"conditions": [condition]}}


@pytest.mark.parametrize(
    ("hidden", "nodes", "warning"),
    [("Node", [], "The nodes cannot be judged"), ("Pod", [node("a")], "Some pods are missing")],
)
def test_the_schedulers_word_comes_before_room_that_is_seen_in_part(hidden, nodes, warning):
    world = world_of(*nodes, refused())
    world.snapshot.missing[hidden] = "forbidden"
    found = explain_pod(world, "default/p")
    assert (found.state, found.verdict[0]) == ("unknown", f'Its scheduler last said: "{SAID}"')
    assert found.verdict[1].startswith(warning)
    assert [each.cause for each in overview(world).causes] == [f'its scheduler says "{SAID}"']


def test_only_the_gaps_that_bear_on_the_pod_are_named():
    world = world_of(node("a"), refused(), refused("db", volumes=mounting("data")))
    world.snapshot.missing |= dict.fromkeys(KINDS.keys() - {"Node", "Pod"}, "forbidden")

    def missing(name):
        return [each.split()[1] for each in explain_pod(world, f"default/{name}").caveats]

    assert missing("p") == ["queues", "leases", "events"]
    assert missing("db") == ["persistentvolumeclaims,", "queues", "leases", "events"]


def test_the_overview_names_a_workload_that_cannot_create_pods():
    owner = {"kind": "Deployment", "name": "web", "controller": True}
    failure = {"type": "ReplicaFailure", "status": "True", "message": "exceeded quota"}
    replica_set = {
        "kind": "ReplicaSet",
        "metadata": {"name": "web-1", "namespace": "shop", "ownerReferences": [owner]},
        "status": {"conditions": [failure]},
    }
    namespaces = [{"kind": "Namespace", "metadata": {"name": each}} for each in ("shop", "team")]
    world = world_of(replica_set, *namespaces)
    [found] = overview(world, "shop").stalled
    assert (found.subject, found.cause) == (
        "deployment shop/web",
        'cannot create pods: "exceeded quota"',
    )
    assert overview(world, "team").stalled == []
    with pytest.raises(BerthError, match="there is no namespace 'taem'; did you mean team"):
        overview(world, "taem")


def test_a_daemon_set_is_asked_about_one_node():
    def waiting_for(name):
        required = {"requiredDuringSchedulingIgnoredDuringExecution": node_named(name)}
        made = pod(f"agent-{name}", "9", affinity={"nodeAffinity": required})
        owner = {"kind": "DaemonSet", "name": "agent", "controller": True}
        made["metadata"]["ownerReferences"] = [owner]
        return made

    tainted = node("gpu", taints=[{"key": "gpu", "effect": "NoSchedule"}])
    world = world_of(
        node("a"), node("b"), tainted, daemon_set("agent", "9"), waiting_for("a"), waiting_for("b")
    )

    def verdict(name):
        return explain_workload(world, "DaemonSet", "default/agent", name).verdict

    assert verdict("b")[0].endswith("This is the answer for default/agent-b.")
    assert verdict("gpu") == [
        "It has no pods for gpu.",
        "It skips gpu: it does not tolerate the taint gpu:NoSchedule.",
    ]
