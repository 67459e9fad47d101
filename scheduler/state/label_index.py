"""From a label to the placed pods that have it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from scheduler.model.pod import Pod

NAMESPACE = None  # indexed like a label key

_RARE = 256  # pods with a key
_MAX_COMMON_KEYS = 32

_ByValue = dict[str, set[str]]


@dataclass(slots=True)
class _Key:
    pods: int
    by_value: _ByValue | None


class LabelIndex:
    """A rare key is always indexed, so a new one costs no walk over all pods.

    A common key is indexed from when it is asked about, as that takes much memory.
    """

    def __init__(self, pods: Mapping[str, Pod]) -> None:
        self._pods = pods
        self._keys: dict[str | None, _Key] = {}
        self._asked: dict[str | None, None] = {}  # common keys, with the latest last
        for pod in pods.values():
            self.add(pod)

    def count(self, key: str | None) -> int:
        """The pods that have it."""
        return self._keys[key].pods if key in self._keys else 0

    def having(self, key: str | None, values: Collection[str] | None) -> list[set[str]]:
        """The keys of the pods with each of these values, or with each that there is."""
        by_value = self._by_value(key)
        if values is None:
            return list(by_value.values())
        return [by_value[value] for value in dict.fromkeys(values) if value in by_value]

    def add(self, pod: Pod) -> None:
        keys = self._keys
        for key, value in (*pod.labels.items(), (NAMESPACE, pod.namespace)):
            entry = keys.get(key) or keys.setdefault(key, _Key(0, {}))
            entry.pods += 1
            if entry.by_value is not None:
                if entry.pods > _RARE and key not in self._asked:
                    entry.by_value = None
                else:
                    entry.by_value.setdefault(value, set()).add(pod.key)

    def remove(self, pod: Pod) -> None:
        for key, value in (*pod.labels.items(), (NAMESPACE, pod.namespace)):
            entry = self._keys[key]
            entry.pods -= 1
            if not entry.pods:
                del self._keys[key]
                self._asked.pop(key, None)
            elif (by_value := entry.by_value) is not None:
                by_value[value].remove(pod.key)
                if not by_value[value]:
                    del by_value[value]

    def _by_value(self, key: str | None) -> _ByValue:
        if (entry := self._keys.get(key)) is None:
            return {}
        if entry.by_value is None or entry.pods > _RARE:
            self._asked[key] = self._asked.pop(key, None)
            if len(self._asked) > _MAX_COMMON_KEYS:
                del self._asked[oldest := next(iter(self._asked))]
                self._keys[oldest].by_value = None
        if entry.by_value is None:
            entry.by_value = self._walk(key)
        return entry.by_value

    def _walk(self, key: str | None) -> _ByValue:
        by_value: _ByValue = {}
        for pod in self._pods.values():
            value = pod.namespace if key is NAMESPACE else pod.labels.get(key)
            if value is not None:
                by_value.setdefault(value, set()).add(pod.key)
        return by_value
