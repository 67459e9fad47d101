"""What is sent to an extender, and what the engine is told of each reply."""

import asyncio
import base64
import json
import socket
from contextlib import asynccontextmanager
from functools import partial

import pytest
from msgspec import Raw

from e2e.support.api import wait_until
from e2e.support.vendor import Vendor, Verbatim, status
from scheduler.adapters.extenders import client, tls
from scheduler.config.load import load_config
from scheduler.engine.actions import Bind
from scheduler.engine.engine import Engine
from scheduler.engine.events import Done, Refused, Seen, Unsure
from scheduler.framework.extenders import Approved, Question, Scored, Screened, Victims
from scheduler.framework.post_filter import Plan
from scheduler.live.extender_calls import ExtenderCalls
from scheduler.live.warnings import Warnings
from scheduler.model.errors import BerthError
from scheduler.model.kinds import NODE, POD
from scheduler.sandbox.certificates import Authority
from tests.builders import configuration, node, pod

VERBS = {f"{verb}Verb": verb for verb in ("filter", "prioritize", "preempt", "bind")}


class Caller:
    """A cluster with the nodes a and b, two pods on a and one on b, and the pod `new`."""

    def __init__(self, url, leads=lambda: True, **fields):
        extender = {"urlPrefix": url, **VERBS, "weight": 1, "nodeCacheCapable": True, **fields}
        settings = load_config(json.dumps(configuration(extenders=[extender]))).settings
        [self._extender], self._engine = settings.extenders, Engine(settings)
        self.calls = ExtenderCalls(settings, self._engine.cluster, leads, Warnings())
        for name in "ab":
            self._see(NODE, node(name))
        placed = {"low": "a", "other": "a", "far": "b", "new": ""}
        self._pods = {name: self._see(POD, pod(name, nodeName=at)) for name, at in placed.items()}

    def _see(self, kind, source):
        source["metadata"]["uid"] = f"{source['metadata']['name']}-uid"
        raw = Raw(json.dumps(source).encode())
        seen = kind.parse(raw)
        if keep := self.calls.originals.keepers.get(kind):
            keep(seen, raw)
        self._engine.handle(Seen(kind, seen), 0)
        return seen

    async def call(self, verb):
        new = self._pods["new"]
        if verb == "bind":
            return await self.calls.bind(Bind(new, "a", self._extender), self._extender)
        plans = [Plan("a", (self._pods["low"],), 1)]
        return await self.calls.ask(Question(self._extender, verb, new, ["a", "b"], plans))


@asynccontextmanager
async def calling(url, **fields):
    caller = Caller(url, **fields)
    try:
        yield caller.call
    finally:
        await caller.calls.close()


async def answer_from(url, verb, **fields):
    async with calling(url, **fields) as call:
        return await call(verb)


@pytest.fixture
def vendor():
    with Vendor() as vendor:
        yield vendor


@pytest.fixture
def closed_port():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{unheard.getsockname()[1]}"


def victims(*names, node="a"):
    return {"NodeNameToMetaVictims": {node: {"Pods": [{"UID": f"{n}-uid"} for n in names]}}}


@pytest.mark.parametrize(
    ("verb", "reply", "read"),
    [
        ("filter", {"nodenames": ["b", "b"], "ERROR": ""}, Screened(["b"], {})),
        ("filter", {"nodes": {"Items": [{"Metadata": {"NAME": "a"}}]}}, Screened(["a"], {})),
        ("filter", {"NodeNames": [], "Nodes": {"items": [node("a")]}}, Screened([], {})),
        ("filter", None, Screened([], {})),
        ("filter", b'{"NodeNames": ["a"]}\n{"Error": "late"}', Screened(["a"], {})),
        (
            "filter",
            {"FailedNodes": {"a": "x", "b": "y\n\x1b"}, "FailedAndUnresolvableNodes": {"a": "z"}},
            Screened([], {"a": "z", "b": "y"}),
        ),
        (
            "filter",
            {"NodeNames": ["a"], "FailedNodes": {"a": "x", "b": None, "c": "x"}},
            Screened(["a"], {}),
        ),
        (
            "prioritize",
            [{"host": "a", "score": 70}, {"Host": "a", "Score": -3}, {"Host": "b"}, None],
            Scored({"a": 67, "b": 0}),
        ),
        ("prioritize", [{"Host": "c", "Score": 1}], Scored({})),
        ("preempt", victims("other", "low"), Approved({"a": Victims(("other-uid", "low-uid"), 0)})),
        (
            "preempt",
            {"nodeNameToMetaVictims": {"a": {"pods": [{"uid": "low-uid"}], "numPDBViolations": 2}}},
            Approved({"a": Victims(("low-uid",), 2)}),
        ),
        ("preempt", {}, Approved({})),
        ("bind", {}, None),
    ],
)
async def test_a_reply_is_read_as_go_reads_it(vendor, verb, reply, read):
    vendor.answers[f"/{verb}"] = reply
    answer = await answer_from(vendor.url + "//", verb)
    assert answer == Done(answer.write, reply=read)


