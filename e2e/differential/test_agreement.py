"""Berth decides as the real kube-scheduler does."""

import copy
from dataclasses import replace

import pytest

from e2e.differential.cases import (
    WEB,
    ask_both,
    nominee,
    panel_for,
    plain,
    priority,
    spread,
    store_with,
)
from e2e.differential.coverage import Coverage
from e2e.differential.judge import Ruling, judge
from e2e.differential.rounds import play_round
from tests import claim_builders as build
from tests.builders import ZONE, configuration, node, pod

pytestmark = pytest.mark.newest


def test_the_engine_agrees_on_random_clusters_that_use_every_rule(cluster):
    coverage = Coverage()
    for seed in range(4):
        play_round(cluster, f"engine/{seed}", 70, coverage)
    print(coverage.table())
    assert coverage.disagreements == []
    assert coverage.shortfalls(minimum=1) == []
    assert min(coverage.grants.values()) > 0
    assert coverage.outcomes.keys() >= {"bound", "refused", "preempted"}


@pytest.mark.parametrize("command", ["run", "extender"])
def test_a_running_berth_agrees_on_random_clusters(cluster, command):
    coverage = Coverage()
    for seed in range(2):
        play_round(cluster, f"live/{seed}", 40, coverage, live=command)
    print(coverage.table())
    assert coverage.disagreements == []
    assert coverage.outcomes.keys() >= {"bound", "refused", "preempted"}


@pytest.mark.parametrize(
    ("plugins", "live", "objection"),
    [
        ({"score": {"enabled": [{"name": "NodeResourcesFit", "weight": 2}]}}, None, "Fit score:"),
        ({"filter": {"disabled": [{"name": "TaintToleration"}]}}, None, "refusal:"),
        ({"score": {"disabled": [{"name": "*"}]}}, "extender", "node: node-"),
    ],
    ids=["a changed weight", "a missing filter", "an extender without scores"],
)
def test_the_comparison_catches(cluster, plugins, live, objection):
    def tamper(config):
        changed = copy.deepcopy(config)
        for profile in changed["profiles"]:
            profile["plugins"] = profile.get("plugins", {}) | plugins
        return changed

    def is_caught(seed):
        coverage = Coverage()
        play_round(cluster, f"tampered/{seed}", 15, coverage, live=live, tamper=tamper)
        return any("Berth against" in each and objection in each for each in coverage.disagreements)

    assert any(map(is_caught, range(10)))


def test_the_comparison_catches_a_wrong_victim(cluster):
    lower, higher = (pod(f"of-{n}", nodeName="a", **priority(n)) for n in (0, 5))
    store = store_with(cluster, node("a", cpu="2"), lower, higher)
    with panel_for(store) as panel:
        verdict, stored = panel.ask(pod("incoming", **priority(100)))
        right = panel.mirror.answer(stored)
    wrong = replace(right, victims=frozenset(["default/of-5"]))

    assert judge(store.cluster, configuration(), stored, verdict, right) == Ruling()
    (objection,) = judge(store.cluster, configuration(), stored, verdict, wrong).objections
    assert "victims:" in objection


def test_the_comparison_catches_a_wrong_volume_or_device(cluster):
    volumes = [build.volume("small", "1Gi"), build.volume("large", "2Gi")]
    storage = [build.storage_class(), *volumes, build.volume_claim("data")]
    devices = [build.device_class(), build.resource_slice("a", "a", 2), build.resource_claim("gpu")]
    store = store_with(cluster, node("a"), *storage, *devices)
    incoming = pod("incoming", volumes=build.mounting("data"), resourceClaims=build.claiming("gpu"))
    with panel_for(store) as panel:
        verdict, stored = panel.ask(incoming)
        right = panel.mirror.answer(stored)

    assert right.grants == verdict.answer.grants
    assert judge(store.cluster, configuration(), stored, verdict, right) == Ruling()
    for swap in ({"small": "large"}, {"gpu-0": "gpu-1"}):
        facts = frozenset(tuple(swap.get(part, part) for part in fact) for fact in right.grants)
        wrong = replace(right, grants=facts)
        (objection,) = judge(store.cluster, configuration(), stored, verdict, wrong).objections
        assert "grants:" in objection


def test_a_replication_controller_overrides_a_service_in_default_spreading(cluster):
    old = {"app": "old"}
    template = {"metadata": {"labels": old}, "spec": pod("template")["spec"]}
    objects = [
        node("a"),
        node("b"),
        pod("of-the-controller", labels=old, nodeName="a"),
        pod("of-the-service", labels=WEB, nodeName="b"),
        plain("Service", "web", {"selector": WEB, "clusterIP": "None"}),
        plain("ReplicationController", "old", {"selector": old, "template": template}),
    ]
    incoming = pod("incoming", labels=WEB)
    owner = {"apiVersion": "v1", "kind": "ReplicationController", "name": "old", "uid": "1"}
    incoming["metadata"]["ownerReferences"] = [owner | {"controller": True}]

    theirs, ours = ask_both(cluster, objects, incoming)

    assert theirs.node == ours.node == "b"
    assert theirs.scores["PodTopologySpread"] == ours.scores["PodTopologySpread"]


def test_a_reason_that_two_constraints_give_counts_the_nodes_of_both(cluster):
    objects = [
        node("no-zone", labels={"rack": "1"}),
        node("no-rack", labels={ZONE: "east"}),
        node("cordoned", unschedulable=True),
        nominee("nominee", "cordoned", labels=WEB),
    ]
    incoming = pod("incoming", topologySpreadConstraints=[spread(ZONE), spread("rack")])

    theirs, ours = ask_both(cluster, objects, incoming)

    assert "2 node(s) didn't match pod topology spread constraints (missing" in theirs.refusal
    assert ours.refusal == theirs.refusal
