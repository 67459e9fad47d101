"""Finds the processes and files that a command leaves behind."""

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil

from scheduler.sandbox.binaries import find_binary

_MARK = "BERTH_TEST_TRACE"


def _heed_signals():
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


class Traces:
    """Run the command with `environment`. Its descendants inherit a mark, however they detach."""

    def __init__(self, tmp_path):
        self.files = tmp_path / "traces"
        self.files.mkdir()
        self._mark = str(tmp_path)
        self._etcd_directories = set()
        find_binary("etcd")  # An install would count as a trace.
        self.environment = os.environ | {
            _MARK: self._mark,
            "TMPDIR": str(self.files),
            "XDG_STATE_HOME": str(self.files),
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.note_processes():
            with suppress(psutil.Error):
                if "warden.py" not in " ".join(process.cmdline()):  # It cleans up, then exits.
                    process.kill()

    def start(self, command, *, variables=None, **options):
        """Starts it as an interactive shell would, even if the tests run under nohup or `&`."""
        environment = self.environment | (variables or {})
        return subprocess.Popen(command, env=environment, preexec_fn=_heed_signals, **options)  # noqa: PLW1509

    def note_processes(self):
        """The live processes. etcd's data may be outside `files`, so its place is remembered."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get(_MARK) == self._mark:
                    flags = [flag.partition("=") for flag in process.cmdline()]
                    self._etcd_directories |= {Path(v) for k, _, v in flags if k == "--data-dir"}
                    found.append(process)
        return found

    def process(self, argument):
        """The process that has this program or argument, if there is one."""
        for process in self.note_processes():
            with suppress(psutil.Error):
                if argument in [Path(each).name for each in process.cmdline()]:
                    return process
        return None

    def left(self):
        processes = self.note_processes()
        return [*processes, *self.files.iterdir(), *filter(Path.exists, self._etcd_directories)]
