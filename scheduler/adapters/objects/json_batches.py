"""Splits JSON without building its objects: each stays a view of the file's bytes."""

import re
from collections.abc import Sequence

import msgspec
from msgspec import Raw

from scheduler.adapters.objects.batch import Batch, Wrapper, decode_wrapper, is_list
from scheduler.config.yaml_values import TOO_DEEP, FlawError

_BYTE = re.compile(r"(?:JSON is malformed: )?(.*) \(byte (\d+)\)")
_BRACKETS = re.compile(rb'(?:(?:[\[{]|"[^"]{0,100}"\s*:)\s*){100}')
_decode_values = msgspec.json.Decoder(Raw).decode_lines
_decode_array = msgspec.json.Decoder(list[Raw]).decode


class MalformedError(FlawError):
    """It may still be YAML."""


class _Lines:
    """Finds the line of a view by its text, going on from the last one found."""

    def __init__(self, data: bytes, views: Sequence[Raw], start: int = 0, line: int = 1) -> None:
        self._data, self._views = data, views
        self._origin = self._last = (-1, start, start, line)  # index, start, end and line

    def place(self, index: int) -> tuple[int, int]:
        last, start, end, line = self._last if self._last[0] <= index else self._origin
        for view in self._views[last + 1 : index + 1]:
            found = self._data.find(view, end)
            line += self._data.count(b"\n", start, found)
            start, end = found, found + len(view)
        self._last = (index, start, end, line)
        return start, line

    def __call__(self, index: int) -> int:
        return self.place(index)[1]


def json_batches(data: bytes) -> list[Batch]:
    try:
        if batch := _whole_list(data):
            return [batch]
        values = _decode_values(data)
    except RecursionError:
        deep = _BRACKETS.search(data)
        raise FlawError(_line(data, deep.start() if deep else 0), TOO_DEEP) from None
    except msgspec.DecodeError as error:
        if "truncated" in str(error):
            problem = "the JSON ends early, so the file is cut short or lacks a closing bracket"
            raise FlawError(_line(data, len(data) - 1), problem) from None
        at = _BYTE.match(str(error))
        line, problem = (_line(data, int(at[2])), at[1]) if at else (1, "unreadable")
        raise MalformedError(line, f"not valid JSON: {problem}") from None
    lines = _Lines(data, values)
    return [_batch(data, value, *lines.place(index)) for index, value in enumerate(values)]


def _whole_list(data: bytes) -> Batch | None:
    """The usual large file, in one pass."""
    try:
        wrapper = decode_wrapper(data)
    except msgspec.DecodeError:
        return None
    items = wrapper.items or []
    return Batch(wrapper, items, _Lines(data, items)) if is_list(wrapper) else None


def _batch(data: bytes, value: Raw, start: int, line: int) -> Batch:
    try:
        is_array = data[start : start + 1] == b"["
        wrapper = Wrapper(items=_decode_array(value)) if is_array else decode_wrapper(value)
    except msgspec.DecodeError:
        wrapper = Wrapper()
    if not is_list(wrapper):
        return Batch(Wrapper(), [value], lambda _: line)
    items = wrapper.items or []
    return Batch(wrapper, items, _Lines(data, items, start, line))


def _line(data: bytes, position: int) -> int:
    return data.count(b"\n", 0, position) + 1
