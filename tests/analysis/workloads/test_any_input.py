"""Whatever stands in a manifest or a snapshot, the outcome is pods or a BerthError."""

import copy
import datetime
from collections import Counter

import msgspec
import pytest
import yaml

from scheduler.analysis.workloads import controllers_of, workload_in
from scheduler.analysis.workloads.shapes import WORKLOADS
from scheduler.analysis.world import World
from scheduler.model.errors import BerthError
from scheduler.model.node import parse_node
from scheduler.model.snapshot import key_of
from tests.analysis.workloads.manifests import VARIED, admitted, controller, parsed, snapshot_of
from tests.builders import node
from tests.claim_builders import volume, volume_claim
from tests.generate import pods, vocabulary
from tests.generate.dice import Dice
from tests.properties.seeds import seeds

BODIES = [
    *yaml.safe_load_all(VARIED.read_text()),
    *(controller("CronJob"), volume("disk"), volume_claim("data", volumeName="disk")),
]
NODE = parse_node(msgspec.json.encode(node("a", labels={"pool": "a"})))
JSON = [None, True, -1, 0, 1.5, 2**70, "", "x", "\x1b", "9" * 5000, [], [None], [[]], ["x"], [{}]]
JSON += [{}, {"x": None}, {"x": {}}, {"name": 1}]
NOT_JSON = [float("nan"), float("inf"), 10**5000, "\ud800", {1: 2}, datetime.date.min, b"x"]


def slots(value):
    names = range(len(value)) if isinstance(value, list) else value
    for name in names if isinstance(value, dict | list) else ():
        yield value, name
        yield from slots(value[name])


def damaged(dice, body, junk):
    body = copy.deepcopy(body)
    holder, name = dice.choice(list(slots(body)))
    if dice.chance(0.2):
        del holder[name]
    else:
        holder[name] = copy.deepcopy(dice.choice(junk))
    return body


def use(workload):
    parsed(workload.replica_for(NODE) or workload.replica(1))


@pytest.mark.parametrize("seed", seeds(2))
def test_a_damaged_manifest(seed):
    dice, outcomes = Dice(seed), Counter()
    others = [body for body in BODIES if body["kind"] not in (*WORKLOADS, "Node")]
    for _ in range(200):
        victim, workload = dice.choice(BODIES), dice.choice(BODIES[11:-2])
        bodies = [*others, *([workload] if victim in others else [victim])]
        bodies = [damaged(dice, b, JSON + NOT_JSON) if b is victim else b for b in bodies]
        try:
            result = admitted(*bodies)
        except BerthError:
            outcomes["refused"] += 1
            continue
        World(snapshot_of(*result.objects, *(o for w in result.workloads for o in w.owners)))
        for each in result.workloads:
            use(each)
        outcomes["admitted"] += 1
    assert min(outcomes["refused"], outcomes["admitted"]) > 20


@pytest.mark.parametrize("seed", seeds(2))
def test_a_damaged_snapshot(seed):
    dice, outcomes, sound = Dice(seed), Counter(), admitted(*BODIES)
    for _ in range(200):
        workload = dice.choice(sound.workloads)
        pod = workload.replica(0).pod
        documents = [*sound.objects, *workload.owners, pod]
        victim = dice.choice([*documents, *[*workload.owners, pod] * 5])
        snapshot = snapshot_of(*documents)
        json = msgspec.json.encode(damaged(dice, victim, JSON))
        snapshot.of(victim["kind"])[key_of(victim)] = json
        for kind, key in ((workload.kind, workload.key), ("Pod", key_of(pod))):
            try:
                controllers_of(snapshot, kind, key)
                use(workload_in(snapshot, kind, key))
                outcomes["used"] += 1
            except BerthError:
                outcomes["refused"] += 1
    assert min(outcomes["refused"], outcomes["used"]) > 20


@pytest.mark.parametrize("seed", seeds(2))
def test_no_pod_is_refused_that_the_real_server_accepts(seed):
    """The differential test creates these very pods."""
    dice = Dice(seed)
    drawn = [pods.pod(dice, ["node-0", "node-1"], "berth") for _ in range(150)]
    assert len(admitted(*vocabulary.admission_objects(), *drawn).workloads) == 150
