"""A large gang amid an endless stream of small pods, in queues of random weights and caps."""

import pytest

from scheduler.engine.gangs.reserver import Reserver
from scheduler.plugins import gangs
from tests.builders import configuration, node, pod
from tests.gang_builders import gang
from tests.generate.dice import Dice
from tests.properties import promises, queue_promises
from tests.properties.seeds import seeds
from tests.queue_builders import into, queue
from tests.reference.cluster import name, nominated_node
from tests.reference.queues import Queues, asked
from tests.support.gangs import bound, started
from tests.support.objects import namespace
from tests.support.rig import Rig

AFTER, LONGEST_RUN, TICK = 30, 60, 5
_BACKLOG = 3


class Stream(Rig):
    """Its pods only borrow, unless they are in the gang's own queue, which has no cap."""

    def __init__(self, seed):
        self.dice = dice = Dice(seed)
        self.node_count, self._ends = dice.randint(2, 4), {}
        guarantee = dice.maybe(0.5, guaranteed={"cpu": str(dice.randrange(1, 4 * self.node_count))})
        others = [
            queue(each, weight=dice.randint(1, 9), **dice.maybe(0.4, max={"cpu": "5"}))
            for each in "ab"
        ]
        others.append(queue("owed", guaranteed={"cpu": "1"}))
        nodes = (node(f"n{n}") for n in range(self.node_count))
        super().__init__(namespace("default"), queue("own", **guarantee), *others, *nodes)

    def tick(self):
        dice, cluster = self.dice, self.server.cluster
        self.delete(*(p for p in cluster.all("Pod") if self._ends.get(name(p), 1e9) <= self.now))
        self.finish_terminating()
        for label in ("own", "a", "b"):
            waiting = promises.waiting_pods(cluster, configuration())
            for _ in range(_BACKLOG - sum(name(p).startswith(label) for p in waiting)):
                limit = dice.randrange(TICK, LONGEST_RUN + 1, TICK)
                made = pod(dice.name(label), dice.choice("112"), activeDeadlineSeconds=limit)
                self.add(into(label, made))
        for each, _ in cluster.placed():
            queue_promises.check_cap(Queues(cluster), cluster, each)
            if name(each) not in self._ends:
                self._ends[name(each)] = self.now + each["spec"].get("activeDeadlineSeconds", 1e9)
                self.server.patch_status(each, started({"spec": {}}, "", self.now)["status"])
        self._check_a_guarantee_gets_free_room()
        self.wait(TICK)

    def _check_a_guarantee_gets_free_room(self):
        cluster = self.server.cluster
        used = asked(each for each, _ in cluster.placed())["cpu"]
        if used < 4000 * self.node_count and not any(map(nominated_node, cluster.all("Pod"))):
            self.add(visitor := into("owed", pod("visitor")))
            assert self.node_of("visitor"), "a reservation keeps a pod from its guarantee"
            self.delete(visitor)


def check_the_gang_starts_in_time(seed):
    stream = Stream(seed)
    dice = stream.dice
    for _ in range(3):
        stream.tick()
    members = gang("large", stream.node_count, dice.choice("34"), priority=dice.choice([0, 0, 5]))
    stream.add(*(into("own", each) for each in members))
    due = stream.now + AFTER + LONGEST_RUN + 2 * TICK
    while not bound(stream, "large"):
        assert stream.now <= due, "the gang is starved"
        stream.tick()
    assert len(bound(stream, "large")) == len(members)


@pytest.mark.parametrize("seed", seeds(8))
def test_a_gang_waits_no_longer_than_the_longest_run_once_it_reserves(seed):
    check_the_gang_starts_in_time(seed)


@pytest.mark.parametrize(
    ("owner", "method", "complaint"),
    [
        (Reserver, "refused", "the gang is starved"),
        (gangs, "yields_to_claim", "from its guarantee"),
    ],
)
def test_a_broken_engine_is_caught(monkeypatch, owner, method, complaint):
    monkeypatch.setattr(owner, method, lambda *_: None)
    with pytest.raises(AssertionError, match=complaint):
        for seed in range(8):
            check_the_gang_starts_in_time(seed)
