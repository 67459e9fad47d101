"""Each preset with each optional plugin is valid, and does a mixed workload right."""

import json

import pytest

from scheduler.config.load import load_config
from scheduler.config.presets import PRESETS
from scheduler.config.registry import OPTIONAL
from scheduler.engine.actions import Evict
from scheduler.plugins.dynamic_resources import DynamicResources
from scheduler.plugins.job_spread import JobSpread
from scheduler.plugins.queues import Queues
from tests import claim_builders as build
from tests.builders import ZONE, enabling, node, pod
from tests.gang_builders import annotated, gang, member
from tests.properties import medley_promises, promises
from tests.queue_builders import into, queue, queued
from tests.reference.cluster import name
from tests.reference.supplies import LOCAL
from tests.support.gangs import bound, started
from tests.support.objects import namespace
from tests.support.rig import Rig
from tests.support.volumes import complete_bindings

# For those that do nothing without.
ARGS = {
    "PodCaps": {"maxPods": 4, "maxStarting": 2},
    "EvictionCost": {"pointsPerVictim": 1},
    "Reservations": {"plainPods": True},
    "Expression": {"scores": [{"name": "roomy", "expression": "node.free.cpu"}]},
}
PAIRS = [
    (preset, plugin)
    for preset in PRESETS
    for plugin in OPTIONAL
    if plugin in ARGS or plugin not in PRESETS[preset].enabled
]


def run(rig, *objects):
    """Until all that can has started, and the victims have gone."""
    rig.add(*objects)
    known = None
    while known != (known := len(rig.server.changes)):
        complete_bindings(rig)
        for each, host in rig.server.cluster.placed():
            if "startTime" not in each.get("status", {}):
                rig.server.patch_status(each, started({"spec": {}}, name(host), rig.now)["status"])
        rig.finish_terminating()
        rig.wait(10)
    for action in rig.actions:
        promises.check_nothing_crashed(action)


def cluster():
    yield from (namespace("default"), build.device_class(), build.storage_class(LOCAL))
    yield from (queue("owner", guaranteed={"cpu": "2"}), queue("guest", max={"cpu": "7"}))
    for each in "ab":
        yield node(each, "4", labels={ZONE: each})
        yield build.volume(each, of_class=LOCAL, on=each)
        yield build.resource_slice(each, each, 1)


def equipped_gang():
    for each in ("train-0", "train-1"):
        needs = {"volumes": build.mounting(each), "resourceClaims": build.claiming(each)}
        yield from (build.volume_claim(each, of_class=LOCAL), build.resource_claim(each))
        yield into("owner", member(each, "train", 2, **needs))


def check_mixed_workload(settings):
    """No score has a say in what is expected."""
    rig = Rig(*cluster(), settings=settings)
    run(rig, annotated(into("guest", pod("near", priority=5)), near_nodes="b"))
    assert rig.node_of("near") == "b", "a hint is ignored"

    run(rig, *queued("guest", 7))
    assert len(bound(rig)) == 7, "a max is not met exactly"
    rig.delete(*(p for p in rig.server.cluster.all("Pod") if name(p) not in bound(rig)))

    run(rig, *equipped_gang())
    assert sorted(bound(rig, "train").values()) == ["a", "b"], "a gang does not start"
    for each in bound(rig, "train"):
        medley_promises.check_has_its_claims(rig.server.cluster, rig.pod(each))
    assert len(rig.sent(Evict)) == 1, "a reclaim is not of one borrower"

    run(rig, *gang("vast", 3, "3", priority=1), into("guest", pod("urgent", priority=9)))
    rig.wait(40)
    assert (bool(rig.node_of("urgent")), bound(rig, "vast")) == (True, {})
    assert [each[:5] for each in rig.names(Evict)] == ["guest"] * 2, "a needless eviction"


def settings_with(preset, plugin):
    config = enabling(plugin, **ARGS.get(plugin, {}))
    return load_config(json.dumps(config), preset=preset).settings


@pytest.mark.parametrize(("preset", "plugin"), PAIRS)
def test_a_preset_works_with_an_optional_plugin(preset, plugin):
    check_mixed_workload(settings_with(preset, plugin))


@pytest.mark.parametrize(
    ("owner", "method", "broken", "complaint"),
    [
        (JobSpread, "key", lambda *_: 1 / 0, "a plugin crashed"),
        (Queues, "filter", lambda *_: (), "a max is not met"),
        (DynamicResources, "reserve", lambda *_: None, "away from its claim"),
    ],
)
def test_a_broken_plugin_is_caught(monkeypatch, owner, method, broken, complaint):
    monkeypatch.setattr(owner, method, broken)
    with pytest.raises(AssertionError, match=complaint):
        check_mixed_workload(settings_with("default", "JobSpread"))
