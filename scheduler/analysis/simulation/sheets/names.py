"""The cells that hold names and labels."""

import re

from scheduler.analysis.simulation.sheets.sheet import Sheet
from scheduler.config.findings import quote
from scheduler.model.labels import Requirement

_LONGEST_NAME = 253

Pairs = tuple[tuple[str, str], ...]


def parse_name(text: str) -> str:
    if len(text) > _LONGEST_NAME:
        raise ValueError(f"is longer than {_LONGEST_NAME} characters")
    return text


def parse_pairs(text: str) -> Pairs:
    """Labels, such as `disk=ssd team=red`."""
    pairs = {}
    for item in filter(None, re.split(r"[,;|\s]+", re.sub(r"\s?=\s?", "=", text))):
        key, equals, value = item.partition("=")
        if problem := Requirement(key, "In", (value,)).problem() if equals else "it has no =":
            raise ValueError(f"is not a list such as disk=ssd team=red: {problem}")
        pairs[key] = value
    return tuple(pairs.items())


def parse_label_value(text: str) -> str:
    if Requirement("key", "In", (text,)).problem():
        raise ValueError("is not a label value: at most 63 letters, digits, dots and dashes")
    return text


def refuse_repeats(sheet: Sheet, names: list[tuple[int, str]]) -> None:
    """Each name comes with the index of its row."""
    first: dict[str, int] = {}
    for index, name in names:
        if first.setdefault(name, index) != index:
            earlier = sheet.rows[first[name]].line
            sheet.refuse(sheet.rows[index].line, f"{quote(name)} is also on line {earlier}")
