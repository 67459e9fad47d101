"""Compiles and evaluates expressions. The runtime is large, so it is loaded on first use."""

import math
import re
import threading
import time
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from scheduler.model.cel.functions import FUNCTIONS, with_own_names
from scheduler.model.cel.reading import Reading

MAX_LENGTH = 10 * 1024  # as the API server allows a device selector
# The API server bounds only its own estimate of the cost, and the runtime counts only loops.
MAX_SECONDS = 0.25
_MAX_MESSAGE = 200
_TOO_LONG = f"it ran too long: one evaluation may take {MAX_SECONDS} s"

_STATUS = re.compile(r"^[A-Z_]+: (ERROR: <input>:\d+:\d+: )?| \[[A-Z_]+\]$")
UNDECLARED = re.compile(r"undeclared reference to '([^']+)'")
_MIXED_COMPARISON = re.compile(r"overload for '_[<>]=?_' applied to '\((u?int|double), ")


class CelError(Exception):
    """An expression cannot be compiled, or its evaluation failed."""


class TooLongError(CelError):
    """An evaluation was given up."""


class _Deadline(threading.local):
    """In the thread's own CPU time, so that a busy machine fails no expression."""

    at = math.inf

    def guard(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def guarded(*arguments: Any) -> Any:
            if time.thread_time() > self.at:
                raise ValueError(_TOO_LONG)
            return function(*arguments)

        return guarded


_deadline = _Deadline()


class Program:
    """Each variable is a map with text for keys. `values` has the form of special values."""

    def __init__(self, source: str, variables: tuple[str, ...]) -> None:
        if len(source) > MAX_LENGTH:
            raise CelError(f"it is longer than {MAX_LENGTH} characters")
        declared = tuple((name, "map string dyn") for name in variables)
        self._compiled = _compile(environment_of(declared), with_own_names(source))
        self.reading = Reading(self._compiled.serialize(), variables)

    def evaluate(self, data: Mapping[str, Any]) -> Any:
        _deadline.at = time.thread_time() + MAX_SECONDS
        try:
            result = self._compiled.eval(data=data)
            if time.thread_time() > _deadline.at:  # whatever an `||` made of the failure
                raise TooLongError(_TOO_LONG)
            # A failure comes back as a value, which is text and so would count as true.
            if result.type().name() == "ERROR":
                raise _failure(result.value())
            return result.plain_value()
        except RuntimeError as error:
            raise _failure(str(error)) from None
        except UnicodeDecodeError as error:  # the runtime's message may quote half a character
            raise _failure(error.object.decode(errors="replace")) from None

    def holds(self, data: Mapping[str, Any]) -> bool:
        result = self.evaluate(data)
        if not isinstance(result, bool):
            raise CelError("its result is neither true nor false")
        return result


def _compile(environment: Any, source: str) -> Any:
    try:
        return environment.compile(source)
    except RuntimeError as error:
        message = str(error)
    if names := UNDECLARED.findall(message):
        raise CelError(f"Berth's CEL lacks {', '.join(dict.fromkeys(names))}"[:_MAX_MESSAGE])
    if _MIXED_COMPARISON.search(message):  # such as 1 < 1.5, which only the type checker refuses
        return environment.compile(source, disable_check=True)
    raise CelError(explain(message))


def _failure(message: str) -> CelError:
    if "Iteration budget exceeded" in message:
        return TooLongError("it ran too long: its loops may take 10,000 turns in all")
    return CelError(explain(message))


def explain(message: str) -> str:
    return _STATUS.sub("", message.partition("\n")[0])[:_MAX_MESSAGE]


@cache
def environment_of(variables: tuple[tuple[str, str], ...]) -> Any:
    """Each variable comes with its type, such as "list map string int"."""
    try:
        from cel_expr_python import cel
        from cel_expr_python.ext import ext_bindings, ext_lists, ext_optional, ext_strings
    except ImportError as error:
        raise CelError(
            f"Berth has no CEL here ({error}). Install berth-scheduler[cel]; on Linux that needs "
            "glibc"
        ) from None

    def declare(name: str, index: int, signature: str, implementation: Any) -> Any:
        *parameters, result = (getattr(cel.Type, each.upper()) for each in signature.split())
        implementation = _deadline.guard(implementation)
        return cel.Overload(f"{name}/{index}", result, parameters, name[0] == ".", implementation)

    def type_of(first: str, *rest: str) -> Any:
        if first == "map":
            return cel.Type.Map(type_of(rest[0]), type_of(*rest[1:]))
        return cel.Type.List(type_of(*rest)) if rest else getattr(cel.Type, first.upper())

    return cel.NewEnv(
        variables={name: type_of(*words.split()) for name, words in variables},
        extensions=[
            ext_bindings.ExtBindings(),
            ext_lists.ExtLists(),
            ext_optional.ExtOptional(),
            ext_strings.ExtStrings(),
        ],
        functions=[
            cel.FunctionDecl(
                name.removeprefix("."),
                [declare(name, index, *each) for index, each in enumerate(overloads.items())],
            )
            for name, overloads in FUNCTIONS.items()
        ],
    )
