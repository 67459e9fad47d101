from datetime import UTC, datetime

import msgspec
import numpy as np
import pytest

from scheduler.analysis.rightsizing.advising import Adviser
from scheduler.analysis.rightsizing.attribution import Attribution
from scheduler.analysis.rightsizing.inventory import Inventory
from scheduler.analysis.rightsizing.recommending import Rule, recommend
from scheduler.analysis.rightsizing.report import Saving
from scheduler.analysis.rightsizing.saving import saving_of
from scheduler.analysis.world import World
from scheduler.model.errors import BerthError
from scheduler.model.resize_record import ANNOTATION, Kill, Record
from scheduler.model.snapshot import Snapshot
from scheduler.model.workload import WorkloadKey
from scheduler.state.usage.estimator import Profiles
from scheduler.state.usage.profile import DAY, Profile
from tests.builders import node
from tests.support.usage import GI, NOW
from tests.support.workloads_to_size import MI, NONE, container, limit_range, replica, workload


def profile(use, days=7, end=NOW, step=300):
    """`use` is an amount, or a function of the days since the start."""
    found, times = Profile(), np.arange(end - days * DAY, end + 1, step)
    values = use((times - times[0]) / DAY) if callable(use) else np.full(len(times), float(use))
    found.add_all(times, values, 300)
    return found


def snapshot_of(*objects):
    snapshot = Snapshot(NOW)
    for each in objects:
        snapshot.put(each)
    return snapshot


def advise(*objects, cpu=100, memory=500 * MI, unknown="", **history):
    (subject,) = Inventory(snapshot_of(*objects), None).subjects.values()
    profiles = {"main": Profiles(profile(cpu, **history), profile(memory, **history))}
    return Adviser(subject, profiles, Rule(), NOW).advise(None, unknown)


def sizes(advice):
    both = advice.containers[0].cpu.recommended, advice.containers[0].memory.recommended
    return [each and msgspec.structs.astuple(each) for each in both]


def web(**resources):
    return workload("Deployment", "web", container(**resources))


def killed(owner):
    status = {"name": "main", "lastState": {"terminated": {"reason": "OOMKilled"}}}
    return replica(owner, "bbbbb") | {"status": {"containerStatuses": [status]}}


@pytest.mark.parametrize(("days", "limit"), [(14, 600), (7, 600), (3.5, 700), (1, 800)])
def test_less_than_a_week_widens_the_headroom(days, limit):
    assert recommend("memory", profile(500 * MI, days), Rule(), NOW).limit == limit * MI


def test_a_leak_gets_room_for_another_week():
    found = recommend("memory", profile(lambda days: (300 + 100 * days) * MI), Rule(), NOW)
    assert found.evidence.daily_rise == pytest.approx(100 * MI, rel=0.01)
    assert found.limit == pytest.approx((1200 + 700) * MI, rel=0.01)


@pytest.mark.parametrize(
    "use", [lambda d: 500 + 200 * np.sin(2 * np.pi * d), lambda d: 500 + 400 * (d > 6)]
)
def test_a_cycle_or_one_step_is_no_leak(use):
    found = recommend("memory", profile(lambda days: use(days) * MI), Rule(), NOW)
    assert found.evidence.daily_rise == 0


@pytest.mark.parametrize(
    ("present", "cpu"), [(None, (100, None)), ("4", (100, 4000)), ("50m", (100, 120))]
)
def test_a_cpu_limit_is_never_added_or_lowered(present, cpu):
    assert sizes(advise(web(cpu=("50m", present)))) == [cpu, (500 * MI, 600 * MI)]


@pytest.mark.parametrize(("cpu", "after"), [("1500m", 120), ("4", 1000)])
def test_guaranteed_stays_so_and_keeps_whole_cores(cpu, after):
    advice = advise(web(cpu=(None, cpu), memory=(None, "2Gi")))
    assert (sizes(advice), advice.warnings) == ([(after, after), (600 * MI, 600 * MI)], [])


def test_a_change_of_class_is_flagged():
    (warning,) = advise(web(cpu=NONE, memory=NONE)).warnings
    assert warning == "its QoS class would change from BestEffort to Burstable"


@pytest.mark.parametrize(("limit", "after"), [("4Gi", (2 * GI, 6 * GI)), (None, (3 * GI, None))])
def test_memory_is_not_lowered_after_a_kill(limit, after):
    owner = web(memory=("2Gi", limit))
    assert sizes(advise(owner, killed(owner)))[1] == after


@pytest.mark.parametrize(
    ("killed_at", "named", "after"), [("00:00", "4Gi", 6), ("00:01", "6Gi", 9)]
)
def test_a_kill_that_was_rescued_is_not_added_to_again(killed_at, named, after):
    pod = killed(web(memory=("2Gi", "6Gi")))
    end = pod["status"]["containerStatuses"][0]["lastState"]["terminated"]
    end["finishedAt"] = f"1970-01-02T00:{killed_at}Z"
    record = msgspec.json.encode(Record("u", {}, oom_kills={"main": Kill(DAY, 4 * GI)})).decode()
    pod["metadata"] |= {"uid": "u", "annotations": {ANNOTATION: record}}
    advice = advise(web(), pod)
    assert sizes(advice)[1] == (2 * GI, after * GI)
    assert f"at a limit of {named}" in advice.warnings[0]


