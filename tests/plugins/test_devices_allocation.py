"""Which devices a claim gets, and what the search may cost."""

import itertools
import random

import pytest

from scheduler.model.cel import program
from scheduler.plugins.dynamic_resources import budget, search
from tests.builders import HOSTNAME, configuration, node, pod
from tests.claim_builders import (
    GPU_DRIVER,
    allocated,
    claiming,
    device,
    device_class,
    first_available,
    nodes_with,
    request,
    resource_claim,
    resource_slice,
    wanted,
)
from tests.support.devices import allocation_of, devices_of, user_of, with_claim
from tests.support.rig import Rig
from tests.support.selectors import GPU, TOO_LONG

SAME_NUMA = [{"matchAttribute": f"{GPU_DRIVER}/numa"}]
EVERY = request(count=None)


def gpus(*numas):
    return [device(f"gpu-{n}", index=n, numa=numa) for n, numa in enumerate(numas)]


def rig_with(devices, *objects, **options):
    return Rig(node("a"), device_class(), resource_slice("s", "a", devices), *objects, **options)


def numbers(rig, claim):
    return [int(name.removeprefix("gpu-")) for name in devices_of(rig, claim)]


@pytest.mark.parametrize(
    ("requests", "constraints", "expected"),
    [
        ([request(count=2)], [], [0, 1]),
        ([request(count=3)], SAME_NUMA, [1, 3, 4]),
        ([request(count=4)], SAME_NUMA, []),
        ([request(name="any"), request(f"{GPU}.index == 0")], [], [1, 0]),
        ([request(name="x"), request(count=2)], [SAME_NUMA[0] | {"requests": ["gpu"]}], [0, 1, 3]),
        ([first_available(six=wanted(count=6), two=wanted(count=2), one=wanted())], [], [0, 1]),
        ([first_available(all=wanted(count=None), one=wanted()), request(name="x")], [], [0, 1]),
        ([request(f"{GPU}.numa == 1", count=None)], SAME_NUMA, [1, 3, 4]),
        ([request(f"{GPU}.numa == 7", count=None)], [], []),
        ([request()], [{"matchAttribute": "example.com/absent"}], []),
    ],
)
def test_the_first_devices_that_work_are_taken(requests, constraints, expected):
    rig = rig_with(gpus(0, 1, 0, 1, 1), *with_claim("c", *requests, constraints=constraints))
    assert numbers(rig, "c") == expected
    assert rig.reason_of("c") == (None if expected else "Unschedulable")


def test_admin_access_takes_devices_that_are_in_use_and_holds_none():
    watching = with_claim("watcher", request(count=None, adminAccess=True))
    rig = rig_with(2, *with_claim("one"), *watching, *with_claim("two"), *with_claim("all", EVERY))
    given = [numbers(rig, claim) for claim in ("one", "watcher", "two", "all")]
    assert given == [[0], [0, 1], [1], []]
    assert all(each["adminAccess"] for each in allocation_of(rig, "watcher")["devices"]["results"])


def test_a_constraint_compares_local_devices_with_those_on_the_network():
    rig = rig_with([device("gpu-0", numa="x"), device("gpu-1", numa="y")])
    rig.add(resource_slice("net", None, [device("gpu-2", numa="y")]))
    rig.add(*with_claim("c", request(count=2), constraints=SAME_NUMA))
    assert numbers(rig, "c") == [1, 2]


def test_only_a_pools_newest_generation_counts_wherever_its_slices_are():
    rig = rig_with(2, resource_slice("new", None, [device("gpu-7")], pool="s", generation=2))
    rig.add(*with_claim("one"), *with_claim("two"))
    assert (numbers(rig, "one"), rig.node_of("two")) == ([7], None)
    assert "nodeSelector" not in allocation_of(rig, "one")


@pytest.mark.parametrize(
    ("second_slice", "asked", "constraints", "cause"),
    [
        (None, request(f"{GPU}.absent"), [], "request gpu: selector #0: CEL runtime error: Key"),
        (None, request(TOO_LONG), [], "CEL runtime error: it ran too long"),
        (None, request(count=33), [], "33 exceeds the claim limit of 32"),
        (None, EVERY, SAME_NUMA, "a claim constraint would not be satisfied"),
        ({"slices": 2}, EVERY, [], f"pool {GPU_DRIVER}/t is currently being updated"),
        ({"pool": "s"}, request(), [], "is invalid: duplicate device name gpu-0"),
    ],
    ids=lambda each: each[-30:] if isinstance(each, str) else "",
)
def test_an_error_fails_the_attempt_with_its_cause(second_slice, asked, constraints, cause):
    more = [resource_slice("t", "a", 1, **second_slice)] if second_slice else []
    rig = rig_with(gpus(0, 1), *more, *with_claim("c", asked, constraints=constraints))
    assert rig.reason_of("c") == "SchedulerError"
    assert cause in rig.message_of("c")


def test_an_error_counts_only_where_the_scan_meets_it():
    devices, asked = [device("gpu-0", ok=True), device("gpu-1")], request(f"{GPU}.ok")
    rig = rig_with(devices, node("b"), resource_slice("t", "b", 1), resource_claim("one", asked))
    rig.add(user_of("one", name="anywhere"))
    assert rig.reason_of("anywhere") == "SchedulerError"
    rig.add(user_of("one", nodeSelector={HOSTNAME: "a"}))
    assert numbers(rig, "one") == [0]


def test_a_request_for_all_meets_a_mismatch_whichever_device_an_earlier_one_tries():
    requests = request(f"{GPU}.numa == 0", name="first"), EVERY
    constraints = [SAME_NUMA[0] | {"requests": ["gpu"]}]
    rig = rig_with(gpus(0, 1, 0), *with_claim("c", *requests, constraints=constraints))
    assert "a claim constraint would not be satisfied" in rig.message_of("c")


