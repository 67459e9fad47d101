"""Reading the files that users give us, however their editor saved them."""

import codecs
import sys
from pathlib import Path

from scheduler.model.errors import BerthError

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "UTF-32-LE"),
    (codecs.BOM_UTF32_BE, "UTF-32-BE"),
    (codecs.BOM_UTF16_LE, "UTF-16-LE"),
    (codecs.BOM_UTF16_BE, "UTF-16-BE"),
)


def read_text(path: Path | str, limit: int) -> str:
    """The text of a file of at most `limit` bytes, with plain newlines and no byte order mark."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(limit + 1)
    except FileNotFoundError:
        raise BerthError(f"{path} does not exist") from None
    except IsADirectoryError:
        raise BerthError(f"{path} is a directory, not a file") from None
    except OSError as error:
        raise BerthError(f"cannot read {path}: {error.strerror}") from None
    except ValueError:
        raise BerthError(f"{str(path)!r} is not a valid file name") from None
    return _decode(data, str(path), limit)


def read_standard_input(limit: int) -> str:
    """Like `read_text`, for what is piped in."""
    return _decode(sys.stdin.buffer.read(limit + 1), "standard input", limit)


def _decode(data: bytes, source: str, limit: int) -> str:
    if len(data) > limit:
        raise BerthError(f"{source} is larger than the limit of {limit:,} bytes")
    encoding = _guess_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise BerthError(
            f"{source}, line {line}: not {encoding} text; save the file as UTF-8"
        ) from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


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
