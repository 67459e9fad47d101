"""Whose pod a series was. History outlasts its pods, and has only their names."""

import re
from collections.abc import Iterable, Mapping

from scheduler.model.workload import WorkloadKey

_RANDOM = "[bcdfghjklmnpqrstvwxz2456789]"  # what the API server and the controllers draw from
# A template's hash is a number, with one of these for each digit. So "https" is none.
_HASH = "[4-9bcdf]"
_ENDINGS = {
    "Deployment": rf"-{_HASH}{{5,10}}-{_RANDOM}{{5}}",
    "StatefulSet": "-[0-9]+",
    "CronJob": rf"-[0-9]{{8}}(?:-[0-9]+)?-{_RANDOM}{{5}}",
    "Job": rf"(?:-[0-9]+)?-{_RANDOM}{{5}}",
    **dict.fromkeys(("DaemonSet", "ReplicaSet", "ReplicationController"), rf"-{_RANDOM}{{5}}"),
}
_PATTERNS = {kind: re.compile(f"(.+?){ending}") for kind, ending in _ENDINGS.items()}
# A generated name is cut to this before its five random characters are added.
_LONGEST_STEM = 58
_CUT_ENDINGS = {"Deployment": re.compile(f"{_HASH}{{0,10}}"), "CronJob": re.compile("[0-9]{0,8}")}
_LONGEST_ENDING = 11


class Attribution:
    def __init__(self, pods: Mapping[str, WorkloadKey], others: Iterable[WorkloadKey] = ()) -> None:
        """`pods` are all that exist, by key, or one may be taken for another's.

        `others` are workloads that have none now.
        """
        self._pods, self._workloads = pods, {*pods.values(), *others}
        self._long = [w for w in self._workloads if len(w.name) + _LONGEST_ENDING >= _LONGEST_STEM]

    def of(self, namespace: str, pod: str) -> WorkloadKey | None:
        """None if no workload names its pods so, or several do."""
        if known := self._pods.get(f"{namespace}/{pod}"):
            return known
        matches = ((kind, pattern.fullmatch(pod)) for kind, pattern in _PATTERNS.items())
        guesses = {WorkloadKey(namespace, kind, match[1]) for kind, match in matches if match}
        found = guesses & self._workloads
        if len(pod) == _LONGEST_STEM + 5:
            own = (each for each in self._long if each.namespace == namespace)
            found.update(each for each in own if _is_cut_from(pod[:_LONGEST_STEM], each))
        return found.pop() if len(found) == 1 else None


def _is_cut_from(stem: str, workload: WorkloadKey) -> bool:
    if workload.kind not in _ENDINGS or workload.kind == "StatefulSet":
        return False
    start, ending = f"{workload.name}-", _CUT_ENDINGS.get(workload.kind)
    if start.startswith(stem):
        return True
    return bool(ending and stem.startswith(start) and ending.fullmatch(stem, len(start)))
