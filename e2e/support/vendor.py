"""A vendor's extender on loopback, which answers as a test tells it to and notes each request."""

import json
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Call(NamedTuple):
    path: str
    headers: dict
    body: dict

    @property
    def pod(self):
        return self.body.get("PodName") or self.body["Pod"]["metadata"]["name"]


class Verbatim(NamedTuple):
    """A reply that is sent as it is, status line included."""

    data: bytes


class Vendor(ThreadingHTTPServer):
    """`answers` has, by path, a reply or a function from the request to one.

    A reply is a JSON value, the bytes of a body, or Verbatim. With an `authority` it speaks TLS,
    and only to clients that this has signed.
    """

    def __init__(self, answers=None, authority=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answers, self.calls = answers or {}, []
        self._stopped = threading.Event()
        self.url = f"{'https' if authority else 'http'}://127.0.0.1:{self.server_port}"
        if authority:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*authority.issue("vendor", "vendor"))
            context.load_verify_locations(authority.certificate)
            context.verify_mode = ssl.CERT_REQUIRED
            self.socket = context.wrap_socket(self.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._stopped.set()
        self.shutdown()
        self.server_close()

    def never(self, _request):
        """An answer that does not come."""
        self._stopped.wait()
        return Verbatim(b"")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.calls.append(Call(self.path, dict(self.headers), body))
        reply = self.server.answers.get(self.path, status(404))
        if callable(reply):
            reply = reply(body)
        self.close_connection = isinstance(reply, Verbatim)
        if not isinstance(reply, Verbatim):
            reply = status(200, reply if isinstance(reply, bytes) else json.dumps(reply).encode())
        with suppress(OSError):  # the caller may have given up
            self.wfile.write(reply.data)


def status(code, body=b"", header=""):
    lines = [f"HTTP/1.1 {code} Whatever", f"Content-Length: {len(body)}", *filter(None, [header])]
    return Verbatim("\r\n".join([*lines, "", ""]).encode() + body)


def offered(request):
    """The names of the nodes, in either form."""
    return request["NodeNames"] or [node["metadata"]["name"] for node in request["Nodes"]["items"]]


def passing(request, names):
    """A reply to filter, in the form of the request."""
    if request["NodeNames"]:
        return {"NodeNames": [name for name in request["NodeNames"] if name in names]}
    items = request["Nodes"]["items"]
    return {"Nodes": {"items": [node for node in items if node["metadata"]["name"] in names]}}
