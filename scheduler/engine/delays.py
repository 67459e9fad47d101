"""Pods that hold out for nearer room, and what they are told about their hints."""

from scheduler.engine.actions import Announce
from scheduler.engine.outbox import Outbox
from scheduler.engine.pending import Pending
from scheduler.engine.timers import Timers
from scheduler.framework.decider import Fits, NoRoom
from scheduler.framework.delay import (
    WAITING_FOR_LOCALITY,
    confined,
    delay_of,
    stored_since,
    waited_before,
)
from scheduler.framework.pacing import Paused
from scheduler.framework.plugin import Hold

# The room that it turned down may have gone, and then an autoscaler should hear of the pod.
_RECHECK_SECONDS = 10.0


class Delays:
    def __init__(self, outbox: Outbox, timers: Timers) -> None:
        self._outbox, self._timers = outbox, timers

    def admit(self, pending: Pending) -> None:
        now = self._timers.now
        if (since := stored_since(pending.pod)) is not None:
            pending.delayed_since = min(since, now)  # another leader's clock may be ahead
        elif pending.was_listed:
            pending.waited_unseen = waited_before(pending.pod, now)

    def vet(self, pending: Pending, fits: Fits) -> Fits | Paused:
        """A pod that has failed on a node takes what it can get."""
        confining = pending.decider.confining
        if fits.attempt.nearness is None or pending.failed_nodes:
            return fits
        now, since = self._timers.now, pending.delayed_since
        since = now - pending.waited_unseen if since is None else min(since, now)
        if (delay := delay_of(fits.attempt, fits.row, now - since)) is None:
            return fits
        pending.delayed_since = since
        attempt, text = confined(fits.attempt, delay, confining), delay.message(since)
        return Paused(
            Hold(text, reason=WAITING_FOR_LOCALITY),
            text,
            confining,
            refusal=NoRoom(attempt, text),
            unpaced=attempt,
            seconds=min(delay.seconds, _RECHECK_SECONDS),
        )

    def warn(self, pending: Pending) -> None:
        """Once for each mistake."""
        plugin = pending.decider.nearing
        if plugin is not None and pending.pod.annotations:
            note = plugin.ignored(pending.pod, pending.decider.cluster)
            if note and note != pending.warned_of:
                pending.warned_of = note
                self._outbox.announce(Announce(pending.pod, "LocalityHintIgnored", note))
