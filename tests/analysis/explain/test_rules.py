"""What is said of each rule, and which fixes are offered."""

import json

import pytest

from scheduler.analysis.explain import explain_pod
from scheduler.analysis.explain.pods import explain
from scheduler.model.errors import BerthError
from tests import claim_builders as claims
from tests.builders import HOSTNAME, ZONE, anti_affinity, daemon_set, node, pod
from tests.support.explaining import explained, fix_texts, world_of

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
GPU = "nvidia.com/gpu"


def rules_of(found):
    return [
        (group.nodes, {rule.name: rule.detail for rule in group.rules}) for group in found.groups
    ]


def taint(key, effect="NoSchedule", **value):
    return {"key": key, "effect": effect, **value}


def owned(made, kind, name="owner"):
    reference = {"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": name}
    made["metadata"]["ownerReferences"] = [reference | {"controller": True}]
    return made


def test_nodes_are_grouped_by_every_rule_with_the_numbers():
    found = explained(
        node("n6", cpu="8"),
        node("n7", cpu="8"),
        node("small", cpu="2", taints=[taint("team", value="ml")], unschedulable=True),
        pod("big", "7", nodeName="n6"),
        pod("medium", "4800m", nodeName="n7"),
        pod("p", "4"),
    )
    assert rules_of(found) == [
        (["n6", "n7"], {"not enough free CPU": "asks for 4 CPU; the most free is 3.2, on n7"}),
        (
            ["small"],
            {
                "cordoned": "they take no new pods",
                "taint team": "it does not tolerate team=ml:NoSchedule",
                "too little CPU even when empty": (
                    "asks for 4 CPU; the most allocatable is 2, on small"
                ),
            },
        ),
    ]
    assert found.groups[0].rules[0].pods_in_the_way == ["default/medium"]
    assert [(each.plugin, each.passing, each.left) for each in found.survivors] == [
        ("NodeUnschedulable", 2, 2),
        ("TaintToleration", 2, 2),
        ("NodeResourcesFit", 0, 0),
    ]
    assert fix_texts(found)[:2] == ["lower its CPU request from 4 to 3200m", "add a node like n6"]


def test_a_cordon_and_its_taint_are_one_rule_and_one_step():
    cordoned = node("a", unschedulable=True, taints=[taint("node.kubernetes.io/unschedulable")])
    found = explained(cordoned, pod("p"))
    assert rules_of(found) == [(["a"], {"cordoned": "they take no new pods"})]
    assert fix_texts(found) == ["uncordon a", "add a node like a"]


def test_no_toleration_is_offered_for_a_node_that_is_ill_or_leaving():
    found = explained(
        node("ill", taints=[taint("node.kubernetes.io/not-ready")]),
        node("leaving", taints=[taint("ToBeDeletedByClusterAutoscaler", value="17")]),
        pod("p"),
    )
    repair, adding = fix_texts(found)
    assert repair == "repair ill, so that it loses the taint node.kubernetes.io/not-ready"
    assert adding.startswith("add a node like")


def test_several_containers_come_down_to_one_level():
    made = pod("p", "3")
    resources = [{"requests": {"cpu": cpu}} for cpu in ("2", "100m", "4")]
    made["spec"]["containers"] += [
        {"name": name, "resources": each}
        for name, each in zip(("proxy", "log"), resources, strict=False)
    ]
    made["spec"]["initContainers"] = [{"name": "setup", "resources": resources[2]}]
    assert fix_texts(explained(node("a", cpu="3101m"), made))[0] == (
        "lower its CPU request in container setup from 4 to 3101m, "
        "and in container main from 3 to 1501m, and in container proxy from 2 to 1500m"
    )


