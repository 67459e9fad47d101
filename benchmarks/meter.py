"""Starts a contestant, and reads its clocks and its memory."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from scheduler.sandbox.control_plane import ControlPlane


@dataclass(frozen=True)
class Moment:
    """Both are counted from the start of the contestant's process."""

    seconds: float
    cpu_seconds: float


class Meter:
    def __init__(self, name: str, arguments: Sequence[str | Path], plane: ControlPlane) -> None:
        self._started = time.monotonic()
        self.child = plane.processes.start(name, arguments, log=plane.directory / "contestant.log")
        self._process = psutil.Process(self.child.process.pid)
        self._sampled_peak = 0

    def read(self) -> Moment:
        self._sampled_peak = max(self._sampled_peak, self._process.memory_info().rss)
        cpu = self._process.cpu_times()
        return Moment(time.monotonic() - self._started, cpu.user + cpu.system)

    def peak_bytes(self) -> int:
        """Linux keeps the peak. Elsewhere it is the most that `read` saw."""
        if not psutil.LINUX:
            return self._sampled_peak
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+) kB", status)[0]) * 1024
