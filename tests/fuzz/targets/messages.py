"""What comes over HTTP: requests to the extender and the webhook, and replies to Berth."""

import asyncio
import json
from contextlib import AbstractAsyncContextManager, nullcontext
from functools import cache
from types import SimpleNamespace

from scheduler.adapters.extenders import replies
from scheduler.adapters.extenders.errors import CallError, DeclinedError
from scheduler.adapters.usage.metrics_api import MetricsApi
from scheduler.adapters.usage.prometheus import Prometheus
from scheduler.adapters.usage.prometheus_client import PrometheusClient
from scheduler.adapters.usage.prometheus_config import read_prometheus_settings
from scheduler.adapters.usage.source import UsageError
from scheduler.config.extending import extender_settings
from scheduler.config.load import load_config
from scheduler.engine.extender.extender import Extender
from scheduler.engine.extender.verdicts import NoVerdictError
from scheduler.framework.extenders import Endpoint, Question
from scheduler.model.quantity import MAX_AMOUNT
from scheduler.server import protocol, webhook
from scheduler.server.errors import RequestError
from tests.fuzz import cluster, mutating
from tests.fuzz.target import RAISED, Target
from tests.support.rig import Rig
from tests.support.watches import parse

_NODES = ["n1", "n2"]
_POD = cluster.demanding_pod(priority=10)
_POD["metadata"] |= {"uid": "web", "annotations": {"berth.dev/max-per-node": "2"}}
_WHOLE_NODES = {"items": cluster.base()[1:3]}
_VICTIMS = {"NodeNameToMetaVictims": {"n1": {"Pods": [{"UID": "uid-3"}], "NumPDBViolations": 0}}}
_WHOLE_VICTIMS = {"n1": {"Pods": [{"metadata": {"uid": "uid-3"}}], "NumPDBViolations": 1}}
_REQUESTS = [
    ("filter", {"Pod": _POD, "NodeNames": _NODES}),
    ("filter", {"Pod": _POD, "Nodes": _WHOLE_NODES}),
    ("preempt", {"Pod": _POD, **_VICTIMS}),
    ("preempt", {"Pod": _POD, "NodeNameToVictims": _WHOLE_VICTIMS}),
    ("bind", {"PodName": "web", "PodNamespace": "default", "PodUID": "web", "Node": "n1"}),
]
_REPLIES = [
    ("filter", {"NodeNames": ["n1"], "FailedNodes": {"n2": "full"}, "Error": ""}),
    ("filter", {"Nodes": {"items": [{"metadata": {"name": "n1"}}]}}),
    ("prioritize", [{"Host": "n1", "Score": 3}, {"host": "n2", "score": 10}]),
    ("preempt", _VICTIMS),
    ("bind", {"Error": ""}),
]
_REVIEW = {"request": {"uid": "a", "object": {"spec": {"nodeSelector": {"a": "b"}}}}}
_REVIEW["request"]["object"]["spec"]["tolerations"] = [{"key": "old", "operator": "Exists"}]
_USAGE = {"cpu": "12345n", "memory": "10Ki"}
_METRICS = {"metadata": {"name": "a", "namespace": "b"}, "timestamp": "1970-01-01T00:10:00Z"}
_METRICS |= {"window": "20.5s", "usage": _USAGE, "containers": [{"name": "c", "usage": _USAGE}]}
_SERIES = {"metric": {"node": "n", "namespace": "b", "pod": "a", "container": "c"}}
_SERIES |= {"value": [600.0, "0.5"], "values": [[300.0, "1"], [600.0, "2e3"]]}
_READINGS = [
    ("metrics", {"items": [_METRICS]}),
    ("prometheus", {"data": {"result": [_SERIES]}, "warnings": ["PromQL info"]}),
]


def _bodies(seeds):
    """The first line says what the body is."""

    def make(dice):
        what, document = dice.choice(seeds)
        return f"{what}\n".encode() + mutating.json_bytes(dice, document)

    return make


