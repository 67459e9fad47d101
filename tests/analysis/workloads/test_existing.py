import pytest

from scheduler.analysis.workloads import controllers_of, find_workload, workload_in, workload_of_pod
from scheduler.model.errors import BerthError
from tests.analysis.workloads.manifests import controller, parsed, snapshot_of, workload_of
from tests.builders import pod
from tests.claim_builders import ephemeral, volume_claim


def cluster_with(*bodies):
    return snapshot_of(*(owner for body in bodies for owner in workload_of(body).owners))


CLUSTER = cluster_with(controller(), controller("CronJob", "nightly"), controller("Job", "web"))
CLUSTER.put(pod("lone"))
CLUSTER.put(pod("far", namespace="shop"))


@pytest.mark.parametrize(
    "words",
    [
        "deploy/web",
        "deployment web",
        "Deployments/WEB",
        "deployment.apps/web",
        "deploy.v1.apps web",
    ],
)
def test_kubectls_spellings(words):
    assert find_workload(CLUSTER, words.split(), "default") == ("Deployment", "default/web")


def test_a_bare_name_is_a_pods_or_the_one_workloads():
    assert find_workload(CLUSTER, ["lone"], "default") == ("Pod", "default/lone")
    assert find_workload(CLUSTER, ["nightly"], "default") == ("CronJob", "default/nightly")


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        ("web", "say deployment/web or job/web"),
        ("nihgtly", "did you mean cronjob/nightly"),
        ("sts/nightly", "did you mean cronjob/nightly"),
        ("far", r"there is one in shop \(add -n shop\)"),
        ("deploymnt/web", "did you mean deployment"),
        ("job.volcano.sh/web", "not a type of workload"),
        ("a/b/c/d", "expected NAME"),
        ("a/b/c", "not a type of workload"),
        ("shpo/far", "not a type of workload that Berth knows, nor a namespace"),
        ("shop/near", "there is no pod or workload .near. in the namespace shop"),
        ("deploy/", "expected NAME"),
    ],
)
def test_a_wrong_name_gets_a_hint(words, hint):
    with pytest.raises(BerthError, match=hint):
        find_workload(CLUSTER, words.split(), "default")


@pytest.mark.parametrize("words", ["shop/far", "pod shop/far", "shop/po/far", "Pod/shop/far"])
def test_a_name_may_bring_its_namespace(words):
    assert find_workload(CLUSTER, words.split(), "default") == ("Pod", "shop/far")


def test_a_namespace_may_be_called_like_a_type():
    cluster = cluster_with(controller("Job", "web"))
    for name in ("web", "other"):
        cluster.put(pod(name, namespace="jobs"))
    assert find_workload(cluster, ["jobs/web"], "default") == ("Job", "default/web")
    assert find_workload(cluster, ["jobs/other"], "default") == ("Pod", "jobs/other")
    assert find_workload(cluster, ["pod", "jobs/web"], "default") == ("Pod", "jobs/web")


def test_a_namespace_that_does_not_exist_is_named_if_they_were_read():
    cluster = snapshot_of()
    with pytest.raises(BerthError, match="in the namespace shpo"):
        find_workload(cluster, ["web"], "shpo")
    cluster.put({"kind": "Namespace", "metadata": {"name": "shop"}})
    with pytest.raises(BerthError, match=r"there is no namespace .shpo.*did you mean shop"):
        find_workload(cluster, ["web"], "shpo")
    with pytest.raises(BerthError, match="in the namespace shop"):
        find_workload(cluster, ["web"], "shop")


def test_a_kind_that_could_not_be_read_is_named():
    with pytest.raises(BerthError, match=r"jobs are missing \(forbidden\)"):
        find_workload(snapshot_of(missing={"Job": "forbidden"}), ["job/web"], "default")


@pytest.mark.parametrize(("kind", "name"), [("Deployment", "web"), ("CronJob", "nightly")])
def test_a_workloads_pods_are_owned_by_its_controllers(kind, name):
    owner = parsed(workload_in(CLUSTER, kind, f"default/{name}").replica(0)).owner
    assert controllers_of(CLUSTER, kind, f"default/{name}") == {(owner.kind, owner.name)}
    assert workload_in(CLUSTER, kind, "default/absent") is None


def test_a_deployment_grows_by_its_latest_replica_set():
    cluster = snapshot_of()
    for revision, cpu in (("9", "1"), ("10", "2"), ("8", "3")):
        deployment, replica_set = workload_of(controller(cpu=cpu)).owners
        replica_set["metadata"]["annotations"] = {"deployment.kubernetes.io/revision": revision}
        cluster.put(deployment)
        cluster.put(replica_set)
        if revision == "10":
            latest = replica_set["metadata"]["name"]
    assert parsed(workload_in(cluster, "Deployment", "default/web").replica(0)).owner.name == latest


def test_a_job_that_is_nearly_or_wholly_done_has_fewer_pods():
    [job] = workload_of(controller("Job", parallelism=4, completions=6)).owners
    done = [{"type": "Failed", "status": "True"}]
    for status, count in (({"succeeded": 5}, 1), ({"conditions": done}, 0)):
        assert (
            workload_in(snapshot_of(job | {"status": status}), "Job", "default/web").count == count
        )


def test_a_pod_like_another_has_no_node_and_claims_of_its_own():
    placed = pod("web", nodeName="a", volumes=[ephemeral("scratch")])
    replica = workload_of_pod(placed | {"status": {"phase": "Running"}}).replica(0)
    copy, [claim] = parsed(replica), replica.claims
    assert (copy.node_name, copy.request("cpu")) == ("", 1000)
    assert copy.name != "web"
    assert copy.claimed_volumes[0].claim == f"default/{claim['metadata']['name']}"
    assert claim["metadata"]["ownerReferences"][0]["uid"] == copy.uid


def test_a_stateful_sets_pod_is_succeeded_under_its_name_and_followed_by_the_next():
    data = {"metadata": {"name": "data"}, "spec": volume_claim("data")["spec"]}
    workload = workload_of(controller("StatefulSet", volumeClaimTemplates=[data]))
    original = workload.replica(4)
    more = workload_of_pod(original.pod, snapshot_of(*workload.owners, *original.claims))
    assert (parsed(more.replica(0)).name, more.replica(0).claims) == ("web-4", ())
    assert parsed(more.replica(0)).uid != parsed(original).uid
    assert [use.claim for use in parsed(more.replica(1)).claimed_volumes] == ["default/data-web-5"]
