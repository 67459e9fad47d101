"""Delay scheduling: a pod that has room turns it down for a while, in the hope of nearer room.

Its wait begins when it first does so. That moment is in its condition's message, which is how a
new leader and `explain` know it.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from scheduler.framework.attempt import Attempt
from scheduler.framework.change import Changed
from scheduler.framework.filtering import Filtering
from scheduler.framework.nearness import Nearness
from scheduler.framework.plugin import Plugin, Reason
from scheduler.framework.runner import Runner
from scheduler.model.pod import Pod
from scheduler.model.set_aside import SET_ASIDE, Purpose, key_of
from scheduler.state.arrays import Mask
from scheduler.state.cluster import Cluster
from scheduler.state.rows import Rows

WAITING_FOR_LOCALITY = "WaitingForLocality"

_TOO_FAR = Reason("node(s) were not near enough yet")
_PASSING = Changed.POD | Changed.START_ENDED
_SINCE = re.compile(r" since (\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z)")
_STAMP_STEP = 1.0  # a creationTimestamp is rounded down to it
_INSTANT = 0.002  # more than a stored moment and a timer can be off by


class Delay(NamedTuple):
    level: int  # the worst that the pod takes now
    wanted: str  # such as "node n4"
    seconds: float  # until it takes the next

    def message(self, since: float) -> str:
        moment = datetime.fromtimestamp(since, UTC).isoformat(timespec="milliseconds")
        since_text = f"since {moment.removesuffix('+00:00')}Z"
        return f"waiting for {self.wanted}; it has turned down other nodes {since_text}"


def waited_before(pod: Pod, now: float) -> float:
    """How much of its wait is over, for whoever first sees the pod now."""
    shown = pod.unscheduled
    if shown is None or shown.reason == "Unschedulable":  # no gate or queue has held it
        return max(0.0, now - pod.created - _STAMP_STEP)
    since = stored_since(pod)
    return 0.0 if since is None else max(0.0, now - since)


def stored_since(pod: Pod) -> float | None:
    shown = pod.unscheduled
    if shown and shown.reason == WAITING_FOR_LOCALITY and (found := _SINCE.search(shown.message)):
        with suppress(ValueError):
            return max(0.0, datetime.fromisoformat(found[1]).timestamp())
    return None


def delay_of(attempt: Attempt, row: int, waited: float) -> Delay | None:
    """None if the pod takes this row, which is its best."""
    nearness, cluster = attempt.nearness, attempt.cluster
    if nearness is None or _has_room_made(attempt):
        return None
    levels = nearness.levels(Rows(cluster))
    waits = nearness.plugin.waits(nearness.key)[: levels[row]]
    if sum(waits) - waited <= _INSTANT:
        return None
    open_rows, covered, left = _open_rows(attempt), 0, -waited
    for level, wait in enumerate(waits):
        within = open_rows & (levels <= level)
        if wait and (count := int(np.count_nonzero(within))) > covered:
            covered, left = count, left + wait
            if left > _INSTANT:
                wanted = nearness.plugin.describe(nearness.key, level, within, cluster)
                return Delay(level, wanted, left)
    return None


def _has_room_made(attempt: Attempt) -> bool:
    """To turn down room that others were evicted or held back for would waste their loss."""
    reservation = key_of(Purpose.RESERVATION, attempt.pod.key)
    return attempt.nominated_row is not None or bool(attempt.cluster.get(SET_ASIDE, reservation))


def _open_rows(attempt: Attempt) -> Mask:
    """Those that may take the pod once other pods have come, started or gone."""
    rows = attempt.cluster.nodes.present.copy()
    for refusal in attempt.diagnosis.every:
        if not refusal.reason.lifted_by & _PASSING:
            rows &= ~refusal.rows
    return rows


@dataclass(frozen=True)
class Confining(Plugin[tuple[Nearness, int]]):
    """A delay, as a filter."""

    on_behalf_of: str

    @property
    def name(self) -> str:
        return self.on_behalf_of

    def filter(self, key: tuple[Nearness, int], rows: Rows) -> Iterator[tuple[Reason, Mask]]:
        yield _TOO_FAR, key[0].levels(rows) > key[1]

    def minds(self, key: tuple[Nearness, int], other: Pod, cluster: Cluster) -> bool:
        return key[0].plugin.minds(key[0].key, other, cluster)


def confined(attempt: Attempt, delay: Delay, confining: Runner) -> Attempt:
    """The attempt as if farther nodes refused the pod. Its refusals say what wakes the pod."""
    narrow, filtering = copy(attempt), attempt.filtering
    filters = [(confining, (attempt.nearness, delay.level)), *filtering.filters]
    narrow.filtering = Filtering(attempt.cluster, filters, filtering.priority)
    del narrow.diagnosis
    return narrow
