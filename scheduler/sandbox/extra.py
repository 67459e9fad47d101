"""The optional dependencies of the sandbox."""

from collections.abc import Iterator
from contextlib import contextmanager

from scheduler.model.errors import BerthError

_DISTRIBUTIONS = {"cryptography": "cryptography", "rattler": "py-rattler"}


@contextmanager
def sandbox_extra() -> Iterator[None]:
    """Turn a failed import of an optional dependency into advice."""
    try:
        yield
    except ModuleNotFoundError as error:
        missing = _DISTRIBUTIONS.get((error.name or "").partition(".")[0])
        if missing is None:
            raise
        raise BerthError(
            f"the sandbox needs {missing}: install Berth with its `sandbox` extra, "
            f"or run `pip install {' '.join(_DISTRIBUTIONS.values())}`"
        ) from None
