"""`berth explain` where there are queues."""

import pytest

from scheduler.analysis.explain import explain_pod, overview
from scheduler.analysis.explain.overview import PREEMPTS, RECLAIMS
from scheduler.model.snapshot import QUEUE_KIND
from tests.builders import node, pod
from tests.gang_builders import gang, in_group, real_pod_group
from tests.queue_builders import GPU, into, queued, real_queue
from tests.support.explaining import explained, fix_texts, lesser_variants, world_of

GPUS = node("n1", "64", extra={GPU: "16"})


def asking(queue_name, cpu="1", **fields):
    return into(queue_name, pod("p", cpu, **fields))


def causes(*objects):
    return {each.cause: each.pod_count for each in overview(world_of(*objects)).causes}


def full_of_gpus():
    running = queued("a", 8, nodeName="n1", extra={GPU: "1"})
    return [GPUS, node("n2"), real_queue("a", max={GPU: 8}), *running]


def test_a_cap_is_named_with_its_use_and_so_is_the_room_on_nodes():
    found = explained(*full_of_gpus(), asking("a", extra={GPU: "1"}))
    assert found.state == "blocked"
    assert found.verdict == [
        "It is held by queue a: 8 of 8 GPUs in use.",
        "Apart from that, it fits on 1 of 2 nodes, so more nodes would not help.",
    ]
    assert len(found.groups[0].rules[0].pods_in_the_way) == 8
    assert fix_texts(found) == ["raise the max of queue a from 8 to 9 GPUs"]
    [change] = found.fixes[0].changes
    patch = [{"op": "replace", "path": "/spec/max/nvidia.com~1gpu", "value": "9"}]
    assert (change.action, change.kind, change.key, change.body) == (
        "patch",
        QUEUE_KIND,
        "a",
        patch,
    )


def test_asking_leaves_the_queues_as_they_were():
    world = world_of(*full_of_gpus(), asking("a", extra={GPU: "1"}))
    assert explain_pod(world, "default/p") == explain_pod(world, "default/p")


def test_several_caps_of_a_queue_and_its_ancestor():
    queues = [
        real_queue("org", max={"cpu": 4, "pods": 3}),
        real_queue("a", parent="org", max={"cpu": 2}),
        real_queue("b", parent="org"),
    ]
    running = [*queued("a", 1, nodeName="n1"), *queued("b", 2, nodeName="n1")]
    found = explained(GPUS, *queues, *running, asking("a", "2"))
    assert found.verdict[:2] == [
        "It is held by queue a: 1 of 2 CPU in use, and it asks for 2; and by queue org: "
        "3 of 4 CPU in use, and it asks for 2; 3 of 3 pod slots in use.",
        "Its own queue, a, is under org, and shares that max.",
    ]
    assert fix_texts(found) == [
        "lower its CPU request from 2 to 1, and raise the max of queue org from 3 to 4 pod slots",
        "raise the max of queue a from 2 to 3 CPU, and raise the max of queue org from 4 to 5 CPU, "
        "and raise the max of queue org from 3 to 4 pod slots",
    ]


def test_a_pod_that_is_larger_than_the_cap():
    objects = GPUS, real_queue("a", max={"cpu": 2}), asking("a", "2500m")
    found = explained(*objects)
    assert found.verdict[0] == "It is held by queue a: it asks for 2.5, more than the max of 2 CPU."
    assert fix_texts(found) == [
        "lower its CPU request from 2500m to 2",
        "raise the max of queue a from 2 to 2500m CPU",
    ]
    [(_, [lesser])] = lesser_variants(world_of(*objects), "default/p")[1]
    still = real_queue("a", max={"cpu": lesser.body[0]["value"]})
    assert explained(GPUS, still, objects[2]).state == "blocked"


