"""Reading the files that users give us, however their editor saved them."""

import codecs
import gzip
import io
import os
import re
import stat
import sys
import zlib
from pathlib import Path
from typing import IO
from weakref import WeakSet

from scheduler.model.errors import BerthError

STANDARD_INPUT = "standard input"
MAX_EXPANSION = 400
"""Of a gzip file. One byte repeated gives about 1,000."""

_ALWAYS_UNZIPPED_BYTES = 8 << 20
_CHUNK_BYTES = 1 << 20
_GZIP = b"\x1f\x8b"
_UTF8_MARKS = re.compile(b"(?:%b)+" % codecs.BOM_UTF8)
_drained: WeakSet[object] = WeakSet()
# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "UTF-32-LE"),
    (codecs.BOM_UTF32_BE, "UTF-32-BE"),
    (codecs.BOM_UTF16_LE, "UTF-16-LE"),
    (codecs.BOM_UTF16_BE, "UTF-16-BE"),
)


def read_text(path: Path | str, limit: int) -> str:
    """The text of a file of at most `limit` bytes, with plain newlines and no byte order mark."""
    return _to_utf8(_read_file(path, limit), str(path)).decode()


def read_standard_input(limit: int) -> str:
    """Like `read_text`, for what is piped in."""
    return _to_utf8(_read_piped(limit), STANDARD_INPUT).decode()


def read_utf8(path: Path, limit: int) -> bytes:
    """Like `read_text`, for large files: `-` is standard input, and gzip is undone."""
    source = name_of(path)
    data = _read_piped(limit) if str(path) == "-" else _read_file(path, limit)
    return _to_utf8(_unzip(data, source, limit) if data.startswith(_GZIP) else data, source)


def name_of(path: Path) -> str:
    return STANDARD_INPUT if str(path) == "-" else str(path)


def _read_file(path: Path | str, limit: int) -> bytes:
    try:
        with Path(path).open("rb") as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):
                return _read_stream(file, str(path), limit)
            _check_size(status.st_size, str(path), limit)
            data = file.read()
            _check_size(len(data), str(path), limit)
            return data
    except FileNotFoundError:
        raise BerthError(f"{path} does not exist") from None
    except IsADirectoryError:
        raise BerthError(f"{path} is a directory, not a file") from None
    except OSError as error:
        raise BerthError(f"cannot read {path}: {error.strerror}") from None
    except ValueError:
        raise BerthError(f"{str(path)!r} is not a valid file name") from None


def _read_piped(limit: int) -> bytes:
    if sys.stdin is None:
        raise BerthError("standard input is closed")
    if sys.stdin in _drained:
        raise BerthError("standard input can be read only once; give - to one flag only")
    _drained.add(sys.stdin)
    try:
        return _read_stream(sys.stdin.buffer, STANDARD_INPUT, limit)
    except OSError as error:
        raise BerthError(f"cannot read standard input: {error.strerror}") from None


def _read_stream(stream: IO[bytes] | gzip.GzipFile, source: str, limit: int) -> bytes:
    whole = io.BytesIO()
    while chunk := stream.read(_CHUNK_BYTES):
        whole.write(chunk)
        _check_size(whole.tell(), source, limit)
    return whole.getvalue()


def _check_size(size: int, source: str, limit: int) -> None:
    if size > limit:
        raise BerthError(f"{source} is larger than the limit of {limit:,} bytes")


def _unzip(data: bytes, source: str, limit: int) -> bytes:
    limit = min(limit, max(len(data) * MAX_EXPANSION, _ALWAYS_UNZIPPED_BYTES))
    try:
        return _read_stream(gzip.GzipFile(fileobj=io.BytesIO(data)), f"{source}, unzipped,", limit)
    except EOFError:
        raise BerthError(f"{source} is cut short; save or copy it again") from None
    except (OSError, zlib.error):
        raise BerthError(f"{source} is a damaged gzip file; save or copy it again") from None


def _to_utf8(data: bytes, source: str) -> bytes:
    encoding = _guess_encoding(data)
    try:
        if encoding != "UTF-8":
            data = data.decode(encoding).encode()
        elif not data.isascii():
            _check_utf8(data)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise BerthError(
            f"{source}, line {line}: not {encoding} text; save the file as UTF-8"
        ) from None
    if marks := _UTF8_MARKS.match(data):
        data = data[marks.end() :]
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _check_utf8(data: bytes) -> None:
    """In pieces, since one emoji would make the whole text take four bytes a character."""
    start = 0
    while start < len(data):
        end = start + _CHUNK_BYTES
        try:
            start += codecs.utf_8_decode(data[start:end], "strict", end >= len(data))[1]
        except UnicodeDecodeError as error:
            error.start += start
            raise


def _guess_encoding(data: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return encoding
    # YAML and JSON start with an ASCII character, so its zero bytes give the encoding away.
    if data[:3] == b"\0\0\0":
        return "UTF-32-BE"
    if data[1:4] == b"\0\0\0":
        return "UTF-32-LE"
    if data[:1] == b"\0":
        return "UTF-16-BE"
    if data[1:2] == b"\0":
        return "UTF-16-LE"
    return "UTF-8"
