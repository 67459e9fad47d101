"""Answers as metrics.k8s.io does, from any readings."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import msgspec
from aiohttp import web

from scheduler.model.labels import Labels
from scheduler.model.selector_text import parse_selector
from scheduler.model.timestamps import timestamp
from scheduler.model.usage import NodeReadings, PodReadings, Reading
from scheduler.sandbox.client import Json

GROUP, VERSION = "metrics.k8s.io", "v1beta1"
API_VERSION = f"{GROUP}/{VERSION}"
ROOT = f"/apis/{API_VERSION}"
_KINDS = {"nodes": "NodeMetrics", "pods": "PodMetrics"}
_FIELDS = ("metadata.name", "metadata.namespace")
_timestamp = lru_cache(maxsize=64)(timestamp)


@dataclass(frozen=True)
class Meters:
    """Each is called for every request."""

    nodes: Callable[[], NodeReadings]
    pods: Callable[[], PodReadings] = dict
    labels: Callable[[str], Labels] = lambda _: {}  # by a node's name or a pod's key


def answer(meters: Meters, request: web.BaseRequest) -> web.Response:
    if request.method != "GET" or request.query.get("watch") in ("true", "1"):
        return _failure(405, "MethodNotAllowed", f"{GROUP} offers only get and list")
    match request.path.removeprefix(ROOT).rstrip("/").split("/"):
        case [""] if request.path.startswith(ROOT):
            return _reply(_discovery())
        case ["", "nodes" | "pods" as plural]:
            return _list(meters, plural, "", request.query)
        case ["", "namespaces", namespace, "pods"]:
            return _list(meters, "pods", f"{namespace}/", request.query)
        case ["", "nodes", name]:
            return _get(meters, "nodes", name)
        case ["", "namespaces", namespace, "pods", name]:
            return _get(meters, "pods", f"{namespace}/{name}")
    return _failure(404, "NotFound", "the server could not find the requested resource")


def _discovery() -> Json:
    """With no verb to delete or watch, the controllers leave both kinds alone."""
    common = {"singularName": "", "verbs": ["get", "list"]}
    resources = [
        common | {"name": plural, "kind": kind, "namespaced": plural == "pods"}
        for plural, kind in _KINDS.items()
    ]
    head = {"kind": "APIResourceList", "apiVersion": "v1"}
    return head | {"groupVersion": API_VERSION, "resources": resources}


def _readings(meters: Meters, plural: str) -> Mapping[str, Any]:
    return meters.nodes() if plural == "nodes" else meters.pods()


def _get(meters: Meters, plural: str, key: str) -> web.Response:
    if not (found := _readings(meters, plural).get(key)):
        return _failure(404, "NotFound", f'{_KINDS[plural].lower()}.{GROUP} "{key}" not found')
    head = {"kind": _KINDS[plural], "apiVersion": API_VERSION}
    return _reply(head | _item(key, found, meters.labels(key)))


def _list(meters: Meters, plural: str, prefix: str, query: Mapping[str, str]) -> web.Response:
    try:
        by_label = parse_selector(query.get("labelSelector", ""), "app=web")
        by_field = _field_selector(query.get("fieldSelector", ""))
    except ValueError as error:
        return _failure(400, "BadRequest", f"the selector is {error}")
    items = [
        _item(key, found, labels)
        for key, found in sorted(_readings(meters, plural).items())
        if found and key.startswith(prefix) and by_field(key)
        if by_label.matches(labels := meters.labels(key))
    ]
    head = {"kind": f"{_KINDS[plural]}List", "apiVersion": API_VERSION}
    return _reply(head | {"metadata": {}, "items": items})


def _field_selector(text: str) -> Callable[[str], bool]:
    """Not parsed as labels are, since a name can be longer than a label's value."""
    terms = []
    for term in filter(None, text.split(",")):
        field, sign, value = term.partition("=")
        if not sign or field.removesuffix("!") not in _FIELDS:
            raise ValueError(f"not on {' or '.join(_FIELDS)}, the only fields that can be selected")
        terms.append((_FIELDS[0] == field.removesuffix("!"), value.lstrip("="), "!" not in field))
    return lambda key: all(
        (key.rpartition("/")[2 if is_name else 0] == value) == is_equal
        for is_name, value, is_equal in terms
    )


def _item(key: str, found: Reading | Mapping[str, Reading], labels: Labels) -> Json:
    namespace, _, name = key.rpartition("/")
    metadata: Json = {"name": name, "labels": dict(labels)} if labels else {"name": name}
    if isinstance(found, Reading):
        return {"metadata": metadata, **_period(found), "usage": _usage(found)}
    containers = [{"name": each, "usage": _usage(reading)} for each, reading in found.items()]
    period = _period(min(found.values()))
    return {"metadata": metadata | {"namespace": namespace}, **period, "containers": containers}


def _period(reading: Reading) -> Json:
    return {"timestamp": _timestamp(int(reading.at)), "window": f"{reading.window:g}s"}


def _usage(reading: Reading) -> Json:
    """In nanocores, as metrics-server has it."""
    return {"cpu": f"{round(reading.cpu * 1e6)}n", "memory": str(round(reading.memory))}


def _failure(code: int, reason: str, message: str) -> web.Response:
    head = {"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure"}
    return _reply(head | {"message": message, "reason": reason, "code": code}, code)


def _reply(body: Json, code: int = 200) -> web.Response:
    payload = msgspec.json.encode(body)
    return web.Response(status=code, body=payload, content_type="application/json")
