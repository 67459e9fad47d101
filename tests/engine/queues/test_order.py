from collections import Counter

import pytest

from scheduler.config.load import load_config
from tests.builders import enabling, node, pod
from tests.queue_builders import GPU, LABEL, into, queue, queued
from tests.support.gangs import bound
from tests.support.objects import namespace
from tests.support.queues import bind_order, evicted, running_by_prefix
from tests.support.rig import Rig


def of_job(job, made, second=None):
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": job, "uid": job, "controller": True}
    made["metadata"]["ownerReferences"] = [owner]
    if second is not None:
        made["metadata"]["creationTimestamp"] = f"2025-01-01T00:00:{second:02}Z"
    return made


def in_namespace(name, count, **fields):
    return [pod(f"{name}-{n}", namespace=name, **fields) for n in range(count)]


def with_preset(name, *objects):
    return Rig(*objects, settings=load_config(None, preset=name).settings)


def test_the_example_of_the_drf_paper():
    a = queued("a", 10, "1", extra={"memory": "4G"})
    b = queued("b", 10, "3", extra={"memory": "1G"})
    rig = Rig(node("n", "9", "18G"), queue("a"), queue("b"), *a, *b)
    assert running_by_prefix(rig) == {"a": 3, "b": 2}


def test_a_backlog_is_shared_by_weight():
    queues = [queue(name, weight=weight) for name, weight in zip("abc", (1, 2, 3), strict=True)]
    rig = Rig(node("n", "12"), *queues, *queued("a", 20), *queued("b", 20), *queued("c", 20))
    assert running_by_prefix(rig) == {"a": 2, "b": 4, "c": 6}


@pytest.mark.parametrize("at_once", [1, 12])
def test_freed_room_moves_the_shares_to_their_weights(at_once):
    queues = [queue(name, weight=weight) for name, weight in zip("abc", (1, 2, 3), strict=True)]
    rig = Rig(node("n", "12"), *queues, *queued("a", 30))
    rig.add(*queued("b", 20), *queued("c", 20))
    first = [rig.pod(name) for name in bound(rig)]
    for at in range(0, 12, at_once):
        rig.delete(*first[at : at + at_once])
    assert running_by_prefix(rig) == {"a": 2, "b": 4, "c": 6}
    assert evicted(rig) == []


def test_a_queue_below_its_guarantee_goes_first():
    queues = queue("a", weight=100), queue("b", guaranteed={"cpu": 3})
    rig = Rig(node("n", "5"), *queues, *queued("a", 9), *queued("b", 9))
    assert bind_order(rig) == ["b-0", "b-1", "b-2", "a-0", "a-1"]


def test_a_guarantee_of_gpus_puts_no_other_pod_first():
    queues = queue("a"), queue("b", guaranteed={GPU: 4})
    rig = Rig(node("n", "4", extra={GPU: "4"}), *queues, *queued("b", 9), *queued("a", 9))
    assert running_by_prefix(rig) == {"a": 2, "b": 2}


def test_each_level_of_the_tree_is_shared_by_itself():
    tree = queue("org"), queue("x", parent="org"), queue("y", parent="org"), queue("z")
    pods = [each for name in ("x", "y", "z", "org") for each in queued(name, 12)]
    rig = Rig(node("n", "12"), *tree, *pods)
    assert running_by_prefix(rig) == {"x": 2, "y": 2, "org": 2, "z": 6}


def test_priority_gains_a_queue_nothing():
    rig = Rig(node("n", "4"), queue("a"), queue("b"), *queued("a", 9, priority=99), *queued("b", 9))
    assert running_by_prefix(rig) == {"a": 2, "b": 2}
    assert evicted(rig) == []


def test_pods_in_no_queue_go_by_priority_and_then_as_one_queue():
    plain = [pod(f"plain-{n}") for n in range(9)]
    rig = Rig(node("n", "6"), queue("a"), *queued("a", 9), *plain, pod("top-0", priority=5))
    assert bind_order(rig)[0] == "top-0"
    assert running_by_prefix(rig) == {"top": 1, "plain": 2, "a": 3}


def test_fifo_goes_by_job_and_then_by_pod():
    pods = [("old-0", 1), ("new-0", 2), ("new-1", 3), ("old-2", 5), ("old-1", 4)]
    made = [of_job(name[:3], into("a", pod(name)), second) for name, second in pods]
    rig = Rig(node("n", "9"), queue("a"), *made)
    assert bind_order(rig) == ["old-0", "old-1", "old-2", "new-0", "new-1"]


def test_fifo_holds_among_pods_that_have_been_refused():
    rig = Rig(node("n", "1"), queue("a"), of_job("old", into("a", pod("old-0")), 1))
    rig.add(of_job("new", into("a", pod("new-0")), 2))
    rig.add(of_job("old", into("a", pod("old-1")), 3))
    rig.delete(rig.pod("old-0"))
    assert list(bound(rig)) == ["old-1"]


