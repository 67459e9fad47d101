"""The real `berth extender`, and the real kube-scheduler calling it."""

import json
import re
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from e2e.support.berth import run_berth
from scheduler.sandbox.binaries import find_binary
from scheduler.sandbox.processes import ProcessGroup

EXAMPLES = Path(__file__).parents[2] / "examples" / "plugins"


class Extender:
    def __init__(self, berth, config, arguments):
        berth.wait_for_log("Listening on")
        self.berth, self._config, self._arguments = berth, config, arguments
        self.url = re.search(r"Listening on (\S+)", berth.log)[1]
        self.address = urlsplit(self.url).netloc

    def connect(self, tls=None):
        return HTTPSConnection(self.address, context=tls) if tls else HTTPConnection(self.address)

    def call(self, path, body=None, *, tls=None, headers=None):
        """The status and the decoded reply. Without a body it is a GET."""
        with closing(self.connect(tls)) as connection:
            return exchange(connection, path, body, headers)

    def printed_config(self, kubeconfig, role):
        """What `--print-config` gives for the flags that it runs with."""
        command = [sys.executable, "-m", "scheduler", "extender", *self._arguments]
        command += ["--listen", self.address, "--kubeconfig", kubeconfig, "--print-config", role]
        command += ["--config", "-"] if self._config else []
        printed = subprocess.check_output(command, input=json.dumps(self._config), text=True)
        return yaml.safe_load(printed)


def exchange(connection, path, body=None, headers=None):
    payload = body if body is None or isinstance(body, bytes) else json.dumps(body)
    connection.request("GET" if body is None else "POST", path, payload, headers or {})
    response = connection.getresponse()
    is_json = response.headers.get_content_type() == "application/json"
    return response.status, json.load(response) if is_json else response.read().decode()


@contextmanager
def run_extender(kubeconfig, config=None, *arguments, wait=True):
    flags = [*arguments, "--listen", "127.0.0.1:0"]
    with run_berth(kubeconfig, config, arguments=flags, wait=wait, verb="extender") as berth:
        yield Extender(berth, config, arguments)


@contextmanager
def run_kube_scheduler(config):
    """`config` names its kubeconfig. Yields a function that reads the log."""
    with ProcessGroup() as processes:
        directory = processes.scratch_directory()
        (directory / "config.json").write_text(json.dumps(config))
        command = [find_binary("kube-scheduler", pinned=True), "--secure-port=0"]
        command += ["--config", directory / "config.json"]
        child = processes.start("kube-scheduler", command, log=directory / "log")
        try:
            yield child.log.read_text
        finally:
            print(f"--- kube-scheduler ---\n{child.log.read_text()[-5000:]}")


@contextmanager
def extended(cluster, config, *arguments, role="add", kubeconfig=None, **overrides):
    """Berth, and kube-scheduler with the printed configuration. `overrides` go in its extender."""
    with run_extender(kubeconfig or cluster.kubeconfig, config, *arguments) as extender:
        printed = extender.printed_config(cluster.kubeconfig, role)
        printed["extenders"][0] |= overrides
        with run_kube_scheduler(printed):
            yield extender
