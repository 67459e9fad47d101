"""The next size of one resource of one container."""

import math
from dataclasses import dataclass

from scheduler.analysis.rightsizing.adjusting import CORE, clear_of
from scheduler.analysis.rightsizing.bounds import Bounds
from scheduler.analysis.rightsizing.recommending import UNITS
from scheduler.model.sizes import Size

_MARGIN = 1.1  # a lowered limit stays so far above use
# Closer than this is close enough. The two differ so that no size goes back and forth.
_SLACK_BELOW, _SLACK_ABOVE = 0.10, 0.05


@dataclass(frozen=True)
class Sizing:
    resource: str
    old: Size
    bounds: Bounds
    is_guaranteed: bool
    use: float | None  # None forbids shrinking
    keeps_limit: bool = False  # from falling
    keeps_request: bool = False  # from rising
    has_whole_cores: bool = False
    peak: float = 0  # of memory, below which no limit is lowered

    @property
    def is_cramped(self) -> bool:
        return bool(self.old.limit) and self.peak * _MARGIN > self.bounds.most

    def step(self, wanted: Size, percent: int) -> Size:
        request = self._toward(
            self.old.request, max(wanted.request, self._by_ratio(wanted.limit)), percent
        )
        limit = self._toward(self.old.limit, wanted.limit, percent)
        # A bound does not take away the room above the peak.
        limit = max(limit, min(self.old.limit, wanted.limit, self._rounded(self.peak * _MARGIN)))
        if ratio := self.bounds.ratio:  # a rising limit waits for its request
            limit = min(limit, max(self.old.limit, math.floor(request * ratio)))
        new = self._settle(request, limit)
        # A pod that is older than its LimitRange may be more than a step from that ratio.
        return new if new.request <= max(request, self.old.request) else self.old

    def raised(self, outgrown: int) -> Size:
        """Clear of the amount under which it was killed. With no limit, the request rises."""
        floor = min(clear_of(outgrown), self.bounds.most)
        if self.old.limit:
            return self._settle(self.old.request, max(self.old.limit, floor))
        return self._settle(max(self.old.request, floor), 0)

    def restored(self, original: Size) -> Size:
        request, limit = (
            min(wanted, max(old, self.bounds.most)) if wanted else old
            for old, wanted in zip(self.old, original, strict=True)
        )
        return self._settle(request, limit)

    @property
    def _unit(self) -> int:
        return CORE if self.has_whole_cores else UNITS[self.resource]

    def _rounded(self, amount: float) -> int:
        return math.ceil(amount / self._unit) * self._unit

    def _toward(self, old: int, wanted: int, percent: int) -> int:
        least, most, _ = self.bounds
        wanted = self.bounds.clamp(wanted)
        if least <= old <= most and old * (1 - _SLACK_BELOW) < wanted < old * (1 + _SLACK_ABOVE):
            return old
        stride = max(1, old * percent // 100 // self._unit) * self._unit
        return min(max(wanted, old - stride), old + stride)

    def _settle(self, request: int, limit: int) -> Size:
        """The rules that hold whatever the reason for a change."""
        old = self.old
        if not old.request:
            return old
        request = max(request, self._floor(old.request, 1))
        limit = max(limit, old.limit if self.keeps_limit else self._floor(old.limit, _MARGIN))
        limit = max(limit, min(old.limit, self._rounded(self.peak)))
        if not old.limit:
            limit = 0
        elif self.is_guaranteed:
            request = limit
        else:
            request = max(request, self._by_ratio(limit))
            # The limit falls no further than the request, which rises no further than the limit.
            limit = max(limit, min(request, old.limit))
            request = min(request, limit)
        if request > old.request and (self.keeps_request or request > self.bounds.most):
            return old
        return Size(request, limit)

    def _floor(self, old: int, margin: float) -> int:
        if self.use is None:
            return old
        return min(old, self._rounded(self.use * margin))

    def _by_ratio(self, limit: int) -> int:
        ratio = self.bounds.ratio
        return math.ceil(min(limit, self.bounds.most) / ratio) if ratio else 0
