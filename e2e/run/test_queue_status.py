"""The operator that keeps each Queue's status, with only the rights that the chart gives."""

import re
import subprocess

import yaml

from e2e.run.test_monitoring import Endpoint
from e2e.support.api import RequestError, wait_until
from e2e.support.berth import QUICK, run_berth
from e2e.support.pod_groups import DEFINITIONS
from e2e.support.pods import wait_for_node
from release.helm import ROOT
from scheduler.model.kinds import QUEUE
from scheduler.sandbox.binaries import find_binary
from tests.builders import node, pod
from tests.queue_builders import queued, real_queue

MERGE = "application/merge-patch+json"


def create(cluster, name, **spec):
    def created():
        try:
            return cluster.request("POST", QUEUE.path, real_queue(name, **spec))
        except RequestError as error:
            if error.status != 404:  # the definition is not served yet
                raise

    wait_until(created)


def patch(cluster, path, body):
    cluster.request("PATCH", f"{QUEUE.path}/{path}", body, content_type=MERGE)


def shown(cluster, name, **fields):
    """Its status, once it has these fields. A condition is given as `Ready=(status, reason)`."""

    def matching():
        status = cluster.request("GET", f"{QUEUE.path}/{name}").get("status", {})
        states = {c["type"]: (c["status"], c["reason"]) for c in status.get("conditions", ())}
        return all((status | states).get(key) == value for key, value in fields.items()) and status

    return wait_until(matching, f"queue {name} to show {fields}")


def endpoint_of(berth):
    return Endpoint(re.search(r"Listening on \w+://([\d.:]+)", berth.log)[1])


def test_the_leader_keeps_statuses_and_metrics_and_then_its_successor(cluster, proxy):
    cluster.create(node("a", cpu="4"))
    with run_berth(cluster, QUICK) as leader, run_berth(proxy, QUICK, wait=False) as standby:
        create(cluster, "org")
        create(cluster, "team", parent="org", weight=3, max={"cpu": "3"})
        create(cluster, "greedy", guaranteed={"cpu": 100})
        create(cluster, "hen", parent="egg")
        create(cluster, "egg", parent="hen")
        first = shown(cluster, "team", Ready=("True", "Usable"), Overpromised=("False", "Backed"))
        for each in queued("team", 3, "1500m"):
            cluster.create(each)
        for name in ("team", "org"):
            status = shown(cluster, name, pending=1, share=0.75, observedGeneration=1)
            assert (status["used"]["cpu"], status["used"]["pods"]) == ("3", "2")
        shown(cluster, "greedy", Ready=("True", "Usable"), Overpromised=("True", "AboveCluster"))
        cycle = shown(cluster, "hen", Ready=("False", "ParentCycle"))
        assert "form a cycle" in cycle["conditions"][0]["message"]

        kubectl = [find_binary("kubectl", pinned=True), f"--kubeconfig={cluster.kubeconfig}"]
        table = subprocess.check_output([*kubectl, "get", "queues.berth.dev", "team"], text=True)
        assert [line.split()[:-1] for line in table.splitlines()] == [
            ["NAME", "PARENT", "WEIGHT", "SHARE", "PODS", "PENDING", "READY"],
            ["team", "org", "3", "0.75", "2", "1", "True"],
        ]
        metrics = endpoint_of(leader)
        assert metrics.value('berth_queue_used{queue="team",resource="cpu"}') == 3
        assert metrics.value('berth_queue_ready{queue="hen"}') == 0
        standby.wait_for_log("standing by")
        assert "berth_queue" not in endpoint_of(standby).get("/metrics")[1]

        patch(cluster, "greedy/status", {"status": {"pending": 7, "used": {"a.io/b": "1"}}})
        patch(cluster, "egg", {"spec": {"parent": None}})
        shown(cluster, "greedy", pending=0, used={"pods": "0"})
        shown(cluster, "egg", Ready=("True", "Usable"), observedGeneration=2)
        shown(cluster, "hen", Ready=("True", "Usable"))
        assert not proxy.requests("PATCH", "/queues/")

        assert leader.stop() == 0
        for number in (2, 1, 0):
            cluster.delete("pods", f"team-{number}")
        last = shown(cluster, "team", used={"pods": "0"}, share=0, pending=0)
        shown(cluster, "org", used={"pods": "0"}, share=0, pending=0)
    assert last["conditions"] == first["conditions"]
    assert {each.path.split("/")[-2] for each in proxy.requests("PATCH", "/queues/")} == {
        "team",
        "org",
    }
    for each in cluster.request("GET", QUEUE.path)["items"]:
        assert not each["metadata"].keys() & {"finalizers", "annotations"}
    assert not re.search("WARNING|ERROR|Traceback", leader.log + standby.log)


def test_a_failing_operator_says_why_once_stops_nothing_and_recovers(cluster, proxy):
    cluster.create(node("a"))
    no_discovery = proxy.answer("GET", "^/apis$", 403, message="no discovery", times=None)
    no_writes = proxy.answer("PATCH", "/queues/", 403, message="no writes", times=None)
    with run_berth(proxy) as berth:
        create(cluster, "team")
        no_discovery.wait(3)
        no_discovery.clear()
        no_writes.wait(2)
        cluster.create(queued("team", 1)[0])
        wait_for_node(cluster, "team-0")
        no_writes.clear()
        shown(cluster, "team", share=0.25)
        assert [berth.log.count(cause) for cause in ("no discovery", "no writes")] == [1, 1]

        cluster.request("DELETE", f"{DEFINITIONS}/queues.berth.dev")
        wait_until(lambda: not cluster.find("customresourcedefinitions", "queues.berth.dev"))
        cluster.create(pod("plain"))
        wait_for_node(cluster, "plain")
        definition = yaml.safe_load((ROOT / "manifests/crds/queues.yaml").read_text())
        cluster.request("POST", DEFINITIONS, definition)
        create(cluster, "team")
        shown(cluster, "team", share=0.25)
    assert not re.search("ERROR|Traceback", berth.log)
