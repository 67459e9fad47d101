import json

import pytest

from scheduler.server import protocol
from scheduler.server.errors import RequestError
from tests.builders import node, pod

POD = pod("web")


def refusal(read, body):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    with pytest.raises(RequestError) as caught:
        read(body) if read is protocol.read_bind else read(body, annotations=True)
    return f"{caught.value.status.value} {caught.value}"


@pytest.mark.parametrize("read", [protocol.read_question, protocol.read_preemption])
@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"{nope", "400 the body cannot be read: JSON is malformed"),
        (json.dumps({"Pod": POD}).encode()[:-9], "truncated"),
        (b'{"Pod": {"metadata": {"name": "\xff"}}}', "400 Pod cannot be read"),
        (b'{"Pod":' + b"[" * 200_000, "400 the body is nested too deeply"),
        ([], "400 the body has the wrong shape: Expected `object`, got `array`"),
        ({}, "400 the request has no Pod"),
        ({"Pod": None}, "400 the request has no Pod"),
        ({"pod": POD}, "start with a capital letter"),
        ({"Pod": "web"}, "400 Pod has the wrong shape: Expected `object`, got `str`"),
        ({"Pod": {"metadata": {}}}, "400 Pod has no metadata.name"),
        ({"Pod": pod("web", priority="high")}, "got `str` - at `$.spec.priority`"),
        ({"Pod": pod("web", labels={"a": 1})}, "400 Pod has the wrong shape"),
        ({"Pod": pod("x" * protocol.MAX_POD_BYTES)}, "413 Pod is past the limit"),
        ({"Pod": POD}, "400 the request has no nodes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_body_or_pod(read, body, message):
    assert message in refusal(read, body)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"NodeNames": None, "Nodes": None}, "400 the request has no nodes"),
        ({"NodeNames": [], "Nodes": {"items": []}}, "400 the request has no nodes"),
        ({"Nodes": {"items": None}}, "400 the request has no nodes"),
        ({"NodeNames": "a"}, "400 NodeNames has the wrong shape"),
        ({"NodeNames": ["a", None]}, "got `null` - at `$[1]`"),
        ({"NodeNames": ["a", "a"]}, "400 the request lists a node twice"),
        ({"Nodes": [node("a")]}, "got `array` - at `$.Nodes`"),
        ({"Nodes": {"items": [{}]}}, "missing required field `metadata`"),
        ({"NodeNames": list(map(str, range(100_001)))}, "413 the request is past the limit"),
        ({"NodeNames": ["x" * protocol.MAX_NAMES_BYTES]}, "413 NodeNames is past the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_nodes(fields, message):
    assert message in refusal(protocol.read_question, {"Pod": POD, **fields})


@pytest.mark.parametrize(
    "fields",
    [
        {"NodeNameToMetaVictims": {"a": None}},
        {"NodeNameToMetaVictims": {"a": {"Pods": [{"UID": 7}]}}},
        {"NodeNameToMetaVictims": {"a": {"NumPDBViolations": 2**70}}},
        {"NodeNameToVictims": {"a": {"Pods": [POD]}}},
    ],
)
def test_bad_victims(fields):
    assert "has the wrong shape" in refusal(protocol.read_preemption, {"Pod": POD, **fields})


@pytest.mark.parametrize("field", ["PodName", "PodNamespace", "PodUID", "Node"])
def test_a_bind_needs_every_field(field):
    whole = {"PodName": "web", "PodNamespace": "default", "PodUID": "1", "Node": "a"}
    assert field in refusal(protocol.read_bind, whole | {field: ""})
    assert field in refusal(protocol.read_bind, {k: v for k, v in whole.items() if k != field})
