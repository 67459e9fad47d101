"""Protocol buffers without a schema: the values of each field, by its number."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

Message = defaultdict[int, list[Any]]

_VARINT, _HAS_LENGTH = 0, 2
_FIXED_LENGTHS = {1: 8, 5: 4}  # by wire type
_MAX_VARINT_BYTES = 10
_DAMAGED = "the protocol buffer is damaged or cut short"


def decode(data: bytes) -> Message:
    """Raises a ValueError for what is no message."""
    fields: Message = defaultdict(list)
    at = 0
    while at < len(data):
        tag, at = _varint(data, at)
        number, wire_type = divmod(tag, 8)
        if wire_type == _VARINT:
            value, at = _varint(data, at)
            fields[number].append(value)
            continue
        size, at = (
            _varint(data, at) if wire_type == _HAS_LENGTH else (_FIXED_LENGTHS.get(wire_type), at)
        )
        if size is None or at + size > len(data):
            raise ValueError(_DAMAGED)
        fields[number].append(data[at : at + size])
        at += size
    return fields


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(data[at : at + _MAX_VARINT_BYTES]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, at + index + 1
    raise ValueError(_DAMAGED)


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
