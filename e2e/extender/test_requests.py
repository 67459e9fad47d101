"""Requests that kube-scheduler would never send, and the probes."""

import gzip
import json
import socket
from contextlib import ExitStack, closing
from http.client import HTTPResponse

import pytest

from e2e.support.api import wait_until
from e2e.support.berth import running
from e2e.support.containers import BERTH
from e2e.support.extender import run_extender
from scheduler.server.bodies import MAX_BODY_BYTES
from tests.builders import node, pod

QUESTION = {"Pod": pod("web"), "NodeNames": ["a"]}
HEAD = b"POST /filter HTTP/1.1\r\nHost: berth\r\n"


@pytest.fixture
def extender(cluster):
    cluster.create(node("a"))
    with run_extender(cluster, tls_flags=[]) as extender:
        yield extender
        assert extender.call("/filter", QUESTION)[1]["NodeNames"] == ["a"]
    assert "Traceback" not in extender.berth.log


def send(extender, data):
    host, port = extender.address.split(":")
    connection = socket.create_connection((host, int(port)), timeout=60)
    connection.sendall(data)
    return connection


def answer_on(connection):
    with closing(connection), closing(HTTPResponse(connection)) as response:
        response.begin()
        return f"{response.status} {response.read().decode()}"


def test_each_bad_request_is_told_its_cause(extender):
    for path in ("/filter", "/prioritize", "/preempt", "/bind"):
        assert extender.call(path, b"") == (400, {"Error": "the body is empty"})
        assert "truncated" in extender.call(path, b'{"Pod": {')[1]["Error"]
        assert extender.call(path) == (405, {"Error": "the method must be POST"})
    assert "has no nodes" in extender.call("/filter", QUESTION | {"NodeNames": []})[1]["Error"]
    odd = {"Pod": pod("web"), "Nodes": {"items": [node("z", unschedulable="yes")]}}
    assert "Nodes.items[0] has the wrong shape" in extender.call("/filter", odd)[1]["Error"]
    assert "Berth serves /filter" in extender.call("/sort", QUESTION)[1]["Error"]
    assert extender.call("/bind", {}, headers={"Origin": "https://example.com"})[0] == 403
    zipped = gzip.compress(json.dumps(QUESTION).encode())
    assert extender.call("/filter", zipped, headers={"Content-Encoding": "gzip"})[0] == 415
    assert answer_on(send(extender, b"\x16\x03\x01 not HTTP\r\n\r\n")).startswith("400 ")
    chunked = HEAD + b"Transfer-Encoding: chunked\r\n\r\n"
    assert answer_on(send(extender, chunked + b"zz\r\n")).startswith("400 ")
    assert "answered 400 to POST /filter: the body is empty" in extender.berth.log


def test_a_body_past_the_limit_is_refused_before_it_is_read(extender):
    stated = send(extender, HEAD + b"Content-Length: %d\r\n\r\n" % (MAX_BODY_BYTES + 1))
    assert answer_on(stated) == '413 {"Error":"the body is past the limit of 268,435,456 bytes"}'
    head = HEAD.replace(b"filter", b"bind") + b"Transfer-Encoding: chunked\r\n\r\n"
    assert answer_on(send(extender, head + b"20000\r\n" + b" " * 0x20000)).startswith("413 ")


def test_slow_and_broken_senders_are_answered_while_others_are_served(extender):
    half = HEAD + b"Content-Length: 100\r\n\r\n{"
    with ExitStack() as stack:
        headers, body, cut = (stack.enter_context(send(extender, d)) for d in (HEAD, half, half))
        assert extender.call("/filter", QUESTION)[0] == 200
        headless = stack.enter_context(send(extender, HEAD))
        headless.shutdown(socket.SHUT_WR)
        assert "it ended within its headers" in answer_on(headless)
        cut.shutdown(socket.SHUT_WR)
        assert "the body is truncated" in answer_on(cut)
        assert answer_on(headers).startswith('408 {"Error":"the headers were sent too slowly')
        assert answer_on(body).startswith('408 {"Error":"the body was sent too slowly')


def test_five_thousand_whole_nodes_with_images_come_back_as_they_were_sent(extender):
    images = [{"names": [f"registry.example/{'x' * 200}:{n}"], "sizeBytes": n} for n in range(50)]
    nodes = [node(f"n{n}", "4" if n % 2 else "100m") for n in range(5000)]
    for each in nodes:
        each["status"]["images"] = images
    status, reply = extender.call("/filter", {"Pod": pod("web"), "Nodes": {"items": nodes}})
    assert (status, reply["NodeNames"], reply["FailedNodes"]) == (200, None, {})
    assert reply["Nodes"]["items"] == nodes[1::2]
    assert reply["FailedAndUnresolvableNodes"] == {
        f"n{n}": "Insufficient cpu" for n in range(0, 5000, 2)
    }


def test_it_is_ready_and_answers_only_while_its_view_is_complete(cluster, proxy):
    cluster.create(node("a"))
    incomplete = "Berth's view of the cluster is not complete"
    outage = proxy.answer("GET", "/api/v1/pods", 503, times=None)
    with run_extender(proxy, wait=False) as extender:
        outage.wait()
        assert extender.call("/readyz") == (503, incomplete)
        assert extender.call("/livez") == extender.call("/healthz") == (200, "ok")
        assert extender.call("/filter", QUESTION) == (200, {"Error": incomplete})
        assert extender.call("/prioritize", QUESTION) == (503, {"Error": incomplete})
        outage.clear()
        wait_until(lambda: extender.call("/readyz") == (200, "ok"))
        wait_until(lambda: proxy.requests("GET", r"/pods\?watch"))
        proxy.answer("GET", "/api/v1/pods", 503, times=None)
        proxy.cut_watches("/pods")
        wait_until(lambda: extender.call("/readyz") == (503, incomplete))


def test_a_port_that_is_taken_is_one_line(cluster, extender):
    flags = ["--listen", extender.address, "--kubeconfig", cluster.kubeconfig]
    with running([*BERTH, "extender", *flags]) as second:
        assert second.process.wait(60) == 1
    assert (
        second.log
        == f"error: cannot listen on {extender.url}: address already in use; see --listen\n"
    )
