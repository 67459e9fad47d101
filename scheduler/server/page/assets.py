"""The page's own files, which are served as they are."""

from functools import partial
from importlib.resources import files

from aiohttp import web

from scheduler.server.routes import Answer

_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


def asset_routes() -> dict[str, Answer]:
    routes: dict[str, Answer] = {}
    for file in files(__package__).joinpath("static").iterdir():
        if content_type := _TYPES.get(file.name.rpartition(".")[2]):
            path = "/" if file.name == "index.html" else f"/static/{file.name}"
            routes[path] = partial(_answer, file.read_bytes(), content_type)
    return dict(sorted(routes.items()))


async def _answer(body: bytes, content_type: str, _: web.BaseRequest) -> web.Response:
    return web.Response(body=body, content_type=content_type, charset="utf-8")
