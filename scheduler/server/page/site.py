"""The page's routes. A new section adds a view here, and a module in `static/`."""

from collections.abc import Callable
from functools import partial
from http import HTTPStatus

from aiohttp import web

from scheduler.framework.guard.calls import describe_error
from scheduler.server.errors import RequestError
from scheduler.server.page import guard
from scheduler.server.page.assets import asset_routes
from scheduler.server.page.nodes import node_detail, node_map
from scheduler.server.page.pods import pending_pods, pod_detail
from scheduler.server.page.probes import probe_routes
from scheduler.server.page.queues import queue_tree
from scheduler.server.page.search import search
from scheduler.server.page.subject import Subject
from scheduler.server.page.views import Rendered, Views
from scheduler.server.routes import Answer, Routes

MAX_ARGUMENT = 512
_NOTICEABLE_SECONDS = 5.0


class Site:
    def __init__(self, subject: Subject, namespace: str | None) -> None:
        self._subject, self._views = subject, Views(subject.revision)
        world = subject.world
        # Each view, with the one query parameter that it takes.
        views: dict[str, tuple[str, Callable[[str], object]]] = {
            "map": ("resource", partial(node_map, world)),
            "node": ("name", partial(node_detail, world)),
            "pending": ("", lambda _: pending_pods(world, namespace)),
            "pod": ("name", partial(pod_detail, world)),
            "queues": ("text", partial(queue_tree, world)),
            "search": ("text", partial(search, world)),
        }
        routes: dict[str, Answer] = {
            **asset_routes(),
            **probe_routes(subject),
            "/internal/status": self._status,
            **{f"/internal/{name}": partial(self._view, *view) for name, view in views.items()},
        }
        self._routes = Routes(routes, check=guard.check)

    async def handle(self, request: web.BaseRequest) -> web.Response:
        response = await self._routes.handle(request)
        response.headers.update(guard.HEADERS)
        return response

    async def _status(self, request: web.BaseRequest) -> web.Response:
        subject = self._subject
        (state, trouble), notices = subject.state(), subject.notices()
        if (pause := self._views.longest_pause) > _NOTICEABLE_SECONDS:
            notices.append(f"Some answers are slow to work out, and may be {pause:.0f} s behind.")
        status = {"state": state, "trouble": trouble, "notices": notices}
        return _reply(request, Rendered.of({"source": subject.caption(), **status}))

    async def _view(
        self, parameter: str, view: Callable[[str], object], request: web.BaseRequest
    ) -> web.Response:
        argument = request.query.get(parameter, "") if parameter else ""
        if len(argument) > MAX_ARGUMENT:
            cause = f"the {parameter} is past the limit of {MAX_ARGUMENT} characters"
            raise RequestError(HTTPStatus.BAD_REQUEST, cause)
        if self._subject.state()[0] == "loading":  # half of a cluster gives wrong answers
            return _reply(request, Rendered.of(None))
        try:
            rendered = await self._views.get((request.path, argument), partial(view, argument))
        except RequestError:
            raise
        except Exception as error:  # the page asks each second, and each would log a traceback
            raise RequestError(HTTPStatus.INTERNAL_SERVER_ERROR, describe_error(error)) from None
        return _reply(request, rendered)


def _reply(request: web.BaseRequest, rendered: Rendered) -> web.Response:
    headers = {"ETag": rendered.tag}
    if request.headers.get("If-None-Match") == rendered.tag:
        return web.Response(status=HTTPStatus.NOT_MODIFIED, headers=headers)
    return web.Response(body=rendered.body, content_type="application/json", headers=headers)
