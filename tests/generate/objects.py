"""Nodes, namespaces, Services, controllers and disruption budgets."""

from tests.generate import selectors
from tests.generate import vocabulary as words

CONTROLLERS = {"ReplicaSet": "apps/v1", "StatefulSet": "apps/v1", "ReplicationController": "v1"}


def node(dice, name):
    room = allocatable(dice)
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": node_labels(dice, name)},
        "spec": {"taints": taints(dice), **dice.maybe(0.08, unschedulable=True)},
        "status": {"capacity": room, "allocatable": room, "images": images(dice)},
    }


def node_labels(dice, name):
    hostname = {words.HOSTNAME: name} if dice.chance(0.96) else {}
    if dice.chance(0.04):  # nothing makes this label unique
        hostname = {words.HOSTNAME: "shared"}
    rare = selectors.labels(dice, words.MORE_NODE_LABELS, each=0.25)
    return selectors.labels(dice, words.NODE_LABELS, each=0.9) | rare | hostname


def allocatable(dice):
    room = {
        "cpu": dice.choice(["2", "3900m", "4", "4", "7.5", "8"]),
        "memory": dice.choice(["4Gi", "8Gi", "8Gi", "7901234Ki", "16G", "1Ti"]),
        "pods": dice.choice(["3", "5", "8", "110", "110"]),
    }
    for resource, chance, amounts in (
        ("ephemeral-storage", 0.85, ["10Gi", "50G", "1Pi"]),
        (words.GPU, 0.5, ["0", "2", "4", "8"]),
        (words.FPGA, 0.3, ["1", "3"]),
        (words.HUGE_PAGES, 0.5, ["256Mi", "1Gi"]),
    ):
        if dice.chance(chance):
            room[resource] = dice.choice(amounts)
    return room


def taints(dice):
    found = [(key, "PreferNoSchedule") for key in words.TAINT_KEYS if dice.chance(0.12)]
    if dice.chance(0.18):
        found.append((dice.choice(words.TAINT_KEYS), dice.choice(["NoSchedule", "NoExecute"])))
    return [{"key": k, "effect": e, "value": dice.choice(words.TAINT_VALUES)} for k, e in found]


def images(dice):
    return [
        {"names": dice.some(names), "sizeBytes": size}
        for names, size in words.IMAGES.items()
        if dice.chance(0.4)
    ]


def namespace(dice, name):
    metadata = {"name": name, "labels": namespace_labels(dice)}
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}


def namespace_labels(dice):
    return selectors.labels(dice, words.NAMESPACE_LABELS) | words.ADMIN_ACCESS


def namespace_name(dice):
    return dice.choices(words.NAMESPACES, weights=[6, 2, 1])[0]


def service(dice):
    selector = selectors.labels(dice, words.POD_LABELS, each=0.55)
    spec = {"clusterIP": "None", "ipFamilyPolicy": "SingleStack"}
    spec |= {"selector": selector} if selector else {}
    return _namespaced(dice, "v1", "Service", dice.name("service"), spec)


def controller_identity(dice):
    """A kind and a name. Kinds share names, so an owner must be found by both."""
    return dice.choice(list(CONTROLLERS)), dice.choice(["first", "second"])


def controller(dice):
    kind, name = controller_identity(dice)
    app = dice.choice(words.POD_LABELS["app"])
    if kind == "ReplicationController":
        selector = {"app": app}
    elif dice.chance(0.5):
        selector = {"matchLabels": {"app": app}}
    else:
        values = sorted({app, dice.choice(words.POD_LABELS["app"])})
        selector = {"matchExpressions": [{"key": "app", "operator": "In", "values": values}]}
    template = {
        "metadata": {"labels": {"app": app}},
        "spec": {"containers": [{"name": "main", "image": "app"}]},
    }
    spec = {"replicas": 0, "selector": selector, "template": template}
    return _namespaced(dice, CONTROLLERS[kind], kind, name, spec)


def budget(dice, pod_names):
    spec = {"minAvailable": 1, **dice.maybe(0.95, selector=selectors.label_selector(dice))}
    made = _namespaced(dice, "policy/v1", "PodDisruptionBudget", dice.name("budget"), spec)
    return made | {"status": budget_status(dice, pod_names)}


def budget_status(dice, pod_names):
    disrupted = dict.fromkeys(dice.some(pod_names, 0, 4), "2025-01-01T00:00:00Z")
    return {"disruptionsAllowed": dice.choice([0, 0, 1, 2]), "disruptedPods": disrupted}


def _namespaced(dice, api_version, kind, name, spec):
    metadata = {"name": name, "namespace": namespace_name(dice)}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}
