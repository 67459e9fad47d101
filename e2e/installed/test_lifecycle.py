"""Install, schedule, roll back and uninstall."""

from itertools import count

from e2e.installed.workloads import PATIENCE
from e2e.support.api import wait_until
from e2e.support.pods import condition
from tests.builders import HOSTNAME, anti_affinity


def test_the_default_installation_spreads_refuses_and_preempts(site, workloads):
    site.install({}, "--wait")
    assert len(site.own("pods", "--field-selector=status.phase=Running")) >= 2
    apart = {"affinity": anti_affinity({"app": "web"})}
    web = workloads.run(workloads.deployment("web", 2, **apart))
    assert len({pod["spec"]["nodeName"] for pod in web}) == 2

    site.create(workloads.pod("huge", "100000"))
    refusal = workloads.wait("huge", lambda pod: condition(pod, "PodScheduled"))
    assert "Insufficient cpu" in refusal["message"]

    node = site.get("node", web[0]["spec"]["nodeName"])["metadata"]["labels"][HOSTNAME]
    site.create(
        workloads.pod("urgent", priorityClassName="berth", nodeSelector={HOSTNAME: node}, **apart)
    )
    workloads.wait("urgent", lambda pod: pod["status"]["phase"] == "Running")
    left = {pod["metadata"]["name"] for pod in workloads.get("pods")}
    assert [pod["metadata"]["name"] in left for pod in web] == [False, True]


class Backlog:
    """Keeps 30 pods waiting, and removes the others so that any cluster has room."""

    def __init__(self, site, workloads):
        self._site, self._workloads, self._serials = site, workloads, count()
        self.created, self.bound = set(), set()

    def refresh(self, *, refill=True):
        pods = self._workloads.get("pods")
        if placed := {p["metadata"]["name"] for p in pods if "nodeName" in p["spec"]} - self.bound:
            self._workloads.kubectl("delete", "pods", *placed, "--wait=false")
        self.bound |= placed
        names = [f"p{next(self._serials)}" for _ in range((30 - self.waiting) * refill)]
        if names:
            self._site.create(*map(self._workloads.pod, names))
        self.created.update(names)

    @property
    def waiting(self):
        return len(self.created - self.bound)

    def until(self, is_met, *, refill=True):
        wait_until(lambda: self.refresh(refill=refill) or is_met(), timeout=PATIENCE)


def test_one_value_hands_a_backlog_to_berth_and_back(site, workloads):
    backlog, holders = Backlog(site, workloads), [""]
    slow = {"config": {"clientConnection": {"qps": 10, "burst": 5}}}
    backlog.refresh()
    for rollback in (True, False, True):
        site.install(slow | {"rollback": rollback})
        backlog.until(lambda: site.lease_holder() not in ("", *holders))
        holders.append(site.lease_holder())
        backlog.refresh()
        inherited = backlog.created - backlog.bound
        backlog.until(lambda inherited=inherited: len(inherited & backlog.bound) >= 10)
        [container] = site.own("deployment", "berth")["spec"]["template"]["spec"]["containers"]
        assert container["name"] == ("kube-scheduler" if rollback else "berth")
    backlog.until(lambda: not backlog.waiting, refill=False)
    site.install({"rollback": True}, "--wait")  # its pods pass Pod Security too


def test_old_pods_keep_their_files_and_rights_while_a_rollout_is_stuck(site):
    def names(kind):
        return {each["metadata"]["name"] for each in site.own(kind)}

    site.install({"rollback": True}, "--wait")
    files = names("configmaps")
    for attempt in ("first", "second"):
        site.install({"nodeSelector": {"no-such-label": attempt}})
        assert files < names("configmaps")
        assert "berth-volume-scheduler" in names("clusterrolebindings")
    site.install({"replicas": 2}, "--wait")
    wait_until(lambda: sum(bool(each["spec"]["replicas"]) for each in site.own("replicasets")) == 1)
    site.install({"replicas": 2})
    assert not files <= names("configmaps")
    assert "berth-volume-scheduler" not in names("clusterrolebindings")


def test_uninstalling_leaves_no_object_of_the_chart(site, workloads):
    site.install({"routing": {"enabled": True, "method": "webhook"}, "metrics": {"enabled": True}})
    workloads.run(workloads.deployment("web", 1))
    kinds = site.kubectl("api-resources", "--verbs=list,delete", "--output=name").split()

    def leftovers():
        selector = "--selector=app.kubernetes.io/name=berth"
        return site.get(",".join(kinds), "--all-namespaces", selector)

    assert {"Secret", "FlowSchema", "Pod"} < {each["kind"] for each in leftovers()}
    site.uninstall()
    wait_until(lambda: not leftovers(), timeout=PATIENCE)
    assert not any(pod["metadata"].get("finalizers") for pod in workloads.get("pods"))
