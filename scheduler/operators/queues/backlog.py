"""Which queue's status is written next."""

_URGENT_IN_A_ROW = 3


class Backlog:
    """First come, first served. Urgent ones go ahead, but leave every fourth turn to the rest."""

    def __init__(self) -> None:
        self._all: dict[str, None] = {}
        self._urgent: dict[str, None] = {}
        self._streak = 0

    def __contains__(self, name: str) -> bool:
        return name in self._all

    def __bool__(self) -> bool:
        return bool(self._all)

    def add(self, name: str, *, is_urgent: bool) -> None:
        """One that waits already keeps its place."""
        self._all[name] = None
        if is_urgent:
            self._urgent[name] = None

    def pop(self) -> str:
        jumps = bool(self._urgent) and self._streak < _URGENT_IN_A_ROW
        self._streak = self._streak + 1 if jumps else 0
        name = next(iter(self._urgent if jumps else self._all))
        del self._all[name]
        self._urgent.pop(name, None)
        return name