def test_a_limit_follows_a_request_that_must_equal_it():
    found = explained(node("a", extra={GPU: "2"}), pod("p", extra={GPU: "3"}))
    [change] = found.fixes[0].changes
    assert {(each["path"], each["value"]) for each in change.body} == {
        ("/spec/containers/0/resources/requests/nvidia.com~1gpu", "2"),
        ("/spec/containers/0/resources/limits/nvidia.com~1gpu", "2"),
    }


def test_a_misspelt_resource_is_told_from_a_scarce_one():
    found = explained(node("a", extra={GPU: "2"}), pod("p", extra={"nvidia.com/gpus": "1"}))
    assert found.groups[0].rules[0].detail.endswith("no node has any (some have nvidia.com/gpu)")
    assert fix_texts(found) == ["ask for nvidia.com/gpu in place of nvidia.com/gpus"]


def test_a_new_node_has_its_daemons_and_not_the_old_ones_disks():
    daemon = owned(pod("agent", "1500m", nodeName="a"), "DaemonSet")
    assert "add a node like a, and give it 5500m of allocatable CPU" in fix_texts(
        explained(node("a"), daemon, pod("p", "4"))
    )
    local = claims.bound_pair("data", on=claims.nodes_with("disks.example.com/node", "a"))
    found = explained(
        node("a", labels={"disks.example.com/node": "a"}, unschedulable=True),
        *local,
        pod("p", volumes=claims.mounting("data")),
    )
    assert fix_texts(found) == ["uncordon a"]


def test_a_volume_says_where_it_is():
    found = explained(
        node("a", labels={ZONE: "east"}),
        *claims.bound_pair("data", on=claims.nodes_with(ZONE, "west")),
        pod("p", volumes=claims.mounting("data")),
    )
    detail = f"claim data has volume data, which needs {ZONE}=west"
    assert rules_of(found) == [(["a"], {"its volume is elsewhere": detail})]


def test_a_missing_claim_does_not_hide_the_other_causes():
    found = explained(node("a"), pod("p", "9", volumes=claims.mounting("data")))
    assert found.verdict[0] == 'No node can take it: persistentvolumeclaim "data" not found.'
    assert found.verdict[1].startswith("Apart from that: No node fits: too little CPU")
    assert (found.state, found.fixes, len(found.verdict)) == ("blocked", [], 2)


def test_a_new_node_brings_its_devices():
    gpus = claims.resource_slice("a-gpus", "a", [claims.device("gpu-0")])
    taken = claims.allocated(
        claims.resource_claim("taken", claims.request()), "a-gpus", "gpu-0", on="a"
    )
    found = explained(
        *(node("a"), claims.device_class(), gpus, taken),
        claims.resource_claim("mine", claims.request()),
        pod("p", resourceClaims=claims.claiming("mine")),
    )
    assert [rule.name for rule in found.groups[0].rules] == ["no free devices that match"]
    assert fix_texts(found) == ["add a node like a"]
    assert [each.kind for each in found.fixes[0].changes] == ["Node", "ResourceSlice"]


def test_a_selector_says_what_the_nodes_have():
    found = explained(
        node("a", labels={"disk": "hdd"}),
        pod("p", nodeSelector={"disk": "ssd", "team": "red", "nvidia.com/gpu.product": "A100"}),
    )
    assert rules_of(found)[0][1] == {
        "nodeSelector disk=ssd": "each has disk hdd",
        "nodeSelector nvidia.com/gpu.product=A100": "no node has the label nvidia.com/gpu.product",
        "nodeSelector team=red": "no node has the label team",
    }
    labelled = {step.text for fix in found.fixes for step in fix.steps if "label" in step.text}
    assert labelled == {"label a with team=red"}


def test_a_selector_that_a_runtime_class_adds_is_not_the_pods_to_drop():
    runtime = {"kind": "RuntimeClass", "metadata": {"name": "safe"}}
    runtime["scheduling"] = {"nodeSelector": {"sandbox": "gvisor"}}
    waiting = pod("p", nodeSelector={"sandbox": "gvisor"}, runtimeClassName="safe")
    found = explained(node("a"), runtime, waiting)
    assert found.groups[0].rules[0].detail.startswith("its RuntimeClass safe asks for that")
    assert found.fixes == []


