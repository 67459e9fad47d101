"""Where each preset puts a pod, and no other does."""

from collections import Counter

import pytest

from scheduler.config.load import load_config
from scheduler.config.presets import PRESETS
from tests.builders import ZONE, node, pod
from tests.support.nova import annotated, container, with_status
from tests.support.rig import Rig

GPU = "nvidia.com/gpu"
PRODUCTION = 1_000_000
NAMESPACE = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default"}}
OWNER = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "1"}


def rig_of(preset, *objects):
    return Rig(NAMESPACE, *objects, settings=load_config(None, preset=preset).settings)


def sized(name, cpu, gibibytes, **spec):
    return pod(name, str(cpu), extra={"memory": f"{gibibytes}Gi"}, **spec)


def choices(preset, objects, cpu, gibibytes, count=12, **spec):
    """Pods that differ in name alone, each on the same cluster."""
    rig, found = rig_of(preset, *objects), Counter()
    for number in range(count):
        incoming = sized(f"new-{number}", cpu, gibibytes, **spec)
        rig.add(incoming)
        found[rig.node_of(f"new-{number}")] += 1
        rig.delete(incoming)
    return found


def always_choosing(name, objects, *shape, **spec):
    return [each for each in PRESETS if set(choices(each, objects, *shape, **spec)) == {name}]


def equally_full():
    return [
        *(node(name, "8", "8Gi") for name in ("one", "two", "four")),
        sized("whole", 4, 4, nodeName="one"),
        *(sized(f"half-{n}", 2, 2, nodeName="two") for n in range(2)),
        *(sized(f"quarter-{n}", 1, 1, nodeName="four") for n in range(4)),
    ]


def test_only_spread_takes_the_fewest_pods_among_equally_full_nodes():
    assert always_choosing("one", equally_full(), 1, 1) == ["spread"]


def test_only_binpack_takes_the_most_pods_among_the_fullest_nodes():
    crowded = [node("crowded", "8", "8Gi", extra={"pods": "7"})]
    crowded += [sized(f"crumb-{n}", 0.5, 0.5, nodeName="crowded") for n in range(5)]
    assert always_choosing("four", [*equally_full(), *crowded], 1, 1) == ["binpack"]


def test_only_borg_keeps_production_apart_on_equally_full_nodes():
    objects = [
        *(node(name, "8", "8Gi") for name in ("batch", "a", "b")),
        sized("job", 4, 4, nodeName="batch"),
        *(sized(name, 4, 4, nodeName=name, priority=PRODUCTION) for name in "ab"),
    ]
    assert always_choosing("batch", objects, 1, 1, priority=PRODUCTION) == ["borg"]


def test_only_pack_leaves_room_in_which_the_usual_pod_fits():
    objects = [
        node("done", "12", "12Gi"),
        *(sized(f"usual-{n}", 4, 4, nodeName="done") for n in range(3)),
        *(node(f"n{cpu}", str(cpu), f"{cpu}Gi") for cpu in (4, 5, 8)),
    ]
    assert always_choosing("n5", objects, 1, 1) == ["pack"]


def test_only_nova_draws_among_the_nodes_with_the_most_free():
    objects = [node(f"small-{n}", "8", "8Gi") for n in range(3)]
    for n in range(3):
        objects += [node(f"big-{n}", "64", "64Gi"), sized(f"p{n}", 32 + n, 32, nodeName=f"big-{n}")]
    big = {f"big-{n}" for n in range(3)}
    assert [each for each in PRESETS if set(choices(each, objects, 1, 1)) == big] == ["nova"]


def test_nova_draws_among_three_unequal_nodes_unless_one_fails_its_pods():
    objects = [node(f"n{size}", str(size), f"{size}Gi") for size in (2, 16, 256)]
    assert set(choices("nova", objects, 1, 1, 24)) == {"n2", "n16", "n256"}
    failed = with_status(pod("failed", nodeName="n256"), **container("waiting", "StartError"))
    assert set(choices("nova", [*objects, failed], 1, 1, 24)) == {"n2", "n16"}


@pytest.mark.parametrize("preset", PRESETS)
def test_all_but_the_default_keep_the_rules_in_annotations(preset):
    pair = [
        annotated(pod(n, labels={"berth.dev/max-per-node-group": "g"}), "max-per-node", "1")
        for n in "xy"
    ]
    rig = rig_of(preset, node("a"), *pair, annotated(pod("z"), "required-images", "model:1"))
    assert [n for n in "xyz" if rig.node_of(n)] == list("xyz" if preset == "default" else "x")


def test_only_random_uses_every_node_that_fits_and_it_does_so_evenly():
    objects = [node(f"n{n}", str(2**n), f"{2**n}Gi") for n in range(5)]
    fitting = {"n1", "n2", "n3", "n4"}
    drawing = [each for each in PRESETS if set(choices(each, objects, 2, 1, 24)) == fitting]
    assert drawing == ["random"]
    assert all(70 <= n <= 130 for n in choices("random", objects, 2, 1, 400).values())


@pytest.mark.parametrize("preset", ["borg", "spread", "binpack", "random"])
def test_a_pods_own_preference_outweighs_the_preset(preset):
    rule = {"key": ZONE, "operator": "In", "values": ["liked"]}
    wishes = [{"weight": 1, "preference": {"matchExpressions": [rule]}}]
    affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": wishes}}
    objects = [
        node("liked", "8", "8Gi", labels={ZONE: "liked"}, extra={GPU: "4"}),
        *(node(name, "8", "8Gi") for name in ("empty", "full")),
        sized("some", 2, 2, nodeName="liked"),
        sized("most", 7, 7, nodeName="full"),
    ]
    assert set(choices(preset, objects, 1, 1, affinity=affinity)) == {"liked"}


@pytest.mark.parametrize("zones", [2, 0])
def test_borg_spreads_replicas_that_best_fit_would_stack_with_or_without_zones(zones):
    def placed(preset):
        labels = [{ZONE: f"z{n % zones}"} if zones else {} for n in range(4)]
        owner = {key: OWNER[key] for key in ("apiVersion", "kind")} | {
            "metadata": {"name": "web", "namespace": "default"},
            "spec": {"selector": {"matchLabels": {"app": "web"}}},
        }
        nodes = [node(f"n{n}", "8", "8Gi", labels=each) for n, each in enumerate(labels)]
        rig = rig_of(preset, owner, *nodes, sized("old", 1, 5, nodeName="n0"))
        for number in range(3):
            replica = pod(f"web-{number}", labels={"app": "web"}, extra={"memory": "256Mi"})
            replica["metadata"]["ownerReferences"] = [OWNER | {"controller": True}]
            rig.add(replica)
        return {rig.node_of(f"web-{number}") for number in range(3)}

    assert (len(placed("binpack")), len(placed("borg"))) == (1, 3)


@pytest.mark.parametrize("preset", ["spread", "binpack", "random"])
def test_a_preferred_image_outweighs_every_other_score(preset):
    warm = node("warm", "8", "8Gi", taints=[{"key": "a", "effect": "PreferNoSchedule"}])
    warm["status"]["images"] = [{"names": ["model:1"]}]
    incoming = pod("new")
    incoming["metadata"]["annotations"] = {"berth.dev/preferred-images": "model:1"}
    rig = rig_of(preset, warm, node("small", "2"), node("large", "64"), incoming)
    assert rig.node_of("new") == "warm"
