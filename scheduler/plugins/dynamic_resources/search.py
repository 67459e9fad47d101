"""Finds the devices that kube-scheduler's backtracking would, and meets the errors that it would.

It skips what that search tries in vain: other orders of the same devices, a device like one that
has just failed, and a request for which too few are left. Sets of devices are bits.
"""

from collections.abc import Hashable, Iterator

from scheduler.model.devices.requests import MAX_DEVICES
from scheduler.plugins.dynamic_resources.demand import Demand, Option
from scheduler.plugins.dynamic_resources.offers import Offer

Picks = tuple[tuple[Option, int], ...]  # with places in the offer


class AllocationError(Exception):
    """More than a lack of devices. It fails the whole attempt."""


class TooLongError(Exception):
    pass


class _TooManyError(Exception):
    """Only an earlier request's next alternative can keep the claim within its limit."""


class Search:
    def __init__(self, demand: Demand, offer: Offer) -> None:
        self.steps = len(offer) * (1 + len(demand.options) + len(demand.attributes)) // 4
        self._limit = self.steps + demand.steps
        self._demand, self._offer = demand, offer
        self._selected, self._failing = [0] * len(demand.options), [0] * len(demand.options)
        self._having: list[dict[Hashable, int]] = [{} for _ in demand.attributes]
        self._taken = self._unsupported = 0
        alike: dict[Hashable, int] = {}
        for place, traits in enumerate(offer):
            bit = 1 << place
            alike[traits] = alike.get(traits, 0) | bit
            self._taken |= bit * traits.is_taken
            self._unsupported |= bit * bool(traits.unsupported)
            for number, verdict in enumerate(traits.verdicts):
                if verdict:
                    (self._selected if verdict is True else self._failing)[number] |= bit
            for having, value in zip(self._having, traits.values, strict=False):
                having[value] = having.get(value, 0) | bit
        self._alike = [alike[traits] for traits in offer]
        self._invalid = next((each.invalid for each in offer if each.invalid), "")
        self._picks: list[tuple[Option, int]] = []

    def run(self) -> Picks | None:
        self._check_sizes()
        if self._is_hopeless():
            return None
        try:
            nothing = (0,) * len(self._demand.claims)
            found = self._meet(0, nothing, (None,) * len(self._having))
        except _TooManyError:
            claim = self._demand.claims[0]
            raise AllocationError(f"claim {claim}: more than {MAX_DEVICES} devices") from None
        except RecursionError:
            raise TooLongError from None
        return tuple(reversed(self._picks)) if found else None

    def _check_sizes(self) -> None:
        least = [0] * len(self._demand.claims)
        for options in self._demand.requests:
            least[options[0].claim] += min(o.wanted.count or self._count_all(o) for o in options)
        for claim, count in zip(self._demand.claims, least, strict=True):
            if count > MAX_DEVICES:
                raise AllocationError(
                    f"claim {claim}: number of requested devices {count} exceeds the claim limit "
                    f"of {MAX_DEVICES}"
                )

    def _count_all(self, option: Option) -> int:
        for each in self._offer:
            if each.invalid or each.incomplete:
                problem = each.invalid or f"pool {each.incomplete} is currently being updated"
                raise AllocationError(f"{option.origin}: asks for all devices, but {problem}")
        self._raise_first(option, self._failing[option.number])
        return self._selected[option.number].bit_count()

    def _is_hopeless(self) -> bool:
        """By counting. Where an error may lie on the way, only the search can tell."""
        if self._invalid or any(self._failing) or self._demand.wants_all:
            return False
        needed = available = 0
        for options in self._demand.requests:
            counts = [o.wanted.count or 0 for o in options if self._has_enough(o)]
            if not counts:
                return self._demand.most <= MAX_DEVICES
            if not options[0].wanted.is_admin:
                needed += min(counts)
                for option in options:
                    available |= self._selected[option.number] & ~self._taken
        return needed > available.bit_count() and self._demand.most <= MAX_DEVICES

    def _has_enough(self, option: Option) -> bool:
        usable = self._selected[option.number] & self._free(option, ())
        count = option.wanted.count or 0
        return usable.bit_count() >= count and all(
            any((usable & bits).bit_count() >= count for bits in self._having[each].values())
            for each in option.constraints
        )

    def _meet(self, request: int, chosen: tuple[int, ...], agreed: tuple[Hashable, ...]) -> bool:
        """Meets this request and all later ones. `chosen` has the devices of each claim so far."""
        requests = self._demand.requests
        if request == len(requests):
            return True
        options, too_many = requests[request], 0
        for option in options:
            try:
                if self._try(request, option, chosen, agreed):
                    return True
            except _TooManyError:
                too_many += 1
        claim = options[0].claim
        starts_later_claim = claim and (not request or requests[request - 1][0].claim != claim)
        if too_many == len(options) and not starts_later_claim:
            raise _TooManyError
        return False

    def _try(
        self, request: int, option: Option, chosen: tuple[int, ...], agreed: tuple[Hashable, ...]
    ) -> bool:
        selected, claim = self._selected[option.number], option.claim
        count = option.wanted.count or selected.bit_count()
        if chosen[claim].bit_count() + count > MAX_DEVICES:
            raise _TooManyError
        self._step()
        free = self._free(option, chosen)
        if option.wanted.count is None:
            ways = self._all(option, free, agreed)
        else:
            ways = self._some(option, count, free, chosen, agreed)
        for bits, values in ways:
            more = (*chosen[:claim], chosen[claim] | bits, *chosen[claim + 1 :])
            if self._meet(request + 1, more, values):
                self._picks += [(option, place) for place in reversed(list(_places(bits)))]
                return True
        return False

    def _all(
        self, option: Option, free: int, agreed: tuple[Hashable, ...]
    ) -> Iterator[tuple[int, tuple[Hashable, ...]]]:
        selected = self._selected[option.number]
        for place in _places(selected):
            if not (free & ~self._unsupported) >> place & 1:
                return
            if not self._agreeing(option, agreed) >> place & 1:
                raise AllocationError(
                    f"{option.origin}: cannot add every device, because a claim constraint would "
                    "not be satisfied"
                )
            agreed = self._agree(option, agreed, place)
        if selected:
            yield selected, agreed

    def _some(
        self,
        option: Option,
        count: int,
        free: int,
        chosen: tuple[int, ...],
        agreed: tuple[Hashable, ...],
    ) -> Iterator[tuple[int, tuple[Hashable, ...]]]:
        """Each way to take `count` of the `free` devices."""
        failing = self._failing[option.number] & free
        usable = self._selected[option.number] & free & ~self._unsupported
        usable &= self._agreeing(option, agreed)
        if failing:
            usable &= (failing & -failing) - 1  # the scan ends at the first error
        while usable.bit_count() >= count:
            self._step()
            bit = usable & -usable
            place = bit.bit_length() - 1
            values = self._agree(option, agreed, place)
            if count == 1:
                yield bit, values
            else:
                later = (usable | failing) ^ bit
                for bits, in_the_end in self._some(option, count - 1, later, chosen, values):
                    yield bits | bit, in_the_end
            alike = self._alike[place]
            if option.wanted.is_admin:  # it may share a device with another claim
                for others in chosen:
                    alike &= others if others & bit else ~others
            usable &= ~alike
        self._raise_first(option, failing)
        if self._invalid:  # kube-scheduler's pools are in no order, so it may come last
            raise AllocationError(self._invalid)

    def _free(self, option: Option, chosen: tuple[int, ...]) -> int:
        if option.wanted.is_admin:
            return ~chosen[option.claim] if chosen else -1
        in_use = self._taken
        for bits in chosen:
            in_use |= bits
        return ~in_use

    def _agreeing(self, option: Option, agreed: tuple[Hashable, ...]) -> int:
        bits = -1
        for each in option.constraints:
            having = self._having[each]
            bits &= ~having.get(None, 0) if agreed[each] is None else having[agreed[each]]
        return bits

    def _agree(
        self, option: Option, agreed: tuple[Hashable, ...], place: int
    ) -> tuple[Hashable, ...]:
        if not option.constraints:
            return agreed
        own = self._offer[place].values
        return tuple([own[i] if i in option.constraints else was for i, was in enumerate(agreed)])

    def _raise_first(self, option: Option, failing: int) -> None:
        if failing:
            raise AllocationError(self._offer[next(_places(failing))].verdicts[option.number])

    def _step(self) -> None:
        self.steps += 1
        if self.steps > self._limit:
            raise TooLongError


def _places(bits: int) -> Iterator[int]:
    while bits:
        yield (bits & -bits).bit_length() - 1
        bits &= bits - 1
