"""Two copies of a scheduler, each behind its own proxy, and restarted whenever one ends."""

import sys
import threading
import time
from contextlib import ExitStack
from functools import partial

from e2e.chaos.mutant import MUTANTS
from e2e.support.berth import installed_command
from e2e.support.proxy import FaultProxy
from scheduler.sandbox.processes import ProcessGroup
from tests.builders import configuration

BERTH, UPSTREAM = "berth", "kube-scheduler"
SCHEDULERS = (BERTH, UPSTREAM, *MUTANTS)
LEASE_SECONDS = 3

_ELECTION = {"leaseDuration": f"{LEASE_SECONDS}s", "renewDeadline": "2s", "retryPeriod": "400ms"}
_RESERVATIONS = {"name": "Reservations", "args": {"after": "500ms", "patience": "3s"}}
_RESTART_SECONDS = 0.7


def _installed(scheduler, preset, proxy):
    config = configuration(leaderElection=_ELECTION, clientConnection={"qps": 1000, "burst": 1000})
    if scheduler == BERTH:
        config["profiles"][0]["pluginConfig"] = [_RESERVATIONS]
    entry = ["e2e.chaos.mutant", scheduler] if scheduler in MUTANTS else ["scheduler"]
    values = {"rollback": scheduler == UPSTREAM, "preset": preset}
    return installed_command(proxy, config, values=values, berth=[sys.executable, "-m", *entry])


class Replica:
    def __init__(self, command, proxy, processes, log):
        self.proxy, self.log, self._processes = proxy, log, processes
        self._command = command
        self.start()

    def start(self):
        self.process = self._processes.start("a replica", self._command, log=self.log).process

    def renewals(self):
        return sum(each.status == 200 for each in self.proxy.requests("PUT", "/leases/"))


class Replicas:
    def __init__(self, scheduler, preset, plane):
        self._command_for, self._plane = partial(_installed, scheduler, preset), plane
        self._stopped = threading.Event()

    def __enter__(self):
        with ExitStack() as stack:
            proxies = [stack.enter_context(FaultProxy(self._plane)) for _ in range(2)]
            commands = [stack.enter_context(self._command_for(p)) for p in proxies]
            processes = stack.enter_context(ProcessGroup())
            self.all = [
                Replica(commands[n], proxy, processes, self._plane.directory / f"replica-{n}.log")
                for n, proxy in enumerate(proxies)
            ]
            supervisor = threading.Thread(target=self._supervise, daemon=True)
            supervisor.start()
            stack.callback(supervisor.join)
            stack.callback(self._stopped.set)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def leader(self):
        """The next one to write the Lease."""
        before, give_up = [each.renewals() for each in self.all], time.monotonic() + 120
        while time.monotonic() < give_up:
            time.sleep(0.1)
            for replica, renewals in zip(self.all, before, strict=True):
                if replica.renewals() > renewals and replica.process.poll() is None:
                    return replica
        raise AssertionError("no replica has led for two minutes")

    def _supervise(self):
        while not self._stopped.wait(_RESTART_SECONDS):
            for replica in self.all:
                if replica.process.poll() is not None:
                    replica.start()
