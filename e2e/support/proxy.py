"""A proxy in front of the real API server that fails on command. Call it from any thread.

    with FaultProxy(cluster.plane) as proxy:
        held = proxy.hold("POST", "/binding$")
        ...  # Run the code under test with proxy.kubeconfig.
        held.wait()
        assert held.deliver() == [409]

A pattern is a regular expression searched for in the path with its query; a method is one too,
matched whole. A fault applies `times` times, or until `clear()` if that is None. The oldest
matching fault wins.
"""

import asyncio
import json
import re
import ssl
import threading
from contextlib import suppress
from dataclasses import dataclass, field

import aiohttp
from aiohttp import web
from yarl import URL

from e2e.support.api import wait_until

_PER_CONNECTION = {"host", "connection", "content-length", "transfer-encoding"}


@dataclass
class Recorded:
    """`status` is the API server's own answer: None until then, or if it never saw the request."""

    method: str
    path: str
    body: bytes
    headers: list = field(repr=False)
    status: int | None = None

    def json(self):
        return json.loads(self.body)

    def matches(self, method, pattern):
        return bool(re.fullmatch(method, self.method) and re.search(pattern, self.path))


class Fault:
    """`hits` lists the requests that it has been applied to."""

    def __init__(self, proxy, method, pattern, times, act):
        self.method, self.pattern, self.times, self.act = method, pattern, times, act
        self.hits = []
        self._proxy = proxy
        self._delivered = 0

    def wait(self, count=1):
        wait_until(lambda: len(self.hits) >= count, f"{count} of {self.method} {self.pattern}")
        return self.hits

    def clear(self):
        self.times = 0

    def deliver(self):
        """Sends the held requests to the API server, in order, and returns its statuses."""
        held = self.hits[self._delivered :]
        self._delivered += len(held)
        return [self._proxy._run(self._proxy._deliver(request)) for request in held]


class FaultProxy:
    """Passes tokens through. `kubeconfig` is for `token`, by default the administrator's."""

    def __init__(self, plane, token=None):
        self.plane = plane
        self._token = token or plane.token
        self._faults = []
        self._requests = []
        self._watches = []

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        port = self._run(self._start())
        self.server = f"https://127.0.0.1:{port}"
        self.kubeconfig = self.plane.write_kubeconfig(
            self.plane.directory / f"proxy-{port}.kubeconfig", {"token": self._token}, self.server
        )
        return self

    def __exit__(self, *_):
        self._run(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def requests(self, method=".*", pattern=""):
        """Every matching request so far, in order of arrival."""
        return [request for request in list(self._requests) if request.matches(method, pattern)]

    def answer(self, method, pattern, status, *, retry_after=None, message="injected", times=1):
        """Answers `status` without forwarding."""

        async def act(_client, _request):
            return _status(status, message, retry_after)

        return self._add(method, pattern, times, act)

    def reply(self, method, pattern, body):
        """Answers 200 with this JSON, every time, without forwarding."""

        async def act(_client, _request):
            return web.json_response(body)

        return self._add(method, pattern, None, act)

    def lose_reply(self, method, pattern, *, status=None, times=1):
        """Forwards, then drops the connection, or answers `status` whatever the server said."""

        async def act(client, request):
            await self._deliver(request)
            return _status(status, "injected", None) if status else _drop(client)

        return self._add(method, pattern, times, act)

    def hold(self, method, pattern, *, drop_client=True, times=1):
        """Keeps the request for `deliver()`. The client is dropped, or else left waiting."""

        async def act(client, _request):
            return _drop(client) if drop_client else await asyncio.Future()

        return self._add(method, pattern, times, act)

    def mute(self, method, pattern):
        """Answers 200 and then nothing, every time, as a proxy that buffers would."""

        async def act(client, _request):
            await web.StreamResponse().prepare(client)
            return await asyncio.Future()

        return self._add(method, pattern, None, act)

    def cut_watches(self, pattern=""):
        """Breaks the open watches, and returns how many there were."""
        return self._each_watch(pattern, lambda client, _flowing: _drop(client))

    def cut_connections(self):
        self._run(self._abort_connections())

    def stall_watches(self, pattern=""):
        """Keeps the open watches connected but passes nothing on. New ones are not affected."""
        return self._each_watch(pattern, lambda _client, flowing: flowing.clear())

    def _add(self, method, pattern, times, act):
        self._faults.append(fault := Fault(self, method, pattern, times, act))
        return fault

    def _each_watch(self, pattern, act):
        async def apply():
            matching = [watch for watch in self._watches if re.search(pattern, watch[0].raw_path)]
            for watch in matching:
                act(*watch)
            return len(matching)

        return self._run(apply())

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _start(self):
        trust = ssl.create_default_context(cafile=self.plane.ca_file)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=trust, limit=0),
            timeout=aiohttp.ClientTimeout(),
            auto_decompress=False,
            skip_auto_headers=["Accept-Encoding"],
        )
        serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        serving.load_cert_chain(*self.plane.issue_client_certificate("proxy"))
        server = web.Server(self._handle, handler_cancellation=True, access_log=None)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, ssl_context=serving).start()
        return self._runner.addresses[0][1]

    async def _abort_connections(self):
        for connection in self._runner.server.connections:
            if connection.transport:
                connection.transport.abort()

    async def _stop(self):
        await self._abort_connections()
        await self._runner.cleanup()
        await self._session.close()

    async def _handle(self, client):
        body = await client.content.read()
        request = Recorded(client.method, client.raw_path, body, _end_to_end(client.headers))
        self._requests.append(request)
        with suppress(aiohttp.ClientError, ConnectionError):
            for fault in list(self._faults):
                if fault.times != 0 and request.matches(fault.method, fault.pattern):
                    fault.times = fault.times and fault.times - 1
                    fault.hits.append(request)
                    return await fault.act(client, request)
            return await self._relay(client, request)
        return _drop(client)

    async def _forward(self, request):
        url = URL(self.plane.server + request.path, encoded=True)
        reply = await self._session.request(
            request.method, url, data=request.body or None, headers=request.headers
        )
        request.status = reply.status
        return reply

    async def _deliver(self, request):
        async with await self._forward(request) as reply:
            await reply.read()
        return reply.status

    async def _relay(self, client, request):
        async with await self._forward(request) as reply:
            headers = _end_to_end(reply.headers)
            if client.query.get("watch") not in ("true", "1") or reply.status != 200:
                return web.Response(status=reply.status, headers=headers, body=await reply.read())
            flowing = asyncio.Event()
            flowing.set()
            self._watches.append(watch := (client, flowing))
            try:
                response = web.StreamResponse(headers=headers)
                await response.prepare(client)
                async for chunk in reply.content.iter_any():
                    await flowing.wait()
                    await response.write(chunk)
                await flowing.wait()
                return response
            finally:
                self._watches = [other for other in self._watches if other is not watch]


def _end_to_end(headers):
    return [(name, value) for name, value in headers.items() if name.lower() not in _PER_CONNECTION]


def _status(code, message, retry_after):
    body = {"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code}
    headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
    return web.json_response(body | {"message": message}, status=code, headers=headers)


def _drop(client):
    if client.transport:
        client.transport.abort()
    return web.Response(status=502)
