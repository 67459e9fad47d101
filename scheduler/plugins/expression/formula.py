"""One expression, evaluated once for all pods and nodes that agree in what it reads."""

import threading
import time
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from scheduler.model.cel import CelError
from scheduler.model.cel.checked import CheckedProgram
from scheduler.model.pod import Pod
from scheduler.model.text import printable
from scheduler.plugins.expression.fields import AMOUNTS, OF_POD, VARIABLES, Read, TooLarge
from scheduler.plugins.expression.inputs import Inputs
from scheduler.state.arrays import Ints
from scheduler.state.lazy import Lazy
from scheduler.state.rows import Rows

MAX_LENGTH = 2048
# For one pod, in the thread's CPU time. A usual evaluation takes far less than it adds.
MAX_SECONDS, SECONDS_PER_EVALUATION = 1.0, 0.0001
_MAX_QUESTIONS, _MAX_RESULTS = 256, 16_384
_FEW_ROWS = 32  # not worth grouping

Values = tuple[Hashable, ...]


class Failure(NamedTuple):
    text: str


_GIVEN_UP = Failure(f"it ran too long: all nodes together may take about {MAX_SECONDS:g} s")


@dataclass(eq=False, slots=True)
class _Question:
    """What is left of the expression once the pod is known."""

    data: dict[str, Any]
    reads: tuple[Read, ...]
    failure: Failure | None  # on every node


class Formula:
    def __init__(self, source: str, types: tuple[str, ...], convert: Callable[[Any], Any]) -> None:
        """`convert` checks each result, and may raise a CelError, as this does."""
        if len(source) > MAX_LENGTH:
            raise CelError(f"it is longer than {MAX_LENGTH} characters")
        self._program = CheckedProgram(source, VARIABLES, OF_POD)
        if (found := self._program.result_type) not in (*types, "dyn"):
            raise CelError(f"its result must be {' or '.join(types)}, not {found}")
        self.inputs = Inputs(self._program)
        self._convert = convert
        self._questions: Lazy[Values, _Question] = Lazy(self._question, _MAX_QUESTIONS)
        self._results: dict[tuple[_Question, Values], Any] = {}
        self._lock = threading.Lock()

    def key(self, pod: Pod) -> Values:
        return tuple([read(pod) for read in self.inputs.of_pod])

    def over(self, key: Values, rows: Rows) -> tuple[list[Any], Ints]:
        """Results or Failures, and each row's place among them. A row with no node has None."""
        question, nodes = self._questions[key], rows.cluster.nodes
        sources = [_column(read, rows) for read in question.reads]
        columns = [rows.take(nodes.present), *(column for column, _ in sources)]
        if rows.size > _FEW_ROWS:
            firsts, places = _groups(columns)
            columns = [column[firsts] for column in columns]
        else:
            places = np.arange(rows.size)
        present, *values = [column.tolist() for column in columns]
        for at, (_, meanings) in enumerate(sources):
            if meanings:
                values[at] = [meanings[code] for code in values[at]]
        kinds = zip(*values, strict=True) if values else [()] * len(present)
        with self._lock:
            answers = self._answers(question, zip(present, kinds, strict=True))
        return answers or [question.failure if each else None for each in present], places

    def _answers(self, question: _Question, kinds: Iterable[tuple[bool, Values]]) -> list[Any]:
        """Empty if it fails everywhere. Giving up is final, so that later calls agree."""
        answers, results, deadline = [], self._results, None
        for is_present, kind in kinds:
            if question.failure:
                return []
            result = results.get((question, kind)) if is_present else None
            if result is None and is_present:
                now = time.thread_time()
                deadline = (deadline or now + MAX_SECONDS) + SECONDS_PER_EVALUATION
                if now > deadline:
                    question.failure = _GIVEN_UP
                    return []
                if len(results) >= _MAX_RESULTS:
                    results.clear()
                result = results[question, kind] = self._evaluate(question, kind)
            answers.append(result)
        return answers

    def _question(self, key: Values) -> _Question:
        try:
            data = _variables(self.inputs.of_pod, key, {})
        except CelError as error:
            return _Question({}, (), Failure(printable(str(error))))
        return _Question(data, self.inputs.of_node(data), None)

    def _evaluate(self, question: _Question, kind: Values) -> Any:
        data: dict[str, Any] = question.data | {name: {} for name in self.inputs.keyed_fields}
        try:
            return self._convert(self._program.evaluate(_variables(question.reads, kind, data)))
        except CelError as error:
            return Failure(printable(str(error)))


def _variables(reads: tuple[Read, ...], values: Values, data: dict[str, Any]) -> dict[str, Any]:
    for read, value in zip(reads, values, strict=True):
        if isinstance(value, TooLarge):
            raise CelError(value.problem)
        read.put(value, data)
    return data


def _column(read: Read, rows: Rows) -> tuple[Ints, list[Hashable] | None]:
    """Amounts, or codes with the values that they stand for."""
    if amounts := AMOUNTS.get(read.field):
        return amounts(rows, read.entry or ""), None
    column = rows.cluster.nodes.column(read)
    return rows.take(column.codes), column.values


def _groups(columns: list[Any]) -> tuple[Ints, Ints]:
    """One row of each set that is equal in all columns, and each row's place among those."""
    order = np.lexsort(columns)
    starts = np.zeros(len(order), np.bool_)
    starts[0] = True
    for column in columns:
        ordered = column[order]
        starts[1:] |= ordered[1:] != ordered[:-1]
    places = np.empty(len(order), np.int64)
    places[order] = np.cumsum(starts) - 1
    return order[starts], places
