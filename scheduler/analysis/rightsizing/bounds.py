"""What a namespace's LimitRanges allow one resource of a container."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from scheduler.analysis.rightsizing.recommending import rounded_up
from scheduler.model.quantity import MAX_AMOUNT, NANOS, parse_nanos
from scheduler.model.sizes import Size, amounts_of
from scheduler.model.snapshot import Document, dig


class Bounds(NamedTuple):
    least: int = 1
    most: int = MAX_AMOUNT
    ratio: Fraction | None = None  # of the limit to the request

    def narrowed(self, resource: str, limit_ranges: Sequence[Document]) -> "Bounds":
        least, most, ratio = self
        for item in (item for each in limit_ranges for item in dig(each, "spec", "limits") or ()):
            if item["type"] == "Container":
                least = max(least, amounts_of(item.get("min")).get(resource, least))
                most = min(most, amounts_of(item.get("max")).get(resource, most))
                if text := dig(item, "maxLimitRequestRatio", resource):
                    own = Fraction(parse_nanos(text), NANOS)
                    ratio = min(ratio or own, own)
        return Bounds(min(least, most), most, ratio)

    def clamp(self, amount: int) -> int:
        return min(max(amount, self.least), self.most)

    def nearest(self, resource: str, size: Size) -> Size:
        request, limit = (each and self.clamp(each) for each in size)
        if limit and self.ratio:
            request = min(max(request, rounded_up(resource, float(limit / self.ratio))), limit)
        return Size(request, limit)
