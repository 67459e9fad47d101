"""`berth explain` for members of gangs, and for pods that meet set-aside room."""

import json

import pytest

from scheduler.analysis.explain import explain_pod, overview
from scheduler.analysis.explain.gangs.reservations import RECONSTRUCTED
from scheduler.analysis.explain.manifests import explain_manifests
from scheduler.analysis.explain.workloads import explain_workload
from scheduler.analysis.world import World
from scheduler.config.load import load_config
from scheduler.model.set_aside import SET_ASIDE
from scheduler.model.timestamps import timestamp
from tests.analysis.workloads.live import live
from tests.analysis.workloads.manifests import admitted, controller, snapshot_of
from tests.analysis.workloads.quota_cases import quota
from tests.builders import enabling, node, pod
from tests.gang_builders import (
    COSCHEDULING,
    RACK,
    VOLCANO,
    annotated,
    gang,
    in_group,
    member,
    racks,
    real_pod_group,
    slots,
)

NOW = snapshot_of().taken_at
GROUPS = f"PodGroup.{COSCHEDULING}"
IN_ONE_RACK = {"required_topology": RACK}


def world_of(*documents, config=None, missing=(), **fields):
    snapshot = snapshot_of(*documents, missing={"Lease": "none given", **dict(missing)}, **fields)
    return World(snapshot, config and load_config(json.dumps(config)))


def ask(name, *documents, only=None, **options):
    return explain_pod(world_of(*documents, **options), f"default/{name}", only)


def causes(*documents, **options):
    return {each.cause: each.pod_count for each in overview(world_of(*documents, **options)).causes}


def steps(found):
    return [" and ".join(step.text for step in fix.steps) for fix in found.fixes]


def aged(seconds, *pods):
    for each in pods:
        each["metadata"]["creationTimestamp"] = timestamp(NOW - seconds)
    return pods


def running(made, since=0):
    return made | {"status": {"phase": "Running", "startTime": timestamp(NOW - since)}}


def test_it_counts_those_that_fit_and_the_fewest_nodes_that_would_do():
    cluster = [*slots("n1", "n2"), node("n3", "4"), *gang("train", 12)]
    found = ask("train-0", *cluster)
    assert (found.state, found.node, found.fitting_count) == ("blocked", None, 0)
    assert found.verdict[0] == (
        "Its gang default/train cannot start: 6 of 12 fit; 2 more nodes like n3 would do."
    )
    assert [rule.name for rule in found.groups[0].rules] == ["not enough free CPU"]
    assert steps(found) == ["add 2 nodes like n3"]
    added = [each.body for each in found.fixes[0].changes]
    assert ask("train-0", *cluster, *added).state == "fits"
    assert ask("train-0", *cluster, *added[1:]).state == "blocked"
    assert causes(*cluster) == {"gang default/train: 6 of 12 fit; not enough free CPU": 12}


@pytest.mark.parametrize(("size", "is_offered"), [(3, True), (4, False)])
def test_a_fix_for_one_member_is_offered_only_if_the_gang_then_starts(size, is_offered):
    cluster = [*slots("a", "b"), node("c", "1", unschedulable=True), *gang("job", size)]
    assert ("uncordon c" in steps(ask("job-0", *cluster))) is is_offered


def test_new_nodes_are_in_the_domain_that_needs_fewest():
    found = ask("job-0", *racks(a=[1, 1], b=[1, 1, 1]), *gang("job", 5, says=IN_ONE_RACK))
    assert f"3 of 5 fit in one {RACK} (b); 2 more nodes like b" in found.verdict[0]
    assert "outside its gang's domain" in [r.name for each in found.groups for r in each.rules]


def test_a_topology_that_no_node_has_gets_no_fix():
    found = ask("job-0", node("a"), *gang("job", 2, says=IN_ONE_RACK))
    assert (found.state, found.fixes) == ("blocked", [])
    assert f"no node has {RACK}" in found.verdict[1]


def test_a_gang_that_fits_is_told_its_domain_and_a_spare_member_goes_after_it():
    cluster = [*racks(a=[1, 1], b=[1, 1, 1]), *gang("job", 2, count=3, says=IN_ONE_RACK)]
    first, spare = ask("job-0", *cluster), ask("job-2", *cluster)
    assert first.verdict[0].endswith(f"can start: 2 of 2 fit, on 2 nodes, in {RACK} a.")
    assert (first.state, first.node[0], spare.state) == ("fits", "a", "blocked")
    assert "beyond the minimum" in spare.verdict[1]
    assert ask("job-0", *cluster, only="b0").state == "blocked"


