"""The decisions on volumes and devices in docs/differences.md, as each scheduler makes them."""

import pytest

from e2e.differential.cases import ask_both, both, nominee, panel_for, priority, store_with
from tests import claim_builders as build
from tests.builders import ZONE, node, pod
from tests.generate.volumes import EBS_DRIVER, EBS_PLUGIN, MIGRATED_PLUGINS
from tests.reference import grants
from tests.reference.device_selectors import FAILING

pytestmark = pytest.mark.newest

EXCLUSIVE = build.bound_pair("data", modes=["ReadWriteOncePod"])
DATA, GPU = build.mounting("data"), build.claiming("gpu")


def given(answer, what):
    return [fact[2:] for fact in sorted(answer.grants) if fact[1] == f"gets the {what}"]


def test_a_namesake_of_an_exclusive_claim_frees_nothing(cluster):
    objects = [
        node("a"),
        *EXCLUSIVE,
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "lab"}},
        pod("holder", volumes=DATA, nodeName="a", **priority(1000)),
        pod("bystander", volumes=DATA, nodeName="a", namespace="lab"),
    ]

    theirs, ours = ask_both(cluster, objects, pod("incoming", volumes=DATA, **priority(100)))

    assert theirs.victims == {"lab/bystander"}
    assert (ours.refusal, ours.victims) == (theirs.refusal, set())


@pytest.mark.parametrize(
    "holder",
    [nominee("holder", "a", volumes=DATA), pod("holder", volumes=DATA, nodeName="gone")],
    ids=["nominated", "on a deleted node"],
)
def test_every_holder_of_an_exclusive_claim_counts(cluster, holder):
    objects = [node("a"), *EXCLUSIVE, holder]

    theirs, ours = ask_both(cluster, objects, pod("incoming", volumes=DATA))

    assert theirs.node == "a"
    assert "ReadWriteOncePod" in ours.refusal


def test_a_claim_that_is_mounted_twice_gets_one_volume(cluster):
    volumes = [build.volume("small", "1Gi"), build.volume("large", "2Gi")]
    objects = [node("a"), build.storage_class(), *volumes, build.volume_claim("data")]

    theirs, ours = ask_both(
        cluster, objects, pod("incoming", volumes=build.mounting("data", "data"))
    )

    assert given(theirs, "volume") == [("large",), ("small",)]
    assert given(ours, "volume") == [("small",)]


def test_a_placed_pods_foreign_ephemeral_claim_stops_no_other_pod(cluster):
    objects = [
        node("a"),
        build.csi_node("a", {build.CSI: 5}),
        *build.bound_pair("data"),
        build.volume_claim("placed-scratch"),
        pod("placed", nodeName="a", volumes=[build.ephemeral("scratch")]),
    ]

    theirs, ours = ask_both(cluster, objects, pod("incoming", volumes=DATA))

    assert theirs.failed
    assert ours.node == "a"


def test_an_in_tree_volumes_node_affinity_is_used_as_written(cluster):
    disk = {"awsElasticBlockStore": {"volumeID": "vol-1"}}
    objects = build.bound_pair("data", source=disk, on=build.nodes_with(ZONE, "east"))
    for name, label in (("standard", ZONE), ("of-the-driver", f"topology.{EBS_DRIVER}/zone")):
        objects.append(node(name, labels={label: "east"}))
        objects.append(build.csi_node(name, {}, annotations={MIGRATED_PLUGINS: EBS_PLUGIN}))

    theirs, ours = ask_both(cluster, objects, pod("incoming", volumes=DATA))

    assert theirs.feasible == {"of-the-driver"}
    assert ours.feasible == {"standard"}


def test_a_later_alternative_for_all_devices_gets_them_all(cluster):
    asked = build.first_available(best=build.wanted("false"), rest=build.wanted(count=None))
    objects = [
        node("a"),
        build.device_class(),
        build.resource_slice("a", "a", 3),
        build.resource_claim("gpu", asked),
    ]

    theirs, ours = ask_both(cluster, objects, pod("incoming", resourceClaims=GPU))

    assert [request for request, *_ in given(theirs, "device")] == ["gpu/rest"]
    assert [request for request, *_ in given(ours, "device")] == ["gpu/rest"] * 3


def test_a_pod_does_not_preempt_in_the_attempt_that_releases_its_claim(cluster):
    objects = [
        node("full", cpu="1"),
        node("free"),
        pod("low", nodeName="full"),
        build.allocated(build.resource_claim("gpu"), "full", "gpu-0", on="full"),
    ]

    theirs, ours = ask_both(cluster, objects, pod("incoming", resourceClaims=GPU, **priority(100)))

    assert theirs.grants == ours.grants == grants.release("default/gpu")
    assert theirs.victims == {"default/low"}
    assert ours.victims == set()


def test_a_pod_is_told_that_its_resource_claim_is_terminating(cluster):
    store = store_with(cluster, node("a"))
    store.terminate(store.create(build.allocated(build.resource_claim("gpu"), "a", "gpu-0")))

    with (
        panel_for(store) as panel,
        panel.twin(pod("incoming", resourceClaims=GPU)) as twin,
    ):
        both(panel, pod("control"))  # it is younger, so it would come second
        assert not panel.oracle.has_attempted(twin)
        (report,) = panel.mirror.writes(twin | {"spec": twin["spec"] | {"schedulerName": "berth"}})

    assert report.reason == "SchedulerError"
    assert "gpu" in report.message


def test_a_failing_selector_is_an_error_in_other_words(cluster):
    failing = build.resource_claim("gpu", build.request(FAILING))
    objects = [node("a"), build.device_class(), build.resource_slice("a", "a", 1), failing]

    with panel_for(store_with(cluster, *objects)) as panel:
        verdict, stored = panel.ask(pod("incoming", resourceClaims=GPU))
        (report,) = panel.mirror.writes(stored)

    assert verdict.answer.failed
    assert verdict.message.startswith('running "DynamicResources" filter plugin')
    assert report.reason == "SchedulerError"
    assert "absent" in report.message
    assert "filter plugin" not in report.message
