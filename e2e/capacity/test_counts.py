"""The number that `berth capacity` gives is the number that `berth run` then binds."""

import json
import subprocess
import sys

import pytest

from e2e.support.api import wait_until
from e2e.support.berth import run_berth
from e2e.support.pods import condition
from tests.builders import anti_affinity, node, pod
from tests.claim_builders import (
    claim_template,
    device_class,
    owned_by,
    resource_claim,
    resource_slice,
)

ZONE = "topology.kubernetes.io/zone"
SPREAD = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"}
SPREAD |= {"labelSelector": {"matchLabels": {"app": "spread"}}}
GPU = [{"name": "gpu", "resourceClaimTemplateName": "gpu"}]


def capacity(cluster, manifest):
    command = ["capacity", "-f", "-", "-o", "json", "--kubeconfig", cluster.kubeconfig]
    output = subprocess.check_output(
        [sys.executable, "-m", "scheduler", *command], input=json.dumps(manifest), text=True
    )
    return json.loads(output)


def give_device_claim(cluster, stored):
    """As the claim controller would."""
    name = stored["metadata"]["name"]
    cluster.create(owned_by(resource_claim(name), stored))
    status = {"resourceClaimStatuses": [{"name": "gpu", "resourceClaimName": name}]}
    cluster.patch("pods", name, {"status": status}, subresource="status")


def bound_of(cluster, manifest, count):
    """Creates one pod after the other, and counts those that are bound."""
    app, bound = manifest["metadata"]["name"], 0
    for name in (f"{app}-{index}" for index in range(count)):
        stored = cluster.create(manifest | {"metadata": manifest["metadata"] | {"name": name}})
        if "resourceClaims" in manifest["spec"]:
            give_device_claim(cluster, stored)

        def outcome(name=name):
            found = condition(cluster.get("pods", name), "PodScheduled") or {}
            return (
                found.get("status") == "True" or found.get("reason") == "Unschedulable"
            ) and found

        bound += wait_until(outcome, f"a decision on {name}")["status"] == "True"
    return bound


def check(cluster, manifest, expected):
    assert capacity(cluster, manifest)["copies"] == expected
    assert bound_of(cluster, manifest, expected + 1) == expected
    assert capacity(cluster, manifest)["copies"] == 0
    app = manifest["metadata"]["name"]
    for index in reversed(range(expected + 1)):
        cluster.delete("pods", f"{app}-{index}")


def nodes(cluster):
    for name, cpu, zone in (("a", "4", "east"), ("b", "3", "east"), ("c", "2", "west")):
        cluster.create(node(name, cpu, labels={ZONE: zone}))
    cluster.create(pod("theirs", "1", schedulerName="another", nodeName="a"))


def test_room_anti_affinity_and_spread(cluster):
    nodes(cluster)
    apart = anti_affinity({"app": "apart"})
    with run_berth(cluster):
        check(cluster, pod("plain", "700m"), 10)
        check(cluster, pod("apart", labels={"app": "apart"}, affinity=apart), 3)
        check(
            cluster, pod("spread", labels={"app": "spread"}, topologySpreadConstraints=[SPREAD]), 5
        )


@pytest.mark.newest
def test_devices(cluster):
    nodes(cluster)
    slices = resource_slice("a", "a", 1), resource_slice("c", "c", 4)
    for each in (device_class(), claim_template("gpu"), *slices):
        cluster.create(each)
    with run_berth(cluster):
        check(cluster, pod("train", resourceClaims=GPU), 3)
