"""Volumes under the real volume, ephemeral volume and StatefulSet controllers."""

from contextlib import closing

import pytest

from e2e.support.api import Api, wait_until
from e2e.support.berth import run_berth
from e2e.support.pods import node_of, wait_for_node, wait_for_refusal
from scheduler.sandbox.cluster import simulated_cluster
from tests.builders import HOSTNAME, configuration, pod
from tests.claim_builders import (
    NO_PROVISIONER,
    SELECTED_NODE,
    ephemeral,
    mounting,
    storage_class,
    volume,
    volume_claim,
)


@pytest.fixture(scope="module")
def api():
    args = [{"name": "VolumeBinding", "args": {"bindTimeoutSeconds": 3}}]
    config = configuration(profiles=[{"schedulerName": "berth", "pluginConfig": args}])
    with (
        simulated_cluster(None, 3, pinned=True) as plane,
        closing(Api(plane)) as api,
        run_berth(api, config),
    ):
        yield api


def local_volume(name, host):
    return volume(name, of_class="local", on=host, source={"local": {"path": f"/mnt/{name}"}})


def host_of_volume(api, claim):
    bound = api.get(
        "PersistentVolume", api.get("PersistentVolumeClaim", claim)["spec"]["volumeName"]
    )
    [term] = bound["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"]
    return term["matchExpressions"][0]["values"][0]


def test_a_stateful_set_runs_where_its_local_volumes_are(api):
    hosts = [each["metadata"]["labels"][HOSTNAME] for each in api.list("nodes")]
    api.create(storage_class("local", NO_PROVISIONER))
    for number, host in enumerate([hosts[0], hosts[0], hosts[1]]):
        api.create(local_volume(f"disk-{number}", host))
    labels = {"app": "db"}
    spec = {
        "replicas": 4,
        "podManagementPolicy": "Parallel",
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod("db", "10m")["spec"]},
        "volumeClaimTemplates": [volume_claim("data", of_class="local")],
    }
    api.create({"kind": "StatefulSet", "metadata": {"name": "db"}, "spec": spec})

    def ready():
        return api.get("statefulsets", "db")["status"].get("readyReplicas")

    wait_until(lambda: ready() == 3, "three replicas")
    [left_over] = (f"db-{n}" for n in range(4) if not node_of(api, f"db-{n}"))
    wait_for_refusal(api, left_over, "3 node(s) didn't find available persistent volumes to bind")
    api.create(local_volume("disk-3", hosts[2]))
    wait_until(lambda: ready() == 4, "the fourth replica")
    for n in range(4):
        assert node_of(api, f"db-{n}") == host_of_volume(api, f"data-db-{n}")

    uid = api.get("pods", left_over)["metadata"]["uid"]
    api.delete("pods", left_over)
    wait_until(lambda: (new := api.find("pods", left_over)) and new["metadata"]["uid"] != uid)
    assert wait_for_node(api, left_over) == hosts[2]


def test_a_pod_waits_for_a_late_provisioner_and_says_so(api):
    api.create(storage_class("slow"))
    api.create(pod("scratch", "10m", volumes=[ephemeral("tmp", of_class="slow")]))
    api.create(pod("plain", "10m"))
    wait_for_node(api, "plain")
    wait_for_refusal(api, "scratch", 'the provisioner of the class "slow" to serve the claim')

    claim = api.get("PersistentVolumeClaim", "scratch-tmp")["metadata"]
    chosen = claim["annotations"][SELECTED_NODE]
    reference = {field: claim[field] for field in ("namespace", "name", "uid")}
    api.create(volume("made", of_class="slow", on=chosen, claimRef=reference))
    assert wait_for_node(api, "scratch") == chosen


def test_a_pod_starts_once_its_missing_claim_is_made_and_bound(api):
    api.create(pod("early", "10m", volumes=mounting("late")))
    wait_for_refusal(api, "early", 'persistentvolumeclaim "late" not found')
    host = api.list("nodes")[1]["metadata"]["name"]
    api.create(volume("late", of_class="", on=host))
    api.create(volume_claim("late", of_class=""))
    assert wait_for_node(api, "early") == host
