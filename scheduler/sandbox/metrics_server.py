"""Puts metrics.k8s.io behind a control plane's API server, which alone may connect to it."""

import asyncio
import base64
import socket
import ssl
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, contextmanager
from pathlib import Path
from threading import Event

from aiohttp import web

from scheduler.sandbox.certificates import KeyPair
from scheduler.sandbox.control_plane import ControlPlane, free_ports
from scheduler.sandbox.metrics_api import GROUP, ROOT, VERSION, Meters, answer

_NAME, _NAMESPACE = "simulated-metrics", "kube-system"
_SERVICES = f"/api/v1/namespaces/{_NAMESPACE}/services"
_API_SERVICES = "/apis/apiregistration.k8s.io/v1/apiservices"


def issue_certificate(plane: ControlPlane) -> KeyPair:
    host = f"{_NAME}.{_NAMESPACE}.svc"
    return plane.aggregation.issue(_NAME, _NAME, host=host)


@asynccontextmanager
async def listening(
    meters: Meters, listener: socket.socket, pair: KeyPair, client_authority: Path
) -> AsyncIterator[None]:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=client_authority)
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_cert_chain(*pair)

    async def handle(request: web.BaseRequest) -> web.Response:
        return answer(meters, request)

    runner = web.ServerRunner(web.Server(handle, access_log=None), shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.SockSite(runner, listener, ssl_context=context).start()
        yield
    finally:
        await runner.cleanup()


def register(plane: ControlPlane, port: int) -> None:
    """Returns once the API answers. The port must listen already, or discovery would fail."""
    spec = {
        "group": GROUP,
        "version": VERSION,
        "groupPriorityMinimum": 100,
        "versionPriority": 100,
        "service": {"namespace": _NAMESPACE, "name": _NAME, "port": port},
        "caBundle": base64.b64encode(plane.aggregation.certificate.read_bytes()).decode(),
    }
    loopback = {"type": "ExternalName", "externalName": "127.0.0.1"}
    with closing(plane.client()) as client:
        client.request("POST", _SERVICES, {"metadata": {"name": _NAME}, "spec": loopback})
        name = f"{VERSION}.{GROUP}"
        client.request("POST", _API_SERVICES, {"metadata": {"name": name}, "spec": spec})
        plane.processes.wait_until_ready(plane.api_server, lambda: client.answers(ROOT))


@contextmanager
def serving_metrics(plane: ControlPlane, meters: Meters) -> Iterator[None]:
    """For a control plane with no simulated nodes. The meters are read on another thread."""
    pair, stop = issue_certificate(plane), Event()
    [port] = free_ports(1)

    async def serve() -> None:
        async with listening(meters, listener, pair, plane.aggregation.certificate):
            await asyncio.to_thread(stop.wait)

    with socket.create_server(("127.0.0.1", port)) as listener, ThreadPoolExecutor(1) as pool:
        served = pool.submit(lambda: asyncio.run(serve()))
        try:
            register(plane, port)
            try:
                yield
            finally:
                with closing(plane.client()) as client:
                    client.request("DELETE", f"{_API_SERVICES}/{VERSION}.{GROUP}")
                    client.request("DELETE", f"{_SERVICES}/{_NAME}")
        finally:
            stop.set()
            served.result()
