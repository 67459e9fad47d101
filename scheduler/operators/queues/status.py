"""A queue's report as its status."""

from typing import Any

from scheduler.analysis.queues.report import QueueReport
from scheduler.model.amounts import quantity
from scheduler.model.requests import PODS
from scheduler.operators.conditions import Status, conditions_of

_SHARE_PLACES = 4


def status_of(report: QueueReport, generation: int, old: Status, now: float) -> Status:
    used = {PODS: 0} | report.used
    return {
        "observedGeneration": generation,
        "used": {resource: quantity(resource, amount) for resource, amount in used.items()},
        "share": round(report.share, _SHARE_PLACES),
        "pending": report.pending,
        "conditions": _conditions(report, generation, old, now),
    }


def patch_between(old: Status, new: Status) -> dict[str, Any]:
    """A merge patch, which is empty if nothing differs."""
    patch = {field: value for field, value in new.items() if old.get(field) != value}
    if "used" in patch:
        patch["used"] = dict.fromkeys(old.get("used", ())) | new["used"]
    return patch


def _conditions(report: QueueReport, generation: int, old: Status, now: float) -> list[Status]:
    ready, overpromised = ("True", "Usable", ""), ("False", "Backed", "")
    if fault := report.fault:
        ready, overpromised = ("False", fault.reason, fault.text), ("Unknown", "NotReady", "")
    elif fault := report.overpromise:
        overpromised = "True", fault.reason, fault.text
    return conditions_of({"Ready": ready, "Overpromised": overpromised}, generation, old, now)
