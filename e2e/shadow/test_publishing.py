"""What a running Berth says of itself, with the rights that the chart gives it."""

import json
import time

import pytest

from e2e.support.api import RequestError, wait_until
from e2e.support.berth import QUICK, installed_command, run_berth, running
from e2e.support.extender import run_kube_scheduler
from e2e.support.pods import wait_for_node
from scheduler.analysis.schedulers import Schedulers
from scheduler.config.load import load_config
from scheduler.model.snapshot import Snapshot
from tests.builders import configuration, node, pod

ALONE = configuration(leaderElection={"leaderElect": False})
ONE = {"replicas": 1}


def serving(cluster):
    snapshot = Snapshot(time.time())
    for lease in cluster.list("leases"):
        snapshot.put(lease | {"kind": "Lease"})
    return Schedulers(snapshot).serving("berth")


def wait_for_seed(cluster, seed):
    wait_until(lambda: serving(cluster).settings.seed == seed, f"the seed {seed}")
    return serving(cluster)


@pytest.mark.parametrize(("config", "lease"), [(QUICK, "berth"), (ALONE, "berth-config")])
def test_the_configuration_is_that_of_whoever_schedules(cluster, config, lease):
    binpack = load_config(json.dumps(config), preset="binpack").settings.profiles[0]
    with installed_command(cluster, config, values=ONE) as command:
        with running([*command, "--seed=1", "--preset=binpack"], "Scheduling for"):
            found = wait_for_seed(cluster, 1)
            assert (found.profile, found.is_live) == (binpack, True)
            assert found.source.endswith(f"published in Lease kube-system/{lease}")
        found = serving(cluster)
        assert found.profile == binpack and not found.is_live
        assert "was released" in found.evidence
        with running([*command, "--seed=2"], "Scheduling for"):
            assert wait_for_seed(cluster, 2).profile == load_config(None).settings.profiles[0]


def test_a_standby_publishes_only_once_it_leads(cluster):
    with (
        installed_command(cluster, QUICK) as old,
        installed_command(cluster, QUICK) as new,
        running([*old, "--seed=1"], "Scheduling for") as leader,
        running([*new, "--seed=2"], "standing by"),
    ):
        assert wait_for_seed(cluster, 1).is_live
        assert leader.stop() == 0
        assert wait_for_seed(cluster, 2).is_live


def test_kube_scheduler_on_berths_lease_is_live_and_not_taken_for_berth(cluster):
    with run_berth(cluster, QUICK):
        wait_until(lambda: "published" in serving(cluster).source)
    connection = {"kubeconfig": str(cluster.kubeconfig)}
    stock = configuration(clientConnection=connection, leaderElection={"resourceName": "berth"})
    with run_kube_scheduler(stock):
        wait_until(lambda: serving(cluster).is_live)
        assert "assumed" in serving(cluster).source


@pytest.mark.parametrize("config", [QUICK, ALONE])
def test_berth_schedules_though_admission_refuses_the_publication(cluster, config):
    api = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": "plain"}}
    leases = {"apiGroups": ["coordination.k8s.io"], "apiVersions": ["*"], "resources": ["leases"]}
    rule = "!('berth.dev/configuration' in object.metadata.?annotations.orValue({}))"
    policy = {
        "matchConstraints": {"resourceRules": [leases | {"operations": ["CREATE", "UPDATE"]}]},
        "validations": [{"expression": rule}],
    }
    binding = {"policyName": "plain", "validationActions": ["Deny"]}
    cluster.create(api | {"kind": "ValidatingAdmissionPolicy", "spec": policy})
    cluster.create(api | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding})
    cluster.create(node("a"))
    try:
        wait_until(lambda: not takes_the_annotation(cluster))
        with run_berth(cluster, config, values=ONE) as berth:
            berth.wait_for_log("cannot publish the configuration")
            cluster.create(pod("web"))
            assert wait_for_node(cluster, "web") == "a"
        assert berth.log.count("WARNING") == 1
    finally:
        cluster.delete("ValidatingAdmissionPolicyBinding", "plain")
        wait_until(lambda: takes_the_annotation(cluster))


def takes_the_annotation(cluster):
    probe = {"metadata": {"name": "probe", "annotations": {"berth.dev/configuration": ""}}}
    try:
        cluster.request("POST", cluster.path("leases", namespace="default") + "?dryRun=All", probe)
    except RequestError:
        return False
    return True
