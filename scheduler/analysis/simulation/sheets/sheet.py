"""Finding the table in a file: its separator, its header and its rows."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple, NoReturn, TypeVar

from scheduler.analysis.simulation.sheets.columns import Column, Field, read_header
from scheduler.config.findings import quote
from scheduler.model.errors import BerthError

T = TypeVar("T")

MAX_COLUMNS = 256
_LINES_ABOVE_HEADER = 30
_LONGEST_HEADER = 16_384
_SEPARATORS = ",;\t|"
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)


class Row(NamedTuple):
    line: int
    cells: tuple[str, ...]  # of the columns that are used, in their order


class Sheet:
    def __init__(self, text: str, source: str, fields: tuple[Field, ...], max_rows: int) -> None:
        self.source = source
        lines = io.StringIO(text, newline=None)
        top = list(islice(lines, _LINES_ABOVE_HEADER))
        self._header_line, self.separator, header = self._find_header(top, fields)
        if len(header) > MAX_COLUMNS:
            self.refuse(self._header_line, f"more than the limit of {MAX_COLUMNS} columns")
        self._columns: dict[str, tuple[int, Column]] = {}
        for position, column in enumerate(read_header(header, fields)):
            _, first = self._columns.setdefault(column.field.name, (position, column))
            if first is not column:
                both = f"{quote(first.header)} and {quote(column.header)}"
                self.refuse(self._header_line, f"{both} both give the {column.field.name}")
        used = [column.at for column in self.columns]
        self.unused = [c.strip() for at, c in enumerate(header) if c.strip() and at not in used]
        lines.seek(sum(map(len, top[: self._header_line])))
        self.rows = list(islice(self._read_rows(lines, header, used), max_rows + 1))
        if len(self.rows) > max_rows:
            raise BerthError(f"{source} has more than the limit of {max_rows:,} rows")
        if not self.rows:
            raise BerthError(f"{source} has no rows under its header")

    @property
    def columns(self) -> list[Column]:
        return [column for _, column in self._columns.values()]

    def column(self, name: str) -> Column | None:
        return self._columns[name][1] if name in self._columns else None

    def texts(self, name: str) -> list[str]:
        """A cell for each row. They are empty if there is no such column."""
        if name not in self._columns:
            return [""] * len(self.rows)
        position = self._columns[name][0]
        return [row.cells[position] for row in self.rows]

    def values(self, name: str, parse: Callable[[str], T]) -> list[T | None]:
        """None for an empty cell. `parse` raises a ValueError whose text follows the cell's."""
        texts = self.texts(name)
        parsed: dict[str, T | None] = {"": None}
        for index, text in enumerate(texts):
            if text not in parsed:
                try:
                    parsed[text] = parse(text)
                except ValueError as error:
                    self.refuse_cell(index, name, f"{quote(text)} {error}")
        return [parsed[text] for text in texts]

    def notes(self) -> list[str]:
        named = ", ".join(dict.fromkeys(self.unused))
        return [f"Columns of {self.source} that are not used: {named}."] if named else []

    def refuse(self, line: int, problem: str) -> NoReturn:
        raise BerthError(f"{self.source}, line {line}: {problem}")

    def refuse_cell(self, index: int, name: str, problem: str) -> NoReturn:
        column = self._columns[name][1]
        where = f"line {self.rows[index].line}, column {column.at + 1} ({column.header})"
        raise BerthError(f"{self.source}, {where}: {problem}")

    def _find_header(self, top: list[str], fields: tuple[Field, ...]) -> tuple[int, str, list[str]]:
        """The line that names the most columns, a resource among them."""
        declared = re.fullmatch(r'"?sep=([^\w "\n])"?\W*', top[0] if top else "", re.IGNORECASE)
        best, most = None, 0
        for number, line in enumerate(top, 1):
            for separator in declared[1] if declared else _SEPARATORS:
                reader = csv.reader([line], delimiter=separator, skipinitialspace=True)
                cells = next(reader, []) if len(line) <= _LONGEST_HEADER else []
                columns = read_header(cells[: MAX_COLUMNS + 1], fields)
                if len(columns) > most and any(each.field.is_resource for each in columns):
                    best, most = (number, separator, cells), len(columns)
        if best is None:
            raise BerthError(
                f"{self.source} has no header in its first {_LINES_ABOVE_HEADER} lines: "
                "expected a row such as name,cpu,memory"
            )
        return best

    def _read_rows(self, lines: Iterator[str], header: list[str], used: list[int]) -> Iterator[Row]:
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        names = [cell.strip() for cell in header]
        width = max(at for at, name in enumerate(names) if name) + 1
        next_line = self._header_line + 1
        try:
            for raw in reader:
                line, next_line = next_line, self._header_line + 1 + reader.line_num
                cells = [cell.strip() for cell in raw]
                first = next(filter(None, cells), "")
                if not first or cells == names or (first[0] == "#" and not any(cells[1:])):
                    continue
                if any(cells[width:]):
                    hint = f"put quotes around a value that has {quote(self.separator)} in it"
                    self.refuse(line, f"more cells than the header's {width}; {hint}")
                if len(cells) == 1 < width:
                    self.refuse(line, f"one cell, but the header has {width}")
                if _TOTAL.fullmatch(first):
                    self.refuse(line, f"{quote(first)} looks like a row of totals; remove it")
                cells += [""] * (width - len(cells))
                yield Row(line, tuple([cells[at] for at in used]))
        except csv.Error as error:
            self.refuse(next_line, f"not CSV ({error}); look for a stray quote")
