"""What the demo submits. Together, web, cache and batch fill its four nodes exactly."""

from scheduler.sandbox.client import Json
from scheduler.sandbox.simulation.nodes import HOSTNAME_LABEL, ZONE_LABEL, simulated_node

GPU = "example.com/gpu"
TRAINER_ZONE = "zone-a"
CHECKOUT_CPUS = 3
PRIORITIES = {"low": -10, "high": 1000}


def priority_class(name: str) -> Json:
    return {"metadata": {"name": name}, "value": PRIORITIES[name]}


def web(replicas: int) -> Json:
    constraint = {
        "maxSkew": 1,
        "topologyKey": ZONE_LABEL,
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchLabels": {"app": "web"}},
    }
    return _deployment("web", replicas, topologySpreadConstraints=[constraint])


def cache(replicas: int) -> Json:
    term = {"topologyKey": HOSTNAME_LABEL, "labelSelector": {"matchLabels": {"app": "cache"}}}
    apart = {"requiredDuringSchedulingIgnoredDuringExecution": [term]}
    return _deployment("cache", replicas, affinity={"podAntiAffinity": apart})


def batch(number: int) -> Json:
    return _pod(f"batch-{number}", "batch", {"cpu": "1"}, priorityClassName="low")


def checkout() -> Json:
    return _pod("checkout", "checkout", {"cpu": str(CHECKOUT_CPUS)}, priorityClassName="high")


def trainer() -> Json:
    return _pod(
        "trainer", "trainer", {"cpu": "4", GPU: "1"}, nodeSelector={ZONE_LABEL: TRAINER_ZONE}
    )


def gpu_node(number: int) -> Json:
    node = simulated_node(number)
    node["metadata"]["labels"][ZONE_LABEL] = TRAINER_ZONE
    return node | {"status": {"capacity": {GPU: "1"}}}


def _pod(name: str, app: str, amounts: dict[str, str], **spec: object) -> Json:
    resources = {"requests": amounts, "limits": amounts}
    container = {"name": app, "image": f"example.com/{app}", "resources": resources}
    return {
        "metadata": {"name": name, "labels": {"app": app}},
        "spec": {"schedulerName": "berth", "containers": [container], **spec},
    }


def _deployment(app: str, replicas: int, **spec: object) -> Json:
    template = _pod("", app, {"cpu": "1"}, **spec)
    selector = {"matchLabels": {"app": app}}
    return {
        "metadata": {"name": app},
        "spec": {"replicas": replicas, "selector": selector, "template": template},
    }