async def test_names_count_only_from_an_extender_that_caches_nodes(vendor):
    vendor.answers["/filter"] = {"NodeNames": ["a"], "Nodes": {"items": [node("b")]}}
    assert (await answer_from(vendor.url, "filter", nodeCacheCapable=False)).reply.passing == ["b"]


async def test_a_node_without_victims_is_dropped_only_for_an_ignorable_extender(vendor):
    vendor.answers["/preempt"] = victims()
    assert (await answer_from(vendor.url, "preempt", ignorable=True)).reply == Approved({})
    assert "no victim on a" in (await answer_from(vendor.url, "preempt")).message


@pytest.mark.parametrize(
    ("verb", "reply", "cause"),
    [
        ("filter", {"NodeNames": ["a"], "error": "no\r\n\x1b[2Jroom"}, "no [2Jroom"),
        ("filter", {"Error": "x" * 9000}, "xxx"),
        ("filter", {"NodeNames": ["c"]}, "names the node 'c', which it was not offered"),
        ("filter", {"Nodes": {"items": [{}]}}, "names the node ''"),
        ("filter", {"NodeNames": "a"}, "NodeNames has the wrong shape"),
        ("filter", [], "the body has the wrong shape"),
        ("filter", b"<html>", "is not JSON: it starts with '<html>'"),
        ("filter", b"[" * 100_000, "is not JSON"),
        ("filter", b'{"Error": "\xff"}', "Error has the wrong shape"),
        ("filter", status(201, b"{}"), "status 201"),
        ("filter", status(307, header="Location: /bind"), "follows no redirect"),
        ("filter", Verbatim(b"SSH-2.0\r\n\r\n"), "is not HTTP"),
        ("filter", Verbatim(status(200, b"{}").data[:-1]), "the connection broke"),
        ("prioritize", [{"Host": "a", "Score": 5.0}], "Score has the wrong shape"),
        ("prioritize", [{"Host": "a", "Score": 2**63}], "Score has the wrong shape"),
        ("prioritize", {"a": 5}, "the list of scores has the wrong shape"),
        ("preempt", victims("far"), "the victim 'far-uid', which is not on a"),
        ("preempt", victims("far", node="b"), "names the node 'b'"),
        ("bind", b"", "is not JSON: it is empty"),
        ("bind", status(500, b'{"Error": "x"}'), "status 500"),
        ("bind", Verbatim(b""), "the connection broke"),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_a_failure_is_one_line_with_the_extender_the_verb_and_the_cause(
    vendor, verb, reply, cause
):
    vendor.answers[f"/{verb}"] = reply
    answer = await answer_from(vendor.url, verb)
    assert isinstance(answer, Unsure)
    assert answer.message.startswith(f"the extender {vendor.url} failed to {verb}: ")
    assert cause in answer.message
    assert answer.message.isprintable()
    assert len(answer.message) <= 1000
    assert len(vendor.calls) == 1


async def test_a_reply_may_be_larger_by_a_multiple_of_its_request(vendor, monkeypatch):
    def padded(factor, request):
        return b"{}" + b" " * (factor * len(json.dumps(request)))

    monkeypatch.setattr(client, "REPLY_BYTES", 10)
    vendor.answers["/filter"] = partial(padded, 3)
    assert isinstance(await answer_from(vendor.url, "filter"), Done)
    vendor.answers["/filter"] = partial(padded, 5)
    assert "larger than the limit" in (await answer_from(vendor.url, "filter")).message


async def test_a_bind_is_refused_only_if_it_surely_did_not_happen(vendor, closed_port):
    async def outcome(url, **fields):
        answer = await answer_from(url, "bind", **fields)
        return type(answer), answer.message.partition("to bind: ")[2]

    assert await outcome(vendor.url, leads=lambda: False) == (
        Refused,
        "the request was not sent, since the Lease may have expired",
    )
    assert not vendor.calls
    assert await outcome(f"http://{closed_port}") == (Refused, "cannot connect: connection refused")
    vendor.answers["/bind"] = {"Error": "no device"}
    assert await outcome(vendor.url) == (Refused, "no device")
    vendor.answers["/bind"] = vendor.never
    assert await outcome(vendor.url, httpTimeout="500ms") == (Unsure, "no reply in 0.5 s")


async def test_a_stop_ends_the_open_questions_and_waits_for_binds(vendor):
    vendor.answers = {"/filter": vendor.never, "/bind": vendor.never}
    caller = Caller(vendor.url, httpTimeout="1m")
    asking, binding = (asyncio.create_task(caller.call(verb)) for verb in ("filter", "bind"))
    await asyncio.to_thread(wait_until, lambda: len(vendor.calls) == 2)
    caller.calls.abandon_questions()
    assert (await asking).message == "Berth is stopping"
    assert not binding.done()
    binding.cancel()
    await caller.calls.close()


async def test_a_urls_credentials_are_sent_and_not_shown(vendor):
    answer = await answer_from(vendor.url.replace("//", "//me:s%40cret@"), "filter")
    assert answer.message.startswith(f"the extender {vendor.url} failed")
    login = vendor.calls[0].headers["Authorization"].removeprefix("Basic ")
    assert base64.b64decode(login) == b"me:s@cret"


async def test_the_environments_proxy_is_used(vendor, closed_port, monkeypatch):
    monkeypatch.setattr(client, "proxy_from_environment", lambda _: vendor.url)
    vendor.answers[f"http://{closed_port}/bind"] = {}
    assert isinstance(await answer_from(f"http://{closed_port}", "bind"), Done)


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path / "ca.crt")


def files_of(authority):
    certificate, key = authority.issue("berth", "berth")
    return {"caFile": str(authority.certificate), "certFile": str(certificate), "keyFile": str(key)}


async def test_the_extenders_certificate_is_verified_unless_that_is_turned_off(authority):
    files = files_of(authority)
    pair = {"certFile": files["certFile"], "keyFile": files["keyFile"]}
    encoded = base64.b64encode(authority.certificate.read_bytes()).decode()
    data = {"caFile": "/absent", "caData": encoded}

    async def cause(given, **fields):
        answer = await answer_from(vendor.url, "bind", tlsConfig=given, **fields)
        return getattr(answer, "message", None)

    with Vendor({"/bind": {}}, authority) as vendor:
        assert await cause(files | {"serverName": "localhost"}) is None
        assert await cause(pair | data) is None
        assert await cause(pair, enableHTTPS=True) is None
        assert await cause(pair | {"insecure": True}) is None
        assert "check tlsConfig.caFile" in await cause(pair)
        assert "check tlsConfig.serverName" in await cause(files | {"serverName": "other"})
        assert await cause(data)
    assert len(vendor.calls) == 4


async def test_renewed_files_are_read_again_and_broken_ones_are_not(tmp_path, monkeypatch):
    monkeypatch.setattr(tls, "REREAD_SECONDS", 0)
    files = files_of(Authority(tmp_path / "ca.crt"))
    (tmp_path / "new").mkdir()
    renewed = Authority(tmp_path / "new" / "ca.crt")
    with Vendor({"/bind": {}}, renewed) as vendor:
        async with calling(vendor.url, tlsConfig=files) as call:
            assert isinstance(await call("bind"), Refused)
            files_of(renewed)
            for name in ("ca.crt", "berth.crt", "berth.key"):
                (tmp_path / "new" / name).replace(tmp_path / name)
            assert isinstance(await call("bind"), Done)
            (tmp_path / "berth.key").write_text("")
            assert isinstance(await call("bind"), Done)


@pytest.mark.parametrize(
    ("field", "content", "message"),
    [
        ("keyFile", None, r"extender https://localhost: keyFile: \S+/given does not exist"),
        ("caFile", "", r"caFile: \S+/given is empty"),
        ("caFile", "text", "the certificate authority is not PEM text"),
        ("certFile", "text", "the client certificate and key are not a usable PEM pair"),
    ],
)
def test_an_unusable_tls_file_fails_at_the_start(authority, tmp_path, field, content, message):
    if content is not None:
        (tmp_path / "given").write_text(content)
    files = files_of(authority) | {field: str(tmp_path / "given")}
    with pytest.raises(BerthError, match=message):
        Caller("https://me:secret@localhost", tlsConfig=files)
