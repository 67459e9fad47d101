"""Gangs whose members have volumes or devices."""

import pytest

from scheduler.engine.actions import Bind, Evict, Patch
from scheduler.engine.events import Refused
from tests.builders import node, pod
from tests.claim_builders import (
    NO_PROVISIONER,
    bound_pair,
    claiming,
    device_class,
    mounting,
    resource_claim,
    resource_slice,
    storage_class,
    volume,
    volume_claim,
)
from tests.gang_builders import gang, member, slots
from tests.support.devices import devices_of
from tests.support.gangs import bound
from tests.support.objects import running
from tests.support.rig import Rig
from tests.support.volumes import complete_bindings


def trainers(size, **fields):
    """A gang, each of whose members has a claim of its name for one device."""
    names = [f"g-{n}" for n in range(size)]
    members = (member(each, "g", size, resourceClaims=claiming(each), **fields) for each in names)
    return [device_class(), *map(resource_claim, names), *members]


def test_a_gang_with_claims_takes_the_room_that_it_evicted_for():
    rig = Rig(node("a", "2"), resource_slice("a", "a", 2), running("low", "a", "2"))
    rig.add(*trainers(2, priority=9))
    rig.server.create(pod("again", "2"))
    rig.finish_terminating()
    assert (bound(rig), rig.names(Evict)) == ({"g-0": "a", "g-1": "a"}, ["low"])


@pytest.mark.parametrize(
    "shared", [{"volumes": mounting("one")}, {"resourceClaims": claiming("one")}]
)
def test_members_that_share_a_claim_put_it_where_all_of_them_fit(shared):
    """The scores prefer the small nodes, which are emptier."""
    rig = Rig(device_class(), storage_class(provisioner=NO_PROVISIONER))
    for name, cpu in {**{f"small{n}": "2" for n in range(20)}, "large": "16"}.items():
        rig.add(node(name, cpu), resource_slice(name, name, 1), volume(name, on=name))
    rig.add(running("other", "large", "13"), resource_claim("one"), volume_claim("one"))
    rig.add(*gang("g", 3, **shared))
    complete_bindings(rig)
    assert list(bound(rig, "g").values()) == ["large"] * 3


def test_members_that_share_a_claim_evict_where_all_of_them_would_fit():
    rig = Rig(device_class(), node("small", "1"), node("large", "2"), running("low", "large", "2"))
    rig.add(*(resource_slice(each, each, 1) for each in ("small", "large")), resource_claim("one"))
    rig.add(*gang("g", 2, priority=9, resourceClaims=claiming("one")))
    rig.finish_terminating()
    assert bound(rig) == {"g-0": "large", "g-1": "large"}


def after_a_crash_before_the_binds():
    rig = Rig(node("a", "2"), resource_slice("a", "a", 2))
    rig.stalls = lambda write: isinstance(write, Bind)
    rig.add(*trainers(2))
    assert devices_of(rig, "g-0")
    rig.restart()
    return rig


def test_a_new_leader_frees_the_devices_of_a_gang_that_has_lost_a_member():
    rig = after_a_crash_before_the_binds()
    rig.delete(rig.pod("g-1"))
    rig.wait(10)
    assert not devices_of(rig, "g-0")


def test_a_gang_that_no_longer_fits_keeps_trying_to_free_its_devices_but_slowly():
    rig = after_a_crash_before_the_binds()
    known, perform = len(rig.sent(Patch)), rig.server.perform
    rig.answer_to = lambda w: Refused(w, 403, "no") if isinstance(w, Patch) else perform(w)
    rig.add(running("stranger", "a", "1"))
    rig.wait(25)
    assert len(rig.sent(Patch)) - known == 2 * 3
    rig.answer_to = perform
    rig.wait(10)
    assert devices_of(rig, "g-0") + devices_of(rig, "g-1") == []


@pytest.mark.parametrize("home", "ab")
def test_a_member_evicts_on_no_node_that_another_needs_for_its_volume(home):
    rig = Rig(*slots("a", "b"), running("on-a", "a"), running("on-b", "b"))
    rig.add(*bound_pair("data", on=home), member("g-0", "g", 2, priority=9))
    rig.add(member("g-1", "g", 2, priority=9, volumes=mounting("data")))
    rig.finish_terminating()
    assert (len(bound(rig, "g")), rig.node_of("g-1")) == (2, home)


@pytest.mark.parametrize("home", "ab")
@pytest.mark.parametrize("in_the_way", ["500m", "1"])
def test_a_smaller_member_keeps_the_node_of_its_volume(home, in_the_way):
    rig = Rig(*slots("a", "b"), node("c", "500m"))
    rig.add(*(running(f"on-{each}", each, in_the_way if each == home else "1") for each in "ab"))
    rig.add(*bound_pair("data", on=home), member("g-0", "g", 2, priority=9))
    rig.add(member("g-1", "g", 2, "500m", priority=9, volumes=mounting("data")))
    rig.finish_terminating()
    assert (len(bound(rig, "g")), rig.node_of("g-1")) == (2, home)


def test_nodes_without_the_device_do_not_use_up_the_tries_at_evicting():
    rig = Rig(device_class(), node("small", "1"), node("large", "2"), running("low", "large", "2"))
    rig.add(*(node(f"bare-{n}", "8") for n in range(20)))
    rig.add(*(resource_slice(each, each, 1) for each in ("small", "large")), resource_claim("one"))
    rig.add(*gang("g", 2, priority=9, resourceClaims=claiming("one")))
    rig.finish_terminating()
    assert bound(rig) == {"g-0": "large", "g-1": "large"}


def test_nodes_without_the_device_do_not_hide_one_that_needs_no_eviction():
    rig = Rig(device_class(), resource_claim("one"))
    for n in range(17):
        name = f"busy-{n}"
        rig.add(node(name, str(32 + n), "16Gi"), resource_slice(name, name, 1))
        rig.add(running(f"low-{n}", name, "1", extra={"memory": "5Gi"}))
    rig.add(node("free", "32", "64Gi"), resource_slice("free", "free", 1))
    rig.add(running("high", "free", "28", priority=100, extra={"memory": "44Gi"}))
    rig.add(*(node(f"bare-{n}", "2" if n > 1 else "64", "64Gi") for n in range(40)))
    rig.add(*gang("g", 2, priority=9, extra={"memory": "6Gi"}, resourceClaims=claiming("one")))
    assert (bound(rig, "g"), rig.names(Evict)) == ({"g-0": "free", "g-1": "free"}, [])


def test_racks_without_devices_do_not_use_up_the_tries_at_evicting():
    rig = Rig(*(node(f"bare-{n}", "8", labels={"rack": f"r{n}"}) for n in range(20)))
    rig.add(node("a", "2", labels={"rack": "a"}), resource_slice("a", "a", 2))
    rig.add(running("low", "a", "2"), *trainers(2, priority=9, says={"required_topology": "rack"}))
    rig.finish_terminating()
    assert bound(rig) == {"g-0": "a", "g-1": "a"}
