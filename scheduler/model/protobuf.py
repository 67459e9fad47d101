"""Protocol buffers without a schema: the values of each field, by its number."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

Message = defaultdict[int, list[Any]]

_HAS_LENGTH = 2


def decode(data: bytes) -> Message:
    fields: Message = defaultdict(list)
    at = 0
    while at < len(data):
        tag, at = _varint(data, at)
        value, at = (8, at) if tag & 7 == 1 else _varint(data, at)
        if tag & 7:  # that was a length
            fields[tag >> 3].append(data[at : at + value])
            at += value
        else:
            fields[tag >> 3].append(value)
    return fields


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


def encode(fields: Mapping[int, list[Any]]) -> bytes:
    """Only of integers and of fields that have a length."""
    parts = []
    for number, values in fields.items():
        for value in values:
            if isinstance(value, int):
                parts += [_as_varint(number << 3), _as_varint(value)]
            else:
                parts += [_as_varint(number << 3 | _HAS_LENGTH), _as_varint(len(value)), value]
    return b"".join(parts)


def _as_varint(value: int) -> bytes:
    septets = [value >> shift & 0x7F for shift in range(0, value.bit_length() or 1, 7)]
    return bytes([each | 0x80 for each in septets[:-1]] + septets[-1:])
