"""Two APIs have a kind PodGroup, and other groups' are unrelated."""

import json

import pytest

from scheduler.adapters.objects.dumps import Dump
from scheduler.adapters.objects.manifests import load_manifests
from scheduler.adapters.objects.scrubbing import Scrubber
from scheduler.adapters.objects.snapshot_format import encode_snapshot
from scheduler.analysis.workloads import admit
from scheduler.model.snapshot import POD_GROUP_KINDS, Snapshot
from tests.adapters.objects.test_dumps import NODE, listed, typed
from tests.compatibility import SAMPLES
from tests.gang_builders import COSCHEDULING, VOLCANO, in_group, real_pod_group

OURS = [real_pod_group("job", api, minMember=n) for n, api in enumerate(POD_GROUP_KINDS, 2)]
FOREIGN = real_pod_group("job") | {"apiVersion": "scheduling.k8s.io/v1alpha2"}


@pytest.fixture
def file_of(tmp_path):
    def write(*documents):
        (file := tmp_path / "objects.yaml").write_text("\n---\n".join(map(json.dumps, documents)))
        return file

    return write


def minimums(snapshot):
    groups = (snapshot.get(kind, "default/job") for kind in POD_GROUP_KINDS.values())
    return [each and each["spec"]["minMember"] for each in groups]


@pytest.mark.parametrize("form", [listed, typed])
def test_both_are_read_from_files_and_outlast_a_snapshot(file_of, form):
    member = in_group("job-0", "job", api=VOLCANO, role="worker")
    groups = [each | {"status": {"phase": "Pending"}} for each in (*OURS, FOREIGN)]
    file = file_of(NODE, member, *map(form, groups))
    taken = Dump([file], "default").snapshot
    Scrubber().scrub_all(taken)
    file.write_bytes(b"".join(encode_snapshot(taken)))
    again = Dump([file], "default").snapshot
    assert (minimums(again), again.unlisted) == ([2, 3], set())
    group = again.get(POD_GROUP_KINDS[VOLCANO], "default/job")
    assert (group["kind"], group["status"]) == ("PodGroup", {"phase": "Pending"})
    annotations = again.get("Pod", "default/job-0")["metadata"]["annotations"]
    assert annotations == member["metadata"]["annotations"]


def test_an_api_is_known_only_if_the_files_list_it(file_of):
    snapshot = Dump([file_of(NODE, typed(OURS[0]) | {"items": []}, FOREIGN)], "default").snapshot
    assert snapshot.why_unknown(POD_GROUP_KINDS[COSCHEDULING]) == ""
    assert snapshot.why_unknown(POD_GROUP_KINDS[VOLCANO]) == "none in the files"
    earlier = Dump([SAMPLES / "snapshot.json"], "default").snapshot
    assert earlier.unlisted == set(POD_GROUP_KINDS.values())


def test_both_are_read_from_manifests(file_of):
    snapshot = Snapshot(0)
    admitted = admit(load_manifests([file_of(*OURS, FOREIGN)]), snapshot, "default")
    for document in admitted.objects:
        snapshot.put(document)
    assert (minimums(snapshot), admitted.ignored) == ([2, 3], {"PodGroup": 1})
