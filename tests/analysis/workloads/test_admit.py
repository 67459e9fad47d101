"""What e2e/capacity cannot compare with a real cluster: counts, names, limits and messages."""

import copy
import re

import pytest

from scheduler.analysis.workloads.manifests import MAX_REPLICAS
from scheduler.analysis.workloads.shapes import WORKLOADS
from scheduler.model.errors import BerthError
from tests.analysis.workloads.manifests import (
    admitted,
    controller,
    manifest,
    parsed,
    snapshot_of,
    workload_of,
)
from tests.analysis.workloads.mistakes import MISTAKES, asking, pod_with
from tests.builders import pod, priority_class
from tests.claim_builders import BIND_COMPLETED, bound_pair, storage_class, volume, volume_claim

DATA = {"metadata": {"name": "data"}, "spec": volume_claim("data", of_class=None)["spec"]}


def refusal(*bodies, into=None):
    with pytest.raises(BerthError) as caught:
        admitted(*bodies, into=into)
    return str(caught.value)


def annotated(body, annotations):
    return body | {"metadata": body["metadata"] | {"annotations": annotations}}


@pytest.mark.parametrize(("spec", "words"), MISTAKES)
def test_a_mistake_in_a_pod_is_named_with_its_file_object_and_field(spec, words):
    message = refusal(pod_with(spec))
    assert message.startswith("app.yaml, line 1: Pod web: spec.")
    assert words in message


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (controller(replicas=-1), "Deployment web: spec.replicas: must be at least 0"),
        (controller(replicas="3"), "spec.replicas: must be a whole number, not the text '3'"),
        (controller(replica=3), "spec.replica: unknown field; did you mean replicas?"),
        (controller(nodeSelector={}), "spec.nodeSelector: does not belong here"),
        (controller(selector={"matchLabels": {"app": "x"}}), "spec.selector: does not match"),
        (controller(selector=None), "spec.selector: is required"),
        (controller(replicas=MAX_REPLICAS + 1), "150,001 is above Berth's limit of 150,000"),
        (controller("Job", parallelism=10**6), "spec.parallelism: 1,000,000 is above"),
        (controller("CronJob", cpu="x"), "spec.jobTemplate.spec.template.spec.containers[0]"),
        (
            controller("StatefulSet", replicas=130_000, volumeClaimTemplates=[DATA] * 3),
            "brings the pods and claims to 520,000",
        ),
        (controller() | {"apiVersion": "extensions/v1beta1"}, "apiVersion: must be apps/v1"),
        (controller() | {"kind": "deployment"}, "did you mean Deployment?"),
        (controller() | {"metadata": {}}, "metadata.name: is required"),
        (controller(name="Web"), "'Web' is not a name"),
        (pod_with(dict.fromkeys(map(str, range(100)), 0)), "spec: has more than 100 fields"),
        (manifest("Node"), "Node web: status.allocatable: is required"),
        (manifest("ResourceSlice", spec={"devices": 3}), "as a ResourceSlice: cannot be read"),
        (pod_with({"nodeSelector\x1b[2J": {}}), "nodeSelector\\x1b[2J: unknown field"),
    ],
)
def test_a_mistake_in_another_object_is_named(body, words):
    assert words in refusal(body)


def test_a_name_given_twice_names_both_places():
    assert refusal(controller(), controller()) == (
        "app.yaml, line 2: Deployment web: metadata.name: is given twice; "
        "the first is app.yaml, line 1"
    )


def test_a_pod_cannot_have_the_name_of_a_stateful_sets():
    assert "StatefulSet" in refusal(controller("StatefulSet", replicas=2), pod("web-1"))
    assert len(admitted(controller("StatefulSet", replicas=2), pod("web-2")).workloads) == 2


def test_a_field_of_a_newer_server_passes_if_it_is_like_none_that_scheduling_reads():
    assert workload_of(pod_with({"quantumMode": "on", "hostUsers": False})).count == 1


@pytest.mark.parametrize(
    ("body", "count"),
    [
        (controller(), 1),
        (controller(replicas=0), 0),
        (controller("DaemonSet"), 0),
        (controller("Job", completions=5), 1),
        (controller("Job", parallelism=4), 4),
        (controller("Job", parallelism=4, completions=3), 3),
        (controller("CronJob"), 1),
        (controller("CronJob", suspend=True), 0),
    ],
)
def test_the_count_is_what_runs_at_once(body, count):
    assert workload_of(body).count == count


