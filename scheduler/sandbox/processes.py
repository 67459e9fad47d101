"""Child processes and scratch directories that cannot outlive their owner."""

import os
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from scheduler.model.errors import BerthError

_WARDEN = Path(__file__).with_name("warden.py")
_LOG_TAIL_BYTES = 8192
_CAUSE_CHARACTERS = 400


@dataclass(frozen=True)
class Child:
    name: str
    process: subprocess.Popen[bytes]
    log: Path

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def last_words(self) -> str:
        """The line of the log most likely to say what went wrong, safe for a terminal."""
        with self.log.open("rb") as log:
            log.seek(max(0, self.log.stat().st_size - _LOG_TAIL_BYTES))
            lines = log.read().decode(errors="replace").strip().splitlines()
        # etcd prints its usage after a complaint about a flag, and Go a stack after a panic.
        complaints = [line for line in lines if line.startswith(("Error:", "flag ", "panic:"))]
        line = (complaints or lines or ["it printed nothing"])[-1].strip()
        return "".join(c if c.isprintable() else " " for c in line[:_CAUSE_CHARACTERS])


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
            while self._children:
                self._children.pop().kill()
        finally:
            # The warden's output stays open until the last path is gone.
            self._warden.communicate()

    def scratch_directory(self, parent: Path | None = None) -> Path:
        """A new private directory, in the system's temporary one unless told otherwise."""
        path = (parent or Path(tempfile.gettempdir())).absolute() / f"berth-{secrets.token_hex(6)}"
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
                raise BerthError(f"{child.name} {how}: {child.last_words()}")

    def wait_until_ready(
        self, child: Child, is_ready: Callable[[], object], *, timeout: float = 120
    ) -> None:
        deadline = time.monotonic() + timeout
        while not is_ready():
            self.check()
            if time.monotonic() > deadline:
                raise BerthError(
                    f"{child.name} was not ready after {timeout:.0f} s: {child.last_words()}"
                )
            time.sleep(0.05)
