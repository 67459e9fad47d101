"""Explanations of random pods, judged by the slow reference and not by the engine."""

from collections import Counter

import jsonpatch
import pytest

from scheduler.analysis.explain import explain_pod
from tests.generate import configs, owned_claims
from tests.generate.dice import Dice
from tests.generate.history import History
from tests.properties.seeds import seeds
from tests.reference import plugins
from tests.reference.cluster import Cluster, key, name, nominated_node
from tests.reference.decision import decide
from tests.reference.requests import requests
from tests.support.explaining import lesser_variants, world_of
from tests.support.store import Store

PODS_PER_SEED = 12
# A rule that two filters share is listed once.
SPEAK_FOR_ANOTHER = {"VolumeZone", "VolumeBinding"}
UNITS = {"cpu": 1, "memory": 2**20, "ephemeral-storage": 2**20, "hugepages-2Mi": 2**21}


def cases(seed):
    """(cluster, configuration, pod, the node asked about or None)"""
    dice, store = Dice(seed), Store()
    config, history = configs.config(dice), History(dice, store)
    history.begin()
    for _ in range(PODS_PER_SEED):
        for _ in range(3):
            history.change()
        pod = owned_claims.create_with_pod(store, history.next_pod())
        asked = name(dice.choice(store.cluster.all("Node"))) if dice.chance(0.4) else None
        yield store.cluster, config, pod, asked
        owned_claims.delete(store, pod)
        store.delete(pod)


def changed(cluster, changes):
    cluster = Cluster(cluster.objects())
    for change in changes:
        if change.action == "create":
            assert cluster.get(change.kind, change.key) is None
            cluster.put(change.body)
        elif change.action == "delete":
            cluster.remove(cluster.get(change.kind, change.key))
        else:
            cluster.put(jsonpatch.apply_patch(cluster.get(change.kind, change.key), change.body))
    return cluster


def fitting(cluster, config, pod, asked):
    feasible = decide(cluster, config, cluster.get("Pod", key(pod)), max_orders=1).feasible
    return feasible if asked is None else feasible & {asked}


def check_fixes(seed):
    """The levers of the fixes that were checked."""
    levers = Counter()
    for cluster, config, pod, asked in cases(seed):
        world = world_of(*cluster.objects(), config=config)
        found = explain_pod(world, key(pod), asked)
        variants = lesser_variants(world, key(pod), asked) if found.fixes else []
        for fix, lesser in zip(found.fixes, variants, strict=True):
            fixed = changed(cluster, fix.changes)
            assert fix.node in fitting(fixed, config, pod, asked), fix
            assert len(lesser) == len(fix.steps)
            for lever, changes in lesser:
                almost = changed(cluster, changes)
                assert not fitting(almost, config, pod, asked), (fix, lever)
                kind = lever if isinstance(lever, str) else lever[0]
                levers[kind] += 1
                if kind == "lower":
                    low, high = (requests(c.get("Pod", key(pod))) for c in (fixed, almost))
                    assert 0 < high[lever[1]] - low[lever[1]] <= UNITS.get(lever[1], 1), fix
        assert explain_pod(world, key(pod), asked) == found, "a rehearsal left a trace"
    return levers


def test_each_fix_makes_the_pod_fit_and_one_unit_less_does_not():
    levers = sum(map(check_fixes, seeds(16)), Counter())
    expected = {"lower", "tolerate", "untaint", "uncordon", "add node", "remove"}
    assert set(levers) >= expected | {"unselect", "allow", "drop", "soften", "maxSkew"}


@pytest.mark.parametrize("seed", seeds(8))
def test_each_node_is_listed_under_every_filter_that_refuses_it(seed):
    for cluster, config, pod, _ in cases(seed):
        found = explain_pod(world_of(*cluster.objects(), config=config), key(pod))
        decision = decide(cluster, config, pod, max_orders=1)
        attempt = decision.attempt
        if decision.failed or plugins.rejection(attempt):
            assert found.state == "blocked"
            continue
        assert found.fitting_count == len(decision.feasible)
        listed = {node: group for group in found.groups for node in group.nodes}
        assert set(listed) == set(map(name, attempt.nodes)) - decision.feasible
        for node in (each for each in attempt.nodes if name(each) in listed):
            filters = attempt.profile.filters
            refusing = {each for each in filters if plugins.FILTERS[each](attempt, node)}
            blamed = {rule.plugin for rule in listed[name(node)].rules}
            assert refusing - SPEAK_FOR_ANOTHER <= blamed
            if name(node) not in map(nominated_node, cluster.all("Pod")):
                assert blamed <= refusing | SPEAK_FOR_ANOTHER
        if decision.scores:
            assert found.node in decision.best_nodes()
            for ranked in found.ranking:
                expected = sum(by_node[ranked.node] for by_node in decision.scores.values())
                best = sum(by_node[found.node] for by_node in decision.scores.values())
                assert found.ranking[0].total - ranked.total == best - expected
        elif not decision.feasible:
            assert found.preemption.helps == bool(decision.evictions)
            assert found.state == ("preempts" if decision.evictions else "blocked")
