"""Kubernetes objects as plain dicts that the real API server accepts."""

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"


def node(name, cpu="4", memory="16Gi", *, labels=None, extra=None, **spec):
    """`extra` holds further allocatable resources; keywords go into the spec."""
    allocatable = {"cpu": cpu, "memory": memory, "pods": "110", **(extra or {})}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {HOSTNAME: name, **(labels or {})}},
        "spec": spec,
        "status": {"allocatable": allocatable, "capacity": allocatable},
    }


def pod(name, cpu="1", *, labels=None, namespace="default", extra=None, **spec):
    """A pod for Berth. `extra` holds further requests; keywords go into the spec."""
    resources = {"requests": {"cpu": cpu, **(extra or {})}, "limits": extra or {}}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": namespace, "labels": labels or {}},
        "spec": {
            "schedulerName": "berth",
            "containers": [{"name": "main", "image": "app", "resources": resources}],
            **spec,
        },
    }


def daemon_set(name, cpu="1", **spec):
    """Keywords go into the spec of its pods."""
    labels = {"daemon": name}
    template = {"metadata": {"labels": labels}, "spec": pod(name, cpu, **spec)["spec"]}
    return {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": name, "namespace": "default"},
        "spec": {"selector": {"matchLabels": labels}, "template": template},
    }


def priority_class(name, value, **fields):
    header = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
    return {**header, "metadata": {"name": name}, "value": value, **fields}


def anti_affinity(labels, topology_key=HOSTNAME, **fields):
    term = {"labelSelector": {"matchLabels": labels}, "topologyKey": topology_key, **fields}
    return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


def enabling(name, *, only=False, **args):
    """A configuration with a user's plugin: beside the built-in ones, or as the `only` rule."""
    enabled = [name, "PrioritySort", "DefaultBinder", "DefaultPreemption"] if only else [name]
    lists = {"enabled": [{"name": each} for each in enabled], "disabled": [{"name": "*"}] * only}
    profile = {"plugins": {"multiPoint": lists}, "pluginConfig": [{"name": name, "args": args}]}
    return configuration(profiles=[{"schedulerName": "berth", **profile}])


def configuration(**fields):
    return {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "profiles": [{"schedulerName": "berth"}],
        **fields,
    }
