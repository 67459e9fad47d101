"""A cluster that is loaded once. Each contestant gets a new control plane on a copy of its data."""

import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import psutil

from scheduler.model.kinds import NODE, POD
from scheduler.sandbox.control_plane import ControlPlane
from scheduler.sandbox.processes import Child

_QUOTA = f"--quota-backend-bytes={8 * 2**30}"  # 150,000 pods come near the default of 2 GiB
_SHORT_LOG = "--snapshot-count=100"  # or each copy would replay all of the loading
# At full size the API server holds about 6 GiB, and Go would let its heap grow to twice that.
_HEAP_LIMIT = {"GOMEMLIMIT": "9GiB"}
_FROM_THE_CACHE = (
    "?resourceVersion=0&fieldSelector=metadata.name%3Dnone"  # refused until it is full
)
_WARMING_SECONDS = 600
_IDLE_SECONDS, _IDLE_CORES, _IDLE_TRIES = 0.3, 0.15, 100


class _Plane(ControlPlane):
    def __init__(self, source: Path | None, *etcd_flags: str) -> None:
        super().__init__(None, controllers=False, pinned=True)
        self._source, self._etcd_flags = source, etcd_flags

    def start_etcd(self) -> None:
        if self._source is not None:
            shutil.copytree(self._source, self._etcd_data, dirs_exist_ok=True)
        super().start_etcd()

    def save(self, folder: Path) -> None:
        self.api_server.kill()
        self.etcd.process.terminate()
        self.etcd.process.wait()
        shutil.copytree(self._etcd_data, folder)

    def _start(self, name: str, flags: Sequence[str]) -> Child:
        if name == "etcd":
            return super()._start(name, [*flags, *self._etcd_flags])
        command, log = [str(self._programs[name]), *flags], self.directory / f"{name}.log"
        return self.processes.start(name, command, log=log, environment=os.environ | _HEAP_LIMIT)

    def _wait_for(self, child: Child, *paths: str) -> None:
        paths += tuple(kind.path + _FROM_THE_CACHE for kind in (NODE, POD))
        with closing(self.client()) as client:
            self.processes.wait_until_ready(
                child, lambda: all(map(client.answers, paths)), timeout=_WARMING_SECONDS
            )


@contextmanager
def storing(folder: Path) -> Iterator[ControlPlane]:
    """An empty cluster. What it holds at the end is saved as `folder`, which must be new."""
    with _Plane(None, _QUOTA, _SHORT_LOG) as plane:
        yield plane
        plane.save(folder)


@contextmanager
def reopened(folder: Path) -> Iterator[ControlPlane]:
    """The saved cluster, with the API server's caches full and the server at rest."""
    with _Plane(folder, _QUOTA) as plane:
        wait_until_idle(plane)
        yield plane


def wait_until_idle(plane: ControlPlane) -> None:
    servers = [psutil.Process(child.process.pid) for child in (plane.etcd, plane.api_server)]

    def cpu_seconds() -> float:
        return sum(sum(each.cpu_times()[:2]) for each in servers)

    for _ in range(_IDLE_TRIES):
        before = cpu_seconds()
        time.sleep(_IDLE_SECONDS)
        if cpu_seconds() - before < _IDLE_SECONDS * _IDLE_CORES:
            return
