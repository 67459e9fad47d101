"""The whole keeper, over a hub and members in memory."""

import asyncio
import math
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from scheduler.analysis.federation.choosing import Strategy
from scheduler.analysis.federation.copies import ATTEMPT, HUB, copy_of, is_leaving
from scheduler.analysis.federation.mirroring import outcome_of
from scheduler.analysis.federation.standing import record_in
from scheduler.model.federation.record import CLUSTER, RECORD, Record, annotations_of
from scheduler.model.federation.wishes import ORIGIN
from scheduler.operators.federation.jobs import dispatching, keeper, lanes, reasons
from tests.support.federation import DONE, Link, Server, job

RUNNING = {"active": 1, "ready": 1, "startTime": DONE["startTime"]}
MOVES = {"move-after": "1m"}


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr(keeper, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(keeper, "_TICK_SECONDS", 0.005)
    monkeypatch.setattr(lanes, "_REST_SECONDS", 0.002)
    monkeypatch.setattr(dispatching, "_PAUSE_SECONDS", 0.002)
    monkeypatch.setattr(dispatching, "_IDLE_SECONDS", 0.01)
    monkeypatch.setattr(reasons, "_FIRST_PAUSE_SECONDS", 0)


class Clusters:
    """Of two members with equal room, `a` is chosen."""

    def __init__(self, **cpus):
        self.hub, self.a, self.b = Server(), Server(), Server()
        self.hub.others["kube-system"] = {"metadata": {"name": "kube-system", "uid": "hub"}}
        self.links = {n: Link(n, getattr(self, n), cpu=cpus.get(n, "4")) for n in "ab"}
        self.fleet = SimpleNamespace(links=self.links, is_listed=True)

    @asynccontextmanager
    async def led(self):
        self.keeper = keeper.JobKeeper(self.hub, self.fleet, Strategy.SPREAD, 300)
        self.hub.on_write = lambda job, is_gone: self.keeper.observe(job, is_gone=is_gone)
        for name, link in self.links.items():
            link.catch_up()
            link.server.on_write = lambda *_, name=name, link=link: self._watch(name, link)
        for each in self.hub.jobs.values():
            self.keeper.observe(each, is_gone=False)
        running = asyncio.create_task(self.keeper.run())
        try:
            yield
        finally:
            running.cancel()
            with pytest.raises(asyncio.CancelledError):
                await running

    def _watch(self, name, link):
        before = set(link.copies)
        link.catch_up()
        for uid in before | link.copies.keys():
            self.fleet.copy_changed(name, uid)

    def silence(self, name, seconds):
        link = self.links[name]
        link.server.is_silent, link.silent_seconds = bool(seconds), seconds
        self._watch(name, link)
        self.fleet.room_changed()

    async def told(self, reason):
        return await until(lambda: next((n for r, n in self.hub.events if r == reason), None))

    async def start(self, made):
        self.hub.put(made)
        await runs_on(self.a)
        self.a.edit(status=RUNNING)
        await until(lambda: self.hub.jobs["train"].get("status") == RUNNING)


async def until(condition):
    async with asyncio.timeout(10):
        while not (value := condition()):
            await asyncio.sleep(0.002)
    return value


async def runs_on(server, name="train"):
    await until(lambda: name in server.jobs and not server.jobs[name]["spec"]["suspend"])


def remove(server, name="train"):
    server.edit(name, metadata={"deletionTimestamp": "now", "finalizers": None})


async def test_freed_room_goes_by_priority_then_age_and_like_jobs_cost_one_trial():
    c = Clusters(a="1", b="0")
    c.hub.others["priorityclasses"] = {"items": [{"metadata": {"name": "high"}, "value": 9}]}
    c.links["a"].site.world.snapshot.missing["PriorityClass"] = "withheld"
    for number in range(300):
        c.hub.put(job(f"low-{number}"))
    c.hub.put(job("urgent", pod={"priorityClassName": "high"}))
    async with c.led():
        await runs_on(c.a, "urgent")
        await until(lambda: record_in(c.hub.jobs["low-0"]))
        assert "Insufficient cpu" in record_in(c.hub.jobs["low-0"]).reasons["a"]
        assert (c.keeper.waiting, list(c.a.jobs)) == (300, ["urgent"])
        assert sum(c.keeper.choice_seconds[()].counts) < 10
        c.a.edit("urgent", status=DONE)
        await runs_on(c.a, "low-0")


async def test_a_new_leader_counts_what_is_on_its_way():
    c = Clusters(a="1", b="0")
    c.hub.put(job())
    async with c.led():
        await runs_on(c.a)
    c.links["a"].site.forget(c.hub.jobs["train"]["metadata"]["uid"])
    c.hub.put(job("next"))
    async with c.led():
        assert "Insufficient cpu" in await c.told("Waiting")
    assert list(c.a.jobs) == ["train"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda a: a.others.update({"secrets/key": None}), "it has no Secret key"),
        (lambda a: a.put(job()), "the name is taken: it already has a Job default/train"),
        (
            lambda a: a.refusals.update({("POST", "jobs"): (403, "over quota")}),
            "it refused the copy: over quota",
        ),
    ],
)
async def test_a_member_that_cannot_have_the_job_is_passed_over(spoil, cause):
    c = Clusters()
    spoil(c.a)
    before = dict(c.a.jobs)
    c.b.refusals["GET", "secrets/key"] = 403, "forbidden"
    c.hub.put(job(pod={"volumes": [{"name": "v", "secret": {"secretName": "key"}}]}))
    async with c.led():
        await runs_on(c.b)
    assert await c.told("NotSent") == f"Not sent to a: {cause}"
    assert "whether b has the Secret key" in await c.told("Unchecked")
    assert c.a.jobs == before


