"""Real etcd, kube-apiserver and kube-controller-manager, on loopback."""

import base64
import os
import secrets
import shutil
import socket
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Self

import yaml

from scheduler.model.errors import BerthError
from scheduler.sandbox.binaries import find_binary
from scheduler.sandbox.certificates import Authority, KeyPair, write_key, write_private
from scheduler.sandbox.client import Client
from scheduler.sandbox.processes import Child, ProcessGroup, scratch_path

_RAM_DISK = Path("/dev/shm")
# etcd preallocates 128 MiB of log, twice the whole /dev/shm of a default Docker container.
_RAM_DISK_MINIMUM = 2**30
# Below the ephemeral range, so that no outgoing connection takes a port before its server does.
_PORTS = range(20000, 32768)
_NEED_CONTROLLERS = "ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection"


class ControlPlane:
    """A context manager: ready on entry, gone on exit or when this process dies.

    `directory` receives the credentials and one log per program; None means a temporary one.
    `token` and `kubeconfig` are an administrator's. With `pinned`, only the pinned version of
    Kubernetes is used.
    """

    def __init__(
        self,
        directory: Path | None,
        *,
        controllers: bool,
        api_server_flags: Sequence[str] = (),
        controller_flags: Sequence[str] = (),
        pinned: bool = False,
    ) -> None:
        self._temporary = directory is None
        self.directory = scratch_path() if directory is None else directory.absolute()
        self.kubeconfig = self.directory / "kubeconfig"
        self.ca_file = self.directory / "ca.crt"
        self.token = secrets.token_hex(24)
        self._port, self._etcd_port, self._peer_port = free_ports(3)
        self.server = f"https://127.0.0.1:{self._port}"
        self.etcd_address = f"127.0.0.1:{self._etcd_port}"
        self.processes = ProcessGroup()
        self._controllers = controllers
        self._api_server_flags = api_server_flags
        self._controller_flags = controller_flags
        self._pinned = pinned

    def __enter__(self) -> Self:
        names = ["etcd", "kube-apiserver", *["kube-controller-manager"] * self._controllers]
        self._programs = {name: find_binary(name, pinned=self._pinned) for name in names}
        with ExitStack() as stack:
            stack.enter_context(self.processes)
            if self._temporary:
                self.processes.make_scratch(self.directory)
            self._write_credentials()
            self._etcd_data = self.processes.scratch_directory(_ram_disk() or self.directory)
            self.start_etcd()
            self.start_api_server()
            if self._controllers:
                self._start_controllers()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def client(self) -> Client:
        return Client(self.server, self.token, self.ca_file)

    def issue_client_certificate(self, user: str, groups: Sequence[str] = ()) -> KeyPair:
        return self._authority.issue(f"client-{secrets.token_hex(4)}", user, groups)

    def write_kubeconfig(
        self, path: Path, user: Mapping[str, object], server: str | None = None
    ) -> Path:
        """Write a kubeconfig for this server or a proxy to it, with `user` as its credentials."""
        name = "berth-sandbox"
        authority = base64.b64encode(self.ca_file.read_bytes()).decode()
        cluster = {"server": server or self.server, "certificate-authority-data": authority}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name,
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": dict(user)}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        }
        return write_private(path, yaml.safe_dump(config).encode())

    def stop_api_server(self) -> None:
        """Kill the API server, as a crash would. etcd keeps the cluster's state."""
        self.processes.stop(self.api_server)

    def start_api_server(self) -> None:
        """Start the API server, always on the same port, and wait until it is ready."""
        signing_key = self.directory / "service-account.key"
        flags = [
            f"--etcd-servers=https://{self.etcd_address}",
            f"--etcd-cafile={self.etcd_ca}",
            f"--etcd-certfile={self.etcd_pair.certificate}",
            f"--etcd-keyfile={self.etcd_pair.key}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self._port}",
            "--endpoint-reconciler-type=none",
            f"--tls-cert-file={self._serving_pair.certificate}",
            f"--tls-private-key-file={self._serving_pair.key}",
            f"--client-ca-file={self.ca_file}",
            f"--proxy-client-cert-file={self._proxy_pair.certificate}",
            f"--proxy-client-key-file={self._proxy_pair.key}",
            f"--token-auth-file={self.directory / 'tokens.csv'}",
            "--authorization-mode=RBAC",
            f"--service-account-key-file={signing_key}",
            f"--service-account-signing-key-file={signing_key}",
            "--service-account-issuer=https://kubernetes.default.svc",
            # Or a webhook's Service would have the API server call into the user's network.
            "--service-cluster-ip-range=127.96.0.0/16",
            "--allow-privileged=true",
        ]
        if not self._controllers:
            flags.append(f"--disable-admission-plugins={_NEED_CONTROLLERS}")
        self.api_server = self._start("kube-apiserver", [*flags, *self._api_server_flags])
        self._wait_for(self.api_server, "/readyz", "/api/v1/namespaces/default")

    def _write_credentials(self) -> None:
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._authority = Authority(self.ca_file)
        self._serving_pair = self._authority.issue("kube-apiserver", "kube-apiserver")
        # Every local user can reach loopback, so etcd wants a certificate too. It has its own
        # authority, or any client of the API server could go around RBAC.
        self.etcd_ca = self.directory / "etcd-ca.crt"
        self.etcd_pair = Authority(self.etcd_ca).issue("etcd", "etcd")
        # The same goes for an aggregated API, which leaves RBAC to the API server.
        self.aggregation = Authority(self.directory / "aggregation-ca.crt")
        self._proxy_pair = self.aggregation.issue("aggregator", "aggregator")
        write_key(self.directory / "service-account.key")
        tokens = f"{self.token},admin,admin,system:masters\n"
        write_private(self.directory / "tokens.csv", tokens.encode())
        self.write_kubeconfig(self.kubeconfig, {"token": self.token})

    def stop_etcd(self) -> None:
        """Kill etcd, as a crash would. Its data stays."""
        self.processes.stop(self.etcd)

    def start_etcd(self) -> None:
        clients = f"https://{self.etcd_address}"
        peers = f"https://127.0.0.1:{self._peer_port}"
        flags = [
            f"--data-dir={self._etcd_data}",
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
            # A lone member need not wait long to elect itself.
            "--heartbeat-interval=20",
            "--election-timeout=200",
        ]
        for side in ("", "peer-"):
            flags += [
                f"--{side}cert-file={self.etcd_pair.certificate}",
                f"--{side}key-file={self.etcd_pair.key}",
                f"--{side}trusted-ca-file={self.etcd_ca}",
                f"--{side}client-cert-auth",
            ]
        self.etcd = self._start("etcd", flags)
        self.processes.wait_until_ready(self.etcd, lambda: is_listening(self._etcd_port))

    def _start_controllers(self) -> None:
        flags = [
            f"--kubeconfig={self.kubeconfig}",
            "--leader-elect=false",
            "--secure-port=0",
            f"--root-ca-file={self.ca_file}",
            f"--service-account-private-key-file={self.directory / 'service-account.key'}",
            # The default is a system directory, which it would try to create.
            f"--flex-volume-plugin-dir={self.processes.scratch_directory(self.directory)}",
            "--kube-api-qps=500",
            "--kube-api-burst=1000",
        ]
        controllers = self._start("kube-controller-manager", [*flags, *self._controller_flags])
        # Pods are refused until a controller has made their service account.
        self._wait_for(controllers, "/api/v1/namespaces/default/serviceaccounts/default")

    def _start(self, name: str, flags: Sequence[str]) -> Child:
        # etcd takes settings from ETCD_* variables, and refuses those that repeat a flag.
        environment = {
            variable: value
            for variable, value in os.environ.items()
            if not variable.startswith("ETCD_") or variable == "ETCD_UNSUPPORTED_ARCH"
        }
        command = [str(self._programs[name]), *flags]
        log = self.directory / f"{name}.log"
        return self.processes.start(name, command, log=log, environment=environment)

    def _wait_for(self, child: Child, *paths: str) -> None:
        with closing(self.client()) as client:
            self.processes.wait_until_ready(child, lambda: all(map(client.answers, paths)))


def _ram_disk() -> Path | None:
    usable = os.access(_RAM_DISK, os.W_OK) and shutil.disk_usage(_RAM_DISK).free > _RAM_DISK_MINIMUM
    return _RAM_DISK if usable else None


def free_ports(count: int) -> list[int]:
    ports = []
    for port in secrets.SystemRandom().sample(_PORTS, 200):
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        ports.append(port)
        if len(ports) == count:
            return ports
    raise BerthError(f"found no free port on 127.0.0.1 from {_PORTS[0]} to {_PORTS[-1]}")


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
