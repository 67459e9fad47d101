"""Quotas, and how many of a pod each lets in. An end-to-end test holds a real server to these."""

from tests.builders import anti_affinity

MOST = 6  # stands for "any number"


def quota(hard, used=None, **spec):
    made = {"apiVersion": "v1", "kind": "ResourceQuota", "spec": {"hard": hard, **spec}}
    made["metadata"] = {"name": "q", "namespace": "default"}
    return made | ({"status": {"hard": hard, "used": used}} if used else {})


def container(name="c", requests=None, limits=None, **fields):
    resources = {"requests": requests or {}, "limits": limits or {}}
    return {"name": name, "image": "x", "resources": resources, **fields}


def spec(requests=None, limits=None, **fields):
    return {"containers": [container("c", requests, limits)], **fields}


def of_class(operator, *values):
    expression = {"scopeName": "PriorityClass", "operator": operator, "values": list(values)}
    return quota({"pods": "1"}, scopeSelector={"matchExpressions": [expression]})


CPU = {"cpu": "1"}
PAGES = {"hugepages-2Mi": "4Mi", "memory": "1Gi"}
SIDECAR = container("s", CPU, restartPolicy="Always")
ELSEWHERE = anti_affinity({"a": "b"}, namespaces=["other"])

CASES = {
    "pods": (quota({"pods": "2"}), spec(), 2),
    "count": (quota({"count/pods": "3", "pods": "4"}), spec(), 3),
    "requests": (quota({"requests.cpu": "2500m"}), spec(CPU), 2),
    "too-large": (quota({"requests.cpu": "1"}), spec({"cpu": "2"}), 0),
    "plain": (quota({"memory": "1Gi"}), spec({"memory": "300Mi"}), 3),
    "from-limits": (quota({"cpu": "2"}), spec(None, CPU), 2),
    "limits": (quota({"limits.cpu": "5", "cpu": "5"}), spec(CPU, {"cpu": "2"}), 2),
    "no-limit": (quota({"limits.cpu": "5"}), spec(CPU), 0),
    "no-memory": (quota({"memory": "1Gi"}), spec(CPU), 0),
    "zero": (quota({"cpu": "0"}), spec({"cpu": "0"}), MOST),
    "no-storage": (quota({"requests.ephemeral-storage": "0"}), spec(CPU), MOST),
    "bare-init": (quota({"cpu": "5"}), spec(CPU, initContainers=[container("i")]), 0),
    "sidecar": (quota({"cpu": "5"}), spec(CPU, initContainers=[SIDECAR]), 2),
    "pod-level": (quota({"cpu": "3", "memory": "1Gi"}), spec(resources={"requests": CPU}), 3),
    "pages": (quota({"hugepages-2Mi": "9Mi"}), spec(None, PAGES), 2),
    "gpu": (quota({"requests.example.com/gpu": "1"}), spec(None, {"example.com/gpu": "1"}), 1),
    "best-effort": (quota({"pods": "1"}, scopes=["BestEffort"]), spec(), 1),
    "burstable": (quota({"pods": "1"}, scopes=["BestEffort"]), spec(CPU), MOST),
    "deadline": (quota({"pods": "1"}, scopes=["Terminating"]), spec(activeDeadlineSeconds=9), 1),
    "no-deadline": (quota({"pods": "1"}, scopes=["Terminating"]), spec(), MOST),
    "class": (of_class("In", "high"), spec(priorityClassName="high"), 1),
    "no-class": (of_class("In", "high"), spec(), MOST),
    "not-class": (of_class("NotIn", "high"), spec(), 1),
    "across": (
        quota({"pods": "0"}, scopes=["CrossNamespacePodAffinity"]),
        spec(affinity=ELSEWHERE),
        0,
    ),
}