async def test_a_copy_that_does_not_start_is_gone_before_the_next_is_made():
    c = Clusters()
    c.hub.put(job())
    async with c.led():
        await runs_on(c.a)
        c.hub.time += 301
        await until(lambda: is_leaving(c.a.jobs["train"]))
        c.a.edit(status={"failed": 1})  # its deleted pod
        await asyncio.sleep(0.03)
        assert not c.b.jobs
        remove(c.a)
        await runs_on(c.b)
    assert await c.told("Withdrawn") == "Taken from a: no pod had a node after 300s"


async def test_a_pod_that_the_watch_has_not_shown_stops_a_withdrawal():
    c = Clusters()
    c.hub.put(job())
    c.a.others["limit=1"] = {"items": [{}]}
    async with c.led():
        await runs_on(c.a)
        c.hub.time += 301
        await until(lambda: record_in(c.hub.jobs["train"]).withdrawing)
        await asyncio.sleep(0.03)
        c.a.edit(status=RUNNING)
        await until(lambda: record_in(c.hub.jobs["train"]).started)
    assert not is_leaving(c.a.jobs["train"])


async def test_suspension_and_parallelism_are_passed_on_and_stop_the_timeout():
    c = Clusters()
    c.hub.put(job(suspend=True))
    async with c.led():
        await until(lambda: record_in(c.hub.jobs["train"]))
        assert (record_in(c.hub.jobs["train"]).problem, c.a.jobs) == ("it is suspended", {})
        c.hub.edit(spec={"suspend": False})
        await runs_on(c.a)
        c.hub.edit(spec={"suspend": True, "parallelism": 2})
        await until(lambda: c.a.jobs["train"]["spec"]["suspend"])
        c.hub.time += 301
        c.hub.edit(spec={"suspend": False})
        await runs_on(c.a)
    assert c.a.jobs["train"]["spec"]["parallelism"] == 2
    assert not record_in(c.hub.jobs["train"]).withdrawing


async def test_a_silent_members_job_moves_if_it_opted_in_and_the_stale_copy_is_removed():
    c = Clusters()
    async with c.led():
        await c.start(job(annotations=MOVES))
        c.silence("a", 61)
        await runs_on(c.b)
        c.silence("a", 0)
        await until(lambda: is_leaving(c.a.jobs["train"]))


async def test_a_silent_member_keeps_any_other_job_and_its_deletion_has_a_way_out():
    c = Clusters()
    async with c.led():
        await c.start(job())
        c.silence("a", 1e6)
        assert "stays there" in await c.told("MemberSilent")
        c.hub.events.clear()
        c.hub.edit(metadata={"deletionTimestamp": "now"})
        assert "remove its finalizer" in await c.told("MemberSilent")
        remove(c.hub)
        c.silence("a", 0)
        await until(lambda: is_leaving(c.a.jobs["train"]))
    assert not c.b.jobs


