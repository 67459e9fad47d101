"""The admission webhook that routes pods, where MutatingAdmissionPolicy is not served.

The chart's match conditions choose the pods, as they do for the policy. This only makes the patch.
"""

import asyncio
import base64
import signal
from collections.abc import Iterator

import msgspec
from aiohttp import web

from scheduler.config.schema import DEFAULT_SCHEDULER
from scheduler.model.errors import BerthError
from scheduler.server.bodies import Bodies
from scheduler.server.errors import malformed
from scheduler.server.exposure import Exposure
from scheduler.server.listener import Listener
from scheduler.server.routes import Routes, require_post

MAX_REVIEW_BYTES = 8 << 20  # The API server takes objects of up to 3 MiB.
# A Service goes on sending to a pod for a moment after its SIGTERM.
_LINGER_SECONDS = 3.0


class Route(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    scheduler_name: str
    node_selector: dict[str, str] = {}
    tolerations: list[dict[str, str]] = []


class _Spec(msgspec.Struct, rename="camel"):
    scheduler_name: str = DEFAULT_SCHEDULER
    node_name: str = ""
    node_selector: dict[str, str] | None = None
    tolerations: list[msgspec.Raw] | None = None


class _Pod(msgspec.Struct):
    spec: _Spec


class _Request(msgspec.Struct):
    uid: str
    object: _Pod


class _Review(msgspec.Struct):
    request: _Request


def parse_route(text: str) -> Route:
    try:
        return msgspec.json.decode(text, type=Route)
    except msgspec.DecodeError as error:
        raise BerthError(f"--route: {error}") from None


def review(route: Route, body: bytes) -> bytes:
    try:
        request = msgspec.json.decode(body, type=_Review).request
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise malformed(f"the body is no AdmissionReview of a pod: {error}") from None
    response: dict[str, object] = {"uid": request.uid, "allowed": True}
    spec = request.object.spec
    # Checked again, since a cluster before 1.30 can have match conditions switched off.
    if not spec.node_name and spec.scheduler_name in (DEFAULT_SCHEDULER, route.scheduler_name):
        patch = [{"op": "add", "path": f"/spec/{at}", "value": v} for at, v in _added(route, spec)]
        encoded = base64.b64encode(msgspec.json.encode(patch)).decode()
        response |= {"patchType": "JSONPatch", "patch": encoded}
    header = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}
    return msgspec.json.encode({**header, "response": response})


def _added(route: Route, spec: _Spec) -> Iterator[tuple[str, object]]:
    yield "schedulerName", route.scheduler_name
    if route.node_selector:
        yield "nodeSelector", route.node_selector | (spec.node_selector or {})
    if route.tolerations:
        yield "tolerations", [*(spec.tolerations or ()), *route.tolerations]


async def serve(route: Route, exposure: Exposure) -> None:
    """It needs no credential and keeps nothing, so anyone may call it."""
    bodies, stopping = Bodies(), asyncio.Event()

    async def answer(request: web.BaseRequest) -> web.Response:
        require_post(request)
        async with bodies.reading(request, MAX_REVIEW_BYTES) as body:
            return web.Response(body=review(route, body), content_type="application/json")

    async def probe(_: web.BaseRequest) -> web.Response:
        return web.Response(text="ok")

    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    routes = Routes({"/route": answer, "/livez": probe, "/readyz": probe})
    async with Listener(exposure, routes.handle):
        await stopping.wait()
        await asyncio.sleep(_LINGER_SECONDS)
