import asyncio
import base64
import json
import shutil
import sys
from datetime import UTC, datetime

import pytest
import yaml

from e2e.adapters.helpers import account_token, connect, until
from scheduler.adapters.kube import credentials
from scheduler.adapters.kube.errors import Refused, Unreachable

REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
EXEC_VERSION = "client.authentication.k8s.io/v1"


async def user_info(client):
    return json.loads(await client.request("POST", REVIEWS, b"{}"))["status"]["userInfo"]


async def whoami(client):
    return (await user_info(client))["username"].rpartition(":")[2]


async def becomes(client, name):
    async with asyncio.timeout(60):
        while await whoami(client) != name:
            await asyncio.sleep(0.01)


@pytest.fixture
def kubeconfig(cluster, tmp_path):
    """Writes one for a user, with changes to the cluster's entry."""

    def write(user=None, **changes):
        user = {"token": cluster.plane.token} if user is None else user
        path = cluster.plane.write_kubeconfig(tmp_path / "config", user)
        config = yaml.safe_load(path.read_text())
        config["clusters"][0]["cluster"] |= {k.replace("_", "-"): v for k, v in changes.items()}
        path.write_text(yaml.safe_dump(config))
        return path

    return write


class Plugin:
    """An exec plugin that prints what it was last given, and counts its runs."""

    def __init__(self, folder):
        self._output, self._log = folder / "output", folder / "runs"
        code = "import sys; open(sys.argv[2], 'a').write('.'); print(open(sys.argv[1]).read())"
        args = ["-Sc", code, str(self._output), str(self._log)]
        self.user = {"exec": {"apiVersion": EXEC_VERSION, "command": sys.executable, "args": args}}

    def give(self, **status):
        self._output.write_text(json.dumps({"apiVersion": EXEC_VERSION, "status": status}))

    @property
    def runs(self):
        return len(self._log.read_text())


@pytest.fixture
def plugin(tmp_path):
    return Plugin(tmp_path)


async def test_a_wrong_token_is_named_but_not_shown(kubeconfig):
    async with connect(kubeconfig({"token": "s3cret"})) as client:
        with pytest.raises(Refused, match=r"401.*/config are missing, wrong or expired") as caught:
            await whoami(client)
    assert "s3cret" not in str(caught.value)


async def test_no_credentials_is_not_mistaken_for_a_missing_role(kubeconfig):
    async with connect(kubeconfig({})) as client:
        with pytest.raises(Refused, match="give a user with credentials"):
            await client.request("GET", "/api/v1/pods")


@pytest.mark.parametrize("watching", [False, True])
async def test_a_token_file_is_reread_on_401(cluster, kubeconfig, tmp_path, watching):
    (tmp_path / "token").write_text("expired\n")
    async with connect(kubeconfig({"tokenFile": "token"})) as client:
        with pytest.raises(Refused):
            await whoami(client)
        (tmp_path / "token").write_text(cluster.plane.token + "\n")
        if watching:
            path = "/api/v1/namespaces?watch=true&resourceVersion=0"
            async with client.stream(path, silence=60) as read:
                assert b"ADDED" in await read()
        assert await whoami(client) == "admin"


