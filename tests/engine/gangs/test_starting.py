"""All or nothing."""

import pytest

from scheduler.engine.actions import Bind, Evict, Patch, Report
from scheduler.engine.events import Refused, Served
from scheduler.model.kinds import POD_GROUPS
from tests.builders import HOSTNAME, anti_affinity, configuration, node, pod
from tests.claim_builders import mounting, storage_class, volume, volume_claim
from tests.gang_builders import (
    COSCHEDULING,
    RACK,
    VOLCANO,
    annotated,
    gang,
    in_group,
    member,
    pod_group,
    racks,
    slots,
)
from tests.support.gangs import bound, started
from tests.support.rig import Rig
from tests.support.volumes import complete_bindings, owners

JOB = {"apiVersion": "batch/v1", "kind": "Job", "name": "train", "uid": "u", "controller": True}
STATIC = storage_class(provisioner="kubernetes.io/no-provisioner")


def test_neither_member_binds_until_both_fit_on_any_retry():
    rig = Rig(*slots("a", "b"), started(pod("other"), "a"), *gang("g", 2))
    rig.wait(1000)
    rig.restart()
    rig.wait(1000)
    assert (rig.names(Bind), rig.reason_of("g-0"), rig.reason_of("g-1")) == (
        [],
        "Unschedulable",
        "Unschedulable",
    )
    assert "1 of its 2 members fit" in rig.message_of("g-0")
    assert rig.nomination_of("g-0") is None
    rig.delete(pod("other"))
    assert sorted(bound(rig).values()) == ["a", "b"]


def test_a_gang_that_waits_sits_on_no_room():
    rig = Rig(*slots("a", "b"), started(pod("other"), "a"), *gang("g", 2), pod("stranger"))
    assert bound(rig) == {"other": "a", "stranger": "b"}


def test_a_gang_starts_when_nodes_arrive_one_by_one():
    rig = Rig(*gang("g", 3))
    for each in slots("a", "b", "c"):
        rig.wait(700)
        assert (bound(rig), rig.reason_of("g-2")) == ({}, "Unschedulable")
        rig.add(each)
    assert len(bound(rig)) == 3


def test_members_that_arrive_one_by_one_cost_no_writes_but_their_binds():
    rig = Rig(node("a", "99"))
    for each in gang("g", 20):
        assert bound(rig) == {}
        rig.wait(1)
        rig.add(each)
    assert (len(bound(rig)), rig.names(Report)) == (20, [])


def test_members_past_the_minimum_go_singly():
    rig = Rig(*slots("a", "b", "c"), *gang("g", 2, count=4))
    assert (len(bound(rig)), rig.message_of("g-3")[:3]) == (3, "0/3")


def test_a_member_that_fits_nowhere_does_not_stop_enough_others():
    rig = Rig(*slots("a", "b"), member("g-0", "g", 2, "9"), *gang("g", 2, count=3)[1:])
    assert bound(rig).keys() == {"g-1", "g-2"}


def test_the_search_finds_a_packing_that_the_scores_miss():
    members = [member(f"m{n}", "g", 5, cpu) for n, cpu in enumerate("33222")]
    assert len(bound(Rig(node("a", "6"), node("b", "6"), *members))) == 5


def test_members_may_need_each_others_company_or_absence():
    term = {"labelSelector": {"matchLabels": {"is": "head"}}, "topologyKey": HOSTNAME}
    beside = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    worker = member("a-worker", "g", 2, "3", affinity=beside)
    rig = Rig(node("a"), node("b"), worker, member("head", "g", 2, labels={"is": "head"}))
    assert rig.node_of("a-worker") == rig.node_of("head") is not None
    apart = gang("h", 3, "0", labels={"h": ""}, affinity=anti_affinity({"h": ""}))
    rig.add(*apart)
    assert bound(rig, "h-") == {}
    rig.add(node("c"))
    assert len(set(bound(rig, "h-").values())) == 3


def test_a_jobs_pods_need_only_the_size_and_those_that_succeeded_count():
    def of_job(name):
        made = annotated(pod(name), gang_size=2)
        made["metadata"]["ownerReferences"] = [JOB]
        return made

    rig = Rig(*slots("a", "b"), of_job("first"))
    assert bound(rig) == {}
    rig.add(of_job("second"))
    for each in ("first", "second"):
        rig.patch(pod(each), status={"phase": "Succeeded"})
    rig.add(of_job("last"))
    assert rig.node_of("last")


