"""The real `berth extender`, and the real kube-scheduler calling it."""

import json
import re
import ssl
import subprocess
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import yaml

from e2e.support.api import Api
from e2e.support.berth import installed_command, running
from e2e.support.chart import HOST
from e2e.support.containers import files_of
from release.helm import RELEASE
from scheduler.sandbox.binaries import find_binary
from scheduler.sandbox.processes import ProcessGroup

EXAMPLES = Path(__file__).parents[2] / "examples" / "plugins"


_TLS_FLAGS = ("--tls-", "--client-ca-file")
_OWN = object()


class Extender:
    def __init__(self, berth, command, client_files):
        """`client_files` is a folder with the chart's Secret, if its certificates are in use."""
        berth.wait_for_log("Listening on")
        self.berth, self._command = berth, command
        self.url = re.search(r"Listening on (\S+)", berth.log)[1]
        self.address = urlsplit(self.url).netloc
        self.connection, self._tls = {"urlPrefix": self.url}, None
        if client_files:
            ca, *pair = (str(client_files / n) for n in ("ca.crt", "client.crt", "client.key"))
            files = {"caFile": ca, "certFile": pair[0], "keyFile": pair[1], "serverName": HOST}
            self.connection |= {"enableHTTPS": True, "tlsConfig": files}
            self._tls = ssl.create_default_context(cafile=ca)
            self._tls.check_hostname = False
            self._tls.load_cert_chain(*pair)

    def connect(self, tls=_OWN):
        tls = self._tls if tls is _OWN else tls
        return HTTPSConnection(self.address, context=tls) if tls else HTTPConnection(self.address)

    def call(self, path, body=None, *, tls=_OWN, headers=None):
        """The status and the decoded reply. Without a body it is a GET."""
        with closing(self.connect(tls)) as connection:
            return exchange(connection, path, body, headers)

    def printed_config(self, kubeconfig, role):
        """What `--print-config` gives for the flags that it runs with, and the client's files."""
        flags = ["--listen", self.address, "--kubeconfig", kubeconfig, "--print-config", role]
        printed = yaml.safe_load(subprocess.check_output([*self._command, *flags]))
        printed["extenders"][0] |= self.connection
        return printed


def exchange(connection, path, body=None, headers=None):
    payload = body if body is None or isinstance(body, bytes) else json.dumps(body)
    connection.request("GET" if body is None else "POST", path, payload, headers or {})
    response = connection.getresponse()
    is_json = response.headers.get_content_type() == "application/json"
    return response.status, json.load(response) if is_json else response.read().decode()


@contextmanager
def run_extender(target, config=None, *plugins, tls_flags=None, wait=True):
    """`tls_flags` replace the chart's; with none it is plain HTTP, as beside a kube-scheduler."""
    with (
        installed_command(target, config, plugins, {"mode": "extender"}) as rendered,
        TemporaryDirectory() as directory,
        closing(Api(target.plane)) as api,
    ):
        command, client_files = rendered, None
        if tls_flags is None:
            client_files = copy_secret(api, Path(directory))
        else:
            command = [*(each for each in command if not each.startswith(_TLS_FLAGS)), *tls_flags]
        with running(command, "Answering for" if wait else None) as berth:
            yield Extender(berth, command, client_files)


def copy_secret(api, folder):
    for name, content in files_of(api, {"secret": {"secretName": f"{RELEASE}-tls"}}).items():
        (folder / name).write_bytes(content)
    return folder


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
def extended(target, config, *plugins, role="add", tls_flags=None, **overrides):
    """Berth, and kube-scheduler with the printed configuration. `overrides` go in its extender."""
    with run_extender(target, config, *plugins, tls_flags=tls_flags) as extender:
        printed = extender.printed_config(target.plane.kubeconfig, role)
        printed["extenders"][0] |= overrides
        with run_kube_scheduler(printed):
            yield extender
