"""The probes and /metrics, which every server of Berth's answers."""

from http import HTTPStatus
from importlib.metadata import version

from aiohttp import web
from prometheus_client import CollectorRegistry, Gauge, ProcessCollector, generate_latest

from scheduler.server.exposition import CONTENT_TYPE
from scheduler.server.page.subject import Subject
from scheduler.server.routes import Answer


def probe_routes(subject: Subject) -> dict[str, Answer]:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    build = Gauge("berth_build_info", "Always 1.", ["version"], registry=registry)
    build.labels(version("berth-scheduler")).set(1)

    async def alive(_: web.BaseRequest) -> web.Response:
        return web.Response(text="ok")

    async def ready(_: web.BaseRequest) -> web.Response:
        _state, trouble = subject.state()
        status = HTTPStatus.SERVICE_UNAVAILABLE if trouble else HTTPStatus.OK
        return web.Response(status=status, text=trouble or "ok")

    async def metrics(_: web.BaseRequest) -> web.Response:
        return web.Response(body=generate_latest(registry), headers={"Content-Type": CONTENT_TYPE})

    return {"/healthz": alive, "/livez": alive, "/readyz": ready, "/metrics": metrics}
