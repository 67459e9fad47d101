"""Nodes and pods as the plain dicts that a manifest holds."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any


def node(
    name: str,
    *,
    cpu: str = "4",
    memory: str = "16Gi",
    labels: Mapping[str, str] | None = None,
    annotations: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    labels = {"kubernetes.io/hostname": name, **(labels or {})}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels, "annotations": dict(annotations or {})},
        "status": {"allocatable": {"cpu": cpu, "memory": memory, "pods": "110"}},
    }


def pod(
    name: str,
    *,
    cpu: str = "100m",
    memory: str = "128Mi",
    labels: Mapping[str, str] | None = None,
    annotations: Mapping[str, str] | None = None,
    namespace: str = "default",
    priority: int = 0,
    created: float | None = None,
    node: str = "",
) -> dict[str, Any]:
    """With `node`, a pod that is already there. `created` is in seconds since 1970, or now."""
    when = datetime.now(UTC) if created is None else datetime.fromtimestamp(created, UTC)
    resources = {"requests": {"cpu": cpu, "memory": memory}}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": name,
            "namespace": namespace,
            "creationTimestamp": when.isoformat(),
            "labels": dict(labels or {}),
            "annotations": dict(annotations or {}),
        },
        "spec": {
            "containers": [{"name": "main", "image": "app", "resources": resources}],
            "priority": priority,
            "nodeName": node,
        },
    }
