"""What the API server's default admission plugins do to a new pod or claim."""

from functools import cached_property

from scheduler.analysis.workloads import shapes
from scheduler.analysis.workloads.defaults import set_defaults
from scheduler.analysis.workloads.fields import FieldError, blaming, checked
from scheduler.analysis.workloads.limit_ranges import check_limits, set_limit_defaults
from scheduler.analysis.workloads.rules import check_as_defaulted
from scheduler.config.findings import nearest, quote
from scheduler.model.pod import SYSTEM_CRITICAL
from scheduler.model.quantity import parse_nanos
from scheduler.model.snapshot import Document, Snapshot, decode

_SYSTEM_PRIORITIES = {
    "system-cluster-critical": SYSTEM_CRITICAL,
    "system-node-critical": SYSTEM_CRITICAL + 1000,
}
_TOLERATED_FOR_A_WHILE = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
_DEFAULT_CLASS = [f"storageclass.{beta}kubernetes.io/is-default-class" for beta in ("", "beta.")]
_BETA_CLASS = "volume.beta.kubernetes.io/storage-class"


class Admission:
    """It reads each kind of the snapshot once, when that is first needed."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._read: dict[str, dict[str, Document]] = {}

    def all_of(self, kind: str) -> dict[str, Document]:
        if kind not in self._read:
            found = {}
            for key, json in sorted(self.snapshot.of(kind).items()):
                with blaming(f"the {kind} {key}"):
                    found[key] = checked(decode(json), shapes.OTHERS[kind], "", strict=False)
            self._read[kind] = found
        return self._read[kind]

    def admit_pod(self, spec: Document, namespace: str, path: str) -> None:
        """Changes a spec that has been checked. The order of the steps is the server's."""
        set_defaults(spec)
        limit_ranges = self._limit_ranges.get(namespace, ())
        for limit_range in limit_ranges:
            set_limit_defaults(spec, limit_range)
        self._set_priority(spec, path)
        _tolerate_lost_nodes(spec)
        self._set_runtime(spec, path)
        check_as_defaulted(spec, path)
        for limit_range in limit_ranges:
            check_limits(spec, limit_range, path)

    def admitted_claim(self, claim: Document) -> Document:
        """The spec that a new volume claim gets."""
        spec: Document = {"volumeMode": "Filesystem"} | claim["spec"]
        is_classed = _BETA_CLASS in claim.get("metadata", {}).get("annotations", {})
        if not is_classed and self._default_storage_class:
            spec.setdefault("storageClassName", self._default_storage_class)
        return spec

    @cached_property
    def _limit_ranges(self) -> dict[str, list[Document]]:
        by_namespace: dict[str, list[Document]] = {}
        for key, limit_range in self.all_of("LimitRange").items():
            by_namespace.setdefault(key.partition("/")[0], []).append(limit_range)
        return by_namespace

    @cached_property
    def _default_storage_class(self) -> str | None:
        created = {
            name: str(each["metadata"].get("creationTimestamp", ""))
            for name, each in self.all_of("StorageClass").items()
            if "true" in map(each["metadata"].get("annotations", {}).get, _DEFAULT_CLASS)
        }
        return max(created, key=created.__getitem__, default=None)

    def _named(self, kind: str, name: str, path: str) -> Document | None:
        """None if the snapshot cannot tell, which its gaps then say."""
        known = self.all_of(kind)
        if name not in known and kind not in self.snapshot.missing:
            advice = f"; did you mean {meant}?" if (meant := nearest(name, known)) else ""
            raise FieldError(path, f"there is no {kind} {quote(name)}{advice}")
        return known.get(name)

    def _set_priority(self, spec: Document, path: str) -> None:
        name = spec.get("priorityClassName")
        found: Document | None
        if name in _SYSTEM_PRIORITIES:
            found = {"value": _SYSTEM_PRIORITIES[name]}
        elif name:
            found = self._named("PriorityClass", name, f"{path}.priorityClassName")
        else:
            defaults = [c for c in self.all_of("PriorityClass").values() if c.get("globalDefault")]
            found = min(defaults, key=lambda each: each.get("value", 0), default=None)
            if found:
                spec["priorityClassName"] = found["metadata"].get("name", "")
        is_known = found is not None or "PriorityClass" not in self.snapshot.missing
        for field, value in (
            ("priority", (found or {}).get("value", 0)),
            ("preemptionPolicy", (found or {}).get("preemptionPolicy", "PreemptLowerPriority")),
        ):
            if spec.setdefault(field, value) != value and is_known:
                problem = f"must be {value} or left out, since it comes from a PriorityClass"
                raise FieldError(f"{path}.{field}", problem)

    def _set_runtime(self, spec: Document, path: str) -> None:
        name = spec.get("runtimeClassName")
        found = self._named("RuntimeClass", name, f"{path}.runtimeClassName") if name else {}
        if found is None:
            return
        overhead = found.get("overhead", {}).get("podFixed", {})
        if spec.get("overhead") and _nanos(spec["overhead"]) != _nanos(overhead):
            raise FieldError(f"{path}.overhead", "must be its RuntimeClass's, or left out")
        if overhead:
            spec["overhead"] = overhead
        scheduling = found.get("scheduling", {})
        for key, value in scheduling.get("nodeSelector", {}).items():
            if spec.setdefault("nodeSelector", {}).setdefault(key, value) != value:
                problem = f"conflicts with {quote(value)} in the RuntimeClass {name}"
                raise FieldError(f"{path}.nodeSelector[{key}]", problem)
        for toleration in scheduling.get("tolerations", ()):
            if toleration not in spec["tolerations"]:
                spec["tolerations"].append(toleration)


def _nanos(quantities: Document) -> dict[str, int]:
    return {name: parse_nanos(amount) for name, amount in quantities.items()}


def _tolerate_lost_nodes(spec: Document) -> None:
    tolerations = spec.setdefault("tolerations", [])
    keys = {t.get("key", "") for t in tolerations if t.get("effect", "NoExecute") == "NoExecute"}
    tolerations += [
        {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
        for key in _TOLERATED_FOR_A_WHILE
        if not keys & {key, ""}
    ]
