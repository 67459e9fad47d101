"""The columns of a trace that put its pods in gangs."""

from collections import Counter
from functools import partial
from typing import NamedTuple

from scheduler.analysis.simulation.sheets.quantities import Numbers
from scheduler.analysis.simulation.sheets.sheet import Sheet
from scheduler.config.findings import quote
from scheduler.model.gangs.membership import NAME, SIZE, parse_membership
from scheduler.model.gangs.wishes import MAX_SIZE


class Gang(NamedTuple):
    name: str
    size: int


def read_gangs(sheet: Sheet, numbers: Numbers, namespaces: list[str]) -> list[Gang | None]:
    """For each row. A size on one row holds for the whole gang."""
    keys = list(zip(namespaces, sheet.values("gang", _parse_gang), strict=True))
    sizes = sheet.values("size", partial(numbers.whole, least=1, most=MAX_SIZE))
    rows, given_at = Counter(keys), dict[tuple[str, str | None], int]()
    for index, (key, size) in enumerate(zip(keys, sizes, strict=True)):
        if size is None:
            continue
        if key[1] is None:
            sheet.refuse_cell(index, "size", "the row has a size, and no gang")
        if size != sizes[first := given_at.setdefault(key, index)]:
            problem = f"line {sheet.rows[first].line} gives this gang the size {sizes[first]:,}"
            sheet.refuse_cell(index, "size", problem)
    gangs, spelled = {}, dict[tuple[str, str], str]()
    for key, count in rows.items():
        if (name := key[1]) is not None:
            if (other := spelled.setdefault((key[0], name.lower().rstrip(".")), name)) != name:
                problem = f"{quote(name)} looks like the gang {quote(other)}; spell them alike"
                sheet.refuse_cell(keys.index(key), "gang", problem)
            size = (sizes[given_at[key]] if key in given_at else None) or count
            if size > MAX_SIZE:
                problem = f"{quote(name)} has more than the limit of {MAX_SIZE:,} members"
                sheet.refuse_cell(keys.index(key), "gang", problem)
            gangs[key] = Gang(name, size)
    return list(map(gangs.get, keys))


def _parse_gang(text: str) -> str:
    try:
        parse_membership("", {}, {NAME: text, SIZE: "1"}, None)
    except ValueError:
        raise ValueError("is not a name: at most 253 letters, digits, dots and dashes") from None
    return text
