"""Child processes and scratch directories that cannot outlive their owner."""

import ctypes
import os
import re
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from scheduler.model.errors import BerthError

_WARDEN = Path(__file__).with_name("warden.py")
_PR_SET_PDEATHSIG = 1
_COMPLAINT = re.compile(r"[ |]*([\w.]*Error|error|panic):|flag ")
_LOG_TAIL_BYTES = 16384
_CAUSE_CHARACTERS = 400


@dataclass(frozen=True)
class Child:
    name: str
    process: subprocess.Popen[bytes]
    log: Path

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


def last_words(log: Path) -> str:
    """The line of a log most likely to say what went wrong, safe for a terminal."""
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _LOG_TAIL_BYTES))
        lines = file.read().decode(errors="replace").strip().splitlines()
    # A complaint may be followed by usage, a stack or the border of an exception group.
    complaints = [line for line in lines if _COMPLAINT.match(line)]
    line = (complaints or lines or ["it printed nothing"])[-1].strip(" |")
    return "".join(c if c.isprintable() else " " for c in line[:_CAUSE_CHARACTERS])


def scratch_path(parent: Path | None = None) -> Path:
    """An unused name, in the system's temporary directory unless told otherwise."""
    return (parent or Path(tempfile.gettempdir())).absolute() / f"berth-{secrets.token_hex(6)}"


def _die_with_parent() -> Callable[[], object] | None:
    """Linux can kill a child even if the warden dies too, but does so when its *thread* ends."""
    if sys.platform != "linux" or threading.current_thread() is not threading.main_thread():
        return None
    return partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, int(signal.SIGKILL))


class ProcessGroup:
    """Owns processes and directories until it is closed or this process dies (see warden.py).

    The children are outside the terminal's foreground group, so Ctrl-C reaches only their owner.
    """

    def __init__(self) -> None:
        self._children: list[Child] = []

    def __enter__(self) -> Self:
        self._warden = subprocess.Popen(
            [sys.executable, "-I", "-S", _WARDEN],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            process_group=0,
        )
        return self

    def __exit__(self, *_: object) -> None:
        try:
            for child in self._children:
                child.process.kill()
            for child in self._children:
                child.process.wait()
        finally:
            # The warden's output stays open until the last path is gone.
            self._warden.communicate()

    def scratch_directory(self, parent: Path | None = None) -> Path:
        return self.make_scratch(scratch_path(parent))

    def make_scratch(self, path: Path) -> Path:
        """Create a private directory at a path from `scratch_path`."""
        # The warden hears first, so there is no moment at which a kill would leak the directory.
        assert self._warden.stdin is not None
        self._warden.stdin.write(os.fsencode(path) + b"\0")
        path.mkdir(mode=0o700)
        return path

    def start(
        self,
        name: str,
        command: Sequence[str | Path],
        *,
        log: Path,
        environment: Mapping[str, str] | None = None,
    ) -> Child:
        with open(log, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as output:
            try:
                process = subprocess.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=subprocess.STDOUT,
                    env=environment,
                    process_group=self._warden.pid,
                    preexec_fn=_die_with_parent(),  # noqa: PLW1509 (it takes no lock)
                )
            except OSError as error:
                raise BerthError(f"cannot run {name} ({command[0]}): {error.strerror}") from None
        child = Child(name, process, log)
        self._children.append(child)
        return child

    def stop(self, child: Child) -> None:
        child.kill()
        self._children.remove(child)

    def check(self) -> None:
        """Raise if a child has exited by itself."""
        for child in self._children:
            if (status := child.process.poll()) is not None:
                how = f"exited with status {status}" if status >= 0 else f"died of signal {-status}"
                raise BerthError(f"{child.name} {how}: {last_words(child.log)}")

    def wait_until_ready(
        self, child: Child, is_ready: Callable[[], object], *, timeout: float = 120
    ) -> None:
        deadline = time.monotonic() + timeout
        while not is_ready():
            self.check()
            if time.monotonic() > deadline:
                raise BerthError(
                    f"{child.name} was not ready after {timeout:.0f} s: {last_words(child.log)}"
                )
            time.sleep(0.05)
