"""The questions that Prometheus is asked, and how names get into them."""

import json
import re
from dataclasses import dataclass, fields

from scheduler.framework.plugin import ArgumentError

MAX_QUERY_LENGTH = 4000

_CPU, _MEMORY = "container_cpu_usage_seconds_total", "container_memory_working_set_bytes"
_CONTAINERS = 'container!="",container!="POD",pod!=""'  # not the pod's total, nor its sandbox
_CHOSEN = f'{{{_CONTAINERS},namespace=~"$namespace"}}'
_VARIABLE = re.compile(r"\$([A-Za-z_]\w*)")
_NAMESPACE_MATCHER = re.compile(r'=~\s*"\$namespace"')


def _of_nodes(value: str) -> str:
    """The root cgroup or, where that series is dropped, the sum of the containers.

    Here and below, `max` counts a series once, however many jobs scrape it.
    """
    root, each = (value.replace("{}", f"{{{labels}}}") for labels in ('id="/"', _CONTAINERS))
    return (
        f"max by (node) ({root}) or sum by (node) (max by (node,namespace,pod,container) ({each}))"
    )


@dataclass(frozen=True)
class Queries:
    """CPU is in cores, and memory in bytes."""

    node_cpu: str = _of_nodes(f"rate({_CPU}{{}}[$window])")
    node_memory: str = _of_nodes(f"{_MEMORY}{{}}")
    container_cpu: str = f"max by (namespace,pod,container) (rate({_CPU}{_CHOSEN}[$window]))"
    container_memory: str = (
        f"max by (namespace,pod,container) (max_over_time({_MEMORY}{_CHOSEN}[$window]))"
    )

    def __post_init__(self) -> None:
        for field in fields(self):
            subject, resource = field.name.split("_")
            if problem := _problem(getattr(self, field.name), subject, resource):
                raise ArgumentError(subject + resource.capitalize(), problem)


def _problem(query: str, subject: str, resource: str) -> str:
    if len(query) > MAX_QUERY_LENGTH:
        return f"is longer than the limit of {MAX_QUERY_LENGTH:,} characters"
    if not query.strip():
        return "is blank; remove it to get the default"
    if odd := next((c for c in query if not c.isprintable() and c not in "\n\t"), ""):
        return f"has the invisible character U+{ord(odd):04X}; retype it"
    used = _VARIABLE.findall(query)
    known = ("window", "namespace") if subject == "container" else ("window",)
    if unknown := [name for name in used if name not in known]:
        return f"has ${unknown[0][:40]}, and may have only ${' and $'.join(known)}"
    if subject == "node":
        return ""
    if not 0 < len(_NAMESPACE_MATCHER.findall(query)) == used.count("namespace"):
        return 'must have $namespace, and only as in namespace=~"$namespace"'
    if resource == "memory" and "window" not in used:
        return "must have max_over_time(...[$window]), or peaks between two steps are missed"
    return ""


def fill(query: str, window: int, namespace: str | None = None) -> str:
    """The name is escaped twice: for the regular expression, and for PromQL's string."""
    pattern = ".+" if namespace is None else re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", namespace)
    values = {"window": f"{window}s", "namespace": json.dumps(pattern, ensure_ascii=False)[1:-1]}
    return _VARIABLE.sub(lambda found: values[found[1]], query)
