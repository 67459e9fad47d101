"""Actions on their way out, and the limits on how many writes are unanswered."""

from scheduler.engine.actions import Action, Announce, Write
from scheduler.engine.pending import Pending


class Outbox:
    """Deciding runs at most one window ahead, so a late urgent pod is not behind a backlog."""

    def __init__(self, window: int) -> None:
        self._window = window
        self._actions: list[Action] = []
        self._urgent: dict[Write, Pending | None] = {}
        self._routine: dict[Write, Pending | None] = {}
        self._outside: dict[Write, Pending | None] = {}

    @property
    def has_room(self) -> bool:
        return len(self._urgent) < self._window

    @property
    def has_routine_room(self) -> bool:
        """Status reports use what binds and evictions leave, but never stop altogether."""
        return len(self._routine) < max(1, (self._window - len(self._urgent)) // 2)

    @property
    def has_outside_room(self) -> bool:
        return len(self._outside) < self._window

    @property
    def unanswered(self) -> int:
        return len(self._urgent) + len(self._routine) + len(self._outside)

    def send(self, write: Write, pending: Pending | None = None, *, urgent: bool = True) -> None:
        """`pending` is the pod that is written to, if it is one of Berth's."""
        self._send(self._urgent if urgent else self._routine, write, pending)

    def send_outside(self, write: Write, pending: Pending | None = None) -> None:
        """To an extender. It is outside the window, so that a slow one holds up no other pod."""
        self._send(self._outside, write, pending)

    def _send(
        self, lane: dict[Write, Pending | None], write: Write, pending: Pending | None
    ) -> None:
        lane[write] = pending
        self._actions.append(write)
        if pending is not None:
            pending.writing = write

    def answered(self, write: Write) -> Pending | None:
        lane = self._urgent if write in self._urgent else self._routine
        pending = (lane if write in lane else self._outside).pop(write)
        if pending is not None:
            pending.writing = None
        return pending

    def announce(self, event: Announce) -> None:
        self._actions.append(event)

    def take(self) -> list[Action]:
        actions, self._actions = self._actions, []
        return actions
