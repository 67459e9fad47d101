"""Where the API server is and how to prove who we are.

The `kubernetes` package is not used for this: it is slow to import, never rereads a kubeconfig's
token file, ignores impersonation, leaves keys in temporary files and gives plugins no timeout.
"""

import asyncio
import base64
import math
import os
import ssl
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import quote

from yarl import URL

from scheduler.adapters.files import read_text
from scheduler.adapters.kube.exec_plugin import ExecPlugin
from scheduler.adapters.kube.kubeconfig import (
    Cluster,
    Exec,
    Place,
    Selection,
    User,
    convert,
    select,
)
from scheduler.adapters.kube.proxies import proxy_from_environment
from scheduler.adapters.kube.tls import Tls, make_context
from scheduler.adapters.secrets import hide
from scheduler.model.errors import BerthError

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
MAX_SECRET_BYTES = 1 << 20
REREAD_SECONDS = 60.0
EXPIRY_MARGIN_SECONDS = 10.0


@dataclass(frozen=True)
class Proof:
    """What requests present for now. Times are monotonic."""

    token: str = field(default="", repr=False)
    tls: ssl.SSLContext | None = None
    renew_at: float = field(default=math.inf, compare=False)
    expires_at: float = field(default=math.inf, compare=False)


class Credentials:
    """One context of a kubeconfig. Mistakes in it are raised at once; a plugin runs only later."""

    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        cluster, place = selection.cluster, selection.cluster_place
        url = _url(cluster.server, f"{place.label}: server")
        if url.raw_user or url.raw_password or url.raw_query_string or url.raw_fragment:
            raise BerthError(f"{place.label}: server must not hold a user, password or query")
        self.server = str(url).rstrip("/")
        self.origin = selection.label
        self.namespace = selection.namespace or "default"
        self.server_name = cluster.tls_server_name or None
        self.proxy = _proxy(cluster, url, place)
        self.impersonation = _impersonation(selection.user, selection.user_place)
        # Like kubectl, never show credentials to a server without TLS.
        self._secure = url.scheme == "https"
        self._context: tuple[Tls, ssl.SSLContext] | None = None
        self._plugin: ExecPlugin | None = None
        if self._secure:
            token, tls = self._read()
            self._prove(token, tls, math.inf, math.inf)
            if selection.user.exec and not token and not tls.certificate:
                config = convert(selection.user.exec, Exec, f"{selection.user_place.label}: exec")
                self._plugin = ExecPlugin(config, selection.user_place, _describe(cluster, tls))

    async def obtain(self) -> Proof:
        """Rereads the files and runs the plugin, if any."""
        if not self._secure:
            return Proof()
        token, tls = await asyncio.to_thread(self._read)
        if self._plugin is None:
            return self._prove(token, tls, time.monotonic() + REREAD_SECONDS, math.inf)
        issued = await self._plugin.run()
        tls = replace(
            tls, certificate=issued.client_certificate_data or "", key=issued.client_key_data or ""
        )
        expiry = math.inf
        if issued.expiration_timestamp:
            expiry = time.monotonic() + issued.expiration_timestamp.timestamp() - time.time()
        return self._prove(issued.token or "", tls, expiry - EXPIRY_MARGIN_SECONDS, expiry)

    def _prove(self, token: str, tls: Tls, renew_at: float, expires_at: float) -> Proof:
        token = token.strip()
        hide(token)
        if not (token.isascii() and token.isprintable()):
            raise BerthError(f"{self.origin}: the token has a line break or a non-ASCII character")
        # Connections are kept for as long as the context is the same object.
        if self._context is None or self._context[0] != tls:
            self._context = (tls, make_context(tls, self.origin))
        return Proof(token, self._context[1], renew_at, expires_at)

    def _read(self) -> tuple[str, Tls]:
        cluster, place = self._selection.cluster, self._selection.cluster_place
        authority = _pem(
            place,
            "certificate-authority",
            cluster.certificate_authority,
            cluster.certificate_authority_data,
        )
        if authority and cluster.insecure_skip_tls_verify:
            raise BerthError(
                f"{place.label} has both a certificate authority and insecure-skip-tls-verify; "
                "remove one"
            )
        user, place = self._selection.user, self._selection.user_place
        certificate = _pem(
            place, "client-certificate", user.client_certificate, user.client_certificate_data
        )
        key = _pem(place, "client-key", user.client_key, user.client_key_data)
        if bool(certificate) != bool(key):
            raise BerthError(f"{place.label} needs both a client-certificate and a client-key")
        tls = Tls(not cluster.insecure_skip_tls_verify, authority, certificate, key)
        return _token(user, place), tls


