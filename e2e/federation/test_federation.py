"""A hub and two members, all real. They are in one file so that one worker has them."""

import signal
from contextlib import ExitStack, closing, contextmanager, suppress

import pytest

from e2e.federation.clusters import federating, three_clusters
from e2e.federation.jobs import (
    FOREVER,
    conditions,
    finish_pods,
    is_complete,
    job,
    member_of,
    runs_on,
    wait_for,
    wait_for_event,
)
from e2e.federation.traps import Trap, TrappingProxy
from e2e.federation.witness import Witness
from e2e.support.api import RequestError, wait_until
from scheduler.model.federation.wishes import ORIGIN, START_TIMEOUT

pytestmark = pytest.mark.newest  # an older hub drops `managedBy`

STUCK_ON_EAST = {"schedulerName": "only-west"}
SENDING = ("claim", "create", "sent", "unsuspend")
STORIES = {
    "run": (*SENDING, "start", "mirror", "complete"),
    "withdrawn": (*SENDING, "withdraw", "delete", "vacate"),
    "deleted": ("delete", "let-go"),
    "abandoned": ("create", "unsuspend"),  # it is deleted while no Berth runs
}


@pytest.fixture(scope="module")
def clusters(tmp_path_factory):
    with three_clusters(tmp_path_factory.mktemp("federation")) as started:
        yield started


@pytest.fixture(scope="module")
def hub(clusters):
    return clusters[0]


@pytest.fixture(scope="module")
def members(clusters):
    return clusters[1:]


@pytest.fixture(scope="class")
def berth(hub, members):
    with federating(hub, members) as berth:
        yield berth


@pytest.fixture
def witness(members):
    with closing(Witness(members)) as witness:
        yield witness


def delete_all(hub, members):
    """Through the hub alone."""
    hub.request(
        "DELETE", hub.path("jobs", namespace="default"), {"propagationPolicy": "Background"}
    )
    wait_until(lambda: not hub.named("jobs"), "the hub's Jobs to go")
    for member in members:
        assert not member.list("jobs", labelSelector=ORIGIN)
        assert not member.named("pods")


@pytest.fixture(autouse=True)
def emptied(clusters):
    """Of what a failed test left, perhaps with no Berth running."""
    for cluster in clusters:
        if left := cluster.named("jobs"):
            for name in left:
                with suppress(RequestError):
                    cluster.patch("jobs", name, {"metadata": {"finalizers": None}})
            cluster.kubectl("delete", "jobs,pods", "--all", "--timeout=60s")


