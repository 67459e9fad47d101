import asyncio

import pytest

from scheduler.analysis.capacity.caveats import caveats_for
from scheduler.analysis.explain import explain_pod, overview
from scheduler.analysis.explain.answers import NodeUse, PodUse
from scheduler.analysis.usage import Usage
from scheduler.live import onlooker_usage
from tests.builders import enabling, node, pod
from tests.support.explaining import world_of
from tests.support.usage import GI, reading

BY_LOAD = enabling("LoadAware")
LONG_AGO = "2027-01-15T07:00:00Z"
A_MINUTE_AGO = "2027-01-15T07:59:00Z"
DOWN = Usage(why_no_nodes="it is down", why_no_pods={"default": "it is down"})


def running(name, cpu, on="a", **fields):
    status = {"phase": "Running", "startTime": LONG_AGO}
    return pod(name, cpu, nodeName=on, **fields) | {"status": status}


def waiting(cpu, created=A_MINUTE_AGO):
    made = pod("p", cpu)
    made["metadata"]["creationTimestamp"] = created
    return made


def measured(*objects, usage=None, config=None, **cores):
    world = world_of(*objects, config=config)
    world.measure(usage or Usage({name: reading(each) for name, each in cores.items()}))
    return world


@pytest.mark.parametrize(("cores", "is_pointed"), [(0.4, True), (3, False)])
def test_a_full_nodes_use_is_beside_its_requests(cores, is_pointed):
    world = measured(node("a"), running("big", "3500m"), waiting("1"), a=cores)
    found = explain_pod(world, "default/p")
    assert f"On a, running pods request 3.5 of 4 CPU, and {cores} is in use." in found.verdict
    assert found.node_use == [NodeUse("cpu", ["a"], cores * 1000, 3500, 4000)]
    assert ("berth rightsize" in found.verdict[-1]) == is_pointed


def test_pods_that_have_not_started_are_no_cause_to_rightsize():
    world = measured(node("a"), pod("big", "4", nodeName="a"), waiting("1"), a=0.1)
    assert "rightsize" not in " ".join(explain_pod(world, "default/p").verdict)


def test_a_full_node_that_it_could_not_take_anyway_is_left_out():
    picky = pod("p", nodeSelector={"kubernetes.io/hostname": "nowhere"})
    world = measured(node("a"), node("b"), running("big", "4"), picky, a=0.1, b=0)
    assert explain_pod(world, "default/p").node_use == []


def test_a_running_pods_use_is_beside_its_requests_and_limits():
    usage = Usage(pods={"default": {"default/p": {"x": reading(0.25), "y": reading(0.05, 0.5)}}})
    world = measured(node("a"), running("p", "2", extra={"memory": "2Gi"}), usage=usage)
    found = explain_pod(world, "default/p")
    assert found.verdict[1] == (
        "It uses 0.3 CPU (request 2, no limit) and 1.5Gi memory (request 2Gi, limit 2Gi)."
    )
    assert found.pod_use[1] == PodUse("memory", 1.5 * GI, 2 * GI, 2 * GI)


@pytest.mark.parametrize("config", [None, BY_LOAD])
@pytest.mark.parametrize("key", ["default/p", "default/big"])
def test_a_failing_source_adds_one_line(config, key):
    objects = node("a"), running("big", "4"), waiting("1")
    found = explain_pod(measured(*objects, usage=DOWN, config=config), key)
    assert found.verdict == explain_pod(world_of(*objects, config=config), key).verdict
    assert len([line for line in found.caveats if "it is down" in line]) == 1


def test_a_pod_that_waits_for_load_is_told_the_figures():
    objects = node("a"), node("b"), pod("new", "200m", nodeName="a"), waiting("500m")
    world = measured(*objects, config=BY_LOAD, a=3, b=3.9)
    found = explain_pod(world, "default/p")
    assert (found.state, found.preemption, found.fixes) == ("blocked", None, [])
    assert "WaitingForLoad" in found.verdict[0]
    assert found.groups[0].rules[0].detail == (
        "a, the least busy, uses 3 of 4, and pods not yet measured should add 0.2; "
        "this pod should add 0.5, and 85% is allowed, or 3.4"
    )
    assert "room on 2 nodes, and stops waiting in 4 min" in found.verdict[2]
    assert overview(world).causes[0].cause.startswith("waiting for load")


def test_a_busy_node_is_refused_only_while_the_pod_may_wait():
    for created, fitting in ((A_MINUTE_AGO, 1), (LONG_AGO, 2)):
        world = measured(node("a"), node("b"), waiting("1", created), config=BY_LOAD, a=3.9, b=0)
        found = explain_pod(world, "default/p")
        assert (found.node, found.fitting_count) == ("b", fitting)
    world = measured(node("a"), node("b"), waiting("1"), config=BY_LOAD, a=3.9, b=0)
    assert "too much CPU in use (a uses 3.9" in explain_pod(world, "default/p", "a").verdict[0]


def test_capacity_says_that_it_goes_by_requests():
    caveats = caveats_for(world_of(node("a"), config=BY_LOAD), ["berth"])
    assert "LoadAware goes by requests, and finds no node busy: no use is read here." in caveats


async def test_a_source_that_hangs_is_not_waited_for(monkeypatch):
    class Hanging:
        name = "the source"

        async def nodes(self):
            await asyncio.Event().wait()

    monkeypatch.setattr(onlooker_usage, "PATIENCE_SECONDS", 0.01)
    usage = await onlooker_usage.read_once(Hanging(), None)
    assert usage.why_no_nodes == "the source did not answer in 0.01 s"
