"""An expression whose names, types and cost are all checked before it first runs."""

import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from scheduler.model.cel.effort import Effort, RefusedError
from scheduler.model.cel.functions import with_own_names
from scheduler.model.cel.program import UNDECLARED, CelError, Program, environment_of, explain
from scheduler.model.cel.reading import Reading
from scheduler.model.cel.sizes import Size

_POSITION = re.compile(r"<input>:(\d+):(\d+)")
_RENAMED = re.compile(r"(?<=[iI]ndexOf)_(?=\s*[('])")


class Variable(NamedTuple):
    type: str  # such as "map string int"
    size: Size  # the caller gives it nothing larger


class CheckedProgram(Program):
    """Each field is a variable with a dotted name, so that the type checker knows of it."""

    def __init__(
        self, source: str, variables: Mapping[str, Variable], known: Collection[str]
    ) -> None:
        """`known` is as for a Reading."""
        self._source, self._names = with_own_names(source), tuple(variables)
        environment = environment_of(tuple((name, each.type) for name, each in variables.items()))
        try:
            self._compiled = environment.compile(self._source)
        except RuntimeError as error:
            raise self._mistake(str(error)) from None
        serialised = self._compiled.serialize()
        try:
            effort = Effort(serialised, {name: each.size for name, each in variables.items()})
        except RefusedError as error:
            raise self._at(error.offset, str(error)) from None
        for pattern in effort.patterns:
            self._try_pattern(*pattern)
        self.reading = Reading(serialised, self._names, known)
        self.result_type: str = self._compiled.return_type().name().lower()

    def error_near(self, *words: str, problem: str) -> CelError:
        """At the last word, where they first come in this order."""
        offset = 0
        for word in words:
            offset = max(offset, self._source.find(word, offset))
        return self._at(offset, problem)

    def _at(self, offset: int, problem: str) -> CelError:
        *above, line = self._source[:offset].split("\n")
        column = len(_RENAMED.sub("", line)) + 1
        return CelError(f"line {len(above) + 1}, column {column}: {_RENAMED.sub('', problem)}")

    def _mistake(self, message: str) -> CelError:
        if "recursion limit" in message:
            return CelError("it is nested more than 32 deep")
        problem = explain(message)
        if undeclared := UNDECLARED.match(problem):
            problem = self._unknown(undeclared[1])
        elif "overload" in problem and "int" in problem and "double" in problem:
            problem += "; convert with double() or int()"
        if (position := _POSITION.search(message)) is None:
            return CelError(problem)
        above = self._source.split("\n")[: int(position[1]) - 1]
        offset = sum(len(line) + 1 for line in above) + int(position[2]) - 1
        if undeclared and self._source[offset : offset + 1] == ".":  # the last of a dotted name
            offset = max(0, self._source.rfind(undeclared[1].rpartition(".")[0], 0, offset))
        return self._at(offset, problem)

    def _unknown(self, name: str) -> str:
        root = name.partition(".")[0]
        if fields := [
            each.partition(".")[2] for each in self._names if each.startswith(root + ".")
        ]:
            return f"{name} is not a field; {root} has {', '.join(fields)}"
        roots = dict.fromkeys(each.partition(".")[0] for each in self._names)
        return f"{name} is no known function or variable; the variables are {' and '.join(roots)}"

    def _try_pattern(self, function: str, pattern: str, offset: int) -> None:
        data: dict[str, Any] = {"given": {"pattern": pattern}}
        try:
            Program(f'"".{function}(given.pattern)', ("given",)).evaluate(data)
        except CelError as error:
            raise self._at(offset, str(error)) from None
