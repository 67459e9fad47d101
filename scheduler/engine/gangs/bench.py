"""Members that wait outside the queue, and what they are told."""

import math
from collections.abc import Mapping
from functools import partial

from scheduler.engine.actions import WAITING_FOR_GANG
from scheduler.engine.cycle import Cycle
from scheduler.engine.editing import Outcome
from scheduler.engine.gangs.gang import Gang
from scheduler.engine.gangs.sleep import Sleep
from scheduler.engine.gangs.sleepers import Sleepers
from scheduler.engine.pending import Pending
from scheduler.engine.queue import Queue
from scheduler.engine.timers import Timers
from scheduler.framework.change import Standing
from scheduler.framework.decider import Held
from scheduler.framework.plugin import Hold
from scheduler.model.pod import Pod

# A gang that is being created lacks members too, and writing that to each would delay its binds.
QUIET_SECONDS, LONGEST_SILENCE = 3.0, 60.0
_FREEING_PAUSE = 10.0

_UNTIL_WOKEN = Held(Hold(""), "")


class Bench:
    def __init__(self, cycle: Cycle, queue: Queue, timers: Timers) -> None:
        self._cycle, self._queue, self._timers = cycle, queue, timers
        self.sleepers = Sleepers(timers, self.wake)

    def add(self, gang: Gang, pending: Pending) -> None:
        self._queue.take_out(pending)
        self._queue.parking.moved_on(pending)
        gang.benched[pending] = None

    def take_turn(self, member: Pending) -> None:
        """A gang that starts has had one turn of its tenant's."""
        self._queue.tried(member, is_placed=True)

    def recall(self, gang: Gang) -> None:
        """Nothing is awaited for it any more, and its speaker is back with the others."""
        self.rest(gang)
        speaker, gang.speaker = gang.speaker, None
        if speaker is not None and self._is_waiting(speaker):
            self.add(gang, speaker)

    def spare_victims(self, gang: Gang) -> None:
        """Until its next attempt, nothing says that it would still fit in their place."""
        if gang.speaker is not None:
            self._cycle.evictions.abandon(gang.speaker)

    def recall_nominees(self, gang: Gang, waiting: Mapping[str, Pod]) -> None:
        """Spare members that were making room on their own may have to go with the gang now."""
        for key in sorted(waiting.keys() & self._cycle.nominations.keys()):
            pending = self._cycle.pending.get(key)
            if pending and pending not in gang.benched and pending is not gang.speaker:
                self._cycle.evictions.abandon(pending)
                self._queue.wake(pending)

    def put_to_sleep(self, gang: Gang, speaker: Pending, sleep: Sleep) -> None:
        """The speaker is parked like any pod, for its backoff and for the periodic retry."""
        del gang.benched[speaker]
        gang.speaker = speaker
        self.sleepers.add(gang, sleep)
        self._queue.park(speaker, _UNTIL_WOKEN, Standing(speaker.pod.priority, may_evict=False))

    def wake(self, gang: Gang) -> None:
        self.rest(gang)
        self.spare_victims(gang)
        speaker = gang.speaker
        if speaker is None or not self._is_waiting(speaker):
            speaker = gang.speaker = next(iter(gang.benched), None)
        if speaker is not None:
            gang.benched.pop(speaker, None)
            self._queue.rouse(speaker, is_ahead=gang.short_since < math.inf)

    def wake_at(self, gang: Gang, due: float) -> None:
        self._timers.set(due, self.wake, gang)

    def rest(self, gang: Gang) -> None:
        """Nothing is awaited for it any more."""
        self.sleepers.discard(gang)
        self._timers.cancel(self.wake, gang)

    def disperse(self, gang: Gang) -> None:
        """Its members go on as plain pods."""
        self.rest(gang)
        self.clear_mistake(gang)
        gang.report = None
        benched, gang.benched = gang.benched, {}
        if gang.speaker is not None and not gang.speaker.gone:
            self._queue.wake(gang.speaker)
        gang.speaker = None
        for pending in benched:
            self._queue.activate(pending)

    def tell(self, gang: Gang, reason: str, message: str) -> None:
        gang.report, gang.reported_at = (reason, message), self._timers.now
        gang.is_crowded = False
        self.repeat(gang, reason, message)

    def repeat(self, gang: Gang, reason: str, message: str) -> None:
        """A member may have come, or have been told otherwise."""
        self.clear_mistake(gang)
        for pending in gang.benched:
            self._cycle.reporting.owe(pending, reason, message)
        self._free_claims(gang)

    def note_mistake(self, gang: Gang, text: str) -> None:
        now = self._timers.now
        gang.mistake, gang.mistake_since = text, min(gang.mistake_since, now)
        due = min(now + QUIET_SECONDS, gang.mistake_since + LONGEST_SILENCE)
        self._timers.set(due, self._tell_mistake, gang)

    def clear_mistake(self, gang: Gang) -> None:
        gang.mistake, gang.mistake_since = "", math.inf
        self._timers.cancel(self._tell_mistake, gang)

    def _free_claims(self, gang: Gang) -> None:
        """What an earlier attempt or leader reserved is of no use to members that wait."""
        if self._timers.now < gang.frees_from:
            return
        nominees, ended = self._cycle.nominations.keys(), partial(self._freeing_ended, gang)
        for pending in (*gang.benched, gang.speaker):
            if pending and self._is_waiting(pending) and pending.pod.key not in nominees:
                self._cycle.preparing.release(pending, ended)

    def _freeing_ended(self, gang: Gang, outcome: Outcome) -> None:
        """Without a pause, the claim's return to its old state would bring the next try at once."""
        if not outcome.landed:
            gang.frees_from = self._timers.now + _FREEING_PAUSE
            self._timers.set(gang.frees_from, self._free_claims, gang)

    def _is_waiting(self, pending: Pending) -> bool:
        return not pending.gone and pending not in self._cycle.binding

    def _tell_mistake(self, gang: Gang) -> None:
        self.tell(gang, WAITING_FOR_GANG, gang.mistake)
