"""Writing a file whole or not at all."""

import gzip
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import BufferedIOBase, BufferedWriter
from pathlib import Path

from scheduler.model.errors import BerthError

_GZIP_LEVEL = 4


@contextmanager
def replacing(path: Path, inputs: Iterable[Path] = ()) -> Iterator[BufferedIOBase]:
    """Only its owner may read the new file, which is zipped if its name ends in .gz.

    A path that cannot be written fails at once, before the work that would fill it.
    """
    for given in inputs:
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(0) if str(given) == "-" else given.stat()):
                raise BerthError(f"{path} is also an input; choose another name")
    try:
        with _opened(path) as file:
            if path.suffix.lower() != ".gz":
                yield file
                return
            with BufferedWriter(gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0)) as zipped:
                yield zipped
    except BrokenPipeError:
        raise
    except OSError as error:
        raise BerthError(f"cannot write {path}: {error.strerror}") from None


@contextmanager
def _opened(path: Path) -> Iterator[BufferedWriter]:
    if path.exists() and not path.is_file():  # such as a pipe, which must stay one
        with path.open("wb") as file:
            yield file
        return
    target = Path(os.path.realpath(path))
    descriptor, draft = tempfile.mkstemp(prefix=".berth-", dir=target.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(target)
    finally:
        Path(draft).unlink(missing_ok=True)
