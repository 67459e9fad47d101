"""One demand's answer to each offer, searched for once."""

from collections.abc import Hashable

from scheduler.framework.change import Changed
from scheduler.framework.plugin import Reason
from scheduler.plugins.dynamic_resources.budget import Allowance
from scheduler.plugins.dynamic_resources.demand import Demand
from scheduler.plugins.dynamic_resources.offers import Offer
from scheduler.plugins.dynamic_resources.search import (
    AllocationError,
    Picks,
    Search,
    TooLongError,
)
from scheduler.state.lazy import Lazy

_LIFTED_BY = Changed.NODE | Changed.OBJECT
CANNOT_ALLOCATE = Reason("cannot allocate all claims", lifted_by=_LIFTED_BY)
TIMED_OUT = Reason("timed out trying to allocate devices", lifted_by=_LIFTED_BY)

_MAX_ANSWERS = 8192
_STEPS_TO_START = 10


class Solver:
    def __init__(self, demand: Demand, allowance: Allowance) -> None:
        self._demand, self._allowance = demand, allowance
        self._answers: Lazy[Offer, Picks | Reason] = Lazy(self._answer, _MAX_ANSWERS)

    def solve(self, offer: Offer) -> Picks | Reason:
        return self._answers[_renumbered(offer) if self._demand.attributes else offer]

    def _answer(self, offer: Offer) -> Picks | Reason:
        answer = self._search(offer)
        features = sorted({each.unsupported for each in offer if each.unsupported})
        if answer is CANNOT_ALLOCATE and features:
            if_supported = self._search(tuple(each._replace(unsupported="") for each in offer))
            if not isinstance(if_supported, Reason):
                lacking = " or ".join(features)
                text = f"{answer.text} (Berth does not hand out devices with {lacking})"
                return answer._replace(text=text)
        return answer

    def _search(self, offer: Offer) -> Picks | Reason:
        self._allowance.spend(_STEPS_TO_START)
        search = Search(self._demand, offer)
        try:
            picks = search.run()
        except AllocationError as error:
            return Reason(str(error), lifted_by=_LIFTED_BY, aborts=True)
        except TooLongError:
            return TIMED_OUT
        finally:
            self._allowance.left -= search.steps
        return CANNOT_ALLOCATE if picks is None else picks


def _renumbered(offer: Offer) -> Offer:
    """A constraint asks only which values are equal, so nodes with other values are alike."""
    numbers: dict[Hashable, int | None] = {None: None}
    return tuple(
        each._replace(values=tuple([numbers.setdefault(v, len(numbers)) for v in each.values]))
        for each in offer
    )
