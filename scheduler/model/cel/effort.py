"""The most that one evaluation can cost, told from the expression and the limits of its inputs.

The runtime limits only the turns of loops, and cannot be interrupted. So whatever could exhaust
memory, or stall, must be refused before it runs.
"""

import re
from collections.abc import Mapping
from math import prod

from scheduler.model.cel import sizes, syntax
from scheduler.model.cel.sizes import NOTHING, SLOT, Size
from scheduler.model.protobuf import Message, decode

MAX_BYTES = 2**27  # read and made
_MAX_RANGE, _MAX_REPEATS = 10**6, 1000  # the runtime's own limits
_PATTERN_TAKERS = (b"matches", b"find", b"findAll")
_PER_STATE, _PER_UNICODE_CLASS = 200, 2**20  # the time to compile one, as bytes
_NUMERIC = {1, 2, 3, 4}  # of the primitive types: bool, int, uint and double

_Scope = Mapping[str, Size]


class RefusedError(Exception):
    def __init__(self, problem: str, offset: int) -> None:
        super().__init__(problem)
        self.offset = offset


class Effort:
    """Raises RefusedError at the part of a checked expression that takes it over the limit."""

    def __init__(self, serialised: bytes, inputs: _Scope) -> None:
        checked = decode(decode(serialised)[2][0])
        self.bytes = 0
        self.patterns: list[tuple[str, str, int]] = []  # function, pattern and offset
        self._turns = 1
        self._offsets = {e[1][0]: sum(e[2]) for e in map(decode, decode(checked[5][0])[4])}
        self._numeric = {
            entry[1][0]
            for entry in map(decode, checked[3])
            if any(_NUMERIC.intersection(decode(each)[3]) for each in entry[2])
        }
        self._size(checked[4][0], inputs)

    def _size(self, expression: bytes, scope: _Scope) -> Size:
        node = decode(expression)
        kind, number = max(node), node[2][0]
        parts, offset = decode(node[kind][0]), self._offsets.get(number, 0)
        work = 0
        if kind == syntax.CONSTANT:
            size = sizes.flat(sum(map(len, parts[6] + parts[7])))
        elif kind == syntax.NAME:  # or a type's
            size = scope.get(parts[1][0].decode().removeprefix("."), NOTHING)
        elif kind == syntax.SELECT:
            size = self._size(parts[1][0], scope).inner
        elif kind == syntax.CALL:
            size, work = self._call(parts[2][0], parts[1] + parts[3], scope, offset)
        elif kind == syntax.LOOP:
            size = self._loop(parts, scope)
        else:
            entries = map(decode, parts[2]) if kind == syntax.MAP else ()
            inside = [side for e in entries for side in e[3] + e[4]]
            inside += parts[1] if kind == syntax.LIST else []
            size = sizes.collection([self._size(each, scope) for each in inside])
        if number in self._numeric:
            size = NOTHING
        elif kind == syntax.CALL and parts[2][0] not in (*syntax.LOOKUPS, b"_?_:_"):
            work += size.total
        self.bytes += self._turns * (SLOT + work)
        if max(self.bytes, size.total) > MAX_BYTES:
            problem = f"with the largest inputs, it could handle over {MAX_BYTES >> 20} MiB"
            raise RefusedError(f"{problem}; use fewer nested loops, or build less", offset)
        return size

    def _call(
        self, function: bytes, arguments: list[bytes], scope: _Scope, offset: int
    ) -> tuple[Size, int]:
        given = [self._size(each, scope) for each in arguments]
        if function == b"lists.range":
            count = syntax.integer_of(arguments[0])
            count = _MAX_RANGE if count is None else min(count, _MAX_RANGE)
            return Size(count, count * SLOT, NOTHING), 0
        work = sizes.work_of(function, given)
        if function in _PATTERN_TAKERS:
            if (pattern := syntax.text_of(arguments[1])) is None:
                raise RefusedError("a regular expression must be written out, in quotes", offset)
            self.patterns.append((function.decode(), pattern, offset))
            work = _matching(given[0], pattern)
        return sizes.result_of(function, given), work

    def _loop(self, parts: Message, scope: _Scope) -> Size:
        item, total = parts[1][0].decode(), parts[3][0].decode()
        over, start = self._size(parts[2][0], scope), self._size(parts[4][0], scope)
        if item == syntax.BIND:
            return self._size(parts[7][0], {**scope, total: start})
        outer, inside = self._turns, {**scope, item: over.inner, total: NOTHING}
        self._turns = min(outer * over.length, syntax.MAX_TURNS)
        self._size(parts[5][0], inside)
        added = self._size(parts[6][0], inside)  # a macro only ever appends to its result
        turns = min(over.length, syntax.MAX_TURNS)
        built = Size(added.length * turns, added.total * turns, added.item)
        self.bytes += self._turns * built.length * SLOT // 2  # each turn copies the list so far
        self._turns = outer
        return self._size(parts[7][0], {**scope, total: built})


def _matching(text: Size, pattern: str) -> int:
    """RE2 compiles the pattern at each call, and may then have all of its states alive."""
    counts = [max(1, int(count)) for count in re.findall(r"(\d{1,4}),?\}", pattern)]
    copies = min(prod(counts), _MAX_REPEATS)
    states = len(pattern) * copies if "){" in pattern else len(pattern) + sum(counts)
    classes = len(re.findall(r"\\[pP]", pattern)) * copies
    return (text.total + _PER_STATE) * (1 + states) + classes * _PER_UNICODE_CLASS
