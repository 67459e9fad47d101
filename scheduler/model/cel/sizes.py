"""The most that a value can hold, and what each function makes of that."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from scheduler.model.cel.syntax import LOOKUPS

SLOT = 32  # bytes for a number, or for an item besides its content
_MAX_PRINTED = 1400  # a double at the highest precision that `format` takes
_MAX_CONVERTED = 320  # a quantity, or a number as text


class Size(NamedTuple):
    length: int  # bytes of a text, or items
    total: int  # bytes, with all that is inside
    item: "Size | None" = None  # covers keys too; None if only `total` bounds it

    @property
    def inner(self) -> "Size":
        return self.item or flat(self.total)


def flat(total: int) -> Size:
    """A text, or anything of which no more is known."""
    return Size(total, total)


NOTHING = Size(0, 0)


def either(sizes: Iterable[Size]) -> Size:
    some = [each for each in sizes if each != NOTHING]
    if len(some) < 2:
        return some[0] if some else NOTHING
    item = either(each.inner for each in some) if any(each.item for each in some) else None
    return Size(max(each.length for each in some), max(each.total for each in some), item)


def collection(items: list[Size]) -> Size:
    return Size(len(items), sum(SLOT + each.total for each in items), either(items))


def _joined(left: Size, right: Size) -> Size:
    item = either((left.inner, right.inner)) if left.item or right.item else None
    return Size(left.length + right.length, left.total + right.total, item)


def _pieces(text: Size, *_: Size) -> Size:
    return Size(text.length + 1, text.total + SLOT * (text.length + 1), text)


_Rule = Callable[..., Size]
_NO_LARGER = b"_?_:_ dyn or orValue value optional.of optional.ofNonZeroValue substring trim "
_NO_LARGER += b"lowerAscii upperAscii reverse charAt slice sort distinct @sortByAssociatedKeys"
_RESULTS: dict[bytes, _Rule] = {
    **dict.fromkeys(_NO_LARGER.split(), lambda *given: either(given)),
    **dict.fromkeys((*LOOKUPS, b"min", b"max", b"first", b"last"), lambda among, *_: among.inner),
    b"_+_": _joined,
    b"split": _pieces,
    b"findAll": _pieces,
    b"replace": lambda text, _, new, *__: flat(text.total + (text.total + 1) * new.total),
    b"join": lambda items, glue=NOTHING: flat(items.total + items.length * glue.total),
    b"format": lambda text, items: flat(text.total * _MAX_PRINTED + items.total * SLOT),
    b"strings.quote": lambda text: flat(2 * text.total + 2),
}
_SEARCHES = (b"contains", b"indexOf_", b"lastIndexOf_", b"split", b"replace")


def result_of(function: bytes, given: list[Size]) -> Size:
    if rule := _RESULTS.get(function):
        return rule(*given)
    return flat(sum(each.total for each in given) + _MAX_CONVERTED)


def work_of(function: bytes, given: list[Size]) -> int:
    """The bytes that a call may read."""
    if function in LOOKUPS:
        return given[1].total
    if function in (b"_?_:_", b"dyn"):
        return 0
    if function in (b"_==_", b"_!=_", b"startsWith", b"endsWith"):
        return min(each.total for each in given)
    if function == b"@in":
        return min(given[1].total, (SLOT + given[0].total) * given[1].length)
    if function in _SEARCHES:  # text is compared many bytes at a time
        return given[0].total * (1 + given[1].total // SLOT)
    total = sum(each.total for each in given)
    if function == b"distinct" or function.startswith(b"sets."):
        return total * min(each.length for each in given) + total
    return total * given[0].length.bit_length() if b"sort" in function else total
