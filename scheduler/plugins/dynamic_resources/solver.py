"""One demand's answer to each offer, searched for once."""

from itertools import islice

from scheduler.framework.change import Changed
from scheduler.framework.plugin import Reason
from scheduler.plugins.dynamic_resources.budget import Allowance
from scheduler.plugins.dynamic_resources.candidates import AllocationError
from scheduler.plugins.dynamic_resources.demand import Demand
from scheduler.plugins.dynamic_resources.offers import Offer
from scheduler.plugins.dynamic_resources.search import Picks, Search, TooLongError
from scheduler.plugins.dynamic_resources.traits import numbered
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
        if self._demand.attributes:
            self._allowance.spend(2 * len(offer))
            offer = _renumbered(offer)
        return self._answers[offer]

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
    numbers = iter(numbered([value for each in offer for value in each.values]))
    return tuple(each._replace(values=tuple(islice(numbers, len(each.values)))) for each in offer)
