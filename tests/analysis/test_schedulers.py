import json
from datetime import UTC, datetime

import pytest

from scheduler.analysis.schedulers import Schedulers
from scheduler.analysis.world import World
from scheduler.config.load import load_config
from scheduler.config.publication import publish
from scheduler.model.snapshot import Snapshot
from tests.builders import configuration, enabling, pod

NOW, LONG_AGO = 1_800_000_000, 3 * 3600
DEFAULT = "default-scheduler"
ASSUMED = "kube-scheduler's default profile, which is assumed"


def config(*names, seed=7):
    document = configuration(profiles=[{"schedulerName": name} for name in names])
    return load_config(json.dumps(document), preset="binpack").with_seed(seed)


def ago(seconds):
    return datetime.fromtimestamp(NOW - seconds, UTC).isoformat()


def lease(key, *names, age=1, created=9999, holder="me", seed=7, text=None):
    namespace, name = key.split("/")
    meta = {"namespace": namespace, "name": name, "creationTimestamp": ago(created)}
    if names or text:
        published = text or publish(config(*names, seed=seed), "me")
        meta["annotations"] = {"berth.dev/configuration": published}
    spec = {"holderIdentity": holder, "renewTime": ago(age), "leaseDurationSeconds": 15}
    return {"kind": "Lease", "metadata": meta, "spec": spec}


def snapshot_of(*objects):
    snapshot = Snapshot(NOW)
    for each in (lease("kube-system/kube-controller-manager", age=0), *objects):
        snapshot.put(each)
    return snapshot


def serving(name, *leases):
    return Schedulers(snapshot_of(*leases)).serving(name)


def test_what_is_published_is_used_and_its_lease_named():
    found = serving("batch", lease("ops/leader", "berth", "batch"))
    assert found.profile == config("batch").settings.profiles[0]
    assert found.source == "the configuration that Berth published in Lease ops/leader"
    assert (found.is_live, found.evidence) == (True, "Lease ops/leader was renewed 1 s ago")
    assert found.settings.seed == 7


def test_a_given_configuration_wins_but_the_lease_still_tells_who_lives():
    snapshot = snapshot_of(lease("kube-system/berth", "berth", age=LONG_AGO))
    schedulers = Schedulers(snapshot, config("a", "berth", seed=1))
    found = schedulers.serving("berth")
    assert (found.profile.name, found.settings.seed, found.is_live) == ("berth", 1, False)
    assert found.evidence == "Lease kube-system/berth was renewed 3 h ago"
    assert schedulers.serving("other").profile.name == "a"


@pytest.mark.parametrize(
    ("name", "leases", "is_live", "is_assumed"),
    [
        (DEFAULT, [], None, True),
        ("typo", [lease("kube-system/kube-scheduler")], False, True),
        (DEFAULT, [lease("kube-system/kube-scheduler")], True, True),
        (DEFAULT, [lease("kube-system/kube-scheduler", age=60)], False, True),
        (DEFAULT, [lease("shop/kube-scheduler"), lease(f"shop/{DEFAULT}")], None, True),
        ("volcano", [lease("volcano-system/volcano")], True, True),
        ("batch", [lease("kube-system/berth-batch")], True, True),
        ("berth", [lease("kube-system/berth", "berth", holder="", age=6)], False, False),
        # A standby may be about to take over, or the holder's clock may be slow.
        ("berth", [lease("kube-system/berth", "berth", holder="")], None, False),
        ("berth", [lease("kube-system/berth", "berth", age=40)], None, False),
        ("berth", [lease("kube-system/berth", "berth", age=60)], False, False),
        ("berth", [lease("kube-system/berth", "renamed")], False, True),
        # kube-scheduler has taken over: on the same Lease, or beside one that has run out.
        ("berth", [lease("kube-system/berth", "berth", holder="stock")], True, True),
        ("batch", [lease("kube-system/berth", "berth", "batch", holder="stock")], None, True),
        (
            DEFAULT,
            [lease("ops/b", DEFAULT, age=60), lease("kube-system/kube-scheduler")],
            True,
            True,
        ),
        (DEFAULT, [lease("ops/b", DEFAULT, age=60)], None, True),
        # A tenant's Lease does not outvote a live one in kube-system.
        (DEFAULT, [lease("shop/b", DEFAULT), lease("kube-system/kube-scheduler")], True, True),
    ],
)
def test_who_lives(name, leases, is_live, is_assumed):
    found = serving(name, *leases)
    assert (found.is_live, found.source == ASSUMED) == (is_live, is_assumed)


def test_only_a_live_lease_tells_when_some_could_not_be_read():
    snapshot = snapshot_of(lease("a/live"), lease("a/dead", age=60))
    snapshot.missing["Lease"] = "forbidden"
    found = [Schedulers(snapshot).serving(name).is_live for name in ("live", "dead", "other")]
    assert found == [True, None, None]


def tried(name, reason="Unschedulable", age=9999):
    made = pod("p", schedulerName=name)
    made["metadata"]["creationTimestamp"] = ago(age)
    refusal = {"type": "PodScheduled", "status": "False", "reason": reason}
    return made | {"status": {"conditions": [refusal]}}


SCHEDULED = {"conditions": [{"type": "PodScheduled", "status": "True"}]}
PINNED = pod("p", schedulerName="packer", nodeName="a")
BOUND = PINNED | {"status": SCHEDULED}
LAPSED = lease("kube-system/packer", age=600)


