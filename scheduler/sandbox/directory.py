"""The files of a background sandbox.

Whether it runs is told by a lock, which the kernel drops when its holder dies. No process ID is
kept, so none can be stale or reused.
"""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from scheduler.model.errors import BerthError


class SandboxDirectory:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.kubeconfig = path / "kubeconfig"
        self.scheduler_config = path / "scheduler.yaml"
        self.control_plane = path / "control-plane"
        self.log = self.control_plane / "sandbox.log"
        self.lock = self.control_plane / "berth-sandbox.lock"  # Also marks the files as ours.
        self.ready = self.control_plane / "ready"  # Holds the numbers of nodes and members.
        self.stop = self.control_plane / "stop"

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Create the directory if need be, and keep other commands out of it."""
        while True:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY)
            try:
                if os.fstat(descriptor).st_uid != os.geteuid():
                    raise BerthError(f"{self.path} belongs to another user: choose another")
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                # The command that we waited for may have removed it.
                if self.path.exists() and os.path.samestat(os.fstat(descriptor), self.path.stat()):
                    yield
                    return
            finally:
                os.close(descriptor)

    def is_running(self) -> bool:
        try:
            with self.lock.open() as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except (FileNotFoundError, NotADirectoryError):
            return False
        except BlockingIOError:
            return True
        return False

    def size(self) -> tuple[int, int]:
        """The nodes in each cluster, and the members, that a ready sandbox started with."""
        nodes, _, members = self.ready.read_text().partition(" ")
        return int(nodes), int(members or 0)

    def refuse_to_overwrite(self) -> None:
        for path in (self.kubeconfig, self.scheduler_config, self.control_plane):
            if os.path.lexists(path):
                raise BerthError(
                    f"{path} exists and is not a sandbox's: move it, or choose another --directory"
                )

    def clear(self) -> None:
        """Remove a stopped sandbox's files, and no others."""
        if self.lock.exists():
            self.kubeconfig.unlink(missing_ok=True)
            self.scheduler_config.unlink(missing_ok=True)
            shutil.rmtree(self.control_plane)

    def remove_if_empty(self) -> None:
        with suppress(OSError):
            if not self.path.samefile("."):
                self.path.rmdir()
