"""Causes that have nothing to do with the nodes, and pods in bulk."""

from datetime import UTC, datetime

import pytest

from scheduler.analysis.explain import overview
from scheduler.analysis.explain.workloads import explain_workload
from tests.builders import node, pod
from tests.claim_builders import mounting, storage_class, volume_claim
from tests.support.explaining import NOW, explained, world_of


def ago(seconds):
    return datetime.fromtimestamp(NOW - seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def lease(name, renewed):
    spec = {"holderIdentity": "x", "leaseDurationSeconds": 15, "renewTime": ago(renewed)}
    return {"kind": "Lease", "metadata": {"name": name, "namespace": "kube-system"}, "spec": spec}


def event(reason, seconds, source="cluster-autoscaler", kind="Pod", name="p", **about):
    return {
        "kind": "Event",
        "metadata": {"name": f"{reason}-{seconds}", "namespace": "default"},
        "involvedObject": {"kind": kind, "namespace": "default", "name": name, **about},
        "reason": reason,
        "message": "the message",
        "source": {"component": source},
        "lastTimestamp": ago(seconds),
    }


def workload(kind, spec, status):
    metadata = {"name": "web", "namespace": "default"}
    return {"kind": kind, "metadata": metadata, "spec": spec, "status": status}


def replica(name, cpu="1", **spec):
    made = pod(name, cpu, **spec)
    made["metadata"]["ownerReferences"] = [{"kind": "Job", "name": "web", "controller": True}]
    return made


def test_a_name_that_no_scheduler_serves_comes_first():
    found = explained(node("a"), lease("kube-scheduler", 1), pod("p", schedulerName="brth"))
    assert found.verdict[0].startswith('No live scheduler serves "brth"')
    assert found.verdict[0].endswith('Other names are "default-scheduler".')
    assert (found.state, found.verdict[1]) == ("blocked", "It fits on 1 of 1 node; a ranks first.")


@pytest.mark.parametrize(
    ("renewed", "state", "start"),
    [
        (1, "fits", "It fits"),
        (30, "fits", 'The scheduler "default-scheduler" may be down: Lease kube-system/kube-sch'),
        (3600, "blocked", 'No live scheduler serves "default-scheduler"'),
    ],
)
def test_a_scheduler_lives_while_it_renews_its_lease(renewed, state, start):
    waiting = pod("p", schedulerName="default-scheduler")
    found = explained(node("a"), lease("kube-scheduler", renewed), lease("other", 1), waiting)
    assert found.state == state and found.verdict[0].startswith(start)


@pytest.mark.parametrize("leases", [[], [lease("packer", 3600)]], ids=["no Lease", "lapsed"])
def test_a_pod_that_was_tried_keeps_its_cause(leases):
    refusal = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    big = pod("p", "2", schedulerName="packer") | {"status": {"conditions": [refusal]}}
    objects = node("a"), pod("running", "3", nodeName="a"), lease("other", 1), *leases, big
    assert [each.cause for each in overview(world_of(*objects)).causes] == ["not enough free CPU"]
    assert explained(*objects).verdict[0].startswith("A scheduler has tried it") == bool(leases)


@pytest.mark.parametrize(("age", "is_blamed"), [(5, False), (7200, True)])
def test_without_leases_a_long_silence_tells(age, is_blamed):
    waiting = pod("p")
    waiting["metadata"]["creationTimestamp"] = ago(age)
    found = explained(node("a"), waiting)
    assert found.verdict[0].startswith("No scheduler has reported on it in 2 h") == is_blamed
    assert "Missing leases (none given)" in found.caveats[0]


def test_a_gated_pod_is_still_put_to_the_nodes():
    found = explained(node("a"), pod("p", "9", schedulingGates=[{"name": "example.com/quota"}]))
    assert found.verdict[0].startswith("It has the scheduling gate example.com/quota")
    assert found.verdict[1].startswith("No node fits") and found.fixes


@pytest.mark.parametrize(
    ("events", "start"),
    [
        ([event("TriggeredScaleUp", 40)], "An autoscaler is already at work on it. cluster-auto"),
        ([event("Nominated", 40, "karpenter")], "An autoscaler is already at work"),
        ([event("TriggeredScaleUp", 3000)], "An autoscaler's node for it is overdue"),
        ([event("TriggeredScaleUp", 90), event("NotTriggerScaleUp", 9)], "An autoscaler is not"),
        ([event("FailedScheduling", 9, "karpenter")], "An autoscaler is not adding"),
        ([event("FailedScheduling", 9, "default-scheduler")], "No node fits"),
        ([event("TriggeredScaleUp", 9, uid="a-namesake")], "No node fits"),
    ],
)
def test_an_autoscalers_last_word(events, start):
    assert explained(node("a"), *events, pod("p", "9")).verdict[0].startswith(start)


def test_a_pod_that_fits_quotes_the_scheduler_that_refused_it():
    refusal = {"type": "PodScheduled", "status": "False", "message": "queue is full"}
    found = explained(node("a"), pod("p") | {"status": {"conditions": [refusal]}})
    assert found.verdict[1].startswith('Its scheduler last said: "queue is full"')


def test_a_provisioner_that_fails_is_quoted():
    failure = event("ProvisioningFailed", 5, "disks", "PersistentVolumeClaim", "data")
    stock = storage_class(waits=False), volume_claim("data")
    assert explained(node("a"), *stock, failure, pod("p", volumes=mounting("data"))).verdict == [
        'Its claim data gets no volume. disks said, 5 s ago: "the message".',
        "No node can take it: pod has unbound immediate PersistentVolumeClaims.",
        "Apart from that: It fits on 1 of 1 node; a ranks first.",
    ]


FAILED_CREATE = event("FailedCreate", 30, "job-controller", "Job", "web")


@pytest.mark.parametrize(
    ("objects", "first"),
    [
        ([workload("Job", {"suspend": True}, {})], "It is suspended, so it creates no pods."),
        ([workload("Deployment", {"replicas": 0}, {})], "It is scaled to 0 replicas."),
        (
            [workload("Job", {}, {}), FAILED_CREATE],
            'It cannot create pods: job-controller said, 30 s ago: "the message".',
        ),
        (
            [workload("Job", {}, {"active": 1}), FAILED_CREATE, replica("web-1", nodeName="a")],
            "It has 1 pod on nodes, and none pending.",
        ),
    ],
)
def test_an_owner_that_creates_no_pods(objects, first):
    world = world_of(node("a"), *objects)
    assert explain_workload(world, objects[0]["kind"], "default/web").verdict[0] == first


def test_a_workload_is_explained_by_its_commonest_cause():
    pods = [replica("web-0", nodeName="a"), replica("web-1", nodeSelector={"disk": "ssd"})]
    pods += [replica("web-2", "4"), replica("web-3", "4"), pod("stranger", "9")]
    found = explain_workload(
        world_of(node("a"), workload("Job", {}, {}), *pods), "Job", "default/web"
    )
    assert found.verdict[0] == "Pending: 3 of its 4 pods. This is the answer for default/web-2."
    assert found.verdict[-1] == "1 more, such as default/web-1: nodeSelector disk=ssd."


def test_all_pending_pods_by_cause():
    world = world_of(
        node("worker"),
        *(
            node(
                f"cp{at}",
                taints=[{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}],
            )
            for at in range(3)
        ),
        pod("running", "3", nodeName="worker"),
        *(pod(f"big-{at}", "2") for at in range(3)),
        *(pod(f"db-{at}", volumes=mounting(f"data-{at}")) for at in range(2)),
        pod("urgent", "2", priority=9),
        pod("small", "1", namespace="shop"),
    )
    assert [(each.cause, each.pod_count) for each in overview(world).causes] == [
        ("not enough free CPU", 3),
        ("persistentvolumeclaim … not found", 2),
        ("fits now, taken alone", 1),
        ("fits once lower-priority pods are evicted", 1),
    ]
    assert [each.pods for each in overview(world, "shop").causes] == [["shop/small"]]
