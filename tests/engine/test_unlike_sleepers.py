"""Many waiting pods that all differ: a change is put only to those that it could help."""

import pytest

from scheduler.engine.actions import Bind
from scheduler.engine.wake import WakeRule
from scheduler.state.matching import PodMatcher
from tests.builders import HOSTNAME, ZONE, anti_affinity, node, pod
from tests.support.objects import namespace, running, service
from tests.support.rig import Rig
from tests.support.work import count_calls

CROWD = 80
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def app(index):
    return {"app": f"app-{index}"}


def lonely(index):
    toward = anti_affinity(app(index), ZONE)["podAntiAffinity"]
    return [pod(f"p-{index}", "1m", affinity={"podAffinity": toward})]


def shy(index):
    waiting = pod(f"p-{index}", "1m", affinity=anti_affinity(app(index), ZONE))
    return [running(f"r-{index}", "a", "1m", labels=app(index)), waiting]


def unwelcome(index):
    resident = running(f"r-{index}", "a", "1m", affinity=anti_affinity(app(index), ZONE))
    return [resident, pod(f"p-{index}", "1m", labels=app(index))]


def skewed(index):
    rule = {"maxSkew": 1, "minDomains": 2, "topologyKey": ZONE}
    rule |= {"whenUnsatisfiable": "DoNotSchedule", "labelSelector": {"matchLabels": app(index)}}
    waiting = pod(f"p-{index}", "1m", labels=app(index), topologySpreadConstraints=[rule])
    return [running(f"r-{index}", "a", "1m", labels=app(index)), waiting]


def large(index):
    return [pod(f"p-{index}", f"{3900 - index}m")]


def crowded(objects_of):
    rig = Rig(node("a", labels={ZONE: "east"}), node("b", labels={ZONE: "east"}))
    rig.add(running("on-a", "a"), running("on-b", "b"))
    rig.add(*(each for index in range(CROWD) for each in objects_of(index)))
    assert rig.names(Bind) == []
    rig.tried.clear()
    return rig


@pytest.mark.parametrize("objects_of", [lonely, shy, unwelcome, skewed, large])
def test_other_pods_are_put_to_none_and_other_changes_cost_no_attempt(monkeypatch, objects_of):
    rig = crowded(objects_of)
    asked = count_calls(monkeypatch, WakeRule, "wakes")
    rig.add(running("other", "b", "100m", labels={"app": "other"}))
    rig.delete(pod("other"))
    assert asked == []
    rig.patch(node("b"), metadata={"labels": {"disk": "ssd"}})
    rig.patch(node("b"), spec={"taints": [{"key": "spot", "effect": "PreferNoSchedule"}]})
    rig.add(namespace("lab"), service("web", app(1)))
    assert rig.attempts == 0


@pytest.mark.parametrize("objects_of", [shy, unwelcome, skewed])
def test_a_pod_that_goes_wakes_the_one_that_it_kept_out(monkeypatch, objects_of):
    rig = crowded(objects_of)
    asked = count_calls(monkeypatch, WakeRule, "wakes")
    rig.delete(pod("r-7"))
    assert (rig.names(Bind), rig.attempts) == (["p-7"], 1)
    assert len(asked) <= 3


@pytest.mark.parametrize("objects_of", [shy, unwelcome, skewed])
def test_a_node_that_moves_to_another_zone_takes_them(objects_of):
    rig = crowded(objects_of)
    rig.patch(node("b"), metadata={"labels": {ZONE: "west"}})
    assert len(rig.names(Bind)) == CROWD


def test_the_zone_opens_when_the_node_of_the_pods_in_the_way_goes():
    rig = crowded(shy)
    rig.delete(node("a"))
    assert len(rig.names(Bind)) == CROWD


@pytest.mark.parametrize(
    "patch",
    [
        {"metadata": {"labels": {"pool": "other"}}},
        {"spec": {"taints": [{"key": "spot", "effect": "NoSchedule"}]}},
    ],
)
def test_spread_lets_a_pod_in_once_the_empty_zone_no_longer_counts(patch):
    rule = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"}
    rule |= {"nodeTaintsPolicy": "Honor", "labelSelector": {"matchLabels": app(0)}}
    pool = {"pool": "web"}
    rig = Rig(node("a", labels={ZONE: "a", **pool}), node("b", "0", labels={ZONE: "b", **pool}))
    rig.add(running("first", "a", labels=app(0)))
    rig.add(pod("second", labels=app(0), nodeSelector=pool, topologySpreadConstraints=[rule]))
    assert rig.node_of("second") is None
    rig.patch(node("b"), **patch)
    assert rig.node_of("second") == "a"


def test_room_outside_their_full_pool_is_put_to_none(monkeypatch):
    pool = {"pool": "gpu"}
    rig = Rig(node("a", labels=pool), node("b"), running("big", "a", "4"), running("other", "b"))
    rig.add(*(pod(f"p-{i}", f"{2100 + i}m", nodeSelector=pool) for i in range(CROWD)))
    asked = count_calls(monkeypatch, WakeRule, "wakes")
    rig.delete(pod("other"))
    assert asked == []
    rig.delete(pod("big"))
    assert rig.names(Bind) == ["p-0"]


def test_a_node_that_joins_their_pool_while_full_takes_one_once_it_empties():
    pool = {"pool": "gpu"}
    rig = Rig(node("a", labels=pool), node("b"), running("x", "a", "4"), running("y", "b", "4"))
    rig.add(*(pod(f"p-{i}", f"{2100 + i}m", nodeSelector=pool) for i in range(5)))
    rig.patch(node("b"), metadata={"labels": pool})
    rig.delete(pod("y"))
    assert rig.node_of("p-0") == "b"


def test_many_slots_at_once_cost_one_attempt_each():
    names = [f"n-{index}" for index in range(40)]
    rig = Rig(*map(node, names), *(running(name, name, "4") for name in names))
    rig.add(*(each for index in range(CROWD) for each in large(index)))
    rig.tried.clear()
    rig.delete(*map(pod, names))
    assert rig.attempts == len(rig.names(Bind)) == len(names)


def test_the_terms_of_many_tenants_that_keep_all_others_away_are_judged_together(monkeypatch):
    def tenant(index):
        others = [
            {"key": "app", "operator": "Exists"},
            {"key": "app", "operator": "NotIn", "values": [f"app-{index}"]},
        ]
        term = {"labelSelector": {"matchExpressions": others}, "topologyKey": HOSTNAME}
        return {"labels": app(index), "affinity": {"podAntiAffinity": {REQUIRED: [term]}}}

    rig = Rig(*(node(f"n-{index}") for index in range(CROWD)))
    rig.add(*(running(f"r-{index}", f"n-{index}", **tenant(index)) for index in range(CROWD)))
    looks = count_calls(monkeypatch, PodMatcher, "matches")
    assert rig.preview(pod("guest", labels=app(7))).feasible == ["n-7"]
    assert len(looks) == 1
