"""Runs the real Berth as the chart would: with its arguments, configuration and account."""

import signal
from contextlib import closing, contextmanager

from e2e.support import chart
from e2e.support.api import Api, wait_until
from e2e.support.containers import BERTH, local_command
from release.helm import NAMESPACE, RELEASE
from scheduler.sandbox.processes import ProcessGroup
from tests.builders import configuration

QUICK = configuration(
    leaderElection={"leaseDuration": "5s", "renewDeadline": "4s", "retryPeriod": "200ms"}
)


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
def run_berth(target, config=None, *, plugins=(), values=None, wait=True):
    """Installs the chart, and yields a Berth that is deciding (or, without `wait`, just started).

    `target` is the cluster, or a proxy in front of it. `plugins` are paths.
    """
    with (
        installed_command(target, config, plugins, values) as command,
        running(command, "Scheduling for" if wait else None) as berth,
    ):
        yield berth


@contextmanager
def installed_command(target, config=None, plugins=(), values=None, berth=BERTH):
    files = {path.name: path.read_text() for path in plugins}
    given = {"plugins": {"files": files}, "config": config or {}}
    # The chart's own tests validate it; fetching the schemas would double the time of each install.
    chart.install(target.plane.kubeconfig, given | (values or {}), "--disable-openapi-validation")
    with ProcessGroup() as processes, closing(Api(target.plane)) as api:
        deployment = api.get("deployments", RELEASE, NAMESPACE)
        directory = processes.scratch_directory()
        yield local_command(api, deployment, directory, server=target.server, berth=berth)


@contextmanager
def running(command, until=None, *, checks_exit=True):
    """Yields once the log has the text `until`.

    If the process still runs when the block ends, it gets SIGTERM and must exit with 0, which
    kube-scheduler does not. Its log is printed, so pytest shows it beside a failure.
    """
    with ProcessGroup() as processes:
        log = processes.scratch_directory() / "berth.log"
        berth = Berth(processes.start("berth", command, log=log))
        try:
            if until:
                berth.wait_for_log(until)
            yield berth
            if berth.process.poll() is None:
                assert berth.stop() == 0 or not checks_exit, "Berth did not exit cleanly on SIGTERM"
        finally:
            berth._final_log = berth.log
            print(f"--- berth ---\n{berth.log[-20_000:]}")
