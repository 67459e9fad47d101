"""Replies that a healthy server does not give, and credentials. e2e has the real servers."""

import asyncio
import base64
import json
import ssl
from contextlib import asynccontextmanager
from datetime import UTC, datetime

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.credentials import Credentials
from scheduler.adapters.kube.kubeconfig import Cluster, Place, Selection, User
from scheduler.adapters.usage import metrics_api, prometheus
from scheduler.adapters.usage.choosing import METRICS_API, open_source, read_usage_settings
from scheduler.adapters.usage.source import UsageError
from scheduler.model.quantity import parse_nanos
from scheduler.sandbox.certificates import Authority


@asynccontextmanager
async def serving(reply, tls=None):
    """`reply` is a body, a function of the request, or None to stay silent."""
    requests = []

    async def answer(request):
        requests.append(request)
        if reply is None:
            await asyncio.Event().wait()
        return reply(request) if callable(reply) else web.json_response(reply)

    server = RawTestServer(answer)
    await server.start_server(ssl=tls)
    try:
        yield str(server.make_url("")), requests
    finally:
        await server.close()


@asynccontextmanager
async def api_giving(reply):
    async with serving(reply) as (url, _):
        place = Place("test", None)
        credentials = Credentials(Selection("test", Cluster(url), place, User(), place, ""))
        async with ApiClient(credentials) as client, open_source(METRICS_API, client) as source:
            yield source


def prometheus_at(url, folder, **fields):
    (folder / "p.json").write_text(json.dumps(fields))
    return open_source(read_usage_settings(url, folder / "p.json"), None)


def item(name, cpu="1", memory="1Ki", at=None):
    usage = {"cpu": cpu, "memory": memory}
    return {
        "metadata": {"name": name, "namespace": "a"},
        "timestamp": at or datetime.now(UTC).isoformat(),
        "window": "20.5s",
        "usage": usage,
        "containers": [{"name": "main", "usage": usage}],
    }


def vector(*values, **more):
    result = [{"metric": {"node": "n"}, "value": [1.0, value]} for value in values]
    return {"status": "success", "data": {"resultType": "vector", "result": result}, **more}


def status(code, **body):
    return lambda _: web.json_response(body, status=code)


async def test_quantities_are_read_and_only_bad_readings_are_left_out():
    good = [item("a", "1500000n", "2Mi"), item("b", "1e3", "1.5G"), item("c", "0", "250u")]
    bad = [item("d", "NaN"), item("e", "-1"), item("f", memory="1Xi"), item("g", "1e999")]
    bad += [item("h", at="2001-01-01T00:00:00Z"), {"metadata": {"name": "i"}, "usage": None}]
    async with api_giving({"items": good + bad}) as source:
        found = {name: tuple(each[1:]) for name, each in (await source.nodes()).items()}
    assert found == {"a": (20.5, 1.5, 2**21), "b": (20.5, 1e6, 1.5e9), "c": (20.5, 0, 0.00025)}


async def test_many_pods_come_in_parts_and_leave_the_quantity_cache_alone():
    items = [item(f"p{n}", f"{n}n", f"{n}Ki") for n in range(5000)]
    async with api_giving({"items": items}) as source:
        misses = parse_nanos.cache_info().misses
        sizes = [len(part) async for part in source.pods_in_parts()]
    assert sum(sizes) == 5000
    assert max(sizes) < 500
    assert parse_nanos.cache_info().misses - misses <= 2


@pytest.mark.parametrize(
    ("reply", "cause", "message"),
    [
        (status(404), "down", "install metrics-server"),
        (status(503), "down", "check the APIService"),
        (None, "slow", "no full answer"),
        ({"items": [item("a", at="2001-01-01T00:00:00Z")]}, "stale", "the clocks"),
        ({"items": None}, "empty", "no reading"),
        ({"items": [item("a", "NaN")]}, "invalid", "NaN"),
        ({"kind": "Status"}, "invalid", "not the JSON"),
    ],
)
async def test_the_metrics_api_fails_with_a_cause(monkeypatch, reply, cause, message):
    if reply is None:
        monkeypatch.setattr(metrics_api, "NODES_SECONDS", 0.05)
        monkeypatch.setattr(metrics_api, "PODS_SECONDS", 0.05)
    async with api_giving(reply) as source:
        for read in (source.nodes, source.pods):
            with pytest.raises(UsageError, match=message) as caught:
                await read()
            assert caught.value.cause == cause