@pytest.fixture
def searches(monkeypatch):
    begun, run = [], search.Search.run
    monkeypatch.setattr(search.Search, "run", lambda self: begun.append(self) or run(self))
    return begun


@pytest.mark.parametrize(
    ("numas", "requests", "constraints"),
    [
        ([0] * 8, [request(count=9)], []),
        ([0, 1, 2] * 10 + [3, 3], [request(count=16)], SAME_NUMA),
        ([0] * 15, [request(f"{GPU}.index != {n}", name=f"r{n}") for n in range(16)], []),
        ([0, 1] * 15, [request(name=f"r{n}", count=4) for n in range(4)], SAME_NUMA),
    ],
)
def test_a_hopeless_claim_is_refused_after_one_short_search(searches, numas, requests, constraints):
    nodes = [node(f"n{n}") for n in range(5)]
    slices = [resource_slice(f"n{n}", f"n{n}", gpus(*numas)) for n in range(5)]
    rig = Rig(device_class(), *nodes, *slices, *with_claim("c", *requests, constraints=constraints))
    assert "5 cannot allocate all claims" in rig.message_of("c")
    assert len(searches) <= 2  # with one for rows that have no node
    assert max(each.steps for each in searches) < 200


@pytest.mark.parametrize(("timeout", "is_placed"), [("10ms", False), ("10s", True)])
def test_a_long_search_ends_as_the_timeout_says(timeout, is_placed):
    picky = [request(f"{GPU}.index != {n}", name=f"r{n}") for n in range(6)]
    last = request(f"{GPU}.index < 2", count=2)
    args = [{"name": "DynamicResources", "args": {"filterTimeout": timeout}}]
    config = configuration(profiles=[{"schedulerName": "berth", "pluginConfig": args}])
    rig = rig_with(gpus(*[0] * 8), *with_claim("c", *picky, last), config=config)
    assert bool(rig.node_of("c")) == is_placed
    assert is_placed or "1 timed out trying to allocate devices" in rig.message_of("c")


def test_work_that_is_too_much_for_one_attempt_goes_on_in_the_next(monkeypatch):
    monkeypatch.setattr(budget, "PER_ATTEMPT", 100)
    nodes = [node(f"n{n}") for n in range(12)]
    slices = [resource_slice(f"n{n}", f"n{n}", [device("gpu", uuid=f"id-{n}")]) for n in range(12)]
    asked = request(f'{GPU}.uuid.endsWith("11")')
    rig = Rig(device_class(), *nodes, *slices, *with_claim("c", asked))
    assert rig.reason_of("c") == "SchedulerError"
    assert "timed out" in rig.message_of("c")
    rig.wait(60)
    assert rig.node_of("c") == "n11"


def random_object(dice):
    host, rack = f"n{dice.randrange(12)}", str(dice.randrange(3))
    pool, name = f"pool-{dice.randrange(8)}", f"x{dice.randrange(14)}"
    on = dice.choice([host] * 8 + [nodes_with("rack", rack)] * 2 + [None])
    numas = [dice.randrange(3) for _ in range(dice.randrange(4))]
    held = allocated(resource_claim(name), pool, f"gpu-{dice.randrange(3)}")
    listed = resource_slice(name, on, gpus(*numas), pool=pool, generation=int(name[1:]))
    return dice.choice([node(host, labels={"rack": rack}), listed, held, held])


@pytest.mark.parametrize("seed", range(4))
def test_patched_results_are_those_of_a_fresh_start(seed):
    dice = random.Random(seed)
    claims = [
        resource_claim("one"),
        resource_claim("pair", request(count=2), constraints=SAME_NUMA),
        resource_claim("all", request(f"{GPU}.numa > 0", count=None)),
    ]
    users = [user_of(each["metadata"]["name"]) for each in claims]
    rig, outcomes = Rig(device_class(), *claims), set()
    for _ in range(60):
        for new in (random_object(dice) for _ in range(dice.randrange(1, 4))):
            key = "/".join(filter(None, map(new["metadata"].get, ("namespace", "name"))))
            if not rig.server.cluster.get(new["kind"], key):
                rig.add(new)
            elif new["kind"] == "Node" and dice.random() < 0.7:
                rig.patch(new, metadata=new["metadata"])
            else:
                rig.delete(new)
        fresh = Rig(server=rig.server)
        fresh.settle()
        for user in dice.sample(users, 2):
            patched, anew = rig.preview(user), fresh.preview(user)
            assert (set(patched.feasible), patched.message) == (set(anew.feasible), anew.message)
            assert [each.patches for each in patched.edits] == [each.patches for each in anew.edits]
            outcomes.add(len(patched.feasible))
    assert len(outcomes) > 3


def test_a_selector_that_runs_too_long_fails_its_pod_after_one_evaluation(monkeypatch):
    ticks = itertools.count()
    monkeypatch.setattr(program.time, "thread_time", lambda: next(ticks) / 100)
    uuid = 'device.attributes["gpu.example.com"].uuid'
    slow = f"{list(range(99))}.all(n, isQuantity({uuid}))"
    listed = [device(f"gpu-{n}", uuid=str(n)) for n in range(32)]
    rig = Rig(node("a"), device_class(), resource_slice("a", "a", listed))
    rig.add(resource_claim("c", request(slow)), pod("c", resourceClaims=claiming("c")), pod("web"))
    rig.wait(3)
    assert "it ran too long" in rig.message_of("c")
    assert rig.node_of("web") == "a"
    assert next(ticks) < 99 * 3