@pytest.mark.parametrize(("size", "victims"), [(2, ["default/low-a", "default/low-b"]), (3, [])])
def test_it_evicts_only_for_the_whole_gang(size, victims):
    low = [pod(f"low-{name}", nodeName=name) for name in "ab"]
    found = ask("job-0", *slots("a", "b"), *low, *gang("job", size, priority=5))
    assert found.state == ("preempts" if victims else "blocked")
    assert sorted(found.preemption.victims) == victims


@pytest.mark.parametrize(
    ("objects", "cause"),
    [
        (gang("job", 3, count=2), "has 2 of its 3 members"),
        ([member("job-0", "job", 2), member("job-1", "job", 1)], "give different sizes"),
        ([in_group("job-0", "job")], "does not exist"),
        ([in_group("job-0", "job"), real_pod_group("job", minMember=0)], "its minMember is 0"),
        (
            [
                in_group("job-0", "job", api=VOLCANO, role="worker"),
                in_group("job-1", "job", api=VOLCANO, role="worker"),
                real_pod_group("job", VOLCANO, minMember=2, minTaskMember={"master": 1}),
            ],
            "lacks 1 of the role 'master'",
        ),
    ],
)
def test_a_mistake_is_named_and_nothing_is_said_to_fit(objects, cause):
    found = ask("job-0", node("a"), *objects)
    [sentence] = found.verdict
    assert (found.state, found.node, cause in sentence) == ("blocked", None, True)
    assert all(cause in each for each in causes(node("a"), *objects))


def test_a_group_that_could_not_be_read_is_not_said_to_be_absent():
    cluster = [node("a"), in_group("job-0", "job"), pod("plain")]
    forbidden = {"missing": {GROUPS: "you may not list them"}}
    for options in ({"unlisted": {GROUPS}}, forbidden):
        found = ask("job-0", *cluster, **options)
        assert (found.state, "is not known" in found.verdict[0]) == ("unknown", True)
    assert any("podgroups" in each for each in found.caveats)
    assert not any("podgroups" in each for each in ask("plain", *cluster, **forbidden).caveats)
    alone = ask("job-0", *cluster, unserved={GROUPS})
    assert (alone.state, "does not serve" in alone.verdict[0]) == ("fits", True)


def test_min_resources_can_stop_members_that_fit():
    group = real_pod_group("job", minMember=1, minResources={"cpu": "10"})
    found = ask("driver", node("a", "4"), group, in_group("driver", "job"))
    assert found.verdict[0].endswith("its minResources; 2 more nodes like a would do.")
    assert "No autoscaler will help" in found.verdict[1]


def test_gated_members_are_judged_as_if_all_were_let_in():
    found = ask("job-0", *slots("a"), *gang("job", 2, schedulingGates=[{"name": "queue"}]))
    assert "1 of 2 fit" in found.verdict[1]


def test_a_partly_bound_gang_has_a_timeout_and_keeps_its_room():
    says = {"gang_timeout": "5m"}
    bound = member("first", "job", 3, says=says, nodeName="a")
    cluster = [*slots("a", "b"), bound, *gang("job", 3, count=2, says=says), pod("stranger")]
    waiting, placed, stranger = (ask(name, *cluster) for name in ("job-0", "first", "stranger"))
    assert "1 of 2 missing members fit" in waiting.verdict[0]
    assert all("stays so for 5 min" in " ".join(each.verdict) for each in (waiting, placed))
    assert "fits" not in " ".join(placed.verdict)
    assert "kept for the missing members of gang default/job" in stranger.verdict[-1]


@pytest.mark.parametrize(("since", "state"), [(60, "blocked"), (700, "fits")])
def test_the_rest_of_min_resources_is_kept_until_the_timeout(since, state):
    group = real_pod_group("job", minMember=1, minResources={"cpu": "4"})
    driver = running(in_group("driver", "job", nodeName="a"), since)
    assert ask("stranger", node("a", "4"), group, driver, pod("stranger")).state == state