async def test_in_cluster_tokens_rotate_and_outlast_a_missing_file(
    cluster, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(credentials, "SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setattr(credentials, "REREAD_SECONDS", 0)
    monkeypatch.delenv("KUBECONFIG", raising=False)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", cluster.plane.server.rpartition(":")[2])
    shutil.copy(cluster.plane.ca_file, tmp_path / "ca.crt")
    (tmp_path / "token").write_text(account_token(cluster, "first"))
    async with connect(None) as client:
        assert await whoami(client) == "first"
        (tmp_path / "token").unlink()
        while "cannot renew" not in caplog.text:
            assert await whoami(client) == "first"
        (tmp_path / "token").write_text(account_token(cluster, "second"))
        await becomes(client, "second")


async def test_certificate_files_rotate(cluster, kubeconfig, tmp_path, monkeypatch):
    def install(name):
        pair = cluster.plane.issue_client_certificate(name)
        shutil.copy(pair.certificate, tmp_path / "tls.crt")
        shutil.copy(pair.key, tmp_path / "tls.key")

    monkeypatch.setattr(credentials, "REREAD_SECONDS", 0)
    install("first")
    user = {"client-certificate": "tls.crt", "client-key": "tls.key"}
    async with connect(kubeconfig(user)) as client:
        assert await whoami(client) == "first"
        install("second")
        await becomes(client, "second")


async def test_a_certificate_as_data(cluster, kubeconfig):
    pair = cluster.plane.issue_client_certificate("inline")
    certificate, key = (base64.b64encode(path.read_bytes()).decode() for path in pair)
    user = {"client-certificate-data": certificate, "client-key-data": key}
    async with connect(kubeconfig(user)) as client:
        assert await whoami(client) == "inline"


async def test_a_plugin_runs_once_for_many_requests_and_once_on_401(cluster, kubeconfig, plugin):
    plugin.give(token="revoked")
    async with connect(kubeconfig(plugin.user)) as client:
        with pytest.raises(Refused):
            await whoami(client)
        before = plugin.runs
        plugin.give(token=account_token(cluster, "second"))
        assert await asyncio.gather(*(whoami(client) for _ in range(8))) == ["second"] * 8
        assert await whoami(client) == "second"
    assert plugin.runs == before + 1


async def test_a_plugins_certificate_is_replaced_when_it_expires(cluster, kubeconfig, plugin):
    def give(name, expiry):
        pair = cluster.plane.issue_client_certificate(name)
        plugin.give(
            clientCertificateData=pair.certificate.read_text(),
            clientKeyData=pair.key.read_text(),
            expirationTimestamp=expiry,
        )

    give("first", datetime.now(UTC).isoformat())
    async with connect(kubeconfig(plugin.user)) as client:
        assert await whoami(client) == "first"
        give("second", "2999-01-01T00:00:00Z")
        assert [await whoami(client), await whoami(client)] == ["second", "second"]
    assert plugin.runs == 2


async def test_impersonation(cluster, kubeconfig):
    user = {
        "token": cluster.plane.token,
        "as": "zoë",
        "as-uid": "7",
        "as-groups": ["a", "b"],
        "as-user-extra": {"example.com/scope": ["x", "y"]},
    }
    async with connect(kubeconfig(user)) as client:
        assert await user_info(client) == {
            "username": "zoë",
            "uid": "7",
            "groups": ["a", "b", "system:authenticated"],
            "extra": {"example.com/scope": ["x", "y"]},
        }


@pytest.mark.parametrize(
    "changes",
    [
        {"tls_server_name": "localhost"},
        {"certificate_authority_data": None, "insecure_skip_tls_verify": True},
    ],
)
async def test_tls_settings_that_connect(kubeconfig, changes):
    async with connect(kubeconfig(**changes)) as client:
        assert await whoami(client) == "admin"


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({"tls_server_name": "other.invalid"}, "check the server or tls-server-name"),
        ({"certificate_authority_data": None}, "check the certificate-authority"),
    ],
)
async def test_an_untrusted_server_is_sent_nothing(kubeconfig, changes, advice):
    async with connect(kubeconfig(**changes)) as client:
        with pytest.raises(Unreachable, match=advice):
            await whoami(client)


async def test_a_proxy_url_is_tunnelled_through(cluster, kubeconfig):
    heads, open_pipes = [], set()

    async def pipe(reader, writer):
        open_pipes.add(writer)
        try:
            while data := await reader.read(1 << 16):
                writer.write(data)
        finally:
            writer.close()
            open_pipes.remove(writer)

    async def tunnel(reader, writer):
        heads.append((await reader.readuntil(b"\r\n\r\n")).decode())
        upstream = await asyncio.open_connection(*address.split(":"))
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        pipes = pipe(reader, upstream[1]), pipe(upstream[0], writer)
        await asyncio.gather(*pipes, return_exceptions=True)

    address = cluster.plane.server.removeprefix("https://")
    async with await asyncio.start_server(tunnel, "127.0.0.1", 0) as server:
        url = f"http://me:pw@127.0.0.1:{server.sockets[0].getsockname()[1]}"
        async with connect(kubeconfig(proxy_url=url)) as client:
            assert [await whoami(client), await whoami(client)] == ["admin", "admin"]
        await until(lambda: not open_pipes)
    (head,) = heads
    assert head.startswith(f"CONNECT {address} ")
    assert "Proxy-Authorization: Basic bWU6cHc=" in head
    assert cluster.plane.token not in head