@pytest.mark.parametrize("change", ["removed", "replaced"])
async def test_a_job_whose_member_is_gone_stays_and_can_be_deleted(change):
    c = Clusters()
    async with c.led():
        await c.start(job())
        if change == "removed":
            del c.links["a"]
        else:
            c.links["a"] = Link("a", Server())
            c.links["a"].identity = "another"
        assert "no longer a member" in await c.told("MemberSilent")
        c.hub.edit(metadata={"deletionTimestamp": "now"})
        await until(lambda: not c.hub.jobs)
    assert await c.told("CopyLeft") and not c.b.jobs


@pytest.mark.parametrize("annotations", [{}, MOVES])
async def test_a_deleted_copy_that_had_started_runs_again_only_by_choice(annotations):
    c = Clusters()
    async with c.led():
        await c.start(job(annotations=annotations))
        remove(c.a)
        await c.told("CopyDeleted")
        await until(lambda: c.b.jobs if annotations else outcome_of(c.hub.jobs["train"]))
    assert outcome_of(c.hub.jobs["train"]) == ("" if annotations else "Failed")


@pytest.mark.parametrize("text", [None, "{", '{"version": 1, "uid": "another"}'])
async def test_a_job_that_lost_its_record_finds_its_copy(text):
    c = Clusters()
    async with c.led():
        await c.start(job())
    c.silence("a", 1)
    c.hub.edit(metadata={"annotations": {RECORD: text, CLUSTER: None}, "finalizers": None})
    async with c.led():
        assert "may have a copy on a" in await c.told("RecordLost")
        c.silence("a", 0)
        await c.told("Adopted")
    assert record_in(c.hub.jobs["train"]).member == "a" and not c.b.jobs


async def test_a_forged_record_opens_no_member():
    c = Clusters()
    site = c.links["a"].site
    site.member = replace(site.member, namespaces=frozenset({"other"}))
    uid = c.hub.put(job())["metadata"]["uid"]
    forged = Record(1, uid, "a", "id-a", "1", since=c.hub.time)
    c.hub.edit(metadata={"annotations": annotations_of(forged)})
    async with c.led():
        await runs_on(c.b)
    assert "does not admit" in await c.told("NotSent") and not c.a.jobs


async def test_only_this_hubs_strays_are_swept():
    c = Clusters()
    for name, hub in (("theirs", "another"), ("ours", "hub")):
        c.a.put(copy_of(Server().put(job(name)), hub, "1"))
    async with c.led():
        await until(lambda: is_leaving(c.a.jobs["ours"]))
    assert c.a.jobs["theirs"]["metadata"]["annotations"][HUB] == "another"
    assert not is_leaving(c.a.jobs["theirs"])


async def test_a_malformed_annotation_holds_the_job_until_it_is_mended():
    c = Clusters()
    c.hub.put(job(annotations={"start-timeout": "soon"}))
    async with c.led():
        assert "berth.dev/start-timeout is 'soon'" in await c.told("InvalidAnnotation")
        assert not c.a.jobs
        c.hub.edit(metadata={"annotations": {"berth.dev/start-timeout": "1m"}})
        await runs_on(c.a)


async def test_a_member_that_hangs_holds_up_no_other():
    c = Clusters(a="100")
    c.a.request = lambda *_, **__: asyncio.Future()
    for name, link in c.links.items():
        link.site.member = replace(link.site.member, labels={"name": name})
    for number in range(3 * lanes.WIDTH):
        c.hub.put(job(f"stuck-{number}", {"cluster-selector": "name=a"}))
    c.hub.put(job(annotations={"cluster-selector": "name=b"}))
    async with c.led():
        await runs_on(c.b)


UNFINISHED, BOUND = "Failed&limit=1", "nodeName%21%3D&limit=1"  # how the queries for pods end
A_POD = {"items": [{}]}


@pytest.mark.parametrize("withdrawn", [False, True])
@pytest.mark.parametrize("runs", [False, True])
async def test_a_pod_that_outlives_its_copy_keeps_the_job_from_other_members(withdrawn, runs):
    c = Clusters()
    c.hub.put(job())
    c.a.others[UNFINISHED] = A_POD
    async with c.led():
        await runs_on(c.a)
        # A copy that goes before it was seen idle may have started, and fails the Job.
        await until(lambda: all(case.idle_at > -math.inf for case in c.keeper._cases.values()))
        if withdrawn:
            c.hub.time += 301
            await until(lambda: is_leaving(c.a.jobs["train"]))
        remove(c.a)
        await c.told("PodsLeft")
        assert record_in(c.hub.jobs["train"]).member == "a"
        c.a.others = {BOUND: A_POD} if runs else {}
        await until(lambda: c.b.jobs or outcome_of(c.hub.jobs["train"]))
    assert (outcome_of(c.hub.jobs["train"]), bool(c.b.jobs)) == ("Failed" * runs, not runs)


