"""Leaders crash, stall and overlap, with no Lease at all; replies are lost and writes land late."""

import asyncio
from contextlib import suppress
from random import Random
from types import SimpleNamespace

import pytest

from scheduler.adapters.kube.errors import ApiError, OutcomeUnknown
from scheduler.analysis.federation import copies
from scheduler.analysis.federation.mirroring import is_finished, outcome_of
from scheduler.analysis.federation.steps import Place
from scheduler.operators.federation.jobs import sweeping, working
from scheduler.operators.federation.jobs.case import Case
from scheduler.operators.federation.jobs.surveying import Surveyor
from tests.properties.seeds import seeds
from tests.support.federation import DONE, Link, Server, job, merged

TIMEOUT = 10
SITES = {name: Link(name, Server()).site for name in "ab"}


class Leader:
    def __init__(self, world):
        self.world = world
        self.hub = self.client_of(world.hub)
        self.links = {
            name: Link(name, server, self.client_of(server), SITES[name])
            for name, server in world.members.items()
        }
        self.surveyor = Surveyor(self.hub, SimpleNamespace(links=self.links), TIMEOUT)
        self.surveyor.hub_identity = "hub"
        self.case, self.asked = Case(world.hub.jobs["train"]), None
        self.task = asyncio.create_task(self.run())

    def client_of(self, server):
        async def request(method, path, body=None, **_):
            reply = asyncio.Future()
            self.asked = (lambda: server.answer(method, path, body)), reply
            return await reply

        return SimpleNamespace(request=request, now=self.world.hub.now)

    async def run(self):
        worker, case = working.Worker(self.hub, self.surveyor), self.case
        while True:
            if case.wait:
                name = self.world.dice.choice(list(self.links))
                case.choice = Place(name, self.links[name].identity)
            with suppress(ApiError):
                await worker.work(case)
            for link in self.links.values():
                if copy := sweeping.suspect(link, case.uid, None, "hub"):
                    with suppress(ApiError):
                        await sweeping.sweep(self.hub, link, case.uid, copy)

    def catch_up(self):
        for link in self.links.values():
            link.catch_up()
            link.silent_seconds = 0 if link.is_current else link.silent_seconds + TIMEOUT


class World:
    def __init__(self, seed, *, moves):
        self.dice, self.moves = Random(seed), moves
        self.hub, self.members = Server(), {name: Server() for name in SITES}
        self.hub.put(job(annotations={"move-after": "15s"} if moves else {}))
        self.leaders, self.late, self.ran = [], [], set()

    async def serve(self, leader, fate="answered"):
        while leader.asked is None:
            assert not leader.task.done(), leader.task.exception()
            await asyncio.sleep(0)
        (perform, reply), leader.asked = leader.asked, None
        try:
            result = self.late.append(perform) if fate == "late" else perform()
            if fate != "answered":
                raise OutcomeUnknown(fate)
            reply.set_result(result)
        except ApiError as error:
            reply.set_exception(error)

    def land(self):
        with suppress(ApiError):
            self.late.pop(self.dice.randrange(len(self.late)))()

    def control(self, member, *, starts, ends):
        if (copy := member.jobs.get("train")) is None:
            return
        if copies.is_leaving(copy):
            del member.jobs["train"]
        elif starts and not copies.is_suspended(copy) and not is_finished(copy):
            self.ran.add(copy["metadata"]["uid"])
            member.put(copy | {"status": DONE if ends else {"active": 1, "ready": 1}})

    async def upset(self):
        dice, roll = self.dice, self.dice.random()
        member = dice.choice(list(self.members.values()))
        if roll < 0.03 or not self.leaders:
            self.leaders.append(Leader(self))
            if len(self.leaders) > 3 or (len(self.leaders) > 1 and dice.random() < 0.5):
                self.leaders.pop(dice.randrange(len(self.leaders) - 1)).task.cancel()
        elif roll < 0.06 and self.late:
            self.land()
        elif roll < 0.07:
            member.is_silent = dice.random() < 0.4
        elif roll < 0.10:
            self.hub.time += TIMEOUT
        elif roll < 0.11:
            self.hub.edit(spec={"suspend": dice.random() < 0.3})
        elif roll < 0.18:
            self.control(member, starts=dice.random() < 0.15, ends=dice.random() < 0.1)
        elif roll < 0.26:
            dice.choice(self.leaders).catch_up()
        else:
            leader = dice.choice(self.leaders) if dice.random() < 0.2 else self.leaders[-1]
            await self.serve(leader, dice.choices(["answered", "lost", "late"], [20, 1, 2])[0])

    def found(self):
        return [each for member in self.members.values() for each in member.jobs.values()]

    def check(self):
        if not self.moves:
            assert sum(not copies.is_suspended(each) for each in self.found()) <= 1, "two copies"
            assert len(self.ran) <= 1, "it ran twice"

    async def calm_down(self):
        self.hub.edit(spec={"suspend": False})
        for member in self.members.values():
            member.is_silent = False
        self.leaders.append(leader := Leader(self))
        for _ in range(300):
            if self.late:
                self.land()
            leader.catch_up()
            await self.serve(leader)
            for member in self.members.values():
                self.control(member, starts=True, ends=True)
            self.check()
            if is_finished(self.hub.jobs["train"]) and len(self.found()) <= 1 and not self.late:
                break
        assert outcome_of(self.hub.jobs["train"]) == "Complete", "it was lost"
        assert len(self.found()) <= 1, "a stray is left"

    async def play(self):
        try:
            for _ in range(400):
                await self.upset()
                self.check()
            await self.calm_down()
        finally:
            for leader in self.leaders:
                leader.task.cancel()
        return self


@pytest.mark.parametrize("moves", [False, True])
async def test_a_job_is_never_lost_and_runs_twice_only_if_it_opted_in(moves):
    for seed in seeds(25):
        try:
            await World(seed, moves=moves).play()
        except AssertionError as error:
            raise AssertionError(f"seed {seed}") from error


async def test_copies_that_are_created_running_are_caught(monkeypatch):
    def running(*arguments):
        return merged(copies.copy_of(*arguments), {"spec": {"suspend": False}})

    monkeypatch.setattr(working, "copy_of", running)
    with pytest.raises(AssertionError, match=r"two copies|twice"):
        for seed in range(26, 200):  # the first is known to show it
            await World(seed, moves=False).play()


@pytest.mark.parametrize(("careless", "first_seed"), [("hub", 3), ("members", 68)])
async def test_writes_that_name_no_version_are_caught(careless, first_seed):
    with pytest.raises(AssertionError, match=r"two copies|twice|lost"):
        for seed in range(first_seed, 500):
            world = World(seed, moves=False)
            for server in [world.hub] if careless == "hub" else world.members.values():
                server.heeds_versions = False
            await world.play()