def test_names_and_uids_are_distinct_repeatable_and_none_that_a_server_generates():
    bodies = [pod("web"), *(controller(kind) for kind in WORKLOADS if kind != "Pod")]
    unnamed = pod("") | {"metadata": {"generateName": "web-"}}

    def pods():
        workloads = admitted(*bodies, unnamed, unnamed).workloads
        return [each.replica(index).pod for each in workloads for index in range(3)]

    made = pods()
    assert made == pods()
    for field in ("name", "uid"):
        assert len({each["metadata"][field] for each in made}) == 30
    assert not any(re.search("-[^aeiou-]{5}$", each["metadata"]["name"]) for each in made)


def test_nothing_that_is_given_is_changed_and_replicas_do_not_share_their_tops():
    body, snapshot = controller("StatefulSet", volumeClaimTemplates=[DATA]), snapshot_of()
    before = copy.deepcopy(body)
    workload = workload_of(body, storage_class(), into=snapshot)
    first, expected = workload.replica(0), copy.deepcopy(workload.replica(0))
    for document in (first.pod, *first.claims):
        for part in ("metadata", "spec", "status"):
            document[part].clear()
    assert workload.replica(0) == expected
    assert body == before
    assert not any(snapshot.objects.values())


def test_other_groups_kinds_and_later_hooks_are_ignored():
    result = admitted(
        controller("Job") | {"apiVersion": "batch.volcano.sh/v1alpha1", "spec": 1},
        {"apiVersion": "v1", "kind": "Secret"},
        annotated(pod("test"), {"helm.sh/hook": "test, pre-delete"}),
        annotated(pod("migrate"), {"helm.sh/hook": "pre-upgrade, pre-install"}),
    )
    assert [each.key for each in result.workloads] == ["default/migrate"]
    assert result.ignored == {"Job": 1, "Secret": 1, "Helm hook": 1}


def test_a_class_may_come_later_in_the_file_or_from_the_cluster_or_be_unknowable():
    body, high = pod("web", priorityClassName="high"), priority_class("high", 9)
    assert parsed(workload_of(body, high).replica(0)).priority == 9
    assert parsed(workload_of(body, into=snapshot_of(high)).replica(0)).priority == 9
    blind = snapshot_of(missing={"PriorityClass": "forbidden"})
    assert parsed(workload_of(body, into=blind).replica(0)).priority == 0


def test_a_limit_range_refuses_what_it_would_in_the_cluster():
    def bounded(**item):
        return manifest("LimitRange", "bounds", spec={"limits": [{"type": "Container", **item}]})

    large = pod_with(asking(requests={"cpu": 1}, limits={"cpu": 4}))
    assert "bounds demands a cpu limit of at most 2" in refusal(large, bounded(max={"cpu": 2}))
    assert "a cpu request of at least 2" in refusal(large, bounded(min={"cpu": 2}))
    assert "at most 3 times" in refusal(large, bounded(maxLimitRequestRatio={"cpu": 3}))
    assert "of the whole pod" in refusal(large, bounded(type="Pod", max={"cpu": 2}))
    assert "2 is above the limit of 1" in refusal(pod("a", "2"), bounded(default={"cpu": 1}))
    assert workload_of(large, bounded(max={"cpu": 4}, maxLimitRequestRatio={"cpu": 4}))


def test_other_objects_are_completed():
    default = annotated(storage_class(), {"storageclass.kubernetes.io/is-default-class": "true"})
    node, namespace, claim, _ = admitted(
        manifest("Node", status={"capacity": {"cpu": 2}}),
        manifest("Namespace"),
        volume_claim("data", of_class=None),
        default,
    ).objects
    assert node["status"]["allocatable"] == {"cpu": "2", "pods": "110"}
    assert node["metadata"]["labels"] == {"kubernetes.io/hostname": "web"}
    assert namespace["metadata"]["labels"] == {"kubernetes.io/metadata.name": "web"}
    assert claim["spec"]["storageClassName"] == "standard"


def test_a_claim_that_names_a_volume_is_bound_to_it():
    cluster = snapshot_of(volume("disk"))
    claim, disk = admitted(volume_claim("data", volumeName="disk"), into=cluster).objects
    assert BIND_COMPLETED in claim["metadata"]["annotations"]
    assert disk["spec"]["claimRef"]["name"] == "data"


def test_what_is_bound_stays_so_when_it_is_applied_again():
    cluster = snapshot_of(*bound_pair("data-web-0"))
    claim, disk = admitted(volume_claim("data-web-0"), volume("data-web-0"), into=cluster).objects
    assert claim["spec"]["volumeName"] == disk["spec"]["claimRef"]["name"] == "data-web-0"
    assert disk["status"]["phase"] == "Bound"
    workload = workload_of(controller("StatefulSet", volumeClaimTemplates=[DATA]), into=cluster)
    assert [len(workload.replica(index).claims) for index in (0, 1)] == [0, 1]
