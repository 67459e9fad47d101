"""Pods that belong to their node: those of DaemonSets, and static ones."""

from scheduler.model.pod import Pod


def comes_with_its_node(pod: Pod) -> bool:
    """By its owner's kind, which anyone may claim. A static pod's mirror is owned by its Node."""
    return pod.owner is not None and pod.owner.kind in ("DaemonSet", "Node")


def is_daemon(pod: Pod) -> bool:
    """Whether it is as the DaemonSet controller makes them. Exemptions go by this."""
    owner, required = pod.owner, pod.affinity.node.required
    if owner is None or (owner.api_version, owner.kind) != ("apps/v1", "DaemonSet"):
        return False
    return required is not None and len(required.named_nodes() or ()) == 1
