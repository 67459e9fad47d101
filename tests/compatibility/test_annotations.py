"""Labels and annotations, as users, Berth and the chart have written them."""

import json
from copy import deepcopy
from dataclasses import asdict

import yaml

from scheduler.analysis.federation import copies
from scheduler.analysis.leases import read_lease
from scheduler.analysis.world import World
from scheduler.config.catalogue import NO_PLUGINS
from scheduler.config.plugin_args import args_of
from scheduler.config.publication import load_published
from scheduler.framework.extenders import Endpoint
from scheduler.model import resize_record
from scheduler.model.federation import record, wishes
from scheduler.model.gangs.membership import GangKey, Membership
from scheduler.model.gangs.wishes import Wishes
from scheduler.model.pod import parse_pod
from scheduler.model.queue import QUEUE_LABEL
from scheduler.model.selector_text import parse_selector
from scheduler.model.snapshot import Snapshot
from scheduler.plugins.image_affinity import ImageAffinity
from scheduler.plugins.locality.hints import REACHED, hint_of
from scheduler.plugins.max_per_node import MaxPerNode
from scheduler.plugins.pools import TenantPools
from scheduler.sandbox.simulation.lifecycle import RUN_SECONDS, STOP_SECONDS, Lifecycle
from scheduler.sandbox.simulation.nodes import SIMULATED_LABEL
from scheduler.sandbox.simulation.objects import Watched
from scheduler.sandbox.simulation.use import annotated_use
from tests.compatibility import SAMPLES

OBJECTS = {
    each["metadata"]["name"]: each
    for each in yaml.safe_load_all((SAMPLES / "annotations.yaml").read_text())
}


def pod(name):
    return parse_pod(json.dumps(OBJECTS[name]).encode())


def labels(name):
    return OBJECTS[name]["metadata"]["labels"]


def annotations(name):
    return OBJECTS[name]["metadata"]["annotations"]


def test_a_gang_and_a_duration():
    member = pod("member")
    assert member.gang == Membership(
        gang=GangKey("berth.dev", "lab", "train"),
        size=4,
        role="",
        is_leader=True,
        wishes=Wishes(
            timeout=5400,
            required="topology.kubernetes.io/zone",
            preferred=("kubernetes.io/hostname", "example.com/rack"),
        ),
    )
    assert (member.duration, member.problem) == (2700, "")


def test_locality():
    hint = hint_of(pod("member"))
    assert hint.pods.selector == parse_selector("app=cache,shard in (1,2)", "")
    assert (hint.nodes, hint.waits, hint.problems) == (("n1", "n2"), (1, 10, 0), ())
    assert pod("resized").annotations[REACHED] == "rack"


def test_queues():
    assert (labels("lab")[QUEUE_LABEL], labels("member")[QUEUE_LABEL]) == ("training", "research")


def test_pools_groups_and_images():
    snapshot = Snapshot(0)
    for name in ("lab", "n1"):
        snapshot.put(deepcopy(OBJECTS[name]))
    cluster = World(snapshot).cluster
    pools, group, images = (
        plugin().key(pod("choosy"), cluster, 0)
        for plugin in (TenantPools, MaxPerNode, ImageAffinity)
    )
    assert pools == ("gold", "silver")
    assert labels("n1")[TenantPools().pool_label] == "gold"
    assert group == (("lab", "", "db"), 2)
    assert [[each.text for each in listed] for listed in images] == [
        ["example.com/base:1"],
        ["example.com/data:2", "example.com/other:3"],
    ]


def test_the_sandbox():
    life = Lifecycle(Watched(pod("member"), OBJECTS["member"]), 0)
    assert (life._seconds(RUN_SECONDS), life._seconds(STOP_SECONDS)) == (7.5, 2)
    assert annotated_use(OBJECTS["member"]) == {"cpu": 500, "memory": 200 * 2**20}
    assert labels("n1")[SIMULATED_LABEL] == "true"


def test_what_a_federated_job_asks_for():
    assert OBJECTS["wishing"]["spec"]["managedBy"] == wishes.MANAGER
    assert wishes.parse_wishes(annotations("wishing")) == wishes.Wishes(
        selector=parse_selector("region=eu,tier!=spot", ""),
        preference=parse_selector("gpus", ""),
        start_timeout=600,
        move_after=3600,
    )


def test_the_record_of_a_federated_job_and_the_marks_of_its_copy():
    found = record.read_record(annotations("sent"), "job-uid")
    assert found == record.Record(
        version=1,
        uid="job-uid",
        member="east",
        identity="east-uid",
        attempt="a1",
        copy_uid="copy-uid",
        since=1767323045.5,
        started=True,
        withdrawing="its member is silent",
        problem="it is suspended",
        reasons={"west": "no node fits"},
    )
    assert record.annotations_of(found) == annotations("sent")
    assert OBJECTS["sent"]["metadata"]["finalizers"] == [record.FINALIZER]
    assert copies.has_marks(OBJECTS["copy"], copies.marks_of("job-uid", "hub-uid", "a1"))
    assert copies.makes_pods_of(OBJECTS["copy"], "job-uid")


def test_the_record_of_a_resize():
    text = annotations("resized")[resize_record.ANNOTATION]
    original = {"requests": {"cpu": "1", "memory": "1Gi"}, "limits": {"memory": "2Gi"}}
    assert resize_record.read_record(text, "pod-uid") == resize_record.Record(
        uid="pod-uid",
        original={"main": original},
        resized_at=1767323045,
        infeasible_at=1767323046,
        failed_at=1767323047,
        oom_kills={"main": resize_record.Kill(at=1767323048, memory=2**29)},
    )


def test_a_fence_is_no_part_of_its_pod():
    assert set(annotations("resized")) - set(pod("resized").annotations) == {"berth.dev/fence"}


def test_the_configuration_on_a_lease():
    published = read_lease("kube-system/berth", json.dumps(OBJECTS["berth"]).encode()).publication
    assert (published.holder, published.scheduler_names) == ("berth-0", ("berth",))
    settings, absent = load_published(published, NO_PLUGINS)
    assert absent == {"berth": ("ByNode",)}
    assert (settings.seed, settings.parallelism) == (7, 4)
    assert (settings.initial_backoff, settings.max_backoff) == (2, 20)
    [extender] = settings.extenders
    assert asdict(extender) == asdict(
        Endpoint(
            name="https://gpus.example.com",
            url_prefix="",
            filter_verb="filter",
            prioritize_verb="prioritize",
            preempt_verb="preempt",
            bind_verb="bind",
            weight=5,
            ignorable=True,
            managed_resources=frozenset({"example.com/gpu"}),
        )
    )
    [profile] = settings.profiles
    filters = "NodeResourcesFit", "TenantPools", "MaxPerNode", "ImageAffinity"
    assert tuple(each.name for each in profile.filters) == filters
    scores = {each.name: weight for each, weight in profile.scores}
    assert scores == {"NodeResourcesFit": 1, "ImageAffinity": 2}
    assert profile.percentage_of_nodes_to_score == 75
    steering = {each.name: args_of(each) for each, _ in profile.steering}
    assert steering == {"Alternates": {"maxAttempts": 2}}
