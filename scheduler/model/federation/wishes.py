"""What a Job's annotations say of the cluster that is to run it."""

from collections.abc import Mapping
from typing import NamedTuple

from scheduler.model.duration import annotated_seconds
from scheduler.model.labels import Selector
from scheduler.model.selector_text import parse_selector

MANAGER = "berth.dev/federation"  # in `spec.managedBy`
ORIGIN = "berth.dev/origin-uid"  # a label of the copy and its pods: the UID of the Job on the hub

SELECTOR = "berth.dev/cluster-selector"
PREFERENCE = "berth.dev/cluster-preference"
START_TIMEOUT = "berth.dev/start-timeout"
MOVE_AFTER = "berth.dev/move-after"
MAX_SELECTOR_LENGTH = 4096


class Wishes(NamedTuple):
    selector: Selector | None = None
    preference: Selector | None = None
    start_timeout: float | None = None  # the operator's default
    move_after: float | None = None  # it never leaves a silent member


def parse_wishes(annotations: Mapping[str, str]) -> Wishes:
    """Raises a ValueError that names the annotation."""
    selector, preference = (_selector(name, annotations) for name in (SELECTOR, PREFERENCE))
    start_timeout, move_after = (
        annotated_seconds(name, annotations[name]) if name in annotations else None
        for name in (START_TIMEOUT, MOVE_AFTER)
    )
    return Wishes(selector, preference, start_timeout, move_after)


def _selector(name: str, annotations: Mapping[str, str]) -> Selector | None:
    if not (text := annotations.get(name, "").strip()):
        return None
    if len(text) > MAX_SELECTOR_LENGTH:
        raise ValueError(f"its annotation {name} is over {MAX_SELECTOR_LENGTH:,} characters long")
    try:
        return parse_selector(text, "region=eu,tier!=spot")
    except ValueError as error:
        raise ValueError(f"its annotation {name} is {error}") from None
