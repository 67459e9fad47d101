"""Features together in a storm of faults and changes; `medley_promises` has the checks."""

from functools import partial

import pytest

from scheduler.engine import delays
from scheduler.engine.delays import Delays
from scheduler.engine.gangs.desk import GangDesk
from scheduler.engine.gangs.reserver import Reserver
from scheduler.engine.preparing import Preparing
from scheduler.framework import delay
from scheduler.framework.gangs import deciding
from scheduler.plugins.dynamic_resources import DynamicResources
from scheduler.plugins.gangs import Gangs
from tests.builders import ZONE, node, pod
from tests.claim_builders import allocated, claiming, resource_claim
from tests.gang_builders import annotated
from tests.generate.medley import Features
from tests.properties import medley_promises as checks
from tests.properties.medley_storm import MedleyStorm
from tests.properties.seeds import complains, seeds
from tests.reference.queues import Queues
from tests.support.objects import running
from tests.support.store import Store

MEDLEYS = {
    "claims": (Features.GANGS | Features.CLAIMS, ("default", "pack", "borg", "nova")),
    "queues": (
        Features.GANGS | Features.QUEUES | Features.TIME_LIMITS,
        ("default", "borg", "spark"),
    ),
    "locality": (Features.GANGS | Features.HINTS, ("pack",)),
    "all": (~Features(0), ("pack", "default", "borg")),
}


def storm(medley, seed):
    features, presets = MEDLEYS[medley]
    return MedleyStorm(seed, features, presets[seed % len(presets)])


@pytest.mark.parametrize("seed", seeds(6))
@pytest.mark.parametrize("medley", MEDLEYS)
def test_every_promise_holds(medley, seed):
    storm(medley, seed).run()


def do_nothing(*_):
    pass


def never_move_on(attempt, row, waited, delay_of=delay.delay_of):
    return delay_of(attempt, row, 0)


@pytest.mark.parametrize(
    ("medley", "owner", "method", "broken", "complaint"),
    [
        ("claims", DynamicResources, "reserve", do_nothing, "away from its claim"),
        ("claims", Preparing, "_proceed", do_nothing, "a volume is taken by a pod that waits"),
        ("claims", GangDesk, "takes", do_nothing, "part of a gang is bound"),
        ("claims", deciding, "preempt", do_nothing, "could evict for its gang"),
        ("queues", Reserver, "_expire", do_nothing, "was left, but fits"),
        ("locality", Gangs, "filter", lambda *_: (), "is in several zones"),
        ("locality", Delays, "vet", lambda _, pending, fits: fits, "does not wait for nearer room"),
        ("locality", delays, "delay_of", never_move_on, "holds out for too long"),
    ],
)
def test_a_broken_engine_is_caught(monkeypatch, medley, owner, method, broken, complaint):
    monkeypatch.setattr(owner, method, broken)
    assert complains(partial(storm, medley), complaint)


@pytest.fixture
def cluster():
    """Node a is full, b has room, and neither has a free device."""
    nodes = [node(each, "2", labels={ZONE: each}) for each in "ab"]
    lodgers = [running(each, "a", labels={"job": each}) for each in ("x", "y")]
    claims = [resource_claim("open"), allocated(resource_claim("held"), "a", "gpu-0")]
    store = Store()
    for each in (*nodes, *lodgers, *claims):
        store.create(each)
    return store.cluster


@pytest.mark.parametrize(
    ("newcomer", "complaint"),
    [
        (pod("p", "1"), "fits as it is"),
        (pod("p", "1", resourceClaims=claiming("open")), "lacks volumes or devices"),
        (pod("p", "1", resourceClaims=claiming("held")), "evicts too many"),
    ],
)
def test_needless_evictions_are_caught(cluster, newcomer, complaint):
    scene = checks.scene_of(Queues(cluster), cluster)
    with pytest.raises(AssertionError, match=complaint):
        checks.check_evictions_are_needed(scene, [(Store().create(newcomer), "a")], scene.placed)


@pytest.mark.parametrize(
    ("waiting", "complaint"),
    [
        (pod("p") | {"status": {"nominatedNodeName": "a"}}, "holds a nomination"),
        (pod("p", resourceClaims=claiming("held")), "holds a device"),
    ],
)
def test_what_a_waiting_pod_holds_is_caught(cluster, waiting, complaint):
    with pytest.raises(AssertionError, match=complaint):
        checks.check_holds_nothing(cluster, [Store().create(waiting)])


@pytest.mark.parametrize(
    ("taken", "shown", "complaint"),
    [("a", "anywhere", "passes over"), ("b", "rack", "wrong level")],
)
def test_a_wrong_level_is_caught(cluster, taken, shown, complaint):
    scene, hinted = checks.scene_of(Queues(cluster), cluster), annotated(pod("p"), near_nodes="b")
    with pytest.raises(AssertionError, match=complaint):
        checks.check_is_nearest(scene, hinted, taken, shown, waited=60)
