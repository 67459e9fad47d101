"""Plain output, in kubectl's style. Control characters are spelled out, never sent."""

from collections.abc import Sequence

from scheduler.model.text import printable


def print_line(text: str = "") -> None:
    print(printable(text))


def print_table(rows: Sequence[Sequence[str]], indent: str = "") -> None:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print(indent + "  ".join(map(str.ljust, row, widths)).rstrip())


def print_json(value: object) -> None:
    """In ASCII, since JSON would let a terminal's 8-bit controls through."""
    import json

    import msgspec

    print(json.dumps(msgspec.to_builtins(value), indent=2))
