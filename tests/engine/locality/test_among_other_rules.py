"""Hints beside preemption, gangs, queues, pacing and extenders."""

from dataclasses import replace

from scheduler.config.extending import upstream_configuration
from scheduler.config.load import load_config
from scheduler.engine.actions import Evict
from scheduler.engine.events import Done
from scheduler.framework.extenders import Endpoint, Question, Screened
from tests.builders import configuration, enabling, pod
from tests.gang_builders import gang
from tests.queue_builders import into, queue
from tests.support.extender_rig import ExtenderRig
from tests.support.gangs import bound
from tests.support.locality import WAITING, level_of, near, two_racks
from tests.support.objects import running
from tests.support.rig import Rig, settings_of

ALL = ("a1", "a2", "b1", "b2")


def test_a_pod_that_has_room_evicts_nobody_for_nearer_room():
    for config in (None, enabling("EvictionCost", pointsPerVictim=1)):
        rig = Rig(*two_racks("a1", "a2"), near("a1", priority=9), config=config)
        rig.wait(6)
        assert (level_of(rig), rig.sent(Evict)) == ("anywhere", [])


def test_a_pod_that_fits_nowhere_preempts_as_without_a_hint_and_takes_that_room_at_once():
    plain = Rig(*two_racks(*ALL), pod("p", priority=9))
    chosen = plain.nomination_of("p")
    rig = Rig(*two_racks(*ALL), near("a1" if chosen != "a1" else "b1", priority=9))
    assert rig.names(Evict) == plain.names(Evict) == [f"on-{chosen}"]
    rig.finish_terminating()
    assert rig.node_of("p") == chosen


def test_a_pod_that_fits_nowhere_is_unschedulable_and_waits_once_there_is_far_room():
    rig = Rig(*two_racks(*ALL), near("a1"))
    assert rig.message_of("p") == Rig(*two_racks(*ALL), pod("p")).message_of("p")
    assert rig.reason_of("p") == "Unschedulable"
    rig.wait(60)
    rig.delete(rig.pod("on-b1"))
    assert rig.reason_of("p") == WAITING
    rig.wait(6)
    assert rig.node_of("p") == "b1"


def test_a_pod_that_turns_room_down_does_not_hide_it_from_its_twins():
    rig = Rig(*two_racks(*ALL), near("a1"), near("b1", "q"))
    rig.delete(rig.pod("on-b1"))
    assert rig.node_of("q") == "b1"


def test_a_long_wait_does_not_hide_from_an_autoscaler_that_the_room_has_gone():
    rig = Rig(*two_racks("a1", "a2", "b1"), near("a1", says={"locality_wait": "1h"}), pod("taker"))
    rig.wait(10)
    assert rig.reason_of("p") == "Unschedulable"


def test_a_pod_takes_the_room_that_was_reserved_for_it():
    rig = Rig(*two_racks(*ALL), config=enabling("Reservations", plainPods=True))
    for name in ALL:
        rig.patch(rig.pod(f"on-{name}"), spec={"activeDeadlineSeconds": 600})
    rig.add(near("a1"))
    rig.wait(60)
    assert rig.engine.gang_figures.reservations == 1
    rig.delete(rig.pod("on-b1"))
    assert rig.node_of("p") == "b1"


def test_a_gang_does_not_wait_and_each_member_takes_the_best_level_left():
    rig = Rig(*two_racks("b2"), *gang("g", 3, says={"near_nodes": "b1,b2,a1"}))
    assert sorted(level_of(rig, name) for name in bound(rig, "g-")) == ["nodes", "nodes", "rack"]


def test_the_wait_of_a_pod_at_its_queues_cap_begins_when_the_cap_lifts():
    first = into("q", running("first", "b1"))
    rig = Rig(*two_racks("a1"), queue("q", max={"cpu": "1"}), first, into("q", near("a1")))
    rig.wait(60)
    assert rig.reason_of("p") == "WaitingForQueue"
    rig.restart()
    rig.settle()
    rig.delete(first)
    rig.wait(2.9)
    assert rig.reason_of("p") == WAITING
    rig.wait(0.2)
    assert rig.node_of("p") == "a2"


def test_it_waits_for_a_node_that_is_at_its_cap_on_starting_pods():
    starting = pod("starting", nodeName="a1") | {"status": {"phase": "Pending"}}
    rig = Rig(*two_racks(cpu="4"), starting, near("a1"), config=enabling("PodCaps", maxStarting=1))
    assert rig.reason_of("p") == WAITING
    rig.patch(starting, status={"phase": "Running"})
    assert rig.node_of("p") == "a1"


def test_an_outbound_extender_is_asked_level_by_level_and_its_veto_holds():
    rig = Rig(settings=replace(settings_of(), extenders=(Endpoint("x", "", filter_verb="f"),)))

    def answer(write):
        if not isinstance(write, Question):
            return rig.server.perform(write)
        return Done(write, reply=Screened([each for each in write.nodes if each != "a1"], {}))

    rig.answer_to = answer
    rig.add(*two_racks(), near("a1"))
    assert [each.nodes for each in rig.sent(Question)] == [["a1"], ["a2"]]
    assert rig.reason_of("p") == WAITING
    rig.wait(3)
    assert (rig.node_of("p"), level_of(rig)) == ("a2", "rack")


def test_berth_extender_grades_by_level_refuses_no_node_and_records_the_level():
    rig = ExtenderRig(*two_racks(), near("a1"), config=configuration())
    assert rig.passing("p", *ALL) == list(ALL)
    assert rig.grades("p", *ALL) == [10, 5, 0, 0]
    assert (rig.bind("p", "a2"), level_of(rig)) == ([""], "rack")


def test_locality_does_not_raise_the_extenders_weight():
    wiring = upstream_configuration(load_config(None), {}, None, replace_scores=False)
    assert wiring["extenders"][0]["weight"] == 1