def test_an_earlier_run_under_the_same_name_does_not_count():
    rig = Rig(*slots("a", "b"), *gang("g", 2))
    for each in gang("g", 2):
        rig.patch(each, status={"phase": "Succeeded"})
    rig.add(member("again", "g", 2))
    assert rig.node_of("again") is None


@pytest.mark.parametrize("api", [COSCHEDULING, VOLCANO])
def test_a_pod_group_may_come_last_and_be_changed(api):
    rig = Rig(*slots("a", "b"), *(in_group(f"m{n}", "g", api=api) for n in range(2)))
    rig.wait(5)
    assert rig.message_of("m0") == f"the PodGroup default/g of {api} does not exist"
    rig.add(group := pod_group("g", api, minMember=3))
    rig.wait(5)
    assert rig.message_of("m0") == "gang default/g has 2 of its 3 members"
    rig.patch(group, spec={"minMember": 2})
    assert len(bound(rig)) == 2


def test_each_role_has_its_minimum():
    group = pod_group("g", VOLCANO, minMember=2, minTaskMember={"ps": 1, "worker": 1})
    workers = [in_group(f"w{n}", "g", api=VOLCANO, role="worker") for n in range(2)]
    rig = Rig(*slots("a", "b"), group, *workers)
    rig.wait(5)
    assert rig.message_of("w0") == "gang default/g lacks 1 of the role 'ps'"
    rig.add(in_group("z", "g", api=VOLCANO, role="ps"))
    assert bound(rig).keys() == {"w0", "z"}


def test_without_its_api_a_label_means_nothing_once_a_new_api_would_have_shown():
    rig = Rig(*slots("a"))
    rig.handle(Served(POD_GROUPS[COSCHEDULING], is_served=False))
    rig.add(in_group("p", "g"))
    assert bound(rig) == {}
    rig.wait(10)
    assert bound(rig) == {"p": "a"}


@pytest.mark.parametrize(
    ("objects", "cause"),
    [
        (gang("g", 3, count=2), "has 2 of its 3 members"),
        (gang("g", 0, count=1), "berth.dev/gang-size is '0', not a count from 1 to 5,000"),
        (gang("g", 10**9, count=1), "not a count from 1 to 5,000"),
        ([annotated(pod("g-0"), gang="g")], "lacks berth.dev/gang-size"),
        ([annotated(pod("g-0"), gang_size=2)], "no controller"),
        (gang("g", 1, says={"gang_timeout": "soon"}), "'soon', not a duration"),
        (gang("g", 1, says={"required_topology": "a b"}), "has 2 labels, and may have 1"),
        ([annotated(pod("g-0"), duration="-1")], "berth.dev/duration is '-1'"),
        ([member("g-0", "g", 2), member("x", "g", 2, schedulerName="other")], "berth, other"),
        ([member("g-0", "g", 2), member("g-1", "g", 3), member("g-2", "g", 3)], "sizes: 2 and 3"),
        ([member("g-0", "g", 2), member("x", "g", 2, schedulingGates=[{"name": "k"}])], "gates"),
        ([member("g-0", "g", 2), member("x", "g", 2, volumes=mounting("c"))], '"c" not found'),
        ([in_group("g-0", "g"), pod_group("g", minMember=0)], "minMember is 0"),
        ([in_group("g-0", "g"), pod_group("g", minMember=2**31)], "must be from 1 to 5,000"),
        ([in_group("g-0", "g"), pod_group("g", minResources={"cpu": "x"})], "minResources for cpu"),
        ([in_group("g-0", "g"), pod_group("g", minMember="two")], "Expected `int"),
    ],
)
def test_a_mistake_is_named_and_blocks_nobody_else(objects, cause):
    rig = Rig(*slots("a", "b", "c"), *objects)
    rig.wait(100)
    assert cause in rig.message_of("g-0")
    assert rig.reason_of("g-0") != "Unschedulable"
    rig.add(*gang("other", 3))
    assert bound(rig).keys() == {"other-0", "other-1", "other-2"}


def test_a_group_that_is_deleted_midway_ends_its_reservation():
    members = [in_group(f"m{n}", "g") for n in range(2)]
    rig = Rig(*slots("a", "b"), started(pod("old"), "a"), pod_group("g", minMember=2), *members)
    rig.wait(60)
    rig.add(pod("stranger"))
    assert rig.node_of("stranger") is None
    rig.delete(pod_group("g"))
    rig.wait(5)
    assert (rig.node_of("stranger"), rig.message_of("m1")[-14:]) == ("b", "does not exist")


def test_without_the_plugin_members_are_plain_pods():
    off = {"schedulerName": "berth", "plugins": {"multiPoint": {"disabled": [{"name": "Gangs"}]}}}
    assert len(bound(Rig(*slots("a"), *gang("g", 2), config=configuration(profiles=[off])))) == 1


