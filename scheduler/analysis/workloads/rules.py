"""What the API server refuses in a pod, of the things that would change where it fits."""

import re
from collections.abc import Iterable

import msgspec

from scheduler.analysis.workloads.defaults import containers_of, pod_terms_of, summed
from scheduler.analysis.workloads.fields import FieldError
from scheduler.analysis.workloads.pod_shapes import PREFERRED, REQUIRED
from scheduler.config.findings import nearest, quote
from scheduler.model.labels import Labels, LabelSelector, Requirement, Selector, compile_selector
from scheduler.model.node_affinity import NodeTerm
from scheduler.model.quantity import NANOS, parse_nanos
from scheduler.model.requests import CPU, MEMORY, STORAGE, is_extended, is_tracked
from scheduler.model.snapshot import Document

_NAME = re.compile(r"[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?")


def check_name(name: str, path: str) -> None:
    if not _NAME.fullmatch(name):
        problem = "use up to 253 lower-case letters, digits, dashes and dots"
        raise FieldError(path, f"{quote(name)} is not a name; {problem}")


def check_labels(labels: Labels, path: str) -> None:
    for key, value in labels.items():
        if problem := Requirement(key[:400], "In", (value[:80],)).problem():
            raise FieldError(path, problem)


def selector_of(source: Document, path: str) -> Selector:
    problems: list[str] = []
    selector = compile_selector(msgspec.convert(source, LabelSelector), problems)
    if problems:
        raise FieldError(path, problems[0].partition(": ")[2][:400])
    return selector


def check_claim(spec: Document, path: str) -> None:
    if not spec.get("accessModes"):
        raise FieldError(f"{path}.accessModes", "is required")
    if not parse_nanos(spec.get("resources", {}).get("requests", {}).get("storage", "0")):
        raise FieldError(f"{path}.resources.requests[storage]", "is required, and above zero")
    if "selector" in spec:
        selector_of(spec["selector"], f"{path}.selector")


def check_as_written(spec: Document, path: str) -> None:
    check_labels(spec.get("nodeSelector", {}), f"{path}.nodeSelector")
    _check_node_affinity(spec.get("affinity", {}).get("nodeAffinity", {}), path)
    for inner, term in pod_terms_of(spec):
        _check_pod_term(term, f"{path}.{inner}")
    for index, toleration in enumerate(spec.get("tolerations", ())):
        _check_toleration(toleration, f"{path}.tolerations[{index}]")
    _check_names([(f"{path}.{inner}", each) for inner, each in containers_of(spec)])
    for field in ("volumes", "resourceClaims"):
        _check_names((f"{path}.{field}[{i}]", each) for i, each in enumerate(spec.get(field, ())))
    for index, volume in enumerate(spec.get("volumes", ())):
        if "ephemeral" in volume:
            inner = f"{path}.volumes[{index}].ephemeral.volumeClaimTemplate.spec"
            check_claim(volume["ephemeral"]["volumeClaimTemplate"]["spec"], inner)
    for index, claim in enumerate(spec.get("resourceClaims", ())):
        if bool(claim.get("resourceClaimName")) == bool(claim.get("resourceClaimTemplateName")):
            problem = "needs one of resourceClaimName and resourceClaimTemplateName"
            raise FieldError(f"{path}.resourceClaims[{index}]", problem)
    if spec.get("nodeName") and spec.get("schedulingGates"):
        raise FieldError(f"{path}.nodeName", "cannot be set while there are schedulingGates")


def check_as_defaulted(spec: Document, path: str) -> None:
    taken: set[tuple[object, ...]] = set()
    for inner, container in containers_of(spec):
        _check_resources(container["resources"], f"{path}.{inner}.resources")
        for index, port in enumerate(container.get("ports", ())):
            where, number = f"{path}.{inner}.ports[{index}].hostPort", port.get("hostPort")
            if spec.get("hostNetwork") and number != port.get("containerPort"):
                raise FieldError(where, "must equal containerPort when hostNetwork is true")
            # Init containers run one at a time.
            use = (inner.startswith("init") and inner, port["protocol"], port.get("hostIP"), number)
            if number and use in taken:
                raise FieldError(where, f"{number} is given twice")
            taken.add(use)
    if resources := spec.get("resources"):
        _check_pod_level(resources, summed(spec, "requests"), f"{path}.resources")