class _ExtenderRig(Rig):
    engine_type = Extender


@cache
def _extender_settings():
    return extender_settings(load_config(None, preset="nova"))


def request(data):
    verb, _, body = data.partition(b"\n")
    if verb == b"bind":
        protocol.read_bind(body)
        return
    extender = _ExtenderRig(*cluster.base(), settings=_extender_settings()).engine
    try:
        if verb == b"preempt":
            accepted = extender.preempt(*protocol.read_preemption(body, annotations=True), 0.0)
            json.loads(protocol.preemption_reply(accepted))
            return
        asked = protocol.read_question(body, annotations=True)
        protocol.filter_reply(asked, extender.filter(asked.pod, asked.offer, 0.0))
        grades = extender.prioritize(asked.pod, asked.offer, 0.0)
    except NoVerdictError as error:
        assert not RAISED.search(str(error)), error
        raise
    scores = json.loads(protocol.prioritize_reply(asked, grades))
    assert [each["Host"] for each in scores] == list(asked.offer.names)
    assert all(0 <= each["Score"] <= 10 for each in scores)


def reply(data):
    verb, _, body = data.partition(b"\n")
    plan = SimpleNamespace(node="n1", victims=[SimpleNamespace(uid="uid-3")])
    endpoint = Endpoint("vendor", "", node_cache_capable=True)
    asked = Question(endpoint, verb.decode(), parse(_POD), _NODES, [plan])
    if verb == b"filter":
        screened = replies.read_filter(body, asked)
        assert {*screened.passing, *screened.refused} <= {*_NODES}
        assert all(reason.isprintable() for reason in screened.refused.values())
    elif verb == b"prioritize":
        assert {*replies.read_prioritize(body, asked).scores} <= {*_NODES}
    elif verb == b"preempt":
        approved = replies.read_preempt(body, asked, lambda _: set()).victims
        assert all((node, each.uids) == ("n1", ("uid-3",)) for node, each in approved.items())
    else:
        replies.read_bind(body)


def review(data):
    route = webhook.Route("berth", {"pool": "a"}, [{"key": "pool"}])
    assert json.loads(webhook.review(route, data))["response"]["allowed"]


class _Replying(AbstractAsyncContextManager):
    """In place of a connection: the API client, or a response, with this body."""

    def __init__(self, body):
        self.content, self._body = self, body
        self._chunks = [body[:40], body[40:]]

    async def __aexit__(self, *_):
        return None

    async def readany(self):
        return self._chunks.pop(0) if self._chunks else b""

    def stream(self, *_, **__):
        return nullcontext(_Replying(self._body).readany)

    def now(self):
        return 600.0


class _ReplyingPrometheus(PrometheusClient):
    def __init__(self, settings, body):
        super().__init__(settings)
        self._body = body

    async def _get(self, *_):
        return _Replying(self._body)


async def _read_usage(what, body):
    settings = read_prometheus_settings("http://127.0.0.1", None)
    source = MetricsApi(_Replying(body))
    if what == b"prometheus":
        source = Prometheus(_ReplyingPrometheus(settings, body), settings.queries)
        async for series in source.history("b", 0, 600):
            assert all(0 <= value <= MAX_AMOUNT for value in series.values)
    found = [*(await source.nodes()).values()]
    async for part in source.pods_in_parts():
        found += [each for containers in part.values() for each in containers.values()]
    assert all(0 <= amount <= MAX_AMOUNT for each in found for amount in (each.cpu, each.memory))


def usage(data):
    asyncio.run(_read_usage(*data.split(b"\n", 1)))


TARGETS = {
    "extender-request": Target(_bodies(_REQUESTS), request, (RequestError, NoVerdictError), 150),
    "extender-reply": Target(_bodies(_REPLIES), reply, (CallError, DeclinedError), 400),
    "webhook": Target(lambda d: mutating.json_bytes(d, _REVIEW), review, (RequestError,), 300),
    "usage": Target(_bodies(_READINGS), usage, (UsageError,), 150),
}
