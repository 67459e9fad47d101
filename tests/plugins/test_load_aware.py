import random
from collections import Counter
from datetime import UTC, datetime

import numpy as np
import pytest

from scheduler.engine.actions import Bind, Evict
from scheduler.engine.events import NodesMeasured
from scheduler.model.errors import BerthError
from scheduler.state.trial import Trial
from tests.builders import node, pod
from tests.properties.seeds import seeds
from tests.support.nova import using, with_status
from tests.support.objects import running
from tests.support.rig import settings_of
from tests.support.store import merged
from tests.support.usage import NOW, LoadRig, reading


def stamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def replica(made, of="web"):
    owner = {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": of, "uid": of}
    return merged(made, {"metadata": {"ownerReferences": [owner | {"controller": True}]}})


def limited(made, **limits):
    made["spec"]["containers"][0]["resources"]["limits"] = limits
    return made


def placements(rig):
    return Counter(each.node for each in rig.sent(Bind))


def test_measured_use_outweighs_requests():
    rig = LoadRig(node("hot"), node("cool"), running("idler", "cool", "3"))
    rig.measure(hot=3, cool=0.1)
    rig.add(pod("p", "100m"))
    assert rig.node_of("p") == "cool"


@pytest.mark.parametrize("config", [None, using("LoadAware")], ids=["preset", "weight 1"])
@pytest.mark.parametrize("cpu", ["0", "10m", "250m"])
@pytest.mark.parametrize("cores", [4, 16, 32])
def test_thirty_pods_that_burn_a_core_do_not_all_land_on_the_idle_node(config, cpu, cores):
    names = ["idle", *(f"n{n}" for n in range(9))]
    rig = LoadRig(*(node(name, str(cores), "64Gi") for name in names), config=config)
    rig.measure(**dict.fromkeys(names, cores * 0.4) | {"idle": 0})
    rig.add(*(pod(f"p{n}", cpu) for n in range(30)))
    landed = placements(rig)
    assert landed.total() == 30
    assert max(landed, key=landed.get) == "idle"
    assert landed["idle"] <= cores * 0.4 + 4


@pytest.mark.parametrize("use", [3.4, (0, 14.5)], ids=["cpu", "memory"])
def test_a_pod_waits_for_a_busy_node_and_evicts_nobody(use):
    rig = LoadRig(node("a"), running("hog", "a", "100m"))
    rig.measure(a=use)
    rig.add(pod("p", "100m", priority=100))
    assert (rig.node_of("p"), rig.reason_of("p"), rig.sent(Evict)) == (None, "WaitingForLoad", [])
    rig.measure(a=1)
    assert rig.node_of("p") == "a"


def test_the_reason_is_that_of_the_filter_that_holds_the_pod():
    config = using("LoadAware")
    config["profiles"][0]["plugins"]["multiPoint"]["enabled"].append({"name": "PodCaps"})
    starting = [with_status(pod(f"s{n}", "10m", nodeName="elsewhere")) for n in range(8)]
    rig = LoadRig(node("a"), *starting, config=config)
    rig.measure(a=4)
    rig.add(pod("p"))
    assert rig.reason_of("p") == "WaitingForLoad"


def test_the_wait_has_an_end():
    rig = LoadRig(node("a"))
    rig.measure(a=4)
    rig.add(merged(pod("p"), {"metadata": {"creationTimestamp": stamp(NOW)}}))
    for _ in range(20):
        assert rig.node_of("p") is None
        rig.wait(15)
        rig.measure(a=4)
    assert rig.node_of("p") == "a"


def test_a_pod_without_room_preempts_as_usual_and_is_not_held_by_its_victims_load():
    rig = LoadRig(node("a"), running("hog", "a", "4"))
    rig.measure(a=4)
    rig.add(pod("p", priority=100))
    rig.finish_terminating()
    assert (len(rig.sent(Evict)), rig.node_of("p")) == (1, "a")


def test_a_pod_that_nearly_fills_a_node_gets_an_idle_one():
    rig = LoadRig(node("a"))
    rig.measure(a=0.3)
    rig.add(pod("p", "3900m"))
    assert rig.node_of("p") == "a"


@pytest.mark.parametrize("readings", [{}, {"a": reading(4, at=NOW - 600)}, {"b": reading(4)}])
def test_without_a_fresh_reading_a_node_goes_by_requests(readings):
    rig = LoadRig(node("a"), node("b"), running("large", "b", "3"))
    rig.measure(a=4, b=4)
    rig.add(pod("p"))
    assert rig.node_of("p") is None
    rig.handle(NodesMeasured(readings))
    rig.settle()
    assert rig.node_of("p") == "a"


def test_a_pod_counts_as_its_estimate_until_a_reading_covers_it():
    rig = LoadRig(node("a"))
    rig.measure(a=1)
    rig.add(with_status(pod("p", "2"), since=NOW))
    counted = []
    for step in range(6):
        if step == 3:  # its image took a while
            rig.patch(rig.pod("p"), status={"phase": "Running"})
        rig.wait(15)
        rig.measure(a=1)
        counted.append(rig.cores_on("a"))
    assert counted == [3, 3, 3, 3, 1, 1]


def test_a_pod_that_does_not_start_stops_counting_until_it_does():
    rig = LoadRig(node("a"), with_status(pod("stuck", "3", nodeName="a"), since=NOW - 3600))
    rig.measure(a=0)
    assert rig.cores_on("a") == 0
    rig.patch(rig.pod("stuck"), status={"phase": "Running"})
    rig.measure(a=0)
    assert rig.cores_on("a") == 3


def test_a_new_replica_is_expected_to_use_what_the_others_do():
    rig = LoadRig(node("a", "16"), replica(running("web-0", "a", "100m")))
    for _ in range(7):
        rig.wait(60)
        rig.measure_pod("web-0", 3)
    rig.measure(a=3)
    rig.add(replica(pod("web-1", "100m")), replica(pod("other-0", "100m"), "other"))
    assert rig.cores_on("a") == pytest.approx(6.1)


def test_a_burst_is_paced_by_its_estimates():
    rig = LoadRig(node("a", "10"))
    rig.measure(a=5)
    rig.add(*(pod(f"p{n}") for n in range(8)))
    assert placements(rig).total() == 3


@pytest.mark.parametrize("seed", seeds(10))
def test_the_columns_are_what_a_plain_sum_gives(seed):
    """No pod ever runs, so each counts on top of its node's reading."""
    dice, rig, uses = random.Random(seed), LoadRig(), {}
    for step in range(80):
        names = [f"n{dice.randrange(20)}" for _ in range(6)]
        nodes = {each["metadata"]["name"]: each for each in rig.server.cluster.all("Node")}
        pods = list(rig.server.cluster.all("Pod"))
        match dice.randrange(5):
            case 0:
                rig.delete(nodes[names[0]]) if names[0] in nodes else rig.add(node(names[0]))
            case 1:
                uses = {name: dice.randrange(3) for name in names[: dice.randrange(6)]}
                rig.measure(**uses)
            case 2 if pods:
                rig.delete(dice.choice(pods))
            case _:
                rig.add(pod(f"p{step}", "500m", priority=dice.randrange(3)))
        cluster = rig.engine.cluster
        before = cluster.loads.columns.copy()
        with Trial(cluster) as trial:
            for key in list(cluster.pods.by_key):
                trial.remove(key)
        assert np.array_equal(before, cluster.loads.columns)
        for each in filter(None, cluster.nodes.at if uses else ()):
            held = len(cluster.pods.on(cluster.nodes.row_of[each.name]))
            assert rig.cores_on(each.name) == uses.get(each.name, 0) + held / 2


def test_limits_stay_within_their_ratio_while_a_node_allows_it():
    rig = LoadRig(node("a"), node("b"), running("large", "b", "3"))
    rig.add(*(limited(pod(f"p{n}", "10m"), memory="8Gi") for n in range(6)))
    assert placements(rig) == {"a": 3, "b": 3}
    rig.add(limited(pod("beyond", "10m"), memory="8Gi"))
    assert rig.node_of("beyond")


def test_a_resized_limit_counts():
    resident = limited(running("resident", "a", "10m"), cpu="1")
    rig = LoadRig(node("a"), node("b"), resident, running("large", "b", "3"))
    rig.patch(resident, spec=limited(pod("", "10m"), cpu="12")["spec"])
    rig.add(limited(pod("p", "10m"), cpu="1"))
    assert rig.node_of("p") == "b"


@pytest.mark.parametrize(
    ("plugin", "field", "value"),
    [
        ("LoadAware", "cpuPercent", 101),
        ("LoadAware", "maxWait", "-1s"),
        ("LimitRatio", "memoryPercent", 0),
    ],
)
def test_a_wrong_argument_is_named(plugin, field, value):
    with pytest.raises(BerthError, match=field):
        settings_of(using(plugin, **{field: value}))