def _check_names(named: Iterable[tuple[str, Document]]) -> None:
    seen: set[str] = set()
    for path, each in named:
        if not (name := each.get("name")) or name in seen:
            problem = f"{quote(name)} is given twice" if name else "is required"
            raise FieldError(f"{path}.name", problem)
        seen.add(name)


def _check_resources(resources: Document, path: str) -> None:
    limits = resources.get("limits", {})
    for name, request in resources.get("requests", {}).items():
        side = "limits" if limits.get(name) == request else "requests"
        where, limit = f"{path}.{side}[{name[:80]}]", limits.get(name)
        if not is_tracked(name):
            meant = nearest(name, (CPU, MEMORY, STORAGE))
            advice = f"did you mean {meant}?" if meant else "others have a domain: example.com/gpu"
            raise FieldError(where, f"is not a standard resource; {advice}")
        if limit is not None and parse_nanos(request) > parse_nanos(limit):
            raise FieldError(where, f"{request} is above the limit of {limit}")
        if is_extended(name) and parse_nanos(request) % NANOS:
            raise FieldError(where, "must be a whole number")
        is_exact = is_extended(name) or name.startswith("hugepages-")
        if is_exact and (limit is None or parse_nanos(request) != parse_nanos(limit)):
            raise FieldError(where, "needs an equal limit, since it cannot be overcommitted")


def _check_pod_level(resources: Document, of_containers: dict[str, str], path: str) -> None:
    for name, request in resources.get("requests", {}).items():
        if name not in (CPU, MEMORY) and not name.startswith("hugepages-"):
            raise FieldError(path, f"takes only cpu, memory and huge pages, not {quote(name)}")
        if parse_nanos(request) < parse_nanos(total := of_containers.get(name, "0")):
            problem = f"{request} is below the {total} that its containers ask for"
            raise FieldError(f"{path}.requests[{name}]", problem)
    _check_resources(resources, path)


def _check_node_affinity(affinity: Document, path: str) -> None:
    path = f"{path}.affinity.nodeAffinity"
    required = affinity.get(REQUIRED, {}).get("nodeSelectorTerms", ())
    terms = {f"{REQUIRED}.nodeSelectorTerms[{i}]": term for i, term in enumerate(required)}
    for index, term in enumerate(affinity.get(PREFERRED, ())):
        # The values of a preference are not validated. One that is invalid matches nothing.
        expressions = term.get("preference", {}).get("matchExpressions", ())
        terms[f"{PREFERRED}[{index}].preference"] = term.get("preference", {}) | {
            "matchExpressions": [
                e | {"values": ["0"] * len(e.get("values", ()))} for e in expressions
            ]
        }
    for inner, term in terms.items():
        if problem := msgspec.convert(term, NodeTerm).problem():
            raise FieldError(f"{path}.{inner}", problem[:400])


def _check_pod_term(term: Document, path: str) -> None:
    check_labels({term["topologyKey"]: ""}, f"{path}.topologyKey")
    for field in ("labelSelector", "namespaceSelector"):
        if field in term:
            selector_of(term[field], f"{path}.{field}")
    for field in ("matchLabelKeys", "mismatchLabelKeys"):
        if term.get(field) and "labelSelector" not in term:
            raise FieldError(f"{path}.{field}", "needs a labelSelector")
    if "minDomains" in term and term["whenUnsatisfiable"] != "DoNotSchedule":
        raise FieldError(f"{path}.minDomains", "needs whenUnsatisfiable: DoNotSchedule")


def _check_toleration(toleration: Document, path: str) -> None:
    exists = toleration.get("operator") == "Exists"
    if not toleration.get("key") and not exists:
        raise FieldError(f"{path}.operator", "must be Exists when there is no key")
    if exists and toleration.get("value"):
        raise FieldError(f"{path}.value", "must be empty when the operator is Exists")
    if "tolerationSeconds" in toleration and toleration.get("effect") != "NoExecute":
        raise FieldError(f"{path}.effect", "must be NoExecute when tolerationSeconds is set")
