"""A progress bar on standard error, drawn only if that is a terminal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from scheduler.model.text import printable

_SECONDS_BETWEEN_DRAWINGS = 0.1


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yields a callback for (done, total), which is cheap enough to call at every step."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    # No thread draws it, since that would take turns with the work for the interpreter's lock.
    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(printable(description), total=None)
        next_drawing = 0.0

        def advance(done: int, total: int) -> None:
            nonlocal next_drawing
            if (now := time.monotonic()) >= next_drawing:
                next_drawing = now + _SECONDS_BETWEEN_DRAWINGS
                bar.update(task, completed=done, total=total, refresh=True)

        yield advance