@pytest.mark.usefixtures("berth")
class TestJobs:
    def test_each_runs_where_it_fits_and_shows_its_end_on_the_hub(self, hub, members, witness):
        # East has 24 CPUs free and west 16, but only west has 12 on one node.
        hub.create(job("wide", cpu="12", prefer="east"))
        hub.create(job("indexed", completionMode="Indexed", completions=3, parallelism=2))
        failing = job("failing", seconds=FOREVER, backoffLimit=0)
        template = failing["spec"]["template"]
        template["metadata"]["annotations"]["berth.dev/simulated-use"] = "memory=2Gi"
        template["spec"]["containers"][0]["resources"]["limits"] = {"memory": "1Gi"}
        hub.create(failing)

        hub.kubectl("wait", "--for=condition=complete", "--timeout=60s", "job/wide", "job/indexed")
        hub.kubectl("wait", "--for=condition=failed", "--timeout=60s", "job/failing")
        rows = hub.kubectl("get", "job", "--no-headers").splitlines()
        assert [row.split()[:3] for row in rows] == [
            ["failing", "Failed", "0/1"],
            ["indexed", "Complete", "3/3"],
            ["wide", "Complete", "1/1"],
        ]
        found = hub.named("jobs")
        assert (member_of(found["wide"]), witness.runs("wide")) == ("west", [("west", 1)])
        assert found["indexed"]["status"]["completedIndexes"] == "0-2"
        assert witness.runs("indexed") == [(member_of(found["indexed"]), 3)]
        assert conditions(found["failing"])["Failed"] == "BackoffLimitExceeded"
        assert not hub.list("pods")
        delete_all(hub, members)
        assert witness.offences() == {}

    def test_suspension_and_deletion_leave_no_pod(self, hub, members, witness):
        east, _ = members
        hub.create(job("long", seconds=FOREVER, prefer="east", parallelism=2))
        wait_for(hub, ["long"], lambda found: found["status"].get("ready") == 2)

        hub.patch("jobs", "long", {"spec": {"suspend": True}})
        wait_for(hub, ["long"], lambda j: "Suspended" in conditions(j) and not j["status"]["ready"])
        wait_until(lambda: not east.named("pods"), "its pods to go")

        hub.patch("jobs", "long", {"spec": {"suspend": False}})
        resumed = wait_for(hub, ["long"], lambda found: found["status"].get("ready") == 2)["long"]
        assert conditions(resumed) == {}

        hub.kubectl("delete", "job", "long", "--timeout=60s")
        assert (east.named("jobs"), east.named("pods")) == ({}, {})
        assert (witness.runs("long"), witness.offences()) == ([("east", 4)], {})

    def test_a_member_that_lets_a_job_down_is_passed_over(self, hub, members, witness):
        east, west = members
        stranger = job("taken", suspend=True)
        del stranger["spec"]["managedBy"]
        east.create(stranger)
        stranger = wait_for(east, ["taken"], conditions)["taken"]
        west.create({"kind": "ConfigMap", "metadata": {"name": "settings"}})
        volumes = [{"name": "settings", "configMap": {"name": "settings"}}]
        hub.create(job("taken", prefer="east"))
        hub.create(job("needy", prefer="east", pod={"volumes": volumes}))
        hub.create(job("stuck", prefer="east", pod=STUCK_ON_EAST, wishes={"start-timeout": "3s"}))
        assert "east: the name is taken" in wait_for_event(hub, "taken", "NotSent")
        assert "east: it has no ConfigMap settings" in wait_for_event(hub, "needy", "NotSent")
        assert "east: no pod had a node after 3s" in wait_for_event(hub, "stuck", "Withdrawn")

        quota = {"spec": {"hard": {"count/jobs.batch": "0"}}}
        east.create({"kind": "ResourceQuota", "metadata": {"name": "no-jobs"}, **quota})
        try:
            wait_until(lambda: east.get("resourcequotas", "no-jobs")["status"].get("used"))
            hub.create(job("refused", prefer="east"))
            cause = wait_for_event(hub, "refused", "NotSent")
            assert "east: it refused the copy" in cause
            assert "exceeded quota: no-jobs" in cause
        finally:
            east.delete("resourcequotas", "no-jobs")

        names = ["taken", "needy", "stuck", "refused"]
        wait_for(hub, names, is_complete)
        assert [witness.runs(name) for name in names] == [[("west", 1)]] * 4
        delete_all(hub, members)
        assert (east.named("jobs"), witness.offences()) == ({"taken": stranger}, {})
        east.delete("jobs", "taken")


def test_the_witness_tells_of_two_copies_that_are_long_gone(members, witness):
    """No Berth runs, so the copies are the test's own."""

    def plant(member, name, **options):
        copy = job(name, **options)
        del copy["spec"]["managedBy"]
        for part in (copy, copy["spec"]["template"]):
            part["metadata"]["labels"] = {ORIGIN: name}
        member.create(copy)

    for member in members:
        plant(member, "in-turn")
        plant(member, "at-once", pod=STUCK_ON_EAST)
        plant(member, "harmless", suspend=member.name == "east")
        wait_for(member, ["in-turn"], is_complete)
        member.delete("jobs", "in-turn")
    wait_for(members[1], ["at-once", "harmless"], is_complete)
    witness.offences()  # it asks about a rival when it sees the second copy
    for member in members:
        for name in ("at-once", "harmless"):
            member.delete("jobs", name)
    wait_until(lambda: not any(member.named("pods") for member in members))
    assert witness.offences() == {"in-turn": ["ran twice"], "at-once": ["two copies at once"]}