@pytest.mark.parametrize(
    ("reply", "cause", "message"),
    [
        (status(401), "down", "check the credentials"),
        (status(503, errorType="timeout", error="too long"), "slow", "too long"),
        (None, "slow", "no full answer"),
        (vector(), "empty", "queries.nodeCpu"),
        (vector("+Inf"), "invalid", "NaN"),
        (vector("1", "2"), "invalid", "several series"),
        (vector("1", warnings=["a store is down"]), "invalid", "in part: a store is down"),
        (vector("1", isPartial=True), "invalid", "in part"),
        (lambda _: web.Response(text="<html>Sign in"), "invalid", "not the JSON"),
    ],
)
async def test_prometheus_fails_with_a_cause(monkeypatch, tmp_path, reply, cause, message):
    if reply is None:
        monkeypatch.setattr(prometheus, "NODES_SECONDS", 0.05)
    async with serving(reply) as (url, _), prometheus_at(url, tmp_path) as source:
        with pytest.raises(UsageError, match=message) as caught:
            await source.nodes()
    assert caught.value.cause == cause


async def test_a_token_is_reread_and_goes_with_the_headers(tmp_path):
    fields = {"bearerTokenFile": "token", "headers": {"X-Scope-OrgID": "a|b"}}
    (token := tmp_path / "token").write_text("first\n")
    async with (
        serving(vector("1", warnings=["PromQL info: not a counter"])) as (url, requests),
        prometheus_at(url, tmp_path, **fields) as source,
    ):
        await source.nodes()
        token.write_text("second")
        await source.nodes()
        token.unlink()
        with pytest.raises(UsageError, match="token does not exist"):
            await source.nodes()
    sent = [(each.headers["Authorization"], each.headers["X-Scope-OrgID"]) for each in requests]
    assert sent == [("Bearer first", "a|b")] * 2 + [("Bearer second", "a|b")] * 2


async def test_credentials_reach_neither_a_redirects_target_nor_an_error(tmp_path):
    (tmp_path / "password").write_text("sésame ouvre\r\n")
    login = base64.b64encode("me:sésame ouvre".encode()).decode()
    fields = {"basicAuth": {"username": "me", "passwordFile": "password"}}

    def redirect(request):
        error = f"{request.headers['Authorization']}, sésame ouvre, {request.headers['X-Key']}"
        return web.json_response({"error": error}, status=307, headers={"Location": elsewhere})

    async with (
        serving(vector("1")) as (elsewhere, strays),
        serving(redirect) as (url, requests),
        prometheus_at(url, tmp_path, headers={"X-Key": "hunter2"}, **fields) as source,
    ):
        with pytest.raises(UsageError, match="follows no redirect") as caught:
            await source.nodes()
    assert (requests[0].headers["Authorization"], strays) == (f"Basic {login}", [])
    assert "Basic [redacted], [redacted], [redacted];" in str(caught.value)


async def test_both_ends_show_a_certificate(tmp_path):
    authority = Authority(tmp_path / "ca.crt")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=authority.certificate)
    tls.load_cert_chain(*authority.issue("server", "server", host="prometheus.test"))
    tls.verify_mode = ssl.CERT_REQUIRED
    certificate, key = map(str, authority.issue("berth", "berth"))
    trust = {"caFile": "ca.crt", "serverName": "prometheus.test"}
    pair = {"certFile": certificate, "keyFile": key}
    async with serving(vector("2"), tls) as (url, _):
        async with prometheus_at(url, tmp_path, tlsConfig=trust | pair) as source:
            assert (await source.nodes())["n"].cpu == 2000
        for half, message in ((pair, "not trusted"), (trust, "handshake|broke")):
            async with prometheus_at(url, tmp_path, tlsConfig=half) as source:
                with pytest.raises(UsageError, match=message):
                    await source.nodes()
