"""Whatever one object holds, the engine goes on, and schedules another tenant's pod."""

import json
import re
from functools import cache
from pathlib import Path

import scheduler
from scheduler.adapters.objects.identity import UNREADABLE
from scheduler.config.load import load_config
from scheduler.config.presets import PRESETS
from scheduler.engine.actions import Report
from scheduler.model.snapshot import DECIDING
from tests.builders import node, pod
from tests.fuzz import cluster, mutating
from tests.fuzz.target import RAISED, RefusedError, Target
from tests.fuzz.targets.values import DURATIONS, IMAGES, SELECTORS
from tests.support.objects import namespace
from tests.support.rig import Rig
from tests.support.watches import parse

_NAME = re.compile(r'"((?:[a-z0-9-]+\.)+(?:dev|io|sh|org)/[a-zA-Z][-.\w]+)"')
_VALUES = (
    *(DURATIONS, SELECTORS, IMAGES),
    ("2", "1", "true", "job", "team", "a,b", "n1, node/n2", "pods=1s,nodes=10s,rack=0"),
    (cluster.RACK, f"{cluster.HOSTNAME},{cluster.ZONE}", "a__b", "cpu=1,memory=1Gi"),
)


@cache
def known_names():
    """Of annotations and labels, from the source, so that a new one is fuzzed from the start."""
    files = Path(scheduler.__file__).parent.rglob("*.py")
    return sorted({name for file in files for name in _NAME.findall(file.read_text())})


@cache
def _settings(preset):
    return load_config(None, preset=preset).settings


def _case(dice, change):
    objects = json.loads(json.dumps([*cluster.base(), *dice.choice(cluster.scenes())]))
    change(dice, objects)
    return json.dumps({"preset": dice.choice(list(PRESETS)), "objects": objects}).encode()


def _annotate(dice, objects):
    pods = [each for each in objects if each["kind"] == "Pod"]
    metadata = dice.choice(dice.choice((objects, pods, pods[-1:])))["metadata"]
    own = [name for name in known_names() if name.startswith("berth.dev/")]
    for _ in range(dice.randint(1, 4)):
        given = metadata.setdefault(dice.choice(("annotations", "annotations", "labels")), {})
        name = dice.choice(dice.choice((known_names(), own, [*given] or own)))
        seeds = [given[name][:100]] if name in given else dice.choice(_VALUES)
        given[name] = mutating.text(dice, seeds) if dice.random() < 0.8 else dice.choice(seeds)


def _change_fields(dice, objects):
    chosen = dice.choice(objects)
    identity = {key: chosen["metadata"].get(key) for key in ("name", "namespace")}
    changed = mutating.fields(dice, chosen, keeps_types=True)
    changed["metadata"] = changed.get("metadata", {}) | identity
    objects[objects.index(chosen)] = changed | {"kind": chosen["kind"]}


def _widen_a_pod(dice, objects):
    pods = [each for each in objects if each["kind"] == "Pod"]
    mutating.widen(dice, dice.choice(pods[-2:]), 3000)
    objects += [node(f"small-{n}", "100m") for n in range(200)]


def schedule_beside(rig, objects):
    """The bystander has a node of its own, which no other pod tolerates."""
    rig.add(*objects)
    rig.wait(20)
    rig.finish_terminating()
    own = {"key": "bystander", "effect": "NoSchedule"}
    rig.add(
        namespace("bystander"),
        node("spare", "64", taints=[own]),
        pod("bystander", namespace="bystander", tolerations=[own]),
    )
    assert rig.node_of("bystander"), rig.message_of("bystander")
    for report in rig.sent(Report):
        assert not RAISED.search(report.message), report.message
        assert len(report.message) < 32_768


def survives(data):
    case = json.loads(data)
    schedule_beside(Rig(settings=_settings(case["preset"])), case["objects"])


def survives_if_readable(data):
    for each in json.loads(data)["objects"]:
        try:
            parse(each)
        except ValueError as error:  # a watch skips such an object
            raise RefusedError(error) from None
    survives(data)


def _any_object(dice):
    chosen = dice.choice(dice.choice([cluster.base(), *cluster.scenes()]))
    return f"{chosen['kind']}\n".encode() + mutating.json_bytes(dice, chosen)


def decodes(data):
    kind, _, text = data.partition(b"\n")
    try:
        DECIDING[kind.decode()].parser(annotations=True)(text)
    except UNREADABLE as error:
        raise RefusedError(error) from None


TARGETS = {
    "kinds": Target(_any_object, decodes, (RefusedError,), 500),
    "annotations": Target(lambda dice: _case(dice, _annotate), survives, (), 60),
    "wide-pods": Target(lambda dice: _case(dice, _widen_a_pod), survives, (), 2),
    "objects": Target(
        lambda dice: _case(dice, _change_fields), survives_if_readable, (RefusedError,), 60
    ),
}
