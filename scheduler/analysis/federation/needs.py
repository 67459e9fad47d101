"""What must exist on a member before a Job's pods can start there."""

from collections.abc import Iterator
from typing import Literal, NamedTuple, get_args

from scheduler.model.snapshot import Document, dig

MAX_NEEDS = 500
_Kind = Literal["Namespace", "ServiceAccount", "PersistentVolumeClaim", "ConfigMap", "Secret"]
NEEDED_KINDS: tuple[str, ...] = get_args(_Kind)  # a member's role is made from these


class Need(NamedTuple):
    kind: _Kind
    name: str


def needs_of(job: Document) -> list[Need]:
    """Pull secrets are left out: a pod starts without them if its image can be had."""
    found = [Need("Namespace", job["metadata"]["namespace"])]
    found += (need for need in _of_pod(job["spec"]["template"]["spec"]) if need.name)
    return list(dict.fromkeys(found))


def _of_pod(spec: Document) -> Iterator[Need]:
    if (account := spec.get("serviceAccountName", "")) != "default":
        yield Need("ServiceAccount", account)
    for volume in spec.get("volumes") or ():
        yield Need("PersistentVolumeClaim", dig(volume, "persistentVolumeClaim", "claimName"))
        for source in (volume, *(dig(volume, "projected", "sources") or ())):
            yield from _unless_optional(source, "configMap", "secret")
    for container in (*(spec.get("initContainers") or ()), *spec["containers"]):
        for source in container.get("envFrom") or ():
            yield from _unless_optional(source, "configMapRef", "secretRef")
        for variable in container.get("env") or ():
            yield from _unless_optional(
                variable.get("valueFrom"), "configMapKeyRef", "secretKeyRef"
            )


def _unless_optional(source: Document | None, config_map: str, secret: str) -> Iterator[Need]:
    fields: dict[_Kind, str] = {"ConfigMap": config_map, "Secret": secret}
    for kind, field in fields.items():
        if (reference := dig(source, field)) and not reference.get("optional"):
            yield Need(kind, reference.get("name") or reference.get("secretName"))
