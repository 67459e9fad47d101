from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scheduler.framework.plugin import ArgumentError
from scheduler.framework.steering import Shortlisting
from scheduler.state.arrays import Mask
from scheduler.state.rows import Rows

MAX_POINTS = 1_000_000


@dataclass(frozen=True)
class RandomAmongBest(Shortlisting):
    """Draws the node from the best few, so that schedulers with one view collide less."""

    count: int = 3
    max_points_behind: int = 100  # or a draw among few nodes would undo a penalty or a preference

    def __post_init__(self) -> None:
        if self.count < 1:
            raise ArgumentError("count", "must be at least 1")
        if not 0 <= self.max_points_behind <= MAX_POINTS:
            raise ArgumentError("maxPointsBehind", f"must be from 0 to {MAX_POINTS:,}")

    def shortlist(self, rows: Rows, totals: NDArray[Any], lots: NDArray[Any]) -> Mask:
        close: Mask = totals >= totals.max() - self.max_points_behind
        if np.count_nonzero(close) <= self.count:
            return close
        last = np.partition(totals, -self.count)[-self.count]
        chosen: Mask = totals > last
        tied, places = np.flatnonzero(totals == last), self.count - np.count_nonzero(chosen)
        chosen[tied[np.argpartition(lots[tied], places - 1)[:places]]] = True
        return chosen
