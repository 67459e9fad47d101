"""Workloads with given requests and limits, and their pods."""

MI = 2**20
NONE = (None, None)


def container(name="main", cpu=("2", None), memory=("2Gi", "4Gi"), **fields):
    """Each resource is a request and a limit."""
    pairs = {"cpu": cpu, "memory": memory}
    resources = {
        side: {resource: pair[at] for resource, pair in pairs.items() if pair[at]}
        for at, side in enumerate(("requests", "limits"))
    }
    return {"name": name, "image": "app", "resources": resources, **fields}


def workload(kind, name, *containers, namespace="default", **spec):
    labels = {"app": name}
    spec = {"containers": list(containers) or [container()], **spec}
    template = {"metadata": {"labels": labels}, "spec": spec}
    head = {"kind": kind, "metadata": {"name": name, "namespace": namespace}}
    if kind != "CronJob":
        own = {"selector": {"matchLabels": labels}, "template": template}
        return {"apiVersion": "apps/v1", **head, "spec": own}
    spec["restartPolicy"] = "Never"
    own = {"schedule": "0 3 1 1 *", "jobTemplate": {"spec": {"template": template}}}
    return {"apiVersion": "batch/v1", **head, "spec": own}


def replica(owner, ending, **spec):
    """Of a Deployment, a StatefulSet or a DaemonSet."""
    kind, name, labels = owner["kind"], owner["metadata"]["name"], {}
    if kind == "Deployment":
        kind, name, labels = "ReplicaSet", f"{name}-7d9fb", {"pod-template-hash": "7d9fb"}
    reference = {"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": "1"}
    metadata = owner["metadata"] | {"name": f"{name}-{ending}", "labels": labels}
    metadata["ownerReferences"] = [reference | {"controller": True}]
    spec = owner["spec"]["template"]["spec"] | spec
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def limit_range(namespace="default", of="Container", **item):
    head = {"apiVersion": "v1", "kind": "LimitRange"}
    metadata = {"name": "range", "namespace": namespace}
    return {**head, "metadata": metadata, "spec": {"limits": [{"type": of, **item}]}}
