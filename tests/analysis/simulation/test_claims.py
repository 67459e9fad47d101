"""The stand-ins for the volume controller, a provisioner and the claim controller."""

import pytest

from tests import claim_builders as build
from tests.builders import HOSTNAME, ZONE, node, pod, priority_class
from tests.support.simulation import evicted, pending, placed, rehearse, replica, workload

NODES = [node(name, labels={ZONE: zone}) for name, zone in zip("abc", "xxy", strict=True)]
GPUS = [build.device_class(), build.claim_template("gpu")]
OWN_GPU = [{"name": "gpu", "resourceClaimTemplateName": "gpu"}]


def database(replicas):
    template = {"metadata": {"name": "data"}, "spec": build.volume_claim("data")["spec"]}
    term = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": ["a"]}]}
    preferred = [{"weight": 100, "preference": term}]
    affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}}
    more = {"volumeClaimTemplates": [template]}
    return workload("StatefulSet", "db", replicas, more=more, affinity=affinity)


@pytest.mark.parametrize("waits", [True, False])
def test_each_volume_goes_to_one_claim(waits):
    local = build.storage_class(provisioner=build.NO_PROVISIONER, waits=waits)
    volumes = [build.volume(f"on-{name}", on=name) for name in "bc"]
    result = rehearse(*NODES, local, *volumes, apply=[database(3)])
    assert (sorted(placed(result).values()), pending(result)) == (["b", "c"], ["db-2"])
    assert result.seconds == 0


@pytest.mark.parametrize(
    ("drained", "expected"), [("a", {"db-0": "b"}), ("a,b", {})], ids=["within", "beyond"]
)
def test_a_new_volume_holds_its_pod_to_its_zone(drained, expected):
    result = rehearse(*NODES, build.storage_class(), apply=[database(1)], drain=[drained])
    assert placed(result) == expected
    assert all("PersistentVolume's node affinity" in group.reason for group in result.pending)


@pytest.mark.parametrize(("keys", "expected"), [([HOSTNAME], {}), (None, {"db-0": "c"})])
def test_a_drivers_topology_says_where_its_volume_reaches(keys, expected):
    csi_node = build.csi_node("a", {build.CSI: None})
    csi_node["spec"]["drivers"][0]["topologyKeys"] = keys
    cluster = [NODES[0], NODES[2], csi_node, build.storage_class()]
    assert placed(rehearse(*cluster, apply=[database(1)], drain=["a"])) == expected


def test_an_ephemeral_volume_is_made_anew_for_a_replacement():
    web = workload("Deployment", "web", 1, volumes=[build.ephemeral("scratch")])
    cluster = [node("a", cpu="64", labels={ZONE: "x"}), NODES[2], build.storage_class()]
    result = rehearse(*cluster, apply=[web], lose_zones=["x"])
    assert [each.node for each in result.placements] == ["a", "c"]


def test_devices_are_allocated_and_a_new_node_brings_its_models():
    cluster = [node("a"), build.resource_slice("a", "a", 2), *GPUS]
    train = workload("Deployment", "train", 5, cpu="100m", resourceClaims=OWN_GPU)
    result = rehearse(*cluster, add=["a=1"], apply=[train])
    assert sorted(placed(result).values()) == ["a", "a", "a-new1", "a-new1"]
    assert len(pending(result)) == 1


@pytest.mark.parametrize("claims", [OWN_GPU, build.claiming("shared")], ids=["own", "shared"])
def test_a_device_is_free_again_once_its_pod_has_gone(claims):
    cluster = [node("a"), build.resource_slice("a", "a", 1), *GPUS, build.resource_claim("shared")]
    apply = [
        priority_class("high", 10),
        pod("first", cpu="3", resourceClaims=claims),
        pod("urgent", cpu="3", priorityClassName="high"),
        pod("second", resourceClaims=OWN_GPU),
    ]
    result = rehearse(*cluster, apply=apply)
    assert evicted(result) == [("first", "preempted", True)]
    assert placed(result) == {"urgent": "a", "second": "a"}


def test_a_victims_volume_is_detached():
    cluster = [
        *(node("a"), build.csi_node("a", {build.CSI: 1}), build.storage_class()),
        *(*build.bound_pair("old"), *build.bound_pair("new")),
        build.volume_attachment("attached", "a", "old"),
        replica("web-a", "a", cpu="4", volumes=build.mounting("old")),
    ]
    urgent = pod("urgent", priorityClassName="high")
    later = pod("later", volumes=build.mounting("new"))
    result = rehearse(*cluster, apply=[priority_class("high", 10), urgent, later])
    assert placed(result) == {"urgent": "a", "later": "a"}