def test_under_another_scheduler_it_is_judged_alone():
    found = ask("job-0", *slots("a"), *gang("job", 2, schedulerName="default-scheduler"))
    assert found.state == "fits"
    assert 'Berth would say: "gang default/job: 1 of 2 fit' in found.verdict[-1]


def busy(waited=60, **spec):
    first = running(pod("first", nodeName="a", activeDeadlineSeconds=700), since=100)
    return [*slots("a", "b"), first, *aged(waited, *gang("big", 2)), pod("small", **spec)]


def test_a_reservation_is_told_to_its_holder_and_to_the_pod_that_it_keeps_out():
    world = world_of(*busy())
    holder, small = (explain_pod(world, f"default/{name}") for name in ("big-0", "small"))
    assert holder.verdict[-1] == (
        "Room is reserved for it as pods end: 2 CPU on a and b. It is expected to start in 10 min."
    )
    assert "reserved for gang default/big. No autoscaler will help" in small.verdict[1]
    assert "a duration of at most 600s" in small.verdict[-1]
    assert all(RECONSTRUCTED in each.caveats for each in (holder, small))
    assert not world.cluster.objects(SET_ASIDE).by_key
    assert causes(*busy())["room is kept for another job"] == 1


@pytest.mark.parametrize(
    ("fields", "state"),
    [
        ({"activeDeadlineSeconds": 600}, "fits"),
        ({"activeDeadlineSeconds": 601}, "blocked"),
        ({"priority": 1}, "fits"),
        ({"waited": 10}, "fits"),
        ({"schedulerName": "default-scheduler"}, "fits"),
    ],
)
def test_whom_a_reservation_keeps_out(fields, state):
    assert ask("small", *busy(**fields)).state == state


def test_the_rules_of_reservations_are_the_profiles():
    found = ask("small", *busy(), config=enabling("Reservations", backfill=False))
    assert found.verdict[-1] == "That gang is expected to start in 10 min."
    cluster = [node("a", "2"), pod("first", nodeName="a"), *aged(60, pod("big", "2")), pod("small")]
    assert ask("small", *cluster).state == "fits"
    found = ask("small", *cluster, config=enabling("Reservations", plainPods=True))
    assert "reserved for pod default/big" in found.verdict[1]


def job(name, count, group=None, size=None):
    made = controller("Job", name, parallelism=count, pods={"restartPolicy": "Never"})
    if group:
        made["spec"]["template"]["metadata"]["labels"][f"{COSCHEDULING}/pod-group"] = group
    else:
        annotated(made["spec"]["template"], gang_size=size or count)
    return made


def applying(manifests, *cluster):
    world = world_of(*cluster, unlisted={GROUPS})
    return explain_manifests(world, admitted(*manifests, into=world.snapshot), None)


def test_a_workloads_name_gives_its_gangs_answer():
    web = controller(replicas=2)
    objects = live(web, ["", ""])
    for each in objects:
        if each["kind"] == "Pod":
            annotated(each, gang_size=2)
    found = explain_workload(world_of(*slots("a"), *objects), "Deployment", "default/web")
    assert "1 of 2 fit; 1 more node like a would do" in found.verdict[1]


@pytest.mark.parametrize(("nodes", "state"), [("abc", "blocked"), ("abcd", "fits")])
def test_a_gang_in_manifests_spans_their_workloads(nodes, state):
    manifests = [job("head", 1, "g"), job("workers", 3, "g"), real_pod_group("g", minMember=4)]
    answers = applying(manifests, *slots(*nodes))
    assert [each.state for each in answers] == [state, state]
    assert all(f"{len(nodes)} of 4 fit" in each.verdict[0] for each in answers)


def test_a_gang_in_manifests_takes_all_of_its_room_or_none():
    answers = applying([job("big", 4), job("two", 2), job("late", 2)], *slots(*"abc"))
    assert [each.state for each in answers] == ["blocked", "fits", "blocked"]
    assert "1 of 2 fit" in answers[2].verdict[0]


def test_spare_members_and_quotas_in_manifests():
    [spare] = applying([job("job", 4, size=2)], *slots(*"abc"))
    assert spare.verdict[0].startswith("Of its 4 pods, 3 fit together.")
    [refused] = applying([job("job", 3)], node("a"), quota({"pods": "2"}))
    assert "would refuse 1 of its 3 pods" in refused.verdict[0]
    assert "has 2 of its 3 members" in refused.verdict[1]
