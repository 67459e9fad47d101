"""Gangs on a real cluster: Jobs, operators' PodGroups and their status, preemption and release."""

from contextlib import closing

import pytest

from e2e.support import chart, operators
from e2e.support.api import Api, wait_until
from e2e.support.berth import installed_command, run_berth, running
from e2e.support.pod_groups import DEFINITIONS, PodGroups
from e2e.support.pods import node_of, wait_for_event, wait_for_node, wait_for_refusal
from scheduler.sandbox.control_plane import ControlPlane
from tests.builders import node, pod, priority_class
from tests.gang_builders import COSCHEDULING, VOLCANO, annotated, gang, in_group, real_pod_group

APIS = (COSCHEDULING, VOLCANO)


@pytest.fixture
def groups(cluster):
    made = PodGroups(cluster)
    yield made
    for api in APIS:
        made.undefine(api)


def name_of(obj):
    return obj["metadata"]["name"]


def bound_pods(cluster):
    return [name_of(each) for each in cluster.list("pods") if each["spec"].get("nodeName")]


def set_phase(cluster, name, phase):
    status = {"phase": phase, "startTime": "2026-01-01T00:00:00Z"}
    cluster.patch("pods", name, {"status": status}, subresource="status")


def test_a_job_starts_whole_once_its_last_node_has_come():
    template = annotated({"metadata": {}}, gang_size=3)
    template["spec"] = pod("", restartPolicy="Never")["spec"]
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "train"}}
    job["spec"] = {"parallelism": 3, "completions": 3, "template": template}
    flags = ["--controllers=job,serviceaccount"]
    with (
        ControlPlane(None, controllers=True, controller_flags=flags, pinned=True) as plane,
        closing(Api(plane)) as cluster,
    ):

        def add_node(name, cpu):
            cluster.create(node(name, cpu))
            cluster.patch("nodes", name, {"spec": {"taints": None}})  # as if it were ready

        add_node("a", "2")
        with run_berth(cluster):
            cluster.create(job)
            wait_until(lambda: len(cluster.list("pods")) == 3)
            for each in cluster.list("pods"):
                refusal = wait_for_refusal(cluster, name_of(each), "2 of its 3 members fit")
                assert refusal["reason"] == "Unschedulable"
            assert bound_pods(cluster) == []
            add_node("b", "1")
            wait_until(lambda: len(bound_pods(cluster)) == 3)


def test_operators_jobs_start_whole_with_definitions_that_come_after_berth(cluster, groups):
    jobs = [
        (api, *shape(api))
        for api in APIS
        for shape in (operators.spark, operators.trainer, operators.mpi, operators.ray)
    ]
    for api, _, pods in jobs:
        for each in pods:
            each["metadata"]["name"] += f".{api}"

    def add_nodes(prefix, cpu):
        for n, (api, group, _) in enumerate(jobs):
            extra = dict.fromkeys(group["spec"]["minResources"], cpu)
            cluster.create(node(f"{prefix}{n}", labels={api: name_of(group)}, extra=extra))

    def first_of(group, pods):
        return pods[: group["spec"]["minMember"]]

    add_nodes("a", "2")
    with run_berth(cluster, values={"alsoServe": list(operators.FORCED_NAMES.values())}) as berth:
        for api in APIS:
            groups.define(api)
        groups.create(real_pod_group("no-pods", VOLCANO, minMember=2))
        for _, group, pods in jobs:
            groups.create(group)
            for each in first_of(group, pods):
                cluster.create(each)
        for _, _, pods in jobs:
            wait_for_refusal(cluster, name_of(pods[0]), "cannot start")
        assert bound_pods(cluster) == []
        groups.wait_for(VOLCANO, "no-pods", phase="Inqueue")
        groups.wait_for(COSCHEDULING, "mpi", phase="Pending", occupiedBy="default/mpi")
        [refused] = wait_until(lambda: groups.status(VOLCANO, "mpi").get("conditions"))
        assert (refused["type"], refused["reason"]) == ("Unschedulable", "NotEnoughResources")

        add_nodes("b", "1")
        for _, group, pods in jobs:
            wait_for_node(cluster, name_of(pods[0]))
            for each in pods[len(first_of(group, pods)) :]:
                cluster.create(each)
        wait_until(lambda: len(bound_pods(cluster)) == 3 * len(jobs))
        assert groups.wait_for(COSCHEDULING, "mpi", phase="Scheduling")["scheduleStartTime"]
        [scheduled] = groups.wait_for(VOLCANO, "mpi", phase="Running")["conditions"]
        assert (scheduled["type"], scheduled["status"]) == ("Scheduled", "True")

        for name in bound_pods(cluster):
            set_phase(cluster, name, "Succeeded" if name.startswith("train") else "Running")
        groups.wait_for(COSCHEDULING, "mpi", phase="Running", running=3)
        groups.wait_for(COSCHEDULING, "train", phase="Finished", running=0, succeeded=3)
        groups.wait_for(VOLCANO, "train", phase="Completed", succeeded=3)
    assert "WARNING" not in berth.log
    assert cluster.get("leases", "berth", "kube-system")