def with_claims(size):
    members = [member(f"g-{n}", "g", size, volumes=mounting(f"c{n}")) for n in range(size)]
    return [STATIC, *(volume_claim(f"c{n}") for n in range(size)), *members]


def test_members_never_count_on_one_volume_and_bind_only_when_all_have_theirs():
    rig = Rig(node("a"), volume("v0", on="a"), *with_claims(2))
    assert (owners(rig), rig.reason_of("g-0")) == ({}, "Unschedulable")
    rig.stalls = lambda write: isinstance(write, Patch) and write.key == "v1"
    rig.add(volume("v1", on="a"))
    complete_bindings(rig)
    assert (len(owners(rig)), rig.names(Bind)) == (1, [])
    rig.stalls = lambda write: False
    rig.settle()
    complete_bindings(rig)
    assert len(bound(rig)) == 2


def test_a_volume_that_cannot_be_had_gives_back_every_members_room():
    rig = Rig(node("a", "2"), volume("v0", on="a"), volume("v1", on="a"))
    perform = rig.server.perform
    rig.answer_to = lambda w: Refused(w, 403, "no") if getattr(w, "key", "") == "v1" else perform(w)
    rig.add(*with_claims(2))
    complete_bindings(rig)
    rig.wait(20)
    rig.add(pod("stranger", "2"))
    assert (bound(rig), rig.names(Evict)) == ({"stranger": "a"}, [])


@pytest.mark.parametrize("wish", ["required_topology", "preferred_topology"])
def test_a_gang_gets_the_tightest_rack_that_fits(wish):
    nodes = racks(large=[4, 4], snug=[2, 1], small=[1, 1])
    rig = Rig(*nodes, node("none", "9"), *gang("g", 3, says={wish: RACK}))
    assert sorted(bound(rig).values()) == ["snug0", "snug0", "snug1"]


def test_with_no_rack_that_fits_one_gang_waits_and_another_takes_the_fewest():
    nodes = racks(a=[3], b=[1], c=[2], d=[1])
    rig = Rig(*nodes, *gang("g", 5, says={"required_topology": RACK}))
    assert f"3 of its 5 members fit in one {RACK}" in rig.message_of("g-0")
    rig.add(*gang("h", 5, says={"preferred_topology": RACK}))
    assert set(bound(rig).values()) == {"a0", "c0"}


def test_later_members_stay_in_the_required_rack():
    says = {"required_topology": RACK}
    rig = Rig(*racks(a=[2], b=[9]), *gang("g", 2, says=says), member("late", "g", 2, says=says))
    assert (set(bound(rig).values()), len(bound(rig))) == ({"a0"}, 2)
    assert f"outside the {RACK} of its gang" in rig.message_of("late")


def spark_app(name):
    group = pod_group(name, minMember=1, minResources={"cpu": "2"})
    return [group, in_group(f"{name}-driver", name, labels={"spark-role": "driver"})]


@pytest.mark.parametrize("restarts", [False, True])
def test_two_drivers_never_take_the_room_of_each_others_executors(restarts):
    rig = Rig(node("a", "2"), *spark_app("one"))
    if restarts:
        rig.restart()
    rig.add(*spark_app("two"), pod("stranger"))
    rig.add(in_group("one-executor", "one"))
    assert bound(rig).keys() == {"one-driver", "one-executor"}


def test_a_driver_waits_for_room_for_its_executors_and_says_so():
    rig = Rig(node("a", "3"), *spark_app("one"), *spark_app("two"))
    assert "rest of its minResources. No autoscaler will help" in rig.message_of("two-driver")
    rig.add(node("b", "1"))
    assert rig.node_of("two-driver")


@pytest.mark.parametrize(("own_cpus", "drivers"), [("2", 1), ("1", 1), ("4", 2)])
def test_room_on_nodes_that_a_driver_cannot_use_counts_only_if_it_must(own_cpus, drivers):
    closed = node("closed", "64", taints=[{"key": "k", "effect": "NoSchedule"}])
    rig = Rig(node("a", own_cpus), closed, *spark_app("one"), *spark_app("two"))
    assert len(bound(rig)) == drivers


def test_room_for_pods_that_never_come_is_given_up():
    rig = Rig(node("a", "2"), *spark_app("one"), pod("stranger"))
    assert "kept their room for gang default/one" in rig.message_of("stranger")
    rig.wait(601)
    assert (rig.node_of("stranger"), rig.names(Evict)) == ("a", [])
