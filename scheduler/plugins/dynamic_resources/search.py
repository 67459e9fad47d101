"""Finds the devices that kube-scheduler's backtracking would, and meets the errors that it would.

It skips what that search tries in vain: other orders of the same devices, a device like one that
has just failed, and a request for which too few are left. Sets of devices are bits.
"""

from collections.abc import Iterator

from scheduler.model.devices.requests import MAX_DEVICES
from scheduler.plugins.dynamic_resources.candidates import (
    Agreed,
    AllocationError,
    Candidates,
    places,
)
from scheduler.plugins.dynamic_resources.demand import Demand, Option
from scheduler.plugins.dynamic_resources.offers import Offer

Picks = tuple[tuple[Option, int], ...]  # with places in the offer


class TooLongError(Exception):
    """The search has used up its steps."""


class _TooManyError(Exception):
    """Only an earlier request's next alternative can keep the claim within its limit."""


class Search:
    def __init__(self, demand: Demand, offer: Offer) -> None:
        self.steps = len(offer) * (1 + len(demand.options) + len(demand.attributes)) // 4
        self._limit = self.steps + demand.steps
        self._demand, self._devices = demand, Candidates(demand, offer)
        self._picks: list[tuple[Option, int]] = []

    def run(self) -> Picks | None:
        self._devices.check_sizes()
        if self._devices.are_too_few():
            return None
        try:
            nothing = (0,) * len(self._demand.claims)
            found = self._meet(0, nothing, (None,) * len(self._demand.attributes))
        except _TooManyError:
            claim = self._demand.claims[0]
            raise AllocationError(f"claim {claim}: more than {MAX_DEVICES} devices") from None
        except RecursionError:
            raise TooLongError from None
        return tuple(reversed(self._picks)) if found else None

    def _meet(self, request: int, chosen: tuple[int, ...], agreed: Agreed) -> bool:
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
        claim = options[0].claim  # upstream makes an error of it only in the first claim
        starts_later_claim = claim and (not request or requests[request - 1][0].claim != claim)
        if too_many == len(options) and not starts_later_claim:
            raise _TooManyError
        return False

    def _try(self, request: int, option: Option, chosen: tuple[int, ...], agreed: Agreed) -> bool:
        selected, claim = self._devices.selected[option.number], option.claim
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
                self._picks += [(option, place) for place in reversed(list(places(bits)))]
                return True
        return False

    def _all(self, option: Option, free: int, agreed: Agreed) -> Iterator[tuple[int, Agreed]]:
        selected = self._devices.selected[option.number]
        for place in places(selected):
            if not (free & ~self._devices.unsupported) >> place & 1:
                return
            if not self._devices.agreeing(option, agreed) >> place & 1:
                raise AllocationError(
                    f"{option.origin}: cannot add every device, because a claim constraint would "
                    "not be satisfied"
                )
            agreed = self._devices.agree(option, agreed, place)
        if selected:
            yield selected, agreed

    def _some(
        self,
        option: Option,
        count: int,
        free: int,
        chosen: tuple[int, ...],
        agreed: Agreed,
    ) -> Iterator[tuple[int, Agreed]]:
        """Each way to take `count` of the `free` devices."""
        failing = self._devices.failing[option.number] & free
        usable = self._devices.selected[option.number] & free & ~self._devices.unsupported
        usable &= self._devices.agreeing(option, agreed)
        if failing:
            usable &= (failing & -failing) - 1  # the scan ends at the first error
        while usable.bit_count() >= count:
            self._step()
            bit = usable & -usable
            place = bit.bit_length() - 1
            values = self._devices.agree(option, agreed, place)
            if count == 1:
                yield bit, values
            else:
                later = (usable | failing) ^ bit
                for bits, in_the_end in self._some(option, count - 1, later, chosen, values):
                    yield bits | bit, in_the_end
            alike = self._devices.alike[place]
            if option.wanted.is_admin:  # it may share a device with another claim
                for others in chosen:
                    alike &= others if others & bit else ~others
            usable &= ~alike
        self._devices.raise_first(option, failing)
        if self._devices.invalid:  # kube-scheduler's pools are in no order, so it may come last
            raise AllocationError(self._devices.invalid)

    def _free(self, option: Option, chosen: tuple[int, ...]) -> int:
        if option.wanted.is_admin:
            return ~chosen[option.claim]
        in_use = self._devices.taken
        for bits in chosen:
            in_use |= bits
        return ~in_use

    def _step(self) -> None:
        self.steps += 1
        if self.steps > self._limit:
            raise TooLongError
