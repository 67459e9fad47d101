"""Whose pod a series was. History outlasts its pods, and has only their names."""

import re
from collections.abc import Iterable, Mapping

from scheduler.model.workload import WorkloadKey

_RANDOM = "[bcdfghjklmnpqrstvwxz2456789]"  # what the API server and the controllers draw from
_ENDINGS = {
    "Deployment": rf"-{_RANDOM}{{5,10}}-{_RANDOM}{{5}}",
    "StatefulSet": "-[0-9]+",
    "CronJob": rf"-[0-9]{{8}}(?:-[0-9]+)?-{_RANDOM}{{5}}",
    "Job": rf"(?:-[0-9]+)?-{_RANDOM}{{5}}",
    **dict.fromkeys(("DaemonSet", "ReplicaSet", "ReplicationController"), rf"-{_RANDOM}{{5}}"),
}
_PATTERNS = {kind: re.compile(f"(.+?){ending}") for kind, ending in _ENDINGS.items()}


class Attribution:
    def __init__(self, pods: Mapping[str, WorkloadKey], others: Iterable[WorkloadKey] = ()) -> None:
        """`pods` are those that exist, by key. `others` are workloads that have none now."""
        self._pods, self._workloads = pods, {*pods.values(), *others}

    def of(self, namespace: str, pod: str) -> WorkloadKey | None:
        """None if no workload names its pods so, or several do."""
        if known := self._pods.get(f"{namespace}/{pod}"):
            return known
        matches = ((kind, pattern.fullmatch(pod)) for kind, pattern in _PATTERNS.items())
        guesses = {WorkloadKey(namespace, kind, match[1]) for kind, match in matches if match}
        found = guesses & self._workloads
        return found.pop() if len(found) == 1 else None
