"""Builders for what only a server in memory accepts: pods that come with a priority or a status."""

from tests.builders import pod


def running(name, node_name, cpu="1", *, started=0, **fields):
    """`started` is a second of the same minute."""
    status = {"phase": "Running", "startTime": f"2025-01-01T00:00:{started:02}Z"}
    return pod(name, cpu, nodeName=node_name, **fields) | {"status": status}


def pinned_to(*node_names):
    """The affinity that a DaemonSet gives its pod, if there is one name."""
    fields = [{"key": "metadata.name", "operator": "In", "values": [n]} for n in node_names]
    terms = {"nodeSelectorTerms": [{"matchFields": [each]} for each in fields]}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}


def namespace(name, **labels):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def budget(labels, allowed):
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": "budget", "namespace": "default"},
        "spec": {"selector": {"matchLabels": labels}},
        "status": {"disruptionsAllowed": allowed},
    }


def service(name, selector):
    metadata = {"name": name, "namespace": "default"}
    return {"kind": "Service", "metadata": metadata, "spec": {"selector": selector}}
