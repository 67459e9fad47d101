"""Fixes for random pending pods, applied to a real cluster and judged by kube-scheduler."""

import copy
import json
from collections import Counter
from contextlib import ExitStack, contextmanager
from itertools import count

import jsonpatch
import msgspec

from e2e.explain.asking import berth, stock_scheduler
from e2e.support.api import wait_until
from e2e.support.pods import condition, wait_for_node
from tests import builders
from tests.generate import objects, pods
from tests.generate import vocabulary as words
from tests.generate.dice import Dice
from tests.properties.seeds import seeds
from tests.support.explaining import lesser_variants, world_of

STOCK = "default-scheduler"
PENDING_PODS_PER_SEED = 3
_serials = count()


def test_each_fix_lets_kube_scheduler_bind_the_pod_and_one_unit_less_does_not(empty_cluster):
    checked = Counter()
    for seed in seeds(2):
        cluster, dice = empty_cluster(), Dice(seed)
        names = populate(cluster, dice)
        with stock_scheduler(cluster):
            for _ in range(PENDING_PODS_PER_SEED):
                checked += check_fixes(cluster, refused_pod(cluster, dice, names))
    assert checked["fixes"] >= 12 and checked["lower"] and checked["add node"]


def populate(cluster, dice):
    for each in [
        *words.admission_objects(),
        *(objects.namespace(dice, n) for n in words.NAMESPACES),
    ]:
        if not cluster.find(each["kind"], each["metadata"]["name"]):
            cluster.create(each)
    names = [f"node-{number}" for number in range(5)]
    for name in names:
        cluster.create(objects.node(dice, name))
        for _ in range(2):
            cluster.create(plain_pod(dice, names, nodeName=name))
    return names


def plain_pod(dice, names, **spec):
    """All have one priority, so that kube-scheduler evicts none."""
    made = pods.pod(dice, names, STOCK)
    for field in ("priority", "priorityClassName", "preemptionPolicy"):
        made["spec"].pop(field, None)
    made["metadata"]["namespace"] = "default"
    return made | {"spec": made["spec"] | spec}


def refused_pod(cluster, dice, names):
    while True:
        stored = cluster.create(plain_pod(dice, names))
        if outcome(cluster, stored["metadata"]["name"]) is None:
            return stored
        cluster.delete("pods", stored["metadata"]["name"])


def check_fixes(cluster, pod):
    name, checked = pod["metadata"]["name"], Counter()
    found = json.loads(berth(cluster, "explain", name, "-o", "json"))
    listed = [
        each | {"kind": kind}
        for kind in ("Node", "Pod", "Namespace")
        for each in cluster.list(kind)
    ]
    variants = lesser_variants(world_of(*listed), f"default/{name}")
    pod = cluster.get("pods", name)
    cluster.delete("pods", name)
    assert found["state"] == "blocked"
    for fix, lesser in zip(found["fixes"], variants, strict=True):
        for lever, changes in lesser:
            assert tried(cluster, pod, msgspec.to_builtins(changes)) is None, (fix, lever)
            checked[lever if isinstance(lever, str) else lever[0]] += 1
        assert tried(cluster, pod, fix["changes"]) is not None, fix
        checked["fixes"] += 1
    return checked


def tried(cluster, pod, changes):
    """The node that kube-scheduler gives the pod after the changes, which are then undone."""
    with ExitStack() as undo:
        for change in changes:
            if (change["action"], change["kind"]) == ("patch", "Pod"):
                pod = jsonpatch.apply_patch(pod, change["body"])
            else:
                undo.enter_context(applied(cluster, change))
        catch_up(cluster)
        name = cluster.create(anew(pod))["metadata"]["name"]
        undo.callback(cluster.delete, "pods", name)
        return outcome(cluster, name)


@contextmanager
def applied(cluster, change):
    kind, name = change["kind"], change["key"].rpartition("/")[2]
    if change["action"] == "create":
        cluster.create(change["body"])
        yield
        cluster.delete(kind, name)
    elif change["action"] == "delete":
        before = cluster.get(kind, name)
        cluster.delete(kind, name)
        yield
        cluster.create(anew(before))
    else:
        before = cluster.get(kind, name)
        cluster.patch(kind, name, change["body"], kind="json")
        yield
        restoring = [
            {"op": "add", "path": "/spec", "value": before["spec"]},
            {
                "op": "add",
                "path": "/metadata/labels",
                "value": before["metadata"].get("labels", {}),
            },
        ]
        cluster.patch(kind, name, restoring, kind="json")


def anew(stored):
    """The API server has merged the label keys into the selectors, and refuses to see both."""

    def without_keys(value):
        if isinstance(value, dict):
            return {k: without_keys(v) for k, v in value.items() if not k.endswith("atchLabelKeys")}
        return list(map(without_keys, value)) if isinstance(value, list) else value

    metadata = {field: stored["metadata"].get(field) for field in ("name", "namespace", "labels")}
    spec = without_keys(copy.deepcopy(stored["spec"]))
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def catch_up(cluster):
    """kube-scheduler has seen every earlier change once it binds to a node made after them."""
    name = f"marker-{next(_serials)}"
    marker = builders.node(name, taints=[{"key": name, "effect": "NoSchedule"}])
    marker["metadata"]["labels"] = {name: ""}
    marker["status"]["allocatable"]["pods"] = "1"
    cluster.create(marker)
    rules = {"nodeSelector": {name: ""}, "tolerations": [{"key": name, "operator": "Exists"}]}
    cluster.create(builders.pod(name, schedulerName=STOCK, **rules))
    wait_for_node(cluster, name)
    cluster.delete("nodes", name)
    cluster.delete("pods", name)


def outcome(cluster, name):
    def decided():
        pod = cluster.get("pods", name)
        return condition(pod, "PodScheduled") and pod

    return wait_until(decided, f"a decision on {name}")["spec"].get("nodeName")
