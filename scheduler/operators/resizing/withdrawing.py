"""Takes back a resize that a node has not carried out."""

from dataclasses import replace

from scheduler.operators.resizing.admitting import Changes, qos_class
from scheduler.operators.resizing.subject import Subject


def withdrawal(subject: Subject) -> Changes:
    """To what the containers really have, so that nothing changes for them. Empty if it cannot."""
    changes = {}
    for container in subject.lasting:
        for resource, actual in (container.actual or {}).items():
            if actual != (asked := container.sizes[resource]):
                has_same_fields = [*map(bool, actual)] == [*map(bool, asked)]
                if resource in container.restarts_for or not has_same_fields:
                    return {}  # someone else's
                changes[container.name, resource] = actual
    return changes if qos_class(subject, changes) == qos_class(subject, {}) else {}


def withdrawn(subject: Subject) -> Subject:
    """With the sizes that it has after that."""
    containers = (replace(each, sizes=each.actual or each.sizes) for each in subject.containers)
    return replace(subject, containers=tuple(containers))