@pytest.mark.parametrize("through", [Schedulers, lambda snapshot: World(snapshot).schedulers])
@pytest.mark.parametrize(
    ("objects", "is_live"),
    [
        ([BOUND], None),
        ([BOUND | {"status": SCHEDULED | {"phase": "Succeeded"}}], None),
        ([PINNED], False),
        ([tried("packer")], None),
        ([tried("packer", "SchedulingGated")], False),
        ([pod("p", schedulerName="packer")], False),
        ([pod("packer", schedulerName="other", nodeName="a") | {"status": SCHEDULED}], False),
        ([LAPSED, BOUND], False),
        ([LAPSED, tried("packer")], False),
        ([LAPSED, tried("packer", age=60)], None),
    ],
)
def test_pods_speak_for_a_scheduler_with_no_lease(through, objects, is_live):
    assert through(snapshot_of(*objects)).serving("packer").is_live is is_live


def test_pods_that_could_not_be_read_might_speak_for_it():
    snapshot = snapshot_of()
    snapshot.missing["Pod"] = "forbidden"
    assert Schedulers(snapshot).serving("packer").is_live is None


def test_a_world_that_changes_remembers_who_bound_a_pod():
    world = World(snapshot_of())
    assert world.schedulers.serving("packer").is_live is False
    world.add(BOUND)
    world.remove("Pod", "default/p")
    world.snapshot.taken_at += 1
    assert world.schedulers.serving("packer").is_live is None


@pytest.mark.parametrize("later", [30, 60, LONG_AGO])
def test_leases_are_judged_as_of_when_they_were_read(later):
    snapshot = snapshot_of(lease("a/live", age=2), lease("a/dead", age=60))
    snapshot.taken_at += later
    assert [Schedulers(snapshot).serving(name).is_live for name in ("live", "dead")] == [
        True,
        False,
    ]


def test_one_lease_alone_does_not_tell_when_it_was_read():
    snapshot = Snapshot(NOW)
    snapshot.put(lease("a/alone", age=LONG_AGO))
    found = Schedulers(snapshot).serving("alone")
    assert (found.is_live, found.is_overdue) == (None, True)


def test_a_lease_from_the_future_does_not_age_the_others():
    assert serving("berth", lease("a/berth"), lease("a/fast", age=-LONG_AGO)).is_live


def test_of_rivals_the_live_then_the_systems_then_the_oldest_wins():
    ranked = [
        lease("kube-system/z", "berth", created=10, seed=0),
        lease("y/old", "berth", created=500, seed=1),
        lease("x/new", "berth", created=100, seed=2),
        lease("kube-system/berth", "berth", age=60, seed=3),
    ]
    assert [serving("berth", *ranked[at:][::-1]).settings.seed for at in range(4)] == [0, 1, 2, 3]
    assert serving("berth", *ranked).source.endswith("z (Lease y/old claims the name too)")


@pytest.mark.parametrize(
    ("text", "caveat"),
    [
        ('{"version":2,"holder":"me","schedulerNames":["berth"],"new":1}', "is in a newer format"),
        ('{"version":1,"holder":"me","schedulerNames":["berth"],"configuration":3}', "cannot be"),
        ("{not JSON", "cannot be read"),
        ('{"x":' + "[" * 30_000, "cannot be read"),
    ],
    ids=["newer", "wrong shape", "garbled", "deep"],
)
def test_a_configuration_that_cannot_be_used_gives_a_caveat(text, caveat):
    found = serving("berth", lease("kube-system/berth", text=text))
    assert f"{ASSUMED} since the configuration in Lease kube-system/berth {caveat}" in found.source
    assert found.is_live


@pytest.mark.parametrize("spec", [3, {"renewTime": "soon"}, {"leaseDurationSeconds": 10**400}, {}])
def test_a_malformed_lease_speaks_for_nobody(spec):
    assert serving("berth", lease("kube-system/berth") | {"spec": spec}).is_live is False


def test_it_follows_a_snapshot_that_changes_and_keeps_an_unchanged_profile():
    snapshot = snapshot_of(lease("kube-system/berth", "berth"))
    schedulers = Schedulers(snapshot)
    first = schedulers.serving("berth")
    assert schedulers.serving("berth") is first
    snapshot.taken_at += 60
    snapshot.put(lease("kube-system/kube-controller-manager", age=-60))
    assert schedulers.serving("berth").is_live is False
    text = publish(config("berth"), "successor")
    snapshot.put(lease("kube-system/berth", text=text, holder="successor", age=-60))
    assert schedulers.serving("berth").is_live
    assert schedulers.serving("berth").profile is first.profile
    snapshot.put(lease("kube-system/berth", "berth", seed=8))
    assert schedulers.serving("berth").settings.seed == 8
    snapshot.of("Lease").clear()
    assert schedulers.serving("berth").source == ASSUMED


def test_live_names():
    snapshot = snapshot_of(
        lease("kube-system/leader", "berth", "batch"),
        lease("kube-system/old", "gone", age=60),
        lease("kube-system/kube-scheduler"),
        lease("kube-system/kube-controller-manager"),
        lease("gpu/gpu-scheduler"),
    )
    assert Schedulers(snapshot).live_names() == ["batch", "berth", DEFAULT, "gpu-scheduler"]


@pytest.mark.parametrize(("field", "is_kept"), [("labels", False), ("annotations", True)])
def test_annotations_are_decoded_if_a_published_rule_reads_them(field, is_kept):
    document = enabling("Expression", filters=[{"expression": f"'a' in node.{field}"}])
    text = publish(load_config(json.dumps(document)), "me")
    assert World(snapshot_of(lease("kube-system/berth", text=text))).keeps_annotations is is_kept