def load_credentials(kubeconfig: Path | None, context: str | None) -> Credentials:
    """From the given file, else KUBECONFIG, else the pod's service account, else ~/.kube/config."""
    if kubeconfig is not None:
        return Credentials(select([kubeconfig], context))
    if listed := _listed():
        if not (present := kubeconfig_files(None)):
            raise BerthError(f"no file in KUBECONFIG exists ({listed}); correct or unset it")
        return Credentials(select(present, context))
    host = os.environ.get("KUBERNETES_SERVICE_HOST")
    port = os.environ.get("KUBERNETES_SERVICE_PORT")
    if host and port and not context and _exists(SERVICE_ACCOUNT / "token"):
        return Credentials(_in_cluster(host, port))
    if _exists(default := _default_file()):
        return Credentials(select([default], context))
    if host and port and not context:
        raise BerthError(
            f"this pod has no token in {SERVICE_ACCOUNT}; set automountServiceAccountToken: true"
        )
    raise BerthError(
        f"no cluster is set up: {default} does not exist; pass --kubeconfig or set KUBECONFIG"
    )


def kubeconfig_files(kubeconfig: Path | None) -> list[Path]:
    """Those that kubectl would read."""
    listed = [Path(name) for name in _listed().split(os.pathsep) if name]
    return [kubeconfig] if kubeconfig else list(filter(_exists, listed or [_default_file()]))


def _listed() -> str:
    return os.environ.get("KUBECONFIG", "").strip(os.pathsep)


def _default_file() -> Path:
    return Path(os.path.expanduser("~/.kube/config"))  # noqa: PTH111 (Path's raises with no home)


def _exists(path: Path) -> bool:
    """True also if we may not look, so that reading it names that cause."""
    try:
        return path.exists()
    except OSError:
        return True


def _in_cluster(host: str, port: str) -> Selection:
    place = Place("the pod's service account", SERVICE_ACCOUNT)
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    cluster = Cluster(server, certificate_authority="ca.crt")
    namespace = ""
    with suppress(BerthError):
        namespace = read_text(SERVICE_ACCOUNT / "namespace", MAX_SECRET_BYTES).strip()
    return Selection(place.label, cluster, place, User(token_file="token"), place, namespace)


def _url(text: str, label: str) -> URL:
    # The text is not quoted: it may hold a password.
    if text.startswith("socks"):
        raise BerthError(f"{label} is a SOCKS proxy, which is not supported; use an HTTP proxy")
    try:
        url = URL(text.strip())
        if url.scheme in ("http", "https") and url.raw_host and url.port:
            return url
    except ValueError:
        pass
    raise BerthError(f"{label} must be a URL such as https://host:6443")


def _proxy(cluster: Cluster, server: URL, place: Place) -> URL | None:
    if cluster.proxy_url:
        return _url(cluster.proxy_url, f"{place.label}: proxy-url")
    proxy = proxy_from_environment(server)
    return _url(proxy, f"{server.scheme.upper()}_PROXY") if proxy else None


def _impersonation(user: User, place: Place) -> list[tuple[str, str]]:
    headers = [("Impersonate-Uid", user.as_uid)] if user.as_uid else []
    headers += [("Impersonate-Group", group) for group in user.as_groups]
    for key, values in user.as_user_extra.items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    if user.as_user:
        headers.append(("Impersonate-User", user.as_user))
    elif headers:
        raise BerthError(f"{place.label}: as-uid, as-groups and as-user-extra need `as` too")
    if not all(value.isprintable() for _, value in headers):
        raise BerthError(f"{place.label}: a name to impersonate has a control character")
    return headers


def _token(user: User, place: Place) -> str:
    """The file wins, since only it can rotate."""
    if user.token_file:
        try:
            return read_named_file(place, "tokenFile", user.token_file)
        except BerthError:
            if not user.token:
                raise
    return user.token


def _pem(place: Place, name: str, path: str, data: str) -> str:
    if path and data:
        raise BerthError(f"{place.label} has both {name} and {name}-data; remove one")
    if path:
        return read_named_file(place, name, path)
    try:
        return base64.b64decode("".join(data.split()), validate=True).decode("utf-8-sig")
    except ValueError:
        raise BerthError(f"{place.label}: {name}-data must be PEM text in base64") from None


def read_named_file(place: Place, name: str, path: str) -> str:
    if len(path) > 500 or "\n" in path or path.startswith(("-----", "LS0tLS", "eyJ")):
        # A secret pasted where its path belongs must not be echoed as a missing file.
        raise BerthError(f"{place.label}: {name} must be a path, not the file's content")
    try:
        text = read_text(place.folder / path, MAX_SECRET_BYTES)
    except BerthError as error:
        raise BerthError(f"{place.label}: {name}: {error}") from None
    if not text.strip():
        raise BerthError(f"{place.label}: {name}: {place.folder / path} is empty")
    return text


def _describe(cluster: Cluster, tls: Tls) -> dict[str, object]:
    """The cluster as an exec plugin is told of it."""
    extensions = {entry.name: entry.extension for entry in cluster.extensions}
    fields = {
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": base64.b64encode(tls.authority.encode()).decode(),
        "proxy-url": cluster.proxy_url,
        "disable-compression": cluster.disable_compression,
        "config": extensions.get("client.authentication.k8s.io/exec"),
    }
    return {name: value for name, value in fields.items() if value}
