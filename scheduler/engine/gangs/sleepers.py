"""The gangs that did not fit. However many they are, a change is put to only a few."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import suppress

from scheduler.engine.gangs.gang import Gang
from scheduler.engine.gangs.sleep import Sleep
from scheduler.engine.timers import Timers
from scheduler.framework.change import Change

MAX_ALERT = 16
_PER_ROUND, _ROUND_SECONDS = 16, 0.05


class Sleepers:
    """The foremost are alert. The others doze, and are looked at in turn after any change."""

    def __init__(self, timers: Timers, wake: Callable[[Gang], None]) -> None:
        self._timers, self._wake = timers, wake
        self.of: dict[Gang, Sleep] = {}
        self._urgent: dict[Gang, Sleep] = {}
        self._alert: dict[Gang, Sleep] = {}
        self._dozing: OrderedDict[Gang, int] = OrderedDict()  # as of so many changes
        self._changes, self._is_round_due = 0, False
        self._hopeless: set[Hashable] = set()  # since the last change

    @property
    def are_many(self) -> bool:
        return bool(self._dozing)

    def add(self, gang: Gang, sleep: Sleep) -> None:
        self.discard(gang)
        self.of[gang] = (self._urgent if sleep.is_urgent else self._alert)[gang] = sleep
        if len(self._alert) > MAX_ALERT:
            last = self._last_alert()
            del self._alert[last]
            self._dozing[last] = self._changes

    def discard(self, gang: Gang) -> None:
        if self.of.pop(gang, None):
            for tier in (self._urgent, self._alert, self._dozing):
                tier.pop(gang, None)
            if not self._dozing:
                self._is_round_due = False
                self._hopeless.clear()
                self._timers.cancel(self._make_round, None)

    def notice(self, change: Change) -> None:
        for gang, sleep in [*self._urgent.items(), *self._alert.items()]:
            try:
                is_over = sleep.is_ended_by(change)
            except Exception:  # the attempt reports a plugin's failure
                is_over = True
            if is_over:
                self._wake(gang)
        if self._dozing:
            self._changes += 1
            self._hopeless.clear()
            if not self._is_round_due:
                self._await_round()

    def _await_round(self) -> None:
        self._is_round_due = True
        self._timers.set(self._timers.now + _ROUND_SECONDS, self._make_round, None)

    def _make_round(self, _: None) -> None:
        self._is_round_due = False
        bar = self._alert[self._last_alert()].rank if len(self._alert) == MAX_ALERT else None
        for _turn in range(_PER_ROUND):
            gang, as_of = next(iter(self._dozing.items()), (None, self._changes))
            if gang is None or as_of == self._changes:
                return
            sleep = self.of[gang]
            if (bar is None or sleep.rank < bar) or not self._is_hopeless(sleep):
                self._wake(gang)
            else:
                self._dozing[gang] = self._changes
                self._dozing.move_to_end(gang)
        if self._dozing:
            self._await_round()

    def _is_hopeless(self, sleep: Sleep) -> bool:
        with suppress(Exception):  # the attempt reports a plugin's failure
            outline = sleep.outline()
            if outline in self._hopeless or sleep.is_ruled_out(self._timers.now):
                self._hopeless.add(outline)
                return True
        return False

    def _last_alert(self) -> Gang:
        return max(reversed(self._alert), key=lambda gang: self._alert[gang].rank)
