"""Runs the real `berth run` or `berth extender`."""

import json
import signal
import sys
from contextlib import contextmanager

from e2e.support.api import wait_until
from scheduler.sandbox.processes import ProcessGroup


class Berth:
    def __init__(self, child):
        self.process = child.process
        self._log_file = child.log
        self._final_log = None

    @property
    def log(self):
        """Standard output and error so far. Still readable after the `with` block."""
        return self._log_file.read_text() if self._final_log is None else self._final_log

    def wait_for_log(self, text):
        wait_until(lambda: self.process.poll() is not None or text in self.log, repr(text))
        assert text in self.log, f"Berth exited with {self.process.returncode}"

    def stop(self):
        """Send SIGTERM and return the exit status."""
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(timeout=60)


@contextmanager
def run_berth(kubeconfig, config=None, *, arguments=(), environment=None, wait=True, verb="run"):
    """Yield a Berth that is deciding (or, without `wait`, just started).

    `config` is a path or a dict. If the process still runs when the block ends, it must exit with
    0 on SIGTERM. Its log is printed, so pytest shows it beside a failure.
    """
    with ProcessGroup() as processes:
        directory = processes.scratch_directory()
        command = [sys.executable, "-m", "scheduler", verb, "--kubeconfig", kubeconfig, *arguments]
        if isinstance(config, dict):
            (directory / "config.json").write_text(json.dumps(config))
            config = directory / "config.json"
        if config is not None:
            command += ["--config", config]
        log = directory / "berth.log"
        berth = Berth(processes.start(f"berth {verb}", command, log=log, environment=environment))
        try:
            if wait:
                berth.wait_for_log("Scheduling for" if verb == "run" else "Answering for")
            yield berth
            if berth.process.poll() is None:
                assert berth.stop() == 0, "Berth did not exit cleanly on SIGTERM"
        finally:
            berth._final_log = berth.log
            print(f"--- berth {verb} ---\n{berth.log[-20_000:]}")
