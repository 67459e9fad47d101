"""Pods, waiting and placed."""

import copy
from datetime import UTC, datetime, timedelta

from tests.generate import objects, selectors
from tests.generate import vocabulary as words
from tests.reference.requests import is_sidecar, requests

CPU = ("0", "1m", "100m", "250m", "0.5", "500m", "750m", "1", "1", "1500m", "2", "3")
MEMORY = ("0", "64Mi", "129e6", "500M", "512Mi", "1Gi", "1.5Gi", "2Gi", "3G", "1073741824500m")
EPOCH = datetime(2025, 1, 1, tzinfo=UTC)


def pod(dice, node_names, scheduler_name, *, strictness=1.0):
    """A waiting pod. `strictness` scales the chance of rules that can refuse a node."""
    metadata = {
        "name": dice.name("pod"),
        "namespace": objects.namespace_name(dice),
        "labels": pod_labels(dice),
        **dice.maybe(0.4, ownerReferences=[_owner(dice)]),
    }
    spec = {"schedulerName": scheduler_name, **_containers(dice), **priority(dice)}
    spec |= dice.maybe(0.45, tolerations=dice.several(toleration, 1, 3))
    if dice.chance(0.12 * strictness):
        key = dice.choice(list(words.NODE_LABELS))
        spec["nodeSelector"] = {key: dice.choice(words.NODE_LABELS[key])}
    spec["affinity"] = {
        **dice.maybe(0.35, nodeAffinity=selectors.node_affinity(dice, node_names, strictness / 2)),
        **dice.maybe(0.25, podAffinity=selectors.pod_affinity(dice, strictness * 0.4)),
        **dice.maybe(0.3, podAntiAffinity=selectors.pod_affinity(dice, strictness / 2)),
    }
    spec |= dice.maybe(0.35, topologySpreadConstraints=selectors.spread_constraints(dice))
    made = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
    if dice.chance(0.1):
        spec["resources"] = {"requests": _pod_level_requests(dice, made)}
    if dice.chance(0.12):
        runtime = dice.choice(list(words.OVERHEADS))
        spec |= {"runtimeClassName": runtime, "overhead": words.OVERHEADS[runtime]}
    return made


def renamed(dice, original, **spec):
    """Another pod of the same shape."""
    made = copy.deepcopy(original)
    made["metadata"]["name"] = dice.name("pod")
    made["spec"] |= spec
    return made


def placed(dice, original, node_name):
    made = renamed(dice, original, nodeName=node_name)
    made["status"] = running_status(dice, made)
    return made


def pod_labels(dice):
    if dice.chance(0.04):
        return {}
    return selectors.labels(dice, words.POD_LABELS | {words.REVISION: ("1", "2")})


def priority(dice, policy=None, among=words.PRIORITIES):
    value = dice.choice(among)
    policy = policy or ("Never" if dice.chance(0.08) else "PreemptLowerPriority")
    return {
        "priority": value,
        "preemptionPolicy": policy,
        "priorityClassName": words.priority_class(value, policy),
    }


def toleration(dice):
    effect = dice.maybe(0.5, effect=dice.choice(words.TAINT_EFFECTS))
    if dice.chance(0.1):
        return {"operator": "Exists", **effect}
    key = dice.choice([*words.TAINT_KEYS, "node.kubernetes.io/unschedulable"])
    if dice.chance(0.5):
        return {"key": key, "operator": "Exists", **effect}
    value = dice.choice(words.TAINT_VALUES)
    return {"key": key, "value": value, **dice.maybe(0.5, operator="Equal"), **effect}


def running_status(dice, of_pod):
    if dice.chance(0.05):
        return {"phase": "Pending"}
    age = 0 if dice.chance(0.05) else dice.randrange(10**6)
    started = (EPOCH + timedelta(seconds=age)).strftime("%Y-%m-%dT%H:%M:%SZ")
    resizing = resize_status(dice, of_pod) if dice.chance(0.15) else {}
    return {"phase": "Running", "startTime": started, **resizing}


def resize_status(dice, of_pod):
    """What a kubelet reports while a container's real size differs from its spec."""

    def status(container):
        return {
            "name": container["name"],
            "image": container["image"],
            "imageID": "",
            "ready": False,
            "restartCount": 0,
            **dice.maybe(0.8, resources=dice.maybe(0.9, requests=_cpu_and_memory(dice))),
            **dice.maybe(0.7, allocatedResources=_cpu_and_memory(dice)),
        }

    reason = dice.choice(["Infeasible", "Deferred", None])
    pending = {"type": "PodResizePending", "status": "True", "reason": reason}
    return {
        "containerStatuses": [status(c) for c in of_pod["spec"]["containers"]],
        "initContainerStatuses": [status(c) for c in of_pod["spec"].get("initContainers", [])],
        "conditions": [pending] if reason else [],
    }


def _owner(dice):
    kind, name = objects.controller_identity(dice)
    api_version = objects.CONTROLLERS[kind] if dice.chance(0.93) else "other.example/v1"
    reference = {"apiVersion": api_version, "kind": kind, "name": name, "uid": f"{kind}-{name}"}
    return reference | dice.maybe(0.93, controller=True)


def _containers(dice):
    regular = [_container(dice, f"main-{i}") for i in range(dice.choice([1, 1, 1, 2]))]
    init = [
        _container(dice, f"init-{i}") | dice.maybe(0.5, restartPolicy="Always")
        for i in range(dice.choice([0, 0, 0, 0, 0, 1, 2, 3]))
    ]
    if dice.chance(0.22):
        for number in dice.some([80, 443]):
            dice.choice(regular + init).setdefault("ports", []).append(_port(dice, number))
    if not any(map(is_sidecar, init)) and dice.chance(0.04):
        for container in regular + init:
            container["resources"] = {}
    return {"containers": regular, **({"initContainers": init} if init else {})}


def _container(dice, name):
    asked, limits = _cpu_and_memory(dice), {}
    if dice.chance(0.1):
        asked["ephemeral-storage"] = dice.choice(["1Gi", "6Gi", "20G"])
    for resource, amounts in ((words.GPU, ["0", "1", "1", "2"]), (words.FPGA, ["1"])):
        if dice.chance(0.1 if resource == words.GPU else 0.04):
            limits[resource] = dice.choice(amounts)
    if asked.keys() & {"cpu", "memory"} and dice.chance(0.04):
        limits[words.HUGE_PAGES] = dice.choice(["128Mi", "256Mi"])
    asked |= limits
    if "cpu" in asked and dice.chance(0.1):
        limits["cpu"] = "16"
    resources = {"requests": asked, "limits": limits}
    return {"name": name, "image": dice.choice(words.IMAGE_REFERENCES), "resources": resources}


def _cpu_and_memory(dice):
    return dice.maybe(0.85, cpu=dice.choice(CPU)) | dice.maybe(0.8, memory=dice.choice(MEMORY))


def _port(dice, number):
    return {
        "containerPort": number,
        **dice.maybe(0.95, hostPort=number),
        **dice.maybe(0.3, protocol=dice.choice(["TCP", "UDP", "SCTP"])),
        **dice.maybe(0.4, hostIP=dice.choice(["0.0.0.0", "127.0.0.1", "127.0.0.2", "::"])),
    }


def _pod_level_requests(dice, of_pod):
    """The API server wants at least what the containers ask for."""
    floor = requests(of_pod)
    both = {
        "cpu": f"{floor.get('cpu', 0) + dice.choice([0, 300, 1000])}m",
        "memory": str(floor.get("memory", 0) + dice.choice([0, 2**28, 2**30])),
    }
    return {resource: both[resource] for resource in dice.some(both)}
