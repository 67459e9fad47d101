"""Lengths of time and moments, as seconds."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

from scheduler.analysis.simulation.sheets.columns import SECONDS
from scheduler.analysis.simulation.sheets.quantities import Numbers
from scheduler.analysis.simulation.sheets.sheet import Sheet

MAX_SECONDS = 4e9  # 126 years, which takes in seconds since 1970

_LONGEST_TEXT = 64
_PART = re.compile(r"([0-9][0-9.,]*\s*[a-zA-Z]+),?\s*")
_CLOCK = re.compile(r"([0-9]{1,6}):([0-5][0-9])(?::([0-5][0-9](?:[.,][0-9]+)?))?(?:\s*([AP])M)?")
_DATE_AND_REST = re.compile(
    r"(?:[A-Z]+DAY,?\s+|(?:MON|TUE|WED|THU|FRI|SAT|SUN),?\s+)?(.+?)"
    r"(?:(?:,?\s+|T)([0-9]{1,2}:[0-9:.,]+(?:\s*[AP]M)?)\s*(Z|UTC|GMT|[-+][0-9]{2}:?[0-9]{2})?)?"
)
_YEAR_LAST = re.compile(r"([0-9]{1,2})([-/.])([0-9]{1,2})\2([0-9]{4}|[0-9]{2})")
_YEAR_FIRST = re.compile(r"([0-9]{4})([-/.])([0-9]{1,2})\2([0-9]{1,2})")
_WITH_NAMES = tuple(
    order.format(month=month, year=year)
    for order in ("%d {month} {year}", "{month} %d {year}")
    for month in ("%b", "%B")
    for year in ("%Y", "%y")
)


class Moment(NamedTuple):
    seconds: float
    is_date: bool


class Times:
    def __init__(self, sheet: Sheet, numbers: Numbers) -> None:
        self._sheet, self._numbers = sheet, numbers

    def length(self, unit: str, text: str) -> float:
        """`unit` is the header's."""
        clock = _CLOCK.fullmatch(text)
        if clock and clock[3] is None:
            raise ValueError("could be hours and minutes, or minutes and seconds; write 1h30m")
        seconds = self._seconds(unit, text)
        if seconds is None:
            raise ValueError("is not a duration such as 90, 1h30m or 01:30:00")
        return seconds

    def moment(self, unit: str, text: str) -> Moment:
        if not unit and text.isdecimal() and len(text) < 10:  # the usual, and quick
            return Moment(float(text), is_date=False)
        if len(text) <= _LONGEST_TEXT and (date := self._date(text.upper())) is not None:
            return Moment(date, is_date=True)
        seconds = self._seconds(unit, text)
        if seconds is None:
            raise ValueError("is not a time such as 90, 1h30m or 2025-04-03 09:30:00")
        return Moment(seconds, is_date=False)

    def _seconds(self, default_unit: str, text: str) -> float | None:
        if len(text) > _LONGEST_TEXT:
            return None
        if clock := _CLOCK.fullmatch(text.upper()):
            return _since_midnight(clock)
        parts = _PART.findall(text)
        seconds = 0.0
        for part in parts if len(parts) > 1 and not _PART.sub("", text) else [text]:
            number, unit = self._numbers.split(part) or (0, "none")
            scale = SECONDS.get(unit.lower() or default_unit or "s")
            if scale is None or number < 0:
                return None
            seconds += float(number) * scale
        if seconds > MAX_SECONDS:
            raise ValueError(
                "is more than 126 years; if it is in milliseconds, put (ms) in the header"
            )
        return seconds

    def _date(self, text: str) -> float | None:
        """UTC, unless it gives a zone."""
        match = None if text.isdecimal() else _DATE_AND_REST.fullmatch(text)
        if match is None or (day := self._day(match[1])) is None:
            return None
        clock = _CLOCK.fullmatch(match[2] or "0:00")
        if clock is None or int(clock[1]) > 24:
            return None
        zone = match[3].replace(":", "") if match[3] and match[3][0] in "+-" else "+0000"
        ahead = int(zone[:3]) * 3600 + int(zone[0] + zone[3:]) * 60
        return day.replace(tzinfo=UTC).timestamp() + _since_midnight(clock) - ahead

    def _day(self, text: str) -> datetime | None:
        if match := _YEAR_FIRST.fullmatch(text):
            year, month, day = map(int, match.group(1, 3, 4))
        elif match := _YEAR_LAST.fullmatch(text):
            month, day, year = map(int, match.group(1, 3, 4))
            year += 2000 * (year < 100)
            if match[2] == "." or self._is_day_first(month, day, year):
                month, day = day, month
        else:
            for form in _WITH_NAMES if re.search("[A-Z]{3}", text) else ():
                with suppress(ValueError):
                    return datetime.strptime(re.sub(r"[-,./\s]+", " ", text), form)
            return None
        try:
            return datetime(year, month, day)
        except ValueError:
            raise ValueError("is not a day of the calendar") from None

    def _is_day_first(self, first: int, second: int, year: int) -> bool:
        if first > 12 or second > 12 or first == second:
            return first > 12
        if len(self._orders) != 1:
            one, other = f"{year}-{second:02}-{first:02}", f"{year}-{first:02}-{second:02}"
            raise ValueError(f"could be {one} or {other}; write one of those")
        return min(self._orders)

    @cached_property
    def _orders(self) -> set[bool]:
        """Whether the day comes first, by each date that can be read only one way."""
        texts = (text for name in ("arrival", "end") for text in self._sheet.texts(name))
        pairs = {(int(m[1]), int(m[3])) for m in map(_YEAR_LAST.match, texts) if m}
        return {first > 12 for first, second in pairs if max(first, second) > 12}


def _since_midnight(clock: re.Match[str]) -> float:
    hours = int(clock[1]) % 12 + 12 * (clock[4] == "P") if clock[4] else int(clock[1])
    return hours * 3600 + int(clock[2]) * 60 + float((clock[3] or "0").replace(",", "."))
