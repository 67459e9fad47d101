from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import NDArray

from scheduler.framework.steering import Shortlisting
from scheduler.model.requests import PODS
from scheduler.state.arrays import Mask
from scheduler.state.rows import Rows


@dataclass(frozen=True)
class PodCountTieBreak(Shortlisting):
    """Of the nodes with the best score, takes one with the fewest pods, or the most."""

    prefer: Literal["Fewest", "Most"] = "Fewest"

    def shortlist(self, rows: Rows, totals: NDArray[Any], lots: NDArray[Any]) -> Mask:
        best: Mask = totals == totals.max()
        counts = rows.requested(PODS)
        wanted = counts[best].min() if self.prefer == "Fewest" else counts[best].max()
        best &= counts == wanted
        return best
