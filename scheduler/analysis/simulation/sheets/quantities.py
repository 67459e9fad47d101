"""Numbers and amounts, with a decimal point or a decimal comma, and with or without groups."""

import math
import re
from decimal import Decimal
from functools import cached_property, partial

from scheduler.analysis.simulation.sheets.columns import BYTES, MILLICORES, Column
from scheduler.analysis.simulation.sheets.sheet import Sheet
from scheduler.model.quantity import MAX_AMOUNT
from scheduler.model.requests import CPU

_GAP = (
    "[ '\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}]"
)
_AMOUNT = re.compile(
    rf"([-+]?)([0-9.,](?:[0-9.,]|{_GAP}(?=[0-9])){{0,40}})(?:[eE]([-+]?[0-9]{{1,2}}))?\s*([a-zA-Z]*)"
)
# By the decimal mark.
_DIGITS = {
    mark: re.compile(
        rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:(?:[{group}]|{_GAP})[0-9]{{3}})+)(?:[{mark}][0-9]*)?"
        rf"|[{mark}][0-9]+"
    )
    for mark, group in (".,", ",.")
}


def _readings(digits: str) -> dict[str, Decimal]:
    """By each decimal mark with which they make sense."""
    return {
        mark: Decimal(re.sub(f"[^0-9{mark}]", "", digits).replace(",", "."))
        for mark, syntax in _DIGITS.items()
        if syntax.fullmatch(digits)
    }


class Numbers:
    """1,500 and 1.500 are read as the sheet's other numbers show, or else refused."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet

    @cached_property
    def _marks(self) -> set[str]:
        sheet, marks = self._sheet, set[str]()
        numeric = (each.field for each in sheet.columns)
        for field in (each for each in numeric if each.units or each.is_resource):
            for match in filter(None, map(_AMOUNT.fullmatch, set(sheet.texts(field.name)))):
                if len(readings := _readings(match[2])) == 1:
                    marks.update(readings)
        return marks

    def split(self, text: str, *, is_whole: bool = False) -> tuple[Decimal, str] | None:
        """The number and the unit after it, or None if the text is no such thing."""
        if text.isdecimal() and len(text) < 20:
            return Decimal(text), ""
        match = _AMOUNT.fullmatch(text.replace("\N{MINUS SIGN}", "-"))
        if match is None or not (readings := _readings(match[2])):
            return None
        sign, digits, exponent, unit = match.groups()
        number = self._choose(digits, readings, is_whole).scaleb(int(exponent or 0))
        return -number if sign == "-" else number, unit

    def _choose(self, digits: str, readings: dict[str, Decimal], is_whole: bool) -> Decimal:
        small, large = min(readings.values()), max(readings.values())
        if small == large:
            return small
        if len(self._marks) == 1:
            return readings[min(self._marks)]
        if is_whole and small % 1:
            return large
        if self._sheet.separator == "," and "." in digits and not self._marks:
            return small
        raise ValueError(f"could be {small.normalize():f} or {large}; write one of those")

    def whole(self, text: str, least: int, most: int) -> int:
        number, unit = self.split(text, is_whole=True) or (Decimal(0), "none")
        if unit or not least <= number <= most or number % 1:
            raise ValueError(f"is not a whole number from {least:,} to {most:,}")
        return int(number)

    def amount(self, column: Column, text: str) -> int:
        """In the engine's units: millicores, bytes or items."""
        units = column.field.units
        if not units:
            return self.whole(text, 0, MAX_AMOUNT)
        example = "500m or 2" if units is MILLICORES else "512Mi or 4Gi"
        found = self.split(text, is_whole=units.get(column.unit) == 1)
        if found is None or found[0] < 0 or found[1].lower() not in ("", *units):
            raise ValueError(f"is not an amount such as {example}")
        number, unit = found
        if units is BYTES and unit == "m":
            raise ValueError("means thousandths of a byte to Kubernetes; write Mi or M")
        unit = unit.lower() or column.unit or ("cores" if column.field.name == CPU else "")
        if not unit and number:
            header = f"{column.field.name} (MiB)"
            raise ValueError(f"has no unit; write one, as in 512Mi, or name the column {header!r}")
        amount = math.ceil(number * int(units.get(unit, 1)))
        if amount >= MAX_AMOUNT:
            raise ValueError("is too large")
        return amount

    def resources(self) -> list[tuple[tuple[str, int], ...]]:
        """For each row, the amounts that are not zero."""
        sheet, by_column = self._sheet, []
        for column in (each for each in sheet.columns if each.field.is_resource):
            name = column.field.name
            amounts = sheet.values(name, partial(self.amount, column))
            by_column.append([(name, amount) for amount in amounts])
        found = []
        for row, cells in zip(sheet.rows, zip(*by_column, strict=True), strict=True):
            if all(amount is None for _, amount in cells):
                sheet.refuse(row.line, "no amount of any resource; write 0 if that is meant")
            found.append(tuple([(name, amount) for name, amount in cells if amount]))
        return found
