"""A workload's new sizes as a strategic merge patch, if it is safe to offer one."""

from scheduler.analysis.rightsizing.adjusting import set_size
from scheduler.analysis.rightsizing.inventory import POD_SPEC_PATHS, Subject
from scheduler.analysis.workloads.fields import FieldError
from scheduler.analysis.workloads.limit_ranges import check_limits
from scheduler.model.sizes import Size
from scheduler.model.snapshot import Document

Changes = dict[tuple[str, str], Size]  # by container and resource

_NO_TEMPLATE = {
    "Pod": "it is a bare or static pod",
    "Job": "a Job's template cannot be changed",
    **dict.fromkeys(POD_SPEC_PATHS, "it is gone, or you may not list its kind"),
}


def why_no_patch(subject: Subject, after: Document, autoscaler: str | None, unknown: str) -> str:
    """`after` is the pods' spec with the new sizes."""
    kind = subject.key.kind
    if autoscaler:
        return f"the {autoscaler} manages it, and would react to other requests"
    if not subject.has_template:
        return _NO_TEMPLATE.get(kind, f"Berth writes no patches for a {kind}")
    if subject.controller:
        return f"the {' '.join(subject.controller)} owns it, and would undo a patch"
    if after.get("resources"):
        return "it has pod-level resources"
    if unknown:
        return f"you may not list {unknown}"
    try:
        for limit_range in subject.limit_ranges:
            check_limits(after, limit_range, "spec")
    except FieldError as error:
        return f"its pods would be refused: {error}"
    return ""


def patch_of(subject: Subject, changes: Changes) -> Document:
    """It sets a request and its limit together, so that no default can end up on the wrong side."""
    entries: dict[str, Document] = {}
    for (name, resource), size in changes.items():
        set_size(entries.setdefault(name, {"name": name}), resource, size)
    patch: Document = {}
    for group in ("initContainers", "containers"):
        names = [each["name"] for each in subject.spec.get(group, ())]
        if changed := [entries[name] for name in names if name in entries]:
            # Without the order, a merge may move these ahead of the containers that it leaves.
            patch |= {f"$setElementOrder/{group}": [{"name": n} for n in names], group: changed}
    for field in reversed(POD_SPEC_PATHS[subject.key.kind]):
        patch = {field: patch}
    return patch