def test_without_rights_to_pod_groups_only_their_pods_wait(cluster, groups):
    def allow(*verbs):
        rules = [each for each in granted if VOLCANO not in each["apiGroups"]]
        own = [each for each in granted if VOLCANO in each["apiGroups"]]
        rules += [each for each in own if set(each["verbs"]) <= set(verbs)]
        cluster.patch("clusterroles", "berth", {"rules": rules})

    groups.define(VOLCANO, has_subresource=False)
    groups.create(real_pod_group("job", VOLCANO, minMember=1))
    for each in (node("a"), in_group("member", "job", api=VOLCANO), pod("plain")):
        cluster.create(each)
    with installed_command(cluster) as command:
        granted = cluster.get("clusterroles", "berth")["rules"]
        allow()
        with running(command, "Scheduling for") as berth:
            wait_for_node(cluster, "plain")
            wait_for_refusal(cluster, "member", f"grant that user list on podgroups ({VOLCANO})")
            assert berth.log.count("WARNING") == 1

            allow("list", "watch")
            wait_for_node(cluster, "member")
            berth.wait_for_log("grant that user patch on podgroups/status")

            allow("list", "watch", "patch")
            groups.create(real_pod_group("next", VOLCANO, minMember=1))
            cluster.create(in_group("next", "next", api=VOLCANO))
            groups.wait_for(VOLCANO, "next", phase="Running")

            groups.undefine(VOLCANO)
            cluster.create(pod("afterwards"))
            wait_for_node(cluster, "afterwards")


def test_a_gang_preempts_and_is_released_if_one_bind_stays_refused(cluster, proxy):
    cluster.create(priority_class("high", 1000))
    for name in "ab":
        cluster.create(node(name, "1"))
        cluster.create(pod(f"low-{name}", nodeName=name, terminationGracePeriodSeconds=0))
    for each in gang("job", 2, priorityClassName="high", says={"gang_timeout": "1s"}):
        cluster.create(each)
    proxy.answer("POST", "/pods/job-1/binding", 403, times=None)
    with run_berth(proxy):
        for name in "ab":
            wait_for_event(cluster, f"low-{name}", "Preempted")
        wait_for_event(cluster, "job-0", "Released", "could not be placed in time")
        assert node_of(cluster, "job-0")
        assert "deletionTimestamp" in cluster.get("pods", "job-0")["metadata"]
        assert node_of(cluster, "job-1") is None


def test_the_charts_definition_outlives_it_and_yields_to_another(cluster, groups):
    def install():
        values = {"podGroupDefinition": True}
        chart.install(cluster.kubeconfig, values, "--disable-openapi-validation")

    groups.define(COSCHEDULING)
    install()
    groups.undefine(COSCHEDULING)
    install()
    chart.uninstall(cluster.kubeconfig)
    kept = cluster.request("GET", f"{DEFINITIONS}/podgroups.{COSCHEDULING}")
    assert "deletionTimestamp" not in kept["metadata"]
