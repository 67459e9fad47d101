"""What a pod that has room elsewhere must not do to others."""

import pytest

from scheduler.engine.actions import Bind, Evict
from scheduler.engine.events import Refused
from tests.builders import ZONE, enabling, node, pod
from tests.claim_builders import mounting, volume, volume_claim
from tests.plugins.test_steering import PICKY, PREFERS_SSD
from tests.support.objects import pinned_to, running
from tests.support.rig import Rig
from tests.support.simulation import of

CONFIG = enabling("EvictionCost")
X = {"app": "x"}
_TERM = {"labelSelector": {"matchLabels": X}, "topologyKey": ZONE}
AVOIDS_X = {
    "podAntiAffinity": {
        "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "podAffinityTerm": _TERM}]
    }
}


def ssd(name, cpu="4"):
    return node(name, cpu, labels={"ssd": ""})


def full_ssds(count):
    names = [f"s{n}" for n in range(count)]
    return [node("hdd"), *map(ssd, names), *(running(f"on-{each}", each, "4") for each in names)]


def with_plugin(name):
    config = enabling("EvictionCost")
    config["profiles"][0]["plugins"]["multiPoint"]["enabled"].append({"name": name})
    return config


def test_a_victim_may_be_the_last_to_carry_a_term():
    objects = node("full"), node("free"), running("low", "full", "4", affinity=AVOIDS_X)
    assert Rig(*objects, pod("p", priority=10, labels=X), config=CONFIG).node_of("p") == "free"


@pytest.mark.parametrize(("crowd", "evictions"), [(1, 1), (3, 0)])
def test_a_node_must_win_with_only_its_own_victims_gone(crowd, evictions):
    objects = [node("free", labels={ZONE: "b"}), running("there", "free", "100m", labels=X)]
    for n in range(crowd):
        objects += [node(f"a{n}", labels={ZONE: "a"}), running(f"x{n}", f"a{n}", "4", labels=X)]
    rig = Rig(*objects, pod("p", "2", priority=10, affinity=AVOIDS_X), config=CONFIG)
    assert len(rig.sent(Evict)) == evictions


@pytest.mark.parametrize("config", [CONFIG, with_plugin("Alternates")])
def test_a_failed_bind_brings_no_second_eviction(config):
    rig = Rig(*full_ssds(4), config=config)
    perform = rig.server.perform
    rig.answer_to = lambda w: Refused(w, 403, "no") if isinstance(w, Bind) else perform(w)
    rig.add(PICKY)
    for _ in range(4):
        rig.finish_terminating()
        rig.wait(5)
    assert (len(rig.sent(Evict)), len(rig.sent(Bind)) > 2) == (1, True)


@pytest.mark.parametrize("is_nominee", [False, True])
def test_a_pod_that_loses_its_place_evicts_no_more(is_nominee):
    rig = Rig(*full_ssds(2), PICKY, config=CONFIG)
    chosen = rig.nomination_of("p")
    where = {"affinity": pinned_to(chosen)} if is_nominee else {"nodeName": chosen}
    rig.add(pod("higher", "4", priority=20, **where))
    rig.finish_terminating()
    rig.wait(10)
    assert (rig.node_of("p"), rig.names(Evict)) == ("hdd", [f"on-{chosen}"])


def low(**spec):
    return running("low", "s", "4", **spec)


@pytest.mark.parametrize(
    ("objects", "is_evicted"),
    [
        ([low()], True),
        ([of("DaemonSet", "logs", low())], False),
        ([of("Node", "s", low())], False),
        ([low(affinity=pinned_to("s"))], False),
        (
            [volume("v", on="s"), volume_claim("c", volumeName="v"), low(volumes=mounting("c"))],
            False,
        ),
        ([low(terminationGracePeriodSeconds=90)], True),
        ([low(terminationGracePeriodSeconds=91)], False),
    ],
)
def test_pods_that_are_tied_or_slow_to_leave_are_spared(objects, is_evicted):
    rig = Rig(ssd("s"), node("hdd"), *objects, PICKY, config=CONFIG)
    assert (rig.names(Evict), rig.node_of("p")) == ((["low"], None) if is_evicted else ([], "hdd"))


@pytest.mark.parametrize("config", [CONFIG, with_plugin("FewestVictims")])
def test_a_pod_that_is_leaving_anyway_costs_nothing(config):
    rig = Rig(*full_ssds(1), ssd("large", "8"), running("live", "large", "8"), config=config)
    rig.server.terminate(rig.pod("on-s0"))
    rig.add(PICKY)
    assert (rig.nomination_of("p"), rig.names(Evict)) == ("s0", ["on-s0"])


def test_a_lower_nominee_keeps_its_room():
    rig = Rig(*full_ssds(1), pod("mid", "4", priority=5, affinity=pinned_to("s0")), config=CONFIG)
    rig.add(PICKY)
    assert (rig.nomination_of("mid"), rig.node_of("p")) == ("s0", "hdd")


def test_replicas_share_the_room_of_one_victim():
    replicas = [pod(f"p{n}", priority=10, affinity=PREFERS_SSD) for n in range(3)]
    rig = Rig(*full_ssds(3), *replicas, config=CONFIG)
    rig.finish_terminating()
    [evicted] = rig.sent(Evict)
    assert [each.node for each in rig.sent(Bind)] == [evicted.node] * 3