def test_fair_shares_a_queue_among_its_jobs():
    pods = [of_job(job, each) for job in "xy" for each in queued("a", 9, prefix=job)]
    rig = Rig(node("n", "6"), queue("a", order="FAIR"), *pods)
    assert running_by_prefix(rig) == {"x": 3, "y": 3}


def test_a_fifo_parent_serves_its_children_by_age():
    tree = queue("org", order="FIFO"), queue("x", parent="org"), queue("y", parent="org")
    rig = Rig(node("n", "4"), *tree, *queued("y", 3), *queued("x", 3))
    assert running_by_prefix(rig) == {"y": 3, "x": 1}


def test_a_backlog_that_fits_nowhere_holds_up_no_other_queue():
    rig = Rig(node("n", "9"), queue("a"), queue("b"), *queued("b", 1, prefix="earlier"))
    rig.add(*queued("a", 300, "99"), *queued("b", 3))
    assert rig.tried.index("default/b-2") < 50


def test_pods_inherit_their_namespaces_queue_and_then_the_default():
    queues = queue("a", max={"pods": 1}), queue("default", max={"pods": 2})
    pods = [each for name in ("team", "other", "kube-system") for each in in_namespace(name, 3)]
    rig = Rig(node("n", "9"), namespace("team", **{LABEL: "a"}), *queues, *pods)
    assert running_by_prefix(rig) == {"team": 1, "other": 2, "kube-system": 3}


def test_without_a_queue_the_label_means_nothing():
    rig = Rig(node("n", "3"), *queued("a", 3), *queued("b", 3))
    assert running_by_prefix(rig) == {"a": 3}


@pytest.mark.parametrize("preset", ["borg", "spark"])
def test_a_preset_shares_among_namespaces_after_priority(preset):
    pods = [*in_namespace("big", 50), *in_namespace("small", 3), pod("top", priority=1)]
    rig = with_preset(preset, node("n", "7"), *pods)
    assert bind_order(rig) == [
        "top",
        *(f"{name}-{n}" for n in range(3) for name in ("big", "small")),
    ]


def test_tenants_take_turns_at_freed_room():
    rig = with_preset("borg", node("n", "1"), *in_namespace("x", 9), *in_namespace("y", 9))
    for _ in range(5):
        rig.delete(*map(rig.pod, bound(rig)))
    assert [name[0] for name in bind_order(rig)] == list("xyxyxy")


def test_pools_go_by_use_where_turns_go_by_count():
    pods = [*in_namespace("large", 9, cpu="3"), *in_namespace("small", 9)]
    assert running_by_prefix(with_preset("spark", node("n", "12"), *pods)) == {
        "large": 2,
        "small": 6,
    }
    assert running_by_prefix(with_preset("borg", node("n", "12"), *pods)) == {
        "large": 3,
        "small": 3,
    }


def test_a_tenant_label_of_a_namespace_wins_over_its_pods():
    shared = [namespace(name, team="one") for name in "xy"]
    pods = [pod(f"x-{n}", namespace="x", labels={"team": f"t{n}"}) for n in range(9)]
    pods += [*in_namespace("y", 9), *in_namespace("z", 9, labels={"team": "two"})]
    rig = Rig(node("n", "8"), *shared, *pods, config=enabling("TurnTaking", tenantLabel="team"))
    assert Counter(name[0] for name in bound(rig)) == {"x": 4, "z": 4}


def test_one_freed_slot_wakes_one_pod_however_many_queues_wait():
    names = [f"q{n}" for n in range(40)]
    rig = Rig(node("n", "40"), *map(queue, names), *(p for each in names for p in queued(each, 2)))
    rig.wait(20)
    woken = rig.engine.metrics.enqueued["ClusterChange", "active"]
    rig.delete(rig.pod("q7-0"))
    assert bind_order(rig)[40:] == ["q7-1"]
    assert rig.engine.metrics.enqueued["ClusterChange", "active"] - woken <= 2


def test_slots_that_come_free_together_go_by_the_use_after_the_last():
    queues = queue("a"), queue("b"), queue("c")
    rig = Rig(node("n", "6"), *queues, *(p for each in "abc" for p in queued(each, 2)))
    rig.add(*queued("a", 2, prefix="xa"), *queued("b", 2, prefix="xb"))
    rig.add(*queued("c", 2, prefix="xc", priority=-1))
    rig.delete(*map(rig.pod, ["c-0", "b-0", "b-1"]))
    assert bind_order(rig)[6:] == ["xb-0", "xb-1", "xc-0"]