@pytest.mark.parametrize(
    ("bounds", "fix", "limit"),
    [
        ({}, "lower its CPU request from 10 to 4", None),
        ({"maxLimitRequestRatio": {"cpu": "1"}}, "which must be equal)", "4"),
        ({"maxLimitRequestRatio": {"cpu": "1.5"}}, "which must be at most 1.5 times that)", "6"),
        ({"min": {"cpu": "5"}}, "give it 10 of allocatable CPU", None),
    ],
)
def test_a_fix_keeps_within_the_limit_ranges(bounds, fix, limit):
    limit_range = {"kind": "LimitRange", "metadata": {"name": "bounds", "namespace": "default"}}
    limit_range["spec"] = {"limits": [{"type": "Container", **bounds}]}
    waiting = pod("p", "10")
    waiting["spec"]["containers"][0]["resources"]["limits"] = {"cpu": "10"}
    found = explained(node("a"), limit_range, waiting)
    first = next(each for each in sorted(found.fixes, key=lambda each: len(each.steps)))
    assert first.steps[-1].text.endswith(fix)
    patch = first.changes[0].body if first.changes[0].action == "patch" else []
    assert [op["value"] for op in patch if "limits" in op["path"]] == [limit] * bool(limit)


def test_a_new_node_gets_the_daemon_that_its_model_has_no_room_for():
    found = explained(
        node("a"), daemon_set("agent", "3"), pod("big", "4", nodeName="a"), pod("p", "2")
    )
    assert "add a node like a" not in fix_texts(found)
    assert "add a node like a, and give it 5 of allocatable CPU" in fix_texts(found)


def test_a_pod_that_names_its_node_meets_only_the_kubelet():
    def verdict(**spec):
        nodes = node("a", unschedulable=True, taints=[taint("team")]), node("b")
        world, document = world_of(*nodes), pod("p", **spec)
        found = explain(world, world.parse("Pod", json.dumps(document)), document, None)
        return found.state, found.verdict[1][:39], found.fixes

    assert verdict(nodeName="a") == ("fits", "It fits on a.", [])
    assert verdict(nodeName="a", cpu="9")[:2] == (
        "blocked",
        "It does not fit on a: too little CPU ev",
    )
    assert verdict(nodeName="gone") == ("blocked", "There is no such node.", [])
    assert "no such node" in explained(node("a"), pod("p", nodeName="gone")).verdict[0]


def test_replicas_that_repel_each_other_are_not_told_to_remove_one_another():
    labels, rule = {"app": "web"}, anti_affinity({"app": "web"})
    found = explained(
        node("a"),
        owned(pod("first", labels=labels, affinity=rule, nodeName="a"), "ReplicaSet"),
        owned(pod("p", labels=labels, affinity=rule), "ReplicaSet"),
    )
    assert [(rule.name, rule.pods_in_the_way) for rule in found.groups[0].rules] == [
        ("anti-affinity to pods with app=web per node", ["default/first"]),
        ("other pods' anti-affinity per node", ["default/first"]),
    ]
    assert fix_texts(found) == ["add a node like a"]


def test_a_skew_is_given_with_its_counts():
    labels = {"app": "web"}
    spread = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"}
    spread |= {"labelSelector": {"matchLabels": labels}}
    found = explained(
        node("a", labels={ZONE: "east"}),
        node("b", cpu="500m", labels={ZONE: "west"}),
        *(pod(f"web-{at}", labels=labels, nodeName="a") for at in range(2)),
        pod("p", labels=labels, topologySpreadConstraints=[spread]),
    )
    assert found.groups[0].rules[0].detail == (
        "zone east has 2 of the pods with app=web and west has 0; "
        "the skew would be 3, and maxSkew is 1"
    )
    assert "raise maxSkew from 1 to 3 in its spread by zone" in fix_texts(found)


