"""Replies that an API server does not give on request, from a scripted server on loopback."""

import asyncio
from contextlib import asynccontextmanager
from email.utils import formatdate
from types import SimpleNamespace

import pytest

from scheduler.adapters.kube import client as client_module
from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.credentials import load_credentials
from scheduler.adapters.kube.errors import OutcomeUnknown, Refused, Unreachable

NOW = 1_800_000_000


def reply(code, *headers, body=""):
    lines = [f"HTTP/1.1 {code} X", f"Content-Length: {len(body)}", "Connection: close", *headers]
    return "\r\n".join([*lines, "", body])


@pytest.fixture
def waits(monkeypatch):
    """The pauses that the client asks for. It does not get them."""
    asked = []

    async def sleep(seconds):
        asked.append(seconds)

    monkeypatch.setattr(client_module, "asyncio", SimpleNamespace(sleep=sleep))
    monkeypatch.setattr(
        client_module, "time", SimpleNamespace(time=lambda: NOW, monotonic=lambda: 0)
    )
    return asked


@pytest.fixture
def answered_with(kubeconfig):
    @asynccontextmanager
    async def connect(*replies, scheme="http"):
        left = list(replies)

        async def answer(reader, writer):
            await reader.read(1 << 16)
            writer.write(left.pop(0).encode())
            writer.close()

        async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
            url = f"{scheme}://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            path = kubeconfig(cluster={"server": url})
            async with ApiClient(load_credentials(path, None)) as client:
                yield client
        assert left == []

    return connect


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ([f"Date: {formatdate(NOW - 30, usegmt=True)}"], NOW - 30),
        ([f"Date: {formatdate(NOW + 30, usegmt=True)}"], NOW + 30),
        ([f"Date: {formatdate(NOW - 1, usegmt=True)}"], NOW),
        (["Date: soon"], NOW),
        ([], NOW),
    ],
)
@pytest.mark.usefixtures("waits")
async def test_the_time_is_the_servers(answered_with, monkeypatch, headers, expected):
    async with answered_with(reply(200, *headers)) as client:
        await client.request("GET", "/")
        heard = client._transport.last_date
        monkeypatch.setattr(client_module.time, "monotonic", lambda: heard[1])
        assert client.now() == expected


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("Retry-After: 7", [7]),
        ("Retry-After: 0", []),
        ("Retry-After: 86400", [60]),
        (f"Retry-After: {formatdate(NOW + 5, usegmt=True)}", [5]),
        (f"Retry-After: {formatdate(NOW - 5, usegmt=True)}", []),
        ("Retry-After: -3", [1]),
        ("Retry-After: soon", [1]),
        ("Server: silent", [1]),
    ],
)
async def test_a_429_is_repeated_after_the_time_given(answered_with, waits, header, expected):
    async with answered_with(reply(429, header), reply(200, body="done")) as client:
        assert await client.request("POST", "/") == b"done"
    assert waits == expected


async def test_a_503_is_waited_out_but_not_repeated(answered_with, waits):
    async with answered_with(reply(503, "Retry-After: 3")) as client:
        with pytest.raises(OutcomeUnknown):
            await client.request("POST", "/")
    assert waits == [3]


async def test_a_stream_leaves_the_wait_to_its_caller(answered_with, waits):
    async with answered_with(reply(429, "Retry-After: 3")) as client:
        with pytest.raises(Refused) as caught:
            async with client.stream("/", silence=60):
                pass
    assert (caught.value.retry_after, waits) == (3, [])


@pytest.mark.parametrize(
    ("answer", "error", "message"),
    [
        (reply(302, "Location: /login"), Refused, "redirected .* the API server's own URL"),
        (reply(502, body="<h1>Bad\n\x1b[2JGateway"), OutcomeUnknown, "502.*Bad .*Gateway"),
        ("SSH-2.0-OpenSSH\r\n\r\n", OutcomeUnknown, "not HTTP"),
        (reply(200, body="whole")[:-2], OutcomeUnknown, "no full reply"),
        ("", OutcomeUnknown, "the connection broke"),
    ],
)
async def test_something_else_at_the_address(answered_with, answer, error, message):
    async with answered_with(answer) as client:
        with pytest.raises(error, match=message) as caught:
            await client.request("POST", "/")
    assert str(caught.value).isprintable()


async def test_a_server_without_tls_is_sent_no_request(answered_with):
    async with answered_with(reply(400), scheme="https") as client:
        with pytest.raises(Unreachable, match=r"TLS handshake failed.*scheme and port"):
            await client.request("POST", "/")
