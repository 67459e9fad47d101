"""What the API server demands of a resized pod: its QoS class, and its namespace's LimitRanges."""

from collections.abc import Mapping, Sequence
from copy import copy

from scheduler.analysis.rightsizing import adjusting
from scheduler.analysis.workloads.fields import FieldError
from scheduler.analysis.workloads.limit_ranges import check_limits
from scheduler.model.sizes import Size
from scheduler.model.snapshot import Document
from scheduler.operators.resizing.subject import Subject

Changes = Mapping[tuple[str, str], Size]  # by container and resource


def qos_class(subject: Subject, changes: Changes) -> str:
    return adjusting.qos_class(_spec_after(subject, changes))


def breach(subject: Subject, changes: Changes, limit_ranges: Sequence[Document]) -> str:
    """What a LimitRange would say against the pod after these changes, or nothing."""
    try:
        for limit_range in limit_ranges:
            check_limits(_spec_after(subject, changes), limit_range, "spec")
    except FieldError as error:
        return str(error)
    return ""


def _spec_after(subject: Subject, changes: Changes) -> Document:
    spec: Document = {}
    for container in subject.containers:
        resources = {side: copy(each) for side, each in container.resources.items()}
        entry = {"name": container.name, "resources": resources}
        if container.is_lasting:
            entry["restartPolicy"] = "Always"
        for (name, resource), size in changes.items():
            if name == container.name:
                adjusting.set_size(entry, resource, size)
        spec.setdefault(container.field, []).append(entry)
    return spec
