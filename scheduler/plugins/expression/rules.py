"""A filter and a score, as a configuration gives them."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scheduler.framework.change import Changed
from scheduler.framework.plugin import ArgumentError, Reason
from scheduler.model.cel import CelError
from scheduler.model.labels import is_label_key
from scheduler.model.text import printable
from scheduler.plugins.expression.formula import Failure, Formula, Values
from scheduler.state.arrays import Mask
from scheduler.state.rows import Rows

log = logging.getLogger(__name__)

MAX_MESSAGE, MAX_WEIGHT = 200, 1_000_000
_MAX_ERRORS = 3  # told apart in one refusal, since each node may have its own
_MAX_RAW = 1e300  # so that the difference of two scores is finite


@dataclass(frozen=True)
class Rule:
    expression: str
    name: str | None = None
    formula: Formula = field(init=False, repr=False, compare=False)

    def _compile(self, types: tuple[str, ...], convert: Callable[[Any], Any]) -> None:
        if self.name is not None and not is_label_key(self.name):
            raise ArgumentError("name", "must be written like a label's key, such as gpu-memory")
        try:
            object.__setattr__(self, "formula", Formula(self.expression, types, convert))
        except CelError as error:
            raise ArgumentError("expression", printable(str(error))) from None


@dataclass(frozen=True)
class Filter(Rule):
    message: str | None = None

    def __post_init__(self) -> None:
        if self.message is not None and not 0 < len(self.message.strip()) <= MAX_MESSAGE:
            raise ArgumentError("message", f"must have 1 to {MAX_MESSAGE} characters")
        self._compile(("bool",), _verdict)

    def refusals(self, name: str, key: Values, rows: Rows) -> Iterator[tuple[Reason, Mask]]:
        results, places = self.formula.over(key, rows)
        has_load = self.formula.inputs.has_load
        # Nothing says that less load is what it wants, so a pod's arrival may lift it too.
        lifted_by = Changed.NODE | Changed.POD if has_load else Changed.NODE
        if self.formula.inputs.has_images:
            lifted_by |= Changed.IMAGES
        distinct = dict.fromkeys(results)
        if False in distinct:
            text = " ".join((self.message or f"node(s) didn't satisfy the rule {name}").split())
            refused = np.array([each is False for each in results])
            yield Reason(printable(text), has_load, lifted_by), refused[places]
        failures = [each for each in distinct if isinstance(each, Failure)]
        groups = [(each.text, {each}) for each in failures[:_MAX_ERRORS]]
        if rest := set(failures[_MAX_ERRORS:]):
            groups.append(("other errors", rest))
        for text, group in groups:
            failed = np.array([each in group for each in results])
            reason = Reason(
                f"node(s) couldn't be judged by the rule {name} ({text})", False, lifted_by
            )
            yield reason, failed[places]


@dataclass(frozen=True)
class Score(Rule):
    weight: float = 1.0
    _failures: Iterator[int] = field(
        init=False, repr=False, compare=False, default_factory=lambda: count(1)
    )

    def __post_init__(self) -> None:
        if not 0 < abs(self.weight) <= MAX_WEIGHT:
            raise ArgumentError("weight", f"must be from -{MAX_WEIGHT} to {MAX_WEIGHT}, and not 0")
        self._compile(("int", "uint", "double"), _rating)

    def ratings(self, name: str, key: Values, rows: Rows) -> NDArray[np.float64]:
        """Higher is better, whatever the sign of the weight. NaN where it fails."""
        results, places = self.formula.over(key, rows)
        if failure := next((each for each in results if isinstance(each, Failure)), None):
            self._report(name, failure)
            results = [None if isinstance(each, Failure) else each for each in results]
        ratings: NDArray[np.float64] = np.array(results, np.float64)[places]
        return ratings if self.weight > 0 else -ratings

    def _report(self, name: str, failure: Failure) -> None:
        number = next(self._failures)
        if number.bit_count() == 1:  # ever more seldom
            text = "Expression: the score %s gives no points where it fails: %s (failure %d)"
            log.warning(text, name, failure.text, number)


def _verdict(result: object) -> bool:
    if not isinstance(result, bool):
        raise CelError("its result is neither true nor false")
    return result


def _rating(result: object) -> float:
    if isinstance(result, bool) or not isinstance(result, int | float):
        raise CelError("its result is not a number")
    if not abs(result) <= _MAX_RAW:
        raise CelError(f"its result is {result}")
    return float(result)
