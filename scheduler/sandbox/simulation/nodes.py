"""The Node objects of simulated nodes."""

from scheduler.model.timestamps import timestamp
from scheduler.sandbox.client import Json

SIMULATED_LABEL = "berth.dev/simulated"
HOSTNAME_LABEL = "kubernetes.io/hostname"
ZONE_LABEL = "topology.kubernetes.io/zone"
ZONES = ("zone-a", "zone-b", "zone-c")
SIZE = {"cpu": "8", "memory": "32Gi", "ephemeral-storage": "100Gi", "pods": "110"}


def simulated_node(number: int) -> Json:
    """Node `number`, counting from 1, as a user might write it: `registration` adds the rest."""
    labels = {ZONE_LABEL: ZONES[(number - 1) % len(ZONES)]}
    metadata = {"name": f"simulated-{number}", "labels": labels}
    return {"apiVersion": "v1", "kind": "Node", "metadata": metadata}


def registered(node: Json, now: float) -> Json:
    """A new node that needs no `registration`, which saves a write."""
    patch = registration(node | {"metadata": node["metadata"] | {"resourceVersion": ""}}, now)
    assert patch is not None
    return node | patch | {"metadata": node["metadata"] | patch["metadata"]}


def is_usable(node: Json) -> bool:
    """Whether a new node is Ready, and the controller manager has lifted its not-ready taint."""
    return _has_ready_condition(node) and not node["spec"].get("taints")


def registration(node: Json, now: float) -> Json | None:
    """A status patch with what a kubelet would add, or None. What is already set stays."""
    metadata, status = node["metadata"], node.get("status", {})
    labels = {
        SIMULATED_LABEL: "true",
        # A node's name can be longer than a label's value.
        HOSTNAME_LABEL: metadata["name"][:63].rstrip("-."),
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": "amd64",
        "beta.kubernetes.io/os": "linux",
        "beta.kubernetes.io/arch": "amd64",
    } | metadata.get("labels", {})
    capacity = SIZE | status.get("allocatable", {}) | status.get("capacity", {})
    allocatable = capacity | status.get("allocatable", {})
    wanted: Json = {"capacity": capacity, "allocatable": allocatable}
    missing = {name: value for name, value in wanted.items() if value != status.get(name)}
    if not _has_ready_condition(node):
        ready = {
            "type": "Ready",
            "status": "True",
            "reason": "Simulated",
            "message": "This node is simulated and runs no containers",
            "lastHeartbeatTime": timestamp(now),
            "lastTransitionTime": timestamp(now),
        }
        missing |= {"conditions": [ready], "nodeInfo": {"kubeletVersion": "simulated"}}
    if not missing and labels == metadata.get("labels"):
        return None
    precondition = {"resourceVersion": metadata["resourceVersion"]}
    return {"metadata": {"labels": labels, **precondition}, "status": missing}


def _has_ready_condition(node: Json) -> bool:
    return any(each["type"] == "Ready" for each in node.get("status", {}).get("conditions", ()))