def test_a_kill_at_any_write_neither_loses_a_job_nor_runs_it_twice(hub, members, witness):
    east, west = members
    fates = ("landed", "late", "last")
    traps = [Trap(s, step, fate) for s in STORIES for step in STORIES[s] for fate in fates]
    named = {story: [trap.name for trap in traps if trap.story == story] for story in STORIES}
    armed = {trap.name: trap for trap in traps}
    brief = [trap.name for trap in traps if trap.step == "complete"]

    def land(fate):
        """Returns the Jobs whose write was taken. Only a create names no object to check."""
        statuses = {trap.name: trap.land() for trap in traps if trap.fate == fate}
        return {name for name, status in statuses.items() if status not in (404, 409)}

    with ExitStack() as stack:
        proxies = {
            each: stack.enter_context(TrappingProxy(each, armed, is_hub=each is hub))
            for each in (hub, *members)
        }
        with federating(hub, members, proxies) as victim:
            for trap in traps:
                seconds = 0 if trap.name in brief else FOREVER
                pod = STUCK_ON_EAST if trap.story == "withdrawn" else {}
                hub.create(job(trap.name, seconds=seconds, prefer="east", pod=pod))
            # The timeout is set only now, lest a slow machine skip a step by it.
            to_withdraw = [name for name in named["withdrawn"] if armed[name].step not in SENDING]
            wait_for(hub, to_withdraw, lambda found: found["status"].get("active"))
            set_start_timeout(hub, to_withdraw)
            wait_for(hub, named["deleted"], runs_on("east"))
            for name in named["deleted"]:
                hub.delete("jobs", name)
            wait_until(lambda: all(trap.caught for trap in traps), "every trap to spring")
            victim.process.kill()
            assert victim.process.wait() == -signal.SIGKILL

        set_start_timeout(hub, named["withdrawn"])
        for name in named["abandoned"]:
            hub.delete("jobs", name)
        for trap in traps:
            assert trap.fate != "landed" or trap.caught[1].status in (200, 201, 202), trap.name
        assert set().union(*(p.steps for p in proxies.values())) == {trap.step for trap in traps}

        with federating(hub, members):
            lasting = [name for name in named["run"] if name not in brief]
            wait_for(hub, lasting, runs_on("east"))
            wait_for(hub, named["withdrawn"], runs_on("west"))
            wait_for(hub, brief, is_complete)
            kept = {*named["run"], *named["withdrawn"]}
            wait_until(lambda: hub.named("jobs").keys() == kept, "the deleted Jobs to go")

            assert land("late") == {"withdrawn-create-late", "abandoned-create-late"}
            wait_until(lambda: east.named("jobs").keys() == {*named["run"]}, "strays to go")
            for member in members:
                finish_pods(member)
            wait_for(hub, kept, is_complete)
            delete_all(hub, members)

            assert land("last") == {f"{s}-create-last" for s in ("run", "withdrawn", "abandoned")}
            wait_until(lambda: not east.named("jobs"), "strays to go")

    assert witness.offences() == {}
    for story, member in (("run", east), ("deleted", east), ("withdrawn", west)):
        runs = {name: witness.runs(name) for name in named[story]}
        assert runs == {name: [(member.name, 1)] for name in runs}
    assert set(filter(witness.runs, named["abandoned"])) <= {"abandoned-unsuspend-landed"}


def set_start_timeout(hub, names):
    for name in names:
        hub.patch("jobs", name, {"metadata": {"annotations": {START_TIMEOUT: "3s"}}})


@contextmanager
def paused(member):
    member.plane.api_server.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        member.plane.api_server.process.send_signal(signal.SIGCONT)


@contextmanager
def killed(member):
    member.plane.stop_api_server()
    try:
        yield
    finally:
        member.plane.start_api_server()


@pytest.mark.usefixtures("berth")
class TestStoppedMember:
    @pytest.mark.parametrize("stopped", [paused, killed])
    def test_only_jobs_that_opted_in_leave_it(self, hub, members, witness, stopped):
        east, west = members
        stays, moves, other, new = (
            f"{stopped.__name__}-{name}" for name in ("stays", "moves", "other", "new")
        )

        def readiness():
            return hub.get("memberclusters", "east")["status"]["conditions"][0]["status"]

        hub.create(job(stays, seconds=FOREVER, prefer="east"))
        hub.create(job(moves, seconds=FOREVER, prefer="east", wishes={"move-after": "1s"}))
        wait_for(hub, [stays, moves], runs_on("east"))
        with stopped(east):
            hub.create(job(new, prefer="east"))
            hub.create(job(other, prefer="west"))
            wait_for(hub, [other], is_complete)
            wait_until(lambda: readiness() == "False")
            assert "east" in wait_for_event(hub, moves, "Moved")
            wait_for(hub, [moves], runs_on("west"))
            assert runs_on("east")(wait_for(hub, [new], is_complete)[stays])
            assert west.named("jobs").keys() == {moves, other, new}

        wait_until(lambda: east.named("jobs").keys() == {stays}, "the stale copy to go")
        assert [pod["metadata"]["labels"]["job-name"] for pod in east.list("pods")] == [stays]
        wait_until(lambda: readiness() == "True")
        for member in members:
            finish_pods(member)
        wait_for(hub, [stays, moves], is_complete)
        delete_all(hub, members)
        assert (witness.runs(stays), witness.runs(new)) == ([("east", 1)], [("west", 1)])
        assert witness.runs(moves) == [("east", 1), ("west", 1)]
        assert witness.offences().keys() == {moves}
