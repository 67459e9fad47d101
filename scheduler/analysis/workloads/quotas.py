"""ResourceQuotas: which new pods the API server refuses, as pods come and go."""

from dataclasses import dataclass
from typing import NamedTuple

from scheduler.analysis.workloads.admission import Admission
from scheduler.analysis.workloads.fields import blaming
from scheduler.analysis.workloads.quota_usage import (
    SCOPES,
    Usage,
    amount_of,
    is_about_pods,
    resource_in,
    usage_of,
)
from scheduler.model.amounts import quantity
from scheduler.model.kind import Json
from scheduler.model.labels import Requirement
from scheduler.model.snapshot import Document, Snapshot, decode, dig


class Allowance(NamedTuple):
    pods: int
    why: str  # the next is refused, such as "the ResourceQuota shop/q allows …"


@dataclass
class _Quota:
    key: str
    hard: dict[str, int]
    used: dict[str, int]
    scopes: list[Requirement]

    def covers(self, usage: Usage) -> bool:
        return all(each.accepts(usage.scopes.get(each.key)) for each in self.scopes)

    def allowance(self, usage: Usage) -> Allowance | None:
        subject = f"the ResourceQuota {self.key}"
        if unstated := sorted(usage.unstated & self.hard.keys()):
            return Allowance(0, f"{subject} has every container state {' and '.join(unstated)}")
        asked = {name: n for name in self.hard if (n := usage.amounts.get(name))}
        if not asked:
            return None
        pods, name = min((max(0, self.hard[n] - self.used[n]) // asked[n], n) for n in asked)
        hard, used, more = (
            quantity(resource_in(name), amount)
            for amount in (self.hard[name], self.used[name] + pods * asked[name], asked[name])
        )
        why = f"{subject} limits {name} to {hard}, and with {used} in use a pod needs {more} more"
        return Allowance(pods, why)


class Quotas:
    """It keeps what it needs of the snapshot, which may change afterwards."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._documents: dict[str, dict[str, Document]] = {}
        for key, document in Admission(snapshot).all_of("ResourceQuota").items():
            self._documents.setdefault(key.partition("/")[0], {})[key] = document
        self._pods: dict[str, dict[str, Json]] = {namespace: {} for namespace in self._documents}
        for key, json in snapshot.of("Pod").items() if self._pods else ():
            if (pods := self._pods.get(key.partition("/")[0])) is not None:
                pods[key] = json
        self._read: dict[str, list[_Quota]] = {}

    def allowance(self, pod: Document) -> Allowance | None:
        """How many like this one may be created. None if no quota bounds them."""
        quotas = self._of(pod["metadata"]["namespace"])
        found = (each.allowance(u) for each in quotas if each.covers(u := usage_of(pod)))
        return min(filter(None, found), default=None)

    def charge(self, pod: Document) -> str:
        """Why it is not created. Otherwise it is counted from now on."""
        if (allowance := self.allowance(pod)) is None:
            return ""
        if not allowance.pods:
            return allowance.why
        self._count(pod["metadata"]["namespace"], usage_of(pod), +1)
        return ""

    def foresee(self, pod: Document, count: int) -> None:
        """So many like it are counted from now on, allowed or not."""
        self._count(pod["metadata"]["namespace"], usage_of(pod), count)

    def release(self, key: str) -> None:
        """A pod of the snapshot has gone."""
        namespace = key.partition("/")[0]
        if self._of(namespace) and (json := self._pods[namespace].pop(key, None)):
            self._count(namespace, _stored_usage(key, json), -1)

    def unevaluated(self, workload_key: str) -> list[str]:
        """A sentence for each quota in its namespace that has a say and is not asked."""
        sentences = []
        for key, document in self._documents.get(workload_key.partition("/")[0], {}).items():
            parts = [name for name in _hard(document) if not is_about_pods(name)]
            if unknown := [each.key for each in _scopes(document) if not _is_known(each)]:
                parts = [f"the scope {name}" for name in unknown]
            if parts:
                listed = ", ".join(parts)
                sentences.append(f"Not evaluated in the ResourceQuota {key}: {listed}.")
        return sentences

    def _count(self, namespace: str, usage: Usage, sign: int) -> None:
        for quota in self._of(namespace):
            for name in quota.hard if quota.covers(usage) else ():
                quota.used[name] = max(0, quota.used[name] + sign * usage.amounts.get(name, 0))

    def _of(self, namespace: str) -> list[_Quota]:
        if namespace not in self._read:
            self._read[namespace] = [
                self._quota(key, document)
                for key, document in self._documents.get(namespace, {}).items()
                if all(map(_is_known, _scopes(document)))
            ]
        return self._read[namespace]

    def _quota(self, key: str, document: Document) -> _Quota:
        """The stored status also knows pods that the snapshot lacks. A new quota has none."""
        hard = {n: amount_of(n, v) for n, v in _hard(document).items() if is_about_pods(n)}
        stored = dig(document, "status", "used") or {}
        used = {name: amount_of(name, stored.get(name, "0")) for name in hard}
        quota = _Quota(key, hard, used, _scopes(document))
        uncounted = hard.keys() - stored.keys()
        for pod_key, json in self._pods[key.partition("/")[0]].items() if uncounted else ():
            if quota.covers(usage := _stored_usage(pod_key, json)):
                for name in uncounted:
                    used[name] += usage.amounts.get(name, 0)
        return quota


def _stored_usage(key: str, json: Json) -> Usage:
    with blaming(f"the Pod {key}"):
        return usage_of(decode(json))


def _hard(quota: Document) -> dict[str, str]:
    return dig(quota, "spec", "hard") or {}


def _scopes(quota: Document) -> list[Requirement]:
    return [Requirement(name, "Exists") for name in dig(quota, "spec", "scopes") or ()] + [
        Requirement(each["scopeName"], each["operator"], tuple(each.get("values", ())))
        for each in dig(quota, "spec", "scopeSelector", "matchExpressions") or ()
    ]


def _is_known(scope: Requirement) -> bool:
    return scope.key in SCOPES and scope.operator in ("In", "NotIn", "Exists", "DoesNotExist")
