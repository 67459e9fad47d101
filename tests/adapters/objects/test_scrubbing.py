"""A snapshot keeps all that scheduling reads. e2e/inputs shows that it keeps no secret."""

import json

import msgspec
import pytest
from msgspec import inspect

from scheduler.adapters.objects.allowed import ALLOWED
from scheduler.adapters.objects.scrubbing import Scrubber
from scheduler.analysis.workloads import shapes
from scheduler.analysis.workloads.fields import Record
from scheduler.model.devices.requests import Config
from scheduler.model.pod_wire import WirePod
from scheduler.model.snapshot import DECIDING, KINDS, POD_GROUP_KINDS
from tests import builders, claim_builders
from tests.gang_builders import pod_group
from tests.generate import objects
from tests.generate.dice import Dice
from tests.generate.history import History
from tests.queue_builders import into, queue
from tests.support.store import Store

SCRUBBER = Scrubber()


def scrubbed(obj, scrubber=SCRUBBER):
    return json.loads(scrubber.scrub(obj["kind"], json.dumps(obj, indent=2).encode()))


def parsed(obj):
    return without_parameters(DECIDING[obj["kind"]].parse(json.dumps(obj).encode()))


def without_parameters(value):
    """Berth only passes them on to a driver."""
    if isinstance(value, Config):
        return value.requests
    if isinstance(value, msgspec.Struct):
        return type(value), without_parameters(msgspec.structs.astuple(value))
    return tuple(map(without_parameters, value)) if isinstance(value, tuple) else value


def test_every_kind_has_a_list():
    assert ALLOWED.keys() == KINDS.keys()


def test_generated_clusters_parse_the_same_once_scrubbed():
    kinds = set()
    for seed in range(12):
        dice, store = Dice(seed), Store()
        history = History(dice, store)
        history.begin()
        for _ in range(60):
            history.change()
        drawn = [obj for _, obj in store.changes] + [history.next_pod() for _ in range(30)]
        drawn += [builders.daemon_set("agent", **history.next_pod()["spec"], hostNetwork=True)]
        drawn += [objects.controller(dice)]
        drawn += [pod_group("job", api, minMember=seed) for api in POD_GROUP_KINDS]
        drawn += [queue("a", weight=seed, max={"cpu": 2}, namespaces=["shop"], order="FAIR")]
        for obj in filter(lambda obj: obj["kind"] in DECIDING, drawn):
            kinds.add(obj["kind"])
            assert parsed(scrubbed(obj)) == parsed(obj), seed
    assert kinds == DECIDING.keys()


def left_out(shape, allowed, path=""):
    """The fields of a decoder's type, or of a workload's shape, that a list does not keep."""
    allowed = allowed[0] if isinstance(allowed, list) else allowed
    if allowed is None:
        return
    match shape:
        case inspect.UnionType(types=[inner, *_]) | inspect.VarTupleType(item_type=inner) | [inner]:
            yield from left_out(inner, allowed, path)
        case inspect.StructType() | Record():
            is_record = isinstance(shape, Record)
            fields = shape.fields if is_record else {f.encode_name: f.type for f in shape.fields}
            for name, inner in fields.items():
                if name in allowed:
                    yield from left_out(inner, allowed[name], f"{path}.{name}")
                else:
                    yield f"{path}.{name}"


def test_a_field_that_berth_comes_to_read_must_be_listed():
    assert list(left_out(inspect.type_info(WirePod), ALLOWED["Pod"])) == []
    for kind, shape in (shapes.WORKLOADS | shapes.OTHERS).items():
        assert list(left_out(shape, ALLOWED[kind], kind)) == []
    assert ".spec" in left_out(inspect.type_info(WirePod), ALLOWED["Namespace"])


def with_config(parameters):
    config = [{"opaque": {"driver": "gpu.example.com", "parameters": parameters}}]
    return claim_builders.resource_claim("a", claim_builders.request(), config=config)


@pytest.mark.parametrize(
    "obj",
    [
        builders.pod("a", affinity={"nodeAffinity": {"new": 1}}),
        builders.pod("a", tolerations=[{"new": 1}]),
        builders.pod("a", topologySpreadConstraints=[{"new": 1}]),
        builders.pod("a", resources={"new": 1}),
        builders.pod("a", workloadRef={"name": "gang"}),
        claim_builders.resource_claim("a", claim_builders.request(), new=1),
        claim_builders.device_class("a", new=1),
        with_config({"a": [{"b": None}]}),
    ],
)
def test_what_berth_refuses_to_judge_it_still_refuses(obj):
    after = DECIDING[obj["kind"]].parse(json.dumps(scrubbed(obj)).encode())
    assert (after if obj["kind"] != "ResourceClaim" else after.spec).problem
    assert parsed(scrubbed(obj)) == parsed(obj)


def test_parameters_go_and_their_entry_stays():
    [entry] = scrubbed(with_config({"key": "s3cret"}))["spec"]["devices"]["config"]
    assert entry == {"opaque": {"driver": "gpu.example.com", "parameters": {"scrubbed": True}}}


def test_a_kubelets_rejection_is_still_seen():
    status = {"phase": "Failed", "reason": "NodeAffinity", "message": "Pod was rejected: s3cret"}
    pod = builders.pod("a") | {"status": status}
    assert scrubbed(pod)["status"]["message"] == "Pod was rejected"
    assert parsed(scrubbed(pod)) == parsed(pod)


def test_only_berths_annotations_and_those_asked_for_are_kept():
    pod = builders.pod("a")
    pod["metadata"]["annotations"] = {"berth.dev/a": "1", "example.com/tier": "2", "token": "3"}
    assert scrubbed(pod)["metadata"]["annotations"] == {"berth.dev/a": "1"}
    kept = scrubbed(pod, Scrubber(["example.com/tier"]))["metadata"]["annotations"]
    assert kept == {"berth.dev/a": "1", "example.com/tier": "2"}


def test_a_pod_keeps_its_queue_and_why_that_holds_it():
    held = {"type": "PodScheduled", "status": "False", "reason": "WaitingForQueue", "message": "m"}
    pod = into("a", builders.pod("a")) | {"status": {"conditions": [held]}}
    assert scrubbed(pod) == pod


def test_a_volume_that_scheduling_ignores_keeps_only_its_place():
    claimed = claim_builders.mounting("data")
    pod = builders.pod("a", volumes=[{"name": "db", "secret": {"secretName": "db"}}, *claimed])
    assert scrubbed(pod)["spec"]["volumes"] == [{"name": "scrubbed-0"}, *claimed]
    assert scrubbed(scrubbed(pod)) == scrubbed(pod)
