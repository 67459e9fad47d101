"""Which rows changed, so that a cached vector can be patched instead of rebuilt."""

_KEPT = 4096


class ChangeLog:
    def __init__(self) -> None:
        self.position = 0
        self._rows: list[int] = []

    def record(self, row: int) -> None:
        self.position += 1
        self._rows.append(row)
        if len(self._rows) > 2 * _KEPT:
            del self._rows[:_KEPT]

    def invalidate_all(self) -> None:
        self.position += 1
        self._rows.clear()

    def since(self, position: int, limit: int) -> list[int] | None:
        """The rows changed after `position`, with repeats; None if unknown or over `limit`."""
        count = self.position - position
        if count > limit or count > len(self._rows):
            return None
        return self._rows[len(self._rows) - count :]
