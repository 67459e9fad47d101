"""No simulation overfills a node, by the reference's arithmetic on its input and its result."""

import csv
import re
from collections import Counter

import pytest

from scheduler.analysis.simulation import simulate
from scheduler.plugins.node_resources import NodeResourcesFit
from tests import builders
from tests.generate.simulations import random_case
from tests.properties.seeds import seeds
from tests.reference.cluster import key, name
from tests.reference.requests import allocatable, requests
from tests.support.rig import settings_of
from tests.support.simulation import scenario_of, snapshot_of

CHECKED = ("cpu", "memory", "ephemeral-storage", "pods")  # profiles may ignore the others


def overfilled(seed):
    """The nodes that a pod was added to, and that then held more than they have."""
    case = random_case(seed)
    snapshot = snapshot_of(*case.cluster)
    steps = {"add": case.add, "lose_zones": case.lose_zones, "drain": case.drain}
    scenario = scenario_of(snapshot, case.apply, case.trace, **steps)
    result = simulate(snapshot, scenario, settings_of(case.config), seed)
    assert sum(each.node is not None for each in result.placements) > 20

    residents = [each for each in case.cluster if each["kind"] == "Pod"]
    rows = csv.DictReader(case.trace.splitlines())
    jobs = [builders.pod(row["name"], row["cpu"], extra={"memory": row["memory"]}) for row in rows]
    asked = {key(each): requests(each) | {"pods": 1} for each in (*residents, *case.apply, *jobs)}
    room = {name(each): allocatable(each) for each in case.cluster if each["kind"] == "Node"}
    # A StatefulSet's pod keeps its name, so it is the first eviction that counts.
    left = {e.pod: e.at + 30 * (e.cause != "zoneLost") for e in reversed(result.evictions)}
    stays = [(key(p), p["spec"].get("nodeName"), -1, left.get(key(p))) for p in residents]
    stays += [(each.pod, each.node, each.started, each.ended) for each in result.placements]

    found = []
    for pod, node, now, _ in (each for each in stays if each[1] and each[2] >= 0):
        total = Counter()
        for other, where, started, ended in stays:
            if where == node and started <= now and (ended is None or ended > now):
                total.update(asked[original(other)])
        needs = [each for each in CHECKED if asked[original(pod)].get(each)]
        if any(total[each] > room[original(node)].get(each, 0) for each in needs):
            found.append((node, pod, now))
    return found


def original(replacement):
    return re.sub(r"(-[a-z0-9]{5})?-new\d+$", "", replacement)


@pytest.mark.parametrize("seed", seeds(12))
def test_no_node_is_overfilled(seed):
    assert overfilled(seed) == []


def test_the_check_catches_an_engine_that_overfills(monkeypatch):
    monkeypatch.setattr(NodeResourcesFit, "filter", lambda *_: ())
    assert overfilled(0)
