from dataclasses import dataclass
from itertools import pairwise

from scheduler.framework.plugin import ArgumentError
from scheduler.framework.steering import Sparing

MAX_BANDS = 64


@dataclass(frozen=True)
class Band:
    lowest: int
    highest: int


@dataclass(frozen=True)
class PriorityBands(Sparing):
    """Pods whose priorities lie in one band never preempt each other."""

    # From there to the highest that a user's PriorityClass may have.
    bands: tuple[Band, ...] = (Band(1_000_000, 1_000_000_000),)

    def __post_init__(self) -> None:
        if len(self.bands) > MAX_BANDS:
            raise ArgumentError("bands", f"more than the limit of {MAX_BANDS}")
        for index, band in enumerate(self.bands):
            if band.highest < band.lowest:
                raise ArgumentError(f"bands[{index}].highest", f"is below {band.lowest}")
        for one, next_one in pairwise(sorted(self.bands, key=lambda band: band.lowest)):
            if next_one.lowest <= one.highest:
                raise ArgumentError("bands", f"two of them hold the priority {next_one.lowest}")

    def evicts_below(self, priority: int) -> int:
        own = (band.lowest for band in self.bands if band.lowest <= priority <= band.highest)
        return next(own, priority)
