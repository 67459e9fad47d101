import json

import pytest

from scheduler.analysis.explain.workloads import explain_workload
from scheduler.analysis.world import World
from scheduler.cli.sources import read_cluster
from scheduler.model.snapshot import KINDS
from tests.compatibility import SAMPLES

FIRST, EVERY_KIND = "snapshot.json", "snapshot-of-every-kind.json"


def opened(name):
    return read_cluster([SAMPLES / name], None, None, None)[0]


def test_the_header():
    snapshot = opened(FIRST)
    assert snapshot.taken_at == 1767323045.5
    assert snapshot.missing == {"Event": "you may not list them"}
    assert snapshot.unserved == {"DeviceClass"}
    [pod] = World(snapshot).pending.values()
    assert (pod.key, pod.request("cpu"), pod.priority) == ("shop/web-2", 3000, 100)


@pytest.mark.parametrize("name", [FIRST, EVERY_KIND])
def test_every_object_is_read_whole(name):
    snapshot = opened(name)
    read = [snapshot.get(kind, key) for kind in KINDS for key in snapshot.of(kind)]
    stored = json.loads((SAMPLES / name).read_text())["items"]
    by_uid = [{each["metadata"]["uid"]: each for each in objects} for objects in (read, stored)]
    assert by_uid[0] == by_uid[1]


def test_each_kind_is_in_a_sample():
    snapshots = [opened(path) for path in SAMPLES.parent.rglob("snapshot*.json")]
    assert [kind for kind in KINDS if not any(each.of(kind) for each in snapshots)] == []


@pytest.mark.parametrize(
    ("pod", "state", "node", "words"),
    [
        ("with-volume", "fits", "n2", "1 of 3 nodes"),
        ("with-device", "fits", "n1", "1 of 3 nodes"),
        ("in-group", "blocked", None, "gang default/co has 1 of its 2 members"),
        ("capped", "blocked", None, "queue small"),
        ("capped", "blocked", None, "cluster-autoscaler said"),
    ],
)
def test_the_objects_keep_their_meaning(pod, state, node, words):
    found = explain_workload(World(opened(EVERY_KIND)), "Pod", f"default/{pod}", None)
    assert (found.state, found.node) == (state, node)
    assert words in " ".join(found.verdict)
    assert "published in Lease kube-system/berth" in found.judged_by