def test_a_pod_that_is_leaving_need_only_be_waited_for():
    ports = [{"containerPort": 80, "hostPort": 80}]
    old, new = pod("old", nodeName="a"), pod("p")
    old["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    old["spec"]["containers"][0]["ports"] = new["spec"]["containers"][0]["ports"] = ports
    assert fix_texts(explained(node("a"), old, new))[0] == "wait until pod default/old has left a"


def test_a_daemon_sets_pod_is_not_sent_to_another_node():
    pinned = {"nodeAffinity": {REQUIRED: claims.node_named("a")}}
    found = explained(node("a", cpu="1"), node("b"), pod("p", "2", affinity=pinned))
    assert [group.nodes for group in found.groups] == [["a"], ["b"]]
    assert fix_texts(found) == ["lower its CPU request from 2 to 1"]


def test_room_that_is_held_for_a_nominee_is_named():
    nominee = pod("urgent", "3", priority=9) | {"status": {"nominatedNodeName": "a"}}
    [rule] = explained(node("a"), nominee, pod("p", "2")).groups[0].rules
    assert rule.detail.endswith("the most free is 1, on a, where room is held for default/urgent")


@pytest.mark.parametrize(
    ("spec", "helps", "text"),
    [
        ({"priority": 9}, True, "on a it would evict default/low."),
        ({"priority": 9, "preemptionPolicy": "Never"}, False, "preemptionPolicy is Never."),
        ({"priority": 1}, False, "no pod in its way has a priority below its 1."),
        ({"priority": 9, "nodeSelector": {HOSTNAME: "b"}}, False, "no eviction lifts these rules."),
    ],
)
def test_preemption(spec, helps, text):
    found = explained(node("a"), pod("low", "4", priority=1, nodeName="a"), pod("p", **spec))
    assert found.preemption.text.endswith(text)
    assert (found.state, found.preemption.victims) == (
        ("preempts", ["default/low"]) if helps else ("blocked", [])
    )


def test_one_node_is_asked_about():
    objects = [node("large", cpu="64"), node("middle"), node("tiny", cpu="500m"), pod("p")]
    assert explained(*objects, node="middle").verdict == [
        "It fits on middle, which ranks 2 of 2; large ranks first."
    ]
    found = explained(*objects, node="tiny")
    assert found.verdict[1] == "It fits on 2 other nodes."
    assert fix_texts(found) == ["lower its CPU request from 1 to 500m"]
    with pytest.raises(BerthError, match="there is no node 'tinny'; did you mean tiny"):
        explained(*objects, node="tinny")


def test_the_ranking_adds_up():
    found = explained(node("small"), node("large", cpu="64"), pod("p"))
    assert [each.node for each in found.ranking] == [found.node, "small"]
    for ranked in found.ranking:
        assert ranked.total == sum(each.score * each.weight for each in ranked.scores)
    assert ("TaintToleration", 3) in {(e.plugin, e.weight) for e in found.ranking[0].scores}


def test_a_pod_that_has_a_node_or_has_finished():
    done = pod("done", nodeName="a") | {"status": {"phase": "Succeeded"}}
    world = world_of(node("a"), pod("p", "4", nodeName="a"), done)
    found = explain_pod(world, "default/p")
    assert (found.state, found.node, found.fitting_count) == ("placed", "a", 1)
    with pytest.raises(BerthError, match="has finished"):
        explain_pod(world, "default/done")


def test_no_nodes_and_a_field_from_a_newer_kubernetes():
    assert explained(pod("p")).verdict == ["The cluster has no nodes."]
    found = explained(node("a"), pod("p", affinity={"rackAffinity": {}}))
    assert (found.state, "spec.affinity.rackAffinity" in found.verdict[0]) == ("blocked", True)
