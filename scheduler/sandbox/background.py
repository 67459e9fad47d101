"""Starts and stops a sandbox that outlives the command."""

import fcntl
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from scheduler.model.amounts import counted
from scheduler.model.errors import BerthError
from scheduler.sandbox.binaries import find_binary, user_directory
from scheduler.sandbox.cluster import python_module
from scheduler.sandbox.directory import SandboxDirectory
from scheduler.sandbox.processes import last_words

DEFAULT_NODES = 6
_MAX_NODES = 5000
_STOP_SECONDS = 60


def sandbox_directory(path: Path | None) -> SandboxDirectory:
    path = path or user_directory("XDG_STATE_HOME", ".local/state") / "sandbox"
    return SandboxDirectory(path.absolute())


def start(
    directory: SandboxDirectory, nodes: int | None, members: int | None, tell: Callable[[str], None]
) -> None:
    """Return once a sandbox is ready in the directory, be it a new one or not."""
    size = DEFAULT_NODES if nodes is None else nodes, members or 0
    if (total := size[0] * (size[1] + 1)) > _MAX_NODES:
        raise BerthError(
            f"the hub and its members would have {total:,} nodes in all, "
            f"over the limit of {_MAX_NODES:,}: lower --nodes"
        )
    # Any install happens here, where its progress can be seen.
    for name in ("etcd", "kube-apiserver", "kube-controller-manager"):
        find_binary(name)
    with _working_in(directory):
        while directory.is_running() and (directory.stop.exists() or not directory.ready.exists()):
            time.sleep(0.05)  # A killed command left it starting or stopping.
        if not directory.is_running():
            _clear(directory, tell)
            directory.refuse_to_overwrite()
            what = f"a hub and {counted(members, 'member')}, each with" if members else ""
            tell(f"Starting {what or 'a control plane and'} {counted(size[0], 'simulated node')}")
            _launch(directory, *size)
            return
        flags = zip(("--nodes", "--members"), (nodes, members), directory.size(), strict=True)
        for flag, asked, running in flags:
            if asked not in (None, running):
                raise BerthError(
                    f"the sandbox is already running, started with {flag} {running}: "
                    "run `berth sandbox down` first"
                )
        tell("The sandbox is already running")


def stop(directory: SandboxDirectory, tell: Callable[[str], None]) -> bool:
    """Stop the sandbox and remove its files. Returns whether it was running."""
    if not directory.lock.exists():
        return False
    with _working_in(directory):
        was_running = directory.is_running()
        if was_running:
            directory.stop.touch()
        deadline = time.monotonic() + _STOP_SECONDS
        while directory.is_running():
            if time.monotonic() > deadline:
                raise BerthError(
                    f"the sandbox did not stop in {_STOP_SECONDS} s: "
                    f"kill the process that runs `scheduler.sandbox.daemon {directory.path}`"
                )
            time.sleep(0.05)
        _clear(directory, tell)
    return was_running


@contextmanager
def _working_in(directory: SandboxDirectory) -> Iterator[None]:
    try:
        with directory.exclusive():
            try:
                yield
            finally:
                directory.remove_if_empty()
    except OSError as error:
        cause = "it is not a directory" if isinstance(error, FileExistsError) else error.strerror
        raise BerthError(f"cannot keep a sandbox in {directory.path}: {cause}") from None


def _clear(directory: SandboxDirectory, tell: Callable[[str], None]) -> None:
    if directory.lock.exists() and directory.log.exists() and directory.log.stat().st_size:
        tell(f"The last sandbox stopped by itself: {last_words(directory.log)}")
    directory.clear()


def _launch(directory: SandboxDirectory, nodes: int, members: int) -> None:
    daemon = None
    try:
        directory.control_plane.mkdir(mode=0o700)
        with directory.lock.open("w") as lock, directory.log.open("w") as log:
            fcntl.flock(lock, fcntl.LOCK_EX)
            daemon = subprocess.Popen(
                python_module("scheduler.sandbox.daemon", directory.path, str(nodes), str(members)),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )
        while not directory.ready.exists():
            if daemon.poll() is not None:
                raise BerthError(f"the sandbox did not start: {last_words(directory.log)}")
            time.sleep(0.05)
    except BaseException:
        if daemon is not None:
            daemon.terminate()
            daemon.wait()
        directory.clear()
        raise
