"""What a namespace's LimitRanges give to a pod, and demand of it."""

from fractions import Fraction

from scheduler.analysis.workloads.defaults import containers_of, summed
from scheduler.analysis.workloads.fields import FieldError
from scheduler.model.quantity import NANOS, parse_nanos
from scheduler.model.snapshot import Document


def set_limit_defaults(spec: Document, limit_range: Document) -> None:
    limits: Document = {}
    requests: Document = {}
    for item in _items(limit_range, "Container"):
        own = item.get("max", {}) | item.get("default", {})
        limits |= own
        requests |= item.get("min", {}) | own | item.get("defaultRequest", {})
    for _, container in containers_of(spec):
        resources = container["resources"]
        for side, defaults in (("limits", limits), ("requests", requests)):
            if defaults:
                resources[side] = defaults | resources.get(side, {})


def check_limits(spec: Document, limit_range: Document, path: str) -> None:
    name = limit_range["metadata"].get("name")
    for item in _items(limit_range, "Container"):
        for inner, container in containers_of(spec):
            if problem := _breach(container["resources"], item):
                where = f"{path}.{inner}.resources"
                raise FieldError(where, f"the LimitRange {name} demands {problem}")
    for item in _items(limit_range, "Pod"):
        own = spec.get("resources", {})
        totals = {side: summed(spec, side) | own.get(side, {}) for side in ("requests", "limits")}
        if problem := _breach(totals, item):
            raise FieldError(path, f"the LimitRange {name} demands of the whole pod {problem}")


def _items(limit_range: Document, of_type: str) -> list[Document]:
    return [i for i in limit_range.get("spec", {}).get("limits", ()) if i["type"] == of_type]


def _breach(resources: Document, item: Document) -> str:
    requests, limits = (
        {name: parse_nanos(amount) for name, amount in resources.get(side, {}).items()}
        for side in ("requests", "limits")
    )
    for name, least in item.get("min", {}).items():
        if name not in requests or requests[name] < parse_nanos(least):
            return f"a {name} request of at least {least}"
    for name, most in item.get("max", {}).items():
        if name not in limits or max(limits[name], requests.get(name, 0)) > parse_nanos(most):
            return f"a {name} limit of at most {most}"
    for name, ratio in item.get("maxLimitRequestRatio", {}).items():
        request, limit = requests.get(name), limits.get(name)
        if not (request and limit) or Fraction(limit, request) * NANOS > parse_nanos(ratio):
            return f"a {name} limit of at most {ratio} times the request"
    return ""
