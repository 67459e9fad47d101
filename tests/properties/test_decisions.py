"""One long-lived engine, with all that it has cached, against the reference."""

import threading
from collections import Counter
from dataclasses import replace

import pytest

from scheduler.engine.engine import Engine
from scheduler.framework.shards import Shards
from scheduler.state.trial import Trial
from tests.generate import configs, owned_claims
from tests.generate.dice import Dice
from tests.generate.history import History
from tests.properties.answers import as_answer, preview_of
from tests.properties.seeds import seeds
from tests.reference.decision import decide
from tests.support.rig import settings_of
from tests.support.store import Store
from tests.support.watches import Watches, parse


class Onlooker:
    """An engine that follows a store, and is only ever asked for previews."""

    def __init__(self, store, config, shards=None):
        self.engine = Engine(settings_of(config), shards=shards)
        self.watches = Watches(store, self.engine.kinds)

    def preview(self, pod):
        for backlog in self.watches.poll():
            while backlog:
                self.engine.handle(backlog.popleft(), 0)
        return preview_of(self.engine, pod, 0)

    def comparable(self, pod):
        """Edits are equal only to themselves."""
        preview = self.preview(pod)
        return replace(preview, edits=()), [edit.patches for edit in preview.edits]


class World:
    def __init__(self, seed):
        self.dice, self.store = Dice(seed), Store()
        self.config = configs.config(self.dice)
        self.history = History(self.dice, self.store)

    def questions(self, count):
        """Pods to ask about, with changes in between. Some wait with a nomination of their own."""
        self.history.begin()
        for _ in range(count):
            for _ in range(self.dice.choice([0, 1, 1, 3, 12])):
                self.history.change()
            pod = self.history.next_pod()
            status = self.dice.maybe(0.15, nominatedNodeName=self.history.any_node_name())
            if status or pod["spec"].keys() & {"volumes", "resourceClaims"}:  # these need a UID
                pod = owned_claims.create_with_pod(self.store, pod | {"status": status})
                yield pod
                owned_claims.delete(self.store, pod)
                if self.store.cluster.get("Pod", parse(pod).key):
                    self.store.delete(pod)
            else:
                yield pod


class WatchedShards(Shards):
    def __init__(self):
        super().__init__(threads=3, min_rows=2)
        self.threads_used, self.sizes = set(), set()

    def map(self, cluster, compute):
        def noting(rows):
            self.threads_used.add(threading.current_thread())
            self.sizes.add(rows.size / cluster.nodes.capacity)
            return compute(rows)

        return super().map(cluster, noting)


def compare_with_reference(seed):
    world = World(seed)
    onlooker = Onlooker(world.store, world.config)
    outcomes = Counter()
    for pod in world.questions(60):
        if world.dice.chance(0.05):
            onlooker.watches.relist(world.dice.choice(list(onlooker.watches.backlogs)))
        answer = as_answer(onlooker.preview(pod), world.store.cluster)
        assert decide(world.store.cluster, world.config, pod).objections(answer) == []
        outcomes["scored" if answer.scores else "evicts" if answer.victims else answer.node] += 1
    return outcomes


def contents(cluster):
    resources = ("cpu", "memory", "pods")
    return (
        [(dict(each.by_key), dict(each.row_of)) for each in (cluster.pods, cluster.holds)],
        [{row: set(pods) for row, pods in e.by_row.items()} for e in (cluster.pods, cluster.holds)],
        [cluster.requested.columns[resource].tolist() for resource in resources],
        (dict(cluster.nodes.row_of), list(cluster.nodes.at), set(cluster.evicting)),
    )


@pytest.mark.parametrize("seed", seeds(25))
def test_previews_equal_the_reference(seed):
    compare_with_reference(seed)


def test_the_questions_lead_to_scores_evictions_and_refusals():
    outcomes = sum(map(compare_with_reference, range(10)), Counter())
    assert min(outcomes["scored"], outcomes["evicts"], outcomes[None]) >= 10


@pytest.mark.parametrize("seed", seeds(8))
def test_forced_sharding_gives_identical_results(seed):
    world, shards = World(seed), WatchedShards()
    whole = Onlooker(world.store, world.config, Shards(threads=1))
    sharded = Onlooker(world.store, world.config, shards)
    for pod in world.questions(60):
        assert sharded.comparable(pod) == whole.comparable(pod)
    assert len(shards.threads_used) > 1
    assert max(shards.sizes) < 0.5


@pytest.mark.parametrize("seed", seeds(8))
def test_previews_and_trials_leave_no_trace(seed):
    world = World(seed)
    onlooker = Onlooker(world.store, world.config)
    cluster, dice = onlooker.engine.cluster, world.dice
    for pod in world.questions(40):
        first = onlooker.comparable(pod)
        before = contents(cluster)
        with Trial(cluster) as trial:
            for key in dice.some(cluster.pods.by_key, 1, 5):
                moved = cluster.pods.by_key[key]
                trial.remove(key)
                if dice.chance(0.5):
                    trial.place(moved, dice.choice(list(cluster.nodes.row_of.values())))
            for key in dice.some(cluster.holds.by_key, 0, 1):
                trial.release_hold(key)
            onlooker.preview(pod)  # fills the caches with what is about to be undone
        assert onlooker.comparable(pod) == first
        assert contents(cluster) == before
        assert onlooker.engine.take_actions() == []
