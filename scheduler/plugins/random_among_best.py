from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scheduler.framework.plugin import ArgumentError
from scheduler.framework.steering import Shortlisting
from scheduler.state.arrays import Mask
from scheduler.state.rows import Rows


@dataclass(frozen=True)
class RandomAmongBest(Shortlisting):
    """Draws the node from the best few, so that schedulers with one view collide less."""

    count: int = 3

    def __post_init__(self) -> None:
        if self.count < 1:
            raise ArgumentError("count", "must be at least 1")

    def shortlist(self, rows: Rows, totals: NDArray[Any], lots: NDArray[Any]) -> Mask:
        if rows.size <= self.count:
            return rows.filled(True)
        last = np.partition(totals, -self.count)[-self.count]
        chosen: Mask = totals > last
        tied, places = np.flatnonzero(totals == last), self.count - np.count_nonzero(chosen)
        chosen[tied[np.argpartition(lots[tied], places - 1)[:places]]] = True
        return chosen