def test_moving_a_pod_makes_room_on_its_node_but_not_under_its_cap():
    cluster = node("n1", "2"), real_queue("a", max={"cpu": 2}), *queued("a", 2, nodeName="n1")
    world = world_of(*cluster, asking("a"))
    found = explain_pod(world, "default/p")
    assert found.verdict[1].startswith("Apart from that: No node fits: not enough free CPU")
    assert len(found.fixes) == 2
    assert all("raise the max of queue a from 2 to 3 CPU" in text for text in fix_texts(found))
    assert world.cluster.nodes.row_of.keys() == {"n1"}


def test_room_that_is_kept_for_a_started_gang():
    group = real_pod_group("train", minMember=1, minResources={"cpu": "3"})
    member = into("a", in_group("w0", "train", nodeName="n1"))
    member["status"] = {"phase": "Running", "startTime": "2027-01-15T08:00:00Z"}
    found = explained(GPUS, real_queue("a", max={"cpu": 3}), group, member, asking("a"))
    assert found.verdict[0] == (
        "It is held by queue a: 1 of 3 CPU in use and 2 kept for the rest of a started gang."
    )


@pytest.mark.parametrize(
    ("spec", "label", "cause"),
    [
        ({}, "reserch", "queue reserch does not exist; did you mean research?"),
        ({"namespaces": ["lab"]}, "research", "is forbidden: default is not among its namespaces."),
        ({"parent": "org"}, "research", "cannot be used: its parent org does not exist."),
    ],
)
def test_a_mistake_is_named(spec, label, cause):
    found = explained(GPUS, real_queue("research", **spec), asking(label))
    assert found.state == "blocked"
    assert found.verdict[0].startswith("It waits for its queue: queue ")
    assert found.verdict[0].endswith(cause)
    assert found.verdict[1].startswith("Apart from that: It fits on 1 of 1 node")


@pytest.mark.parametrize("label", ["a", "unknown"])
def test_kube_scheduler_goes_by_no_queue(label):
    theirs = asking(label, extra={GPU: "1"}, schedulerName="default-scheduler")
    found = explained(*full_of_gpus(), theirs)
    assert found.state == "fits"
    assert 'No queue holds or protects the pods of "default-scheduler"' in found.caveats[0]


def test_a_queue_that_cannot_be_read_is_not_taken_for_none():
    held = {"type": "PodScheduled", "status": "False", "reason": "WaitingForQueue"}
    waiting = asking("a") | {"status": {"conditions": [held | {"message": "held by queue a"}]}}
    world = world_of(GPUS, waiting)
    world.snapshot.missing[QUEUE_KIND] = "you may not list them"
    assert explain_pod(world, "default/p").state == "unknown"
    assert overview(world).causes[0].cause == 'its scheduler says "held by queue a"'


def lending(guaranteed=2, **fields):
    """Queue b has the whole node, at a higher priority."""
    running = queued("b", 4, nodeName="n1", priority=100, **fields)
    return [node("n1"), real_queue("a", guaranteed={"cpu": guaranteed}), real_queue("b"), *running]


def test_reclaim_says_whom_it_evicts_and_why():
    found = explained(*lending(), asking("a"))
    assert (found.state, found.verdict[-1]) == (
        "preempts",
        "It will fit on n1 by reclaiming the room of 1 pod.",
    )
    assert found.preemption.text == (
        f"Reclaim would help: on n1 it would evict {found.preemption.victims[0]}. Its queue a is "
        "below its guarantee (0 of 2 CPU in use), and queue b borrows, so priority does not count."
    )


BUDGET = {
    "apiVersion": "policy/v1",
    "kind": "PodDisruptionBudget",
    "metadata": {"name": "db", "namespace": "default"},
    "spec": {"selector": {"matchLabels": {"app": "db"}}},
    "status": {"disruptionsAllowed": 0},
}


