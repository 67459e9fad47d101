"""One odd pod or node never stops the loop or harms another pod."""

from dataclasses import dataclass, replace

import pytest

from scheduler.engine.actions import Evict
from scheduler.framework.plugin import Plugin
from tests.builders import HOSTNAME, anti_affinity, node, pod
from tests.support.objects import running
from tests.support.rig import Rig, settings_of

HUGE = "9223372036854775807"
BAD_SELECTOR = {"matchExpressions": [{"key": "app", "operator": "Near", "values": ["web"]}]}
SPREAD = {"maxSkew": 1, "topologyKey": HOSTNAME, "whenUnsatisfiable": "DoNotSchedule"}
ODD = {
    "huge cpu": {"cpu": HUGE},
    "huge exponent": {"extra": {"memory": "1e400"}},
    "unreadable quantity": {"cpu": "plenty"},
    "unknown affinity field": {"affinity": {"rackAffinity": {}}},
    "unknown toleration field": {"tolerations": [{"operator": "Exists", "until": "noon"}]},
    "invalid affinity selector": {"affinity": anti_affinity({}, labelSelector=BAD_SELECTOR)},
    "invalid spread selector": {
        "topologySpreadConstraints": [SPREAD | {"labelSelector": BAD_SELECTOR}]
    },
}


@pytest.mark.parametrize("fields", ODD.values(), ids=ODD)
def test_an_odd_pod_waits_with_a_reason_and_evicts_nobody(fields):
    rig = Rig(node("a"), running("low", "a"), pod("odd", priority=9, **fields), pod("web"))
    rig.wait(60)
    assert (rig.node_of("odd"), rig.node_of("web"), rig.sent(Evict)) == (None, "a", [])
    assert rig.message_of("odd")


@pytest.mark.parametrize("fields", ODD.values(), ids=ODD)
def test_odd_placed_pods_leave_other_nodes_alone_and_no_trace_on_their_own(fields):
    odd = [running(f"odd-{i}", "a", **fields) for i in range(3)]
    rig = Rig(node("a"), node("b"), *odd)
    assert "b" in rig.preview(pod("web", labels={"app": "web"})).feasible
    rig.delete(*odd)
    assert rig.preview(pod("web")) == Rig(node("a"), node("b")).preview(pod("web"))


def test_huge_placed_pods_do_not_add_up_to_free_room():
    rig = Rig(node("a"), *(running(f"huge-{i}", "a", HUGE) for i in range(100)), pod("web"))
    assert "Insufficient cpu" in rig.message_of("web")


def test_a_huge_node_scores_within_range():
    rig = Rig(node("huge", cpu=HUGE, memory=HUGE), node("a"))
    scores = rig.preview(pod("web", "2", extra={"memory": "8Gi"})).scores["NodeResourcesFit"]
    assert scores == {"huge": 99, "a": 50}


def test_unknown_fields_that_cannot_change_a_decision_are_skipped():
    assert Rig(node("a", colour="red"), pod("web", colour="blue")).node_of("web") == "a"


def test_a_node_without_a_status_takes_no_pods():
    rig = Rig(node("bare") | {"status": {}}, node("a"))
    assert rig.preview(pod("web", "0")).feasible == ["a"]


def test_a_pod_on_a_missing_node_counts_once_that_node_comes():
    stray = running("stray", "late", "4", affinity=anti_affinity({"app": "web"}))
    rig = Rig(stray, node("a"), pod("web", "4", labels={"app": "web"}))
    assert rig.node_of("web") == "a"
    rig.add(node("late"), pod("second"))
    assert rig.message_of("second").startswith("0/2 nodes are available: 2 Insufficient cpu.")


@dataclass(frozen=True)
class Brittle(Plugin):
    def key(self, pod, cluster, now):
        return pod.name

    def filter(self, key, rows):
        if key == "odd":
            raise KeyError(key)
        return ()


@pytest.mark.parametrize("nodes_come_first", [True, False])
def test_a_plugin_that_raises_fails_only_that_pod(nodes_come_first):
    settings = settings_of()
    [profile] = settings.profiles
    brittle = replace(profile, filters=(*profile.filters, Brittle()))
    rig = Rig(settings=replace(settings, profiles=(brittle,)))
    batches = [[node("a")], [pod("odd"), pod("web")]]
    for batch in batches if nodes_come_first else reversed(batches):
        rig.add(*batch)
    rig.wait(10)
    assert rig.message_of("odd") == "Berth cannot schedule this pod: KeyError: 'odd'"
    assert rig.node_of("web") == "a"
