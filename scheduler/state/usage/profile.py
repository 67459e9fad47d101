"""One container's use of one resource, over all replicas, in bounded space."""

import math

import numpy as np
from numpy.typing import NDArray

from scheduler.model.quantity import MAX_AMOUNT

DAY = 86_400
DAYS_KEPT = 15  # two whole weeks, so that a weekly peak is seen
HALF_LIFE = 2.0 * DAY
RECENT_HALF_LIFE = 600.0
_GROWTH = math.log(1.05)  # from one bucket to the next, of which there are fewer than 800
_SLOT = 300
_SLOTS_A_DAY = DAY // _SLOT

Floats = NDArray[np.float64]


class Profile:
    """A decaying histogram, which makes it fall slowly; a recent mean, which makes it rise fast;
    and each day's peak. Samples may come in any order.
    """

    __slots__ = (
        *("_buckets", "_days", "_epoch", "_recent_sum", "_recent_weight"),
        *("first_at", "last_at", "samples"),
    )

    def __init__(self) -> None:
        self._buckets: dict[int, float] = {}  # weights as of the epoch
        self._epoch = -math.inf
        self._recent_sum = self._recent_weight = 0.0  # as of the last sample
        self._days: dict[int, tuple[float, int]] = {}  # the peak, and a bit for each sampled slot
        self.first_at, self.last_at, self.samples = math.inf, -math.inf, 0

    def add(self, at: float, value: float, seconds: float) -> None:
        """`seconds` is how long the sample stands for. One that is no amount is left out."""
        if not 0 <= value <= MAX_AMOUNT:
            return
        self._extend(at, at, 1)
        bucket = math.ceil(math.log(max(value, 1.0)) / _GROWTH)
        weight = seconds * 2 ** ((at - self._epoch) / HALF_LIFE)
        self._buckets[bucket] = self._buckets.get(bucket, 0.0) + weight
        recent = seconds * 2 ** ((at - self.last_at) / RECENT_HALF_LIFE)
        self._recent_sum += recent * value
        self._recent_weight += recent
        day, slot = divmod(int(at // _SLOT), _SLOTS_A_DAY)
        self._note_day(day, value, 1 << slot)

    def add_all(self, times: Floats, values: Floats, seconds: float) -> None:
        is_amount = (values >= 0) & (values <= MAX_AMOUNT)
        times, values = times[is_amount], values[is_amount]
        if not len(times):
            return
        self._extend(float(times.min()), float(times.max()), len(times))
        buckets = np.ceil(np.log(np.maximum(values, 1.0)) / _GROWTH).astype(np.int64)
        sums = np.bincount(buckets, seconds * np.exp2((times - self._epoch) / HALF_LIFE))
        for bucket in np.flatnonzero(sums).tolist():
            self._buckets[bucket] = self._buckets.get(bucket, 0.0) + float(sums[bucket])
        recent = seconds * np.exp2((times - self.last_at) / RECENT_HALF_LIFE)
        self._recent_sum += float(recent @ values)
        self._recent_weight += float(recent.sum())
        days, slots = np.divmod((times // _SLOT).astype(np.int64), _SLOTS_A_DAY)
        for day in np.unique(days)[-DAYS_KEPT:].tolist():
            is_sampled = np.zeros(_SLOTS_A_DAY, np.bool_)
            is_sampled[slots[days == day]] = True
            bits = int.from_bytes(np.packbits(is_sampled, bitorder="little").tobytes(), "little")
            self._note_day(day, float(values[days == day].max()), bits)

    def likely(self, percentile: float) -> float:
        """That percentile, or the recent mean if it is higher."""
        return max(self.percentile(percentile), self.recent)

    def percentile(self, percentile: float) -> float:
        """It is up to 5% too high, but never above the peak."""
        left, bucket = sum(self._buckets.values()) * percentile / 100, 0
        for bucket in sorted(self._buckets):
            if (left := left - self._buckets[bucket]) <= 0:
                break
        return min(math.exp(bucket * _GROWTH), self.peak)

    @property
    def recent(self) -> float:
        return self._recent_sum / self._recent_weight if self._recent_weight else 0.0

    @property
    def peak(self) -> float:
        return max((peak for peak, _ in self._days.values()), default=0.0)

    @property
    def daily_peaks(self) -> dict[int, float]:
        """By days since 1970, the oldest first."""
        return {day: self._days[day][0] for day in sorted(self._days)}

    @property
    def covered_seconds(self) -> float:
        """For how long there are samples. Gaps do not count, and nor do further replicas."""
        slots = sum(bits.bit_count() for _, bits in self._days.values())
        return min(slots * _SLOT, self.last_at - self.first_at) if slots else 0.0

    def _extend(self, first_at: float, last_at: float, samples: int) -> None:
        self.samples += samples
        self.first_at = min(self.first_at, first_at)
        if last_at > self.last_at:
            faded = 2 ** ((self.last_at - last_at) / RECENT_HALF_LIFE)
            self._recent_sum *= faded
            self._recent_weight *= faded
            self.last_at = last_at
        if last_at > self._epoch + HALF_LIFE:  # or the weights would overflow in the end
            faded = 2 ** ((self._epoch - last_at) / HALF_LIFE)
            self._buckets = {bucket: weight * faded for bucket, weight in self._buckets.items()}
            self._epoch = last_at

    def _note_day(self, day: int, peak: float, bits: int) -> None:
        if known := self._days.get(day):
            self._days[day] = max(known[0], peak), known[1] | bits
            return
        self._days[day] = peak, bits
        oldest = max(self._days) - DAYS_KEPT + 1
        self._days = {day: kept for day, kept in self._days.items() if day >= oldest}