@pytest.mark.parametrize("value", [None, "another"])
@pytest.mark.parametrize(
    ("part", "name"), [("labels", ORIGIN), ("annotations", HUB), ("annotations", ATTEMPT)]
)
async def test_a_copy_that_loses_a_mark_gets_it_back(part, name, value):
    c = Clusters()
    async with c.led():
        await c.start(job())
        before = c.a.jobs["train"]["metadata"][part]
        c.a.edit(metadata={part: {name: value}})
        await until(lambda: c.a.jobs["train"]["metadata"][part] == before)
    assert not (outcome_of(c.hub.jobs["train"]) or is_leaving(c.a.jobs["train"]) or c.b.jobs)


async def test_a_record_cannot_lay_claim_to_a_strangers_job():
    c = Clusters()
    stranger, uid = c.a.put(job()), c.hub.put(job())["metadata"]["uid"]
    forged = Record(1, uid, "a", "id-a", "1", stranger["metadata"]["uid"])
    c.hub.edit(metadata={"annotations": annotations_of(forged)})
    async with c.led():
        await c.told("CopyDeleted")
    assert c.a.jobs["train"] == stranger


async def test_the_room_that_is_kept_follows_parallelism():
    c = Clusters(b="0")
    c.hub.put(job(parallelism=4))
    site = c.links["a"].site
    async with c.led():
        await runs_on(c.a)
        one = site.totals("cpu")[1] // 4
        for count in (4, 1, 3, 0):
            c.hub.edit(spec={"parallelism": count})
            await until(lambda count=count: site.totals("cpu")[0] == count * one)


async def test_a_job_without_parallelism_waits_for_a_trial_of_its_real_size():
    c = Clusters(b="8")
    c.hub.put(job(parallelism=0))
    async with c.led():
        record = await until(lambda: record_in(c.hub.jobs["train"]))
        assert (record.problem, c.a.jobs, c.b.jobs) == ("its parallelism is 0", {}, {})
        c.hub.edit(spec={"parallelism": 6})
        await runs_on(c.b)


@pytest.mark.parametrize(
    ("less", "more"),
    [({"suspend": True}, {"suspend": False}), ({"parallelism": 0}, {"parallelism": 3})],
)
async def test_a_copy_only_shrinks_while_its_namespace_is_not_admitted(less, more):
    c = Clusters()
    site = c.links["a"].site

    def has(spec):
        return spec.items() <= c.a.jobs["train"]["spec"].items()

    async with c.led():
        await c.start(job())
        site.member = replace(site.member, namespaces=frozenset())
        c.hub.edit(spec=less)
        await until(lambda: has(less))
        c.hub.edit(spec=more)
        assert "a no longer admits the namespace default" in await c.told("NotAdmitted")
        assert has(less)
        site.member = replace(site.member, namespaces=frozenset({"default"}))
        await until(lambda: has(more))


async def test_an_edited_record_does_not_jump_the_line():
    c = Clusters()
    uid = c.hub.put(job(cpu="5"))["metadata"]["uid"]
    async with c.led():
        await c.told("Waiting")
        forged = Record(1, uid, "a", "id-a", "1", since=c.hub.time)
        c.hub.edit(metadata={"annotations": annotations_of(forged)})
        await until(lambda: c.a.jobs or not record_in(c.hub.jobs["train"]).member)
    assert not c.a.jobs


async def test_an_idle_copy_that_goes_before_the_watch_shows_it_does_not_fail_the_job():
    c = Clusters()
    c.hub.put(job())
    async with c.led():
        await runs_on(c.a)
        await until(lambda: all(case.idle_at > -math.inf for case in c.keeper._cases.values()))
        watch, c.a.on_write = c.a.on_write, lambda *_, **__: None
        remove(c.a)
        c.hub.edit(metadata={"finalizers": None})  # gives the keeper cause to read the copy
        await until(lambda: c.hub.jobs["train"]["metadata"].get("finalizers"))
        watch()
        await until(lambda: c.b.jobs or outcome_of(c.hub.jobs["train"]))
    assert (outcome_of(c.hub.jobs["train"]), bool(c.b.jobs)) == ("", True)
