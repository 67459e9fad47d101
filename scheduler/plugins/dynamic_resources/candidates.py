"""An offer as sets of devices, each a bit, and what can be told by counting them."""

from collections.abc import Hashable, Iterator

from scheduler.model.devices.requests import MAX_DEVICES
from scheduler.plugins.dynamic_resources.demand import Demand, Option
from scheduler.plugins.dynamic_resources.offers import Offer

Agreed = tuple[Hashable, ...]  # for each constraint, the value of its devices so far, or None


class AllocationError(Exception):
    """More than a lack of devices. It fails the whole attempt."""


class Candidates:
    def __init__(self, demand: Demand, offer: Offer) -> None:
        self._demand, self._offer = demand, offer
        self.selected, self.failing = [0] * len(demand.options), [0] * len(demand.options)
        self.taken = self.unsupported = 0
        self._having: list[dict[Hashable, int]] = [{} for _ in demand.attributes]
        alike: dict[Hashable, int] = {}
        for place, traits in enumerate(offer):
            bit = 1 << place
            alike[traits] = alike.get(traits, 0) | bit
            self.taken |= bit * traits.is_taken
            self.unsupported |= bit * bool(traits.unsupported)
            for number, verdict in enumerate(traits.verdicts):
                if verdict:
                    (self.selected if verdict is True else self.failing)[number] |= bit
            for having, value in zip(self._having, traits.values, strict=False):
                having[value] = having.get(value, 0) | bit
        self.alike = [alike[traits] for traits in offer]
        if any(each.wanted.count is None and each.constraints for each in demand.options):
            # Such a request ends at the first device that is in use, or that is an error.
            self.alike = [1 << place for place in range(len(offer))]
        self.invalid = next((each.invalid for each in offer if each.invalid), "")

    def agreeing(self, option: Option, agreed: Agreed) -> int:
        bits = -1
        for each in option.constraints:
            having = self._having[each]
            bits &= ~having.get(None, 0) if agreed[each] is None else having[agreed[each]]
        return bits

    def agree(self, option: Option, agreed: Agreed, place: int) -> Agreed:
        if not option.constraints:
            return agreed
        own = self._offer[place].values
        return tuple([own[i] if i in option.constraints else was for i, was in enumerate(agreed)])

    def raise_first(self, option: Option, failing: int) -> None:
        if failing:
            raise AllocationError(self._offer[next(places(failing))].verdicts[option.number])

    def check_sizes(self) -> None:
        least = [0] * len(self._demand.claims)
        for options in self._demand.requests:
            least[options[0].claim] += min(o.wanted.count or self._count_all(o) for o in options)
        for claim, count in zip(self._demand.claims, least, strict=True):
            if count > MAX_DEVICES:
                raise AllocationError(
                    f"claim {claim}: number of requested devices {count} exceeds the claim limit "
                    f"of {MAX_DEVICES}"
                )

    def are_too_few(self) -> bool:
        """Where an error may lie on the way, only the search can tell."""
        demand = self._demand
        if self.invalid or any(self.failing) or demand.wants_all or demand.may_exceed_limit:
            return False
        needed = available = 0
        for options in demand.requests:
            counts = [each.wanted.count or 0 for each in options if self._suffice_for(each)]
            if not counts:
                return True
            if not options[0].wanted.is_admin:
                needed += min(counts)
                for option in options:
                    available |= self.selected[option.number] & ~self.taken
        return needed > available.bit_count()

    def _count_all(self, option: Option) -> int:
        for each in self._offer:
            if each.invalid or each.incomplete:
                problem = each.invalid or f"pool {each.incomplete} is currently being updated"
                raise AllocationError(f"{option.origin}: asks for all devices, but {problem}")
        self.raise_first(option, self.failing[option.number])
        return self.selected[option.number].bit_count()

    def _suffice_for(self, option: Option) -> bool:
        usable = self.selected[option.number] & (-1 if option.wanted.is_admin else ~self.taken)
        count = option.wanted.count or 0
        return usable.bit_count() >= count and all(
            any((usable & bits).bit_count() >= count for bits in self._having[each].values())
            for each in option.constraints
        )


def places(bits: int) -> Iterator[int]:
    while bits:
        yield (bits & -bits).bit_length() - 1
        bits &= bits - 1
