"""A queue's amounts as the table and the page show them."""

from typing import NamedTuple

from scheduler.analysis.queues.report import QueueReport
from scheduler.model.amounts import rounded
from scheduler.state.queues.shares import Shares
from scheduler.state.queues.tree import Use

NONE = "-"


class Line(NamedTuple):
    resource: str
    used: str
    guaranteed: str
    max: str
    fill: float | None  # of its max, or else of its guarantee


def lines_of(report: QueueReport, shares: Shares) -> list[Line]:
    """For the resources that it lists, and the one from which its share comes."""
    used, guaranteed, caps = report.used, dict(report.spec.guaranteed), dict(report.spec.max)
    dominant = sorted(used, key=lambda name: -shares.dominant_share(Use({name: used[name]})))[:1]
    lines = []
    for name in sorted({*guaranteed, *caps, *dominant}):
        amount, bound = used.get(name, 0), caps.get(name, guaranteed.get(name))
        limits = (
            rounded(name, each[name]) if name in each else NONE for each in (guaranteed, caps)
        )
        low, high = limits
        lines.append(
            Line(name, rounded(name, amount), low, high, amount / bound if bound else None)
        )
    return lines or [Line(NONE, NONE, NONE, NONE, None)]


def percent(share: float | None) -> str:
    if share is None:
        return "?"
    return "<1%" if 0 < share < 0.01 else f"{share:.0%}"