def test_history_from_before_a_workload_was_created_is_flagged():
    old, young = web(), web()
    for each, days in ((old, 8), (young, 1)):
        created = datetime.fromtimestamp(NOW - days * DAY, UTC)
        each["metadata"]["creationTimestamp"] = created.isoformat()
    assert advise(old).warnings == []
    assert "an earlier workload of that name" in advise(young).warnings[0]


def test_the_limit_that_killed_is_not_recommended_even_if_no_higher_is_allowed():
    advice = advise(web(), killed(web()), limit_range(max={"memory": "4Gi"}))
    assert sizes(advice)[1] is None
    assert "memory" not in str(advice.patch)


@pytest.mark.parametrize(
    ("item", "expected"),
    [
        ({"min": {"memory": "1Gi"}}, [(100, None), (GI, GI)]),
        ({"max": {"memory": "550Mi"}}, [(100, None), (500 * MI, 550 * MI)]),
        ({"max": {"memory": "400Mi"}}, [(100, None), None]),
        ({"maxLimitRequestRatio": {"memory": "1"}}, [(100, None), (600 * MI, 600 * MI)]),
        ({"default": {"cpu": "60m"}}, [(100, 120), (500 * MI, 600 * MI)]),
    ],
)
def test_limit_ranges_are_kept(item, expected):
    advice = advise(web(cpu=("50m", None), memory=("200Mi", "300Mi")), limit_range(**item))
    assert (sizes(advice), advice.why_no_patch) == (expected, None)


OWNED = web()
OWNED["metadata"]["ownerReferences"] = [{"kind": "Kafka", "name": "bus", "controller": True}]
BARE = replica(web(), "bbbbb") | {"metadata": {"name": "alone", "namespace": "default"}}


@pytest.mark.parametrize(
    ("objects", "why"),
    [
        ([OWNED], "the Kafka bus owns it"),
        ([BARE], "bare or static"),
        ([web(), limit_range(of="Pod", min={"memory": "1Gi"})], "would be refused"),
        ([workload("Deployment", "web", resources={"limits": {"cpu": "4"}})], "pod-level"),
        ([web(cpu=("100m", None), memory=("500Mi", "600Mi"))], "nothing is to change"),
    ],
)
def test_what_gets_a_recommendation_but_no_patch(objects, why):
    advice = advise(*objects)
    assert all(sizes(advice))
    assert advice.patch is None
    assert why in advice.why_no_patch


def test_old_history_counts_only_for_a_workload_without_pods():
    assert all(sizes(advise(web(), end=NOW - 3 * DAY)))
    advice = advise(web(), replica(web(), "bbbbb"), end=NOW - 3600)
    assert advice.patch is None
    assert advice.containers[0].cpu.why_none == "it has pods, but the last sample is 60 min old"


def test_a_cron_job_needs_no_history_between_its_runs():
    assert all(sizes(advise(workload("CronJob", "nightly"), step=DAY)))
    assert not any(sizes(advise(web(), step=DAY)))


@pytest.mark.parametrize("length", [46, 47, 48, 49, 52, 57, 58, 63])
@pytest.mark.parametrize(
    ("kind", "middle"), [("Deployment", "-7d9fb5c8b6-"), ("CronJob", "-29000000-"), ("Job", "-")]
)
def test_a_gone_pod_is_known_by_a_name_that_was_cut(kind, middle, length):
    key = WorkloadKey("default", kind, "a" * length)
    others = [key._replace(namespace="other"), key._replace(name="e" * length)]
    assert (
        Attribution({}, [key, *others]).of("default", f"{key.name}{middle}"[:58] + "xxxxx") == key
    )


def test_a_word_in_a_gone_pods_name_is_not_taken_for_a_hash():
    key = WorkloadKey("default", "Deployment", "web")
    names = "web-https-bbbbb", "web-7d9fb5c8b6-bbbbb"
    assert [Attribution({}, [key]).of("default", each) for each in names] == [None, key]


def saving(cpu):
    pods = [replica(web(), f"bbbb{n}", nodeName=f"n{n // 2}") for n in range(8)]
    for each in pods:
        held = {"name": "main", "resources": {"requests": {"cpu": "2"}}}
        each["status"] = {"containerStatuses": [held | {"allocatedResources": {"cpu": "2"}}]}
    snapshot = snapshot_of(web(), *pods, *(node(f"n{n}") for n in range(5)))
    advice = [advise(web(), *pods, cpu=cpu)]
    return saving_of(snapshot, Inventory(snapshot, None), advice, World, lambda *_: None)[0]


def test_the_nodes_saved():
    assert saving(cpu=1000) == Saving(nodes=5, needed_now=4, needed_after=2, saved=2)


@pytest.mark.parametrize("cpu", [3000, 5000])
def test_no_count_is_given_if_the_recommendations_do_not_fit(cpu):
    with pytest.raises(BerthError, match="with the recommended requests, not all pods fit"):
        saving(cpu)
