"""The functions that Kubernetes adds to CEL and the runtime lacks."""

import re
from collections.abc import Callable, Hashable, Iterator
from itertools import pairwise
from typing import Any

from scheduler.model.cel import values
from scheduler.model.cel.patterns import find_all
from scheduler.model.cel.values import compare, from_nanos, nanos_of, release_of
from scheduler.model.quantity import NANOS

# The runtime lets nobody add to a function that it has, so calls of these two go to Berth's own.
_SEARCH_OR_TEXT = re.compile(
    r"""//[^\n]*|[rR][bB]?(\"{3}|'{3}|["']).*?\1|(\"{3}|'{3}|["'])(?:\\.|[^\\])*?\2"""
    r"|\b(indexOf|lastIndexOf)(?=\s*\()",
    re.DOTALL,
)


def with_own_names(source: str) -> str:
    return _SEARCH_OR_TEXT.sub(lambda match: match[0] + "_" * bool(match[3]), source)


def _succeeds(function: Callable[..., object]) -> Callable[..., bool]:
    def succeeds(*arguments: object) -> bool:
        try:
            function(*arguments)
        except ValueError:
            return False
        return True

    return succeeds


def _same(left: object, right: object) -> bool:
    return left == right and isinstance(left, bool) == isinstance(right, bool)


def _places(items: list[Any], wanted: object) -> list[int]:
    return [index for index, item in enumerate(items) if _same(item, wanted)]


def _contains(items: list[Any], wanted: list[Any]) -> bool:
    return all(_found(items, wanted))


def _found(items: list[Any], wanted: list[Any]) -> Iterator[bool]:
    """Whether each is among the items. Only lists and maps need a search."""
    plain = {_tagged(each) for each in items if isinstance(each, Hashable)}
    others = [each for each in items if not isinstance(each, Hashable)]
    for each in wanted:
        yield (isinstance(each, Hashable) and _tagged(each) in plain) or each in others


def _tagged(item: Hashable) -> tuple[bool, Hashable]:
    return isinstance(item, bool), item


def _ordered(items: list[Any]) -> list[Any]:
    """As bytes, quantities and versions would compare in the wrong order."""
    if any(isinstance(item, bytes | bytearray) for item in items):
        raise ValueError("no such overload: these values have no order")
    return items


def _offset(text: str, offset: int) -> int:
    if not 0 <= offset <= len(text):
        raise ValueError(f"index out of range: {offset}")
    return offset


_IN_A_LIST = [f"list {item} int" for item in ("bool", "int", "double", "string", "bytes")]

# A method's name starts with a dot. A signature lists the receiver, the parameters and the result.
FUNCTIONS: dict[str, dict[str, Callable[..., Any]]] = {
    "quantity": {"string bytes": values.quantity},
    "isQuantity": {"string bool": _succeeds(values.quantity)},
    "sign": {"bytes int": lambda amount: compare(amount, from_nanos(0))},
    ".isInteger": {"bytes bool": _succeeds(values.as_integer)},
    ".asInteger": {"bytes int": values.as_integer},
    ".asApproximateFloat": {"bytes double": lambda amount: nanos_of(amount) / NANOS},
    ".add": {
        "bytes bytes bytes": lambda left, right: from_nanos(nanos_of(left) + nanos_of(right)),
        "bytes int bytes": lambda left, right: from_nanos(nanos_of(left) + right * NANOS),
    },
    ".sub": {
        "bytes bytes bytes": lambda left, right: from_nanos(nanos_of(left) - nanos_of(right)),
        "bytes int bytes": lambda left, right: from_nanos(nanos_of(left) - right * NANOS),
    },
    "semver": dict.fromkeys(("string bytes", "string bool bytes"), values.semver),
    "isSemver": dict.fromkeys(("string bool", "string bool bool"), _succeeds(values.semver)),
    ".major": {"bytes int": lambda version: release_of(version)[0]},
    ".minor": {"bytes int": lambda version: release_of(version)[1]},
    ".patch": {"bytes int": lambda version: release_of(version)[2]},
    ".compareTo": {"bytes bytes int": compare},
    ".isGreaterThan": {"bytes bytes bool": lambda left, right: compare(left, right) > 0},
    ".isLessThan": {"bytes bytes bool": lambda left, right: compare(left, right) < 0},
    ".isSorted": {"list bool": lambda items: all(a <= b for a, b in pairwise(_ordered(items)))},
    ".sum": {"list dyn": lambda items: sum(items[1:], items[0]) if items else 0},
    ".min": {"list dyn": lambda items: min(_ordered(items))},
    ".max": {"list dyn": lambda items: max(_ordered(items))},
    ".indexOf_": {
        **dict.fromkeys(_IN_A_LIST, lambda items, item: min(_places(items, item), default=-1)),
        "string string int": str.find,
        "string string int int": lambda text, part, start: text.find(part, _offset(text, start)),
    },
    ".lastIndexOf_": {
        **dict.fromkeys(_IN_A_LIST, lambda items, item: max(_places(items, item), default=-1)),
        "string string int": str.rfind,
        "string string int int": lambda text, part, last: text.rfind(
            part, 0, _offset(text, last) + len(part)
        ),
    },
    "sets.contains": {"list list bool": _contains},
    "sets.equivalent": {"list list bool": lambda a, b: _contains(a, b) and _contains(b, a)},
    "sets.intersects": {"list list bool": lambda a, b: any(_found(a, b))},
    ".find": {"string string string": lambda text, pattern: "".join(find_all(text, pattern, 1))},
    ".findAll": dict.fromkeys(("string string list", "string string int list"), find_all),
}