@pytest.mark.parametrize(
    ("objects", "why"),
    [
        ([*lending(), asking("a", "3")], "3 more would take queue a past its guarantee (0 of 2"),
        ([*lending(0), asking("a", priority=1000)], "queue a is guaranteed no CPU or pod slots"),
        ([*lending(5), asking("a")], "cannot be kept, since it is guaranteed 5 CPU, more than"),
        ([*lending(labels={"app": "db"}), BUDGET, asking("a")], "no disruption budget, and one"),
        ([*lending(), asking("a", preemptionPolicy="Never")], "does not preempt or reclaim"),
        (
            [*lending()[:2], pod("other", "4", nodeName="n1"), asking("a")],
            "but no pod in its way borrows",
        ),
        (
            [*lending(0), real_queue("b", guaranteed={"cpu": 4}), pod("p", priority=1000)],
            "has a priority below 1000 and is in no queue or borrowing.",
        ),
    ],
)
def test_why_it_does_not_reclaim(objects, why):
    found = explained(*objects)
    assert (found.state, found.preemption.helps) == ("blocked", False)
    assert why in found.preemption.text


def test_priority_makes_room_under_a_cap_on_another_node():
    nodes = node("n1", "1"), node("n2", labels={"disk": "ssd"})
    urgent = asking("a", priority=10, nodeSelector={"disk": "ssd"})
    found = explained(
        *nodes, real_queue("a", max={"cpu": 1}), *queued("a", 1, nodeName="n1"), urgent
    )
    assert (
        found.preemption.text == "Preemption would help: to fit on n2 it would evict default/a-0."
    )


def test_the_overview_groups_by_cap_mistake_and_reclaim():
    capped = real_queue("c", max={"cpu": 0})
    waiting = [*queued("c", 2), *queued("c", 1, "2", prefix="big"), *queued("x", 2), asking("a")]
    urgent = queued("b", 1, prefix="urgent", priority=200)
    assert causes(*lending(), capped, *waiting, *urgent) == {
        "held by queue c: it asks for more than the max of 0 CPU": 3,
        "queue x does not exist": 2,
        RECLAIMS: 1,
        PREEMPTS: 1,
    }


def ask_gang(*objects, size=3):
    members = [into("a", each) for each in gang("train", size)]
    return explain_pod(world_of(*objects, *members), "default/train-0"), causes(*objects, *members)


def test_a_gang_is_held_whole():
    cluster = GPUS, real_queue("a", max={"cpu": 4}), *queued("a", 2, nodeName="n1")
    found, by_cause = ask_gang(*cluster)
    state = "held by queue a: 2 of 4 CPU in use, and it asks for 3"
    assert found.verdict == [
        f"Its gang default/train is {state}.",
        "Apart from that, 3 of 3 fit, on 1 node.",
    ]
    assert fix_texts(found) == ["raise the max of queue a from 4 to 5 CPU"]
    assert by_cause == {f"gang default/train: {state}": 3}


def test_a_gang_that_lacks_nodes_too():
    found, _ = ask_gang(node("n1", "2"), real_queue("a", max={"cpu": 2}))
    assert found.verdict[1] == "Apart from that, 2 of 3 fit."
    assert fix_texts(found) == ["raise the max of queue a from 2 to 3 CPU, and add 1 node like n1"]


def test_a_gang_reclaims_only_if_all_of_it_is_within_the_guarantee():
    found, _ = ask_gang(*lending(), size=2)
    assert found.verdict[0].endswith("by reclaiming the room of 2 pods.")
    assert found.preemption.text.startswith("Reclaim would help: the gang would evict default/b-")
    found, _ = ask_gang(*lending())
    assert "It cannot reclaim: 3 more would take queue a past" in found.preemption.text


def test_a_gang_in_two_queues():
    first, second = gang("train", 2)
    objects = GPUS, real_queue("a"), real_queue("b"), into("a", first), into("b", second)
    assert explain_pod(world_of(*objects), "default/train-0").verdict == [
        "Its gang default/train has members in queue a and in queue b; all must be in one."
    ]
