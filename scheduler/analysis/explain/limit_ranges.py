"""What the namespace's LimitRanges allow a fix to do."""

from fractions import Fraction

from scheduler.analysis.explain.case import Case
from scheduler.analysis.workloads import shapes
from scheduler.analysis.workloads.admission import Admission
from scheduler.analysis.workloads.defaults import set_defaults
from scheduler.analysis.workloads.fields import FieldError, checked
from scheduler.analysis.workloads.limit_ranges import check_limits
from scheduler.model.quantity import NANOS, parse_nanos
from scheduler.model.snapshot import Document, Snapshot, dig


def is_admissible(case: Case, changed: Document) -> bool:
    """A pod that is older than a range may break it already, which is no fault of the fix."""
    return not any(
        _breaks(changed, each) and not _breaks(case.document, each) for each in _ranges(case)
    )


def most_ratio(case: Case, resource: str) -> Fraction | None:
    """How many times its request a container's limit may be."""
    items = [item for each in _ranges(case) for item in dig(each, "spec", "limits") or ()]
    ratios = filter(None, (dig(item, "maxLimitRequestRatio", resource) for item in items))
    return min((Fraction(parse_nanos(each), NANOS) for each in ratios), default=None)


def _ranges(case: Case) -> list[Document]:
    stored, prefix = case.world.snapshot.of("LimitRange"), f"{case.pod.namespace}/"
    own = {key: json for key, json in stored.items() if key.startswith(prefix)}
    return list(Admission(Snapshot(0, {"LimitRange": own})).all_of("LimitRange").values())


def _breaks(pod: Document, limit_range: Document) -> bool:
    try:
        spec = checked(pod, shapes.WORKLOADS["Pod"], "", strict=False)["spec"]
        set_defaults(spec)
        check_limits(spec, limit_range, "spec")
    except FieldError:
        return True
    return False
