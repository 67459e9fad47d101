"""A user's plugin in each form, loaded as --plugin does and run in the harness."""

from pathlib import Path

import pytest

from scheduler.adapters.plugin_sources import find_plugins
from scheduler.config.load import load_config
from scheduler.config.plugin_args import args_of
from scheduler.model.errors import BerthError
from scheduler.testing import Harness, Outcome, node, pod
from tests.compatibility import SAMPLES, sample

FOLDER = SAMPLES / "plugins"
RED = {"labels": {"team": "red"}, "namespace": "lab"}


@pytest.fixture(scope="module")
def catalogue():
    return find_plugins([str(path) for path in sorted(FOLDER.glob("*.py"))])


@pytest.fixture(scope="module")
def plugins(catalogue):
    config = load_config((FOLDER / "configuration.yaml").read_text(), catalogue=catalogue)
    loaded = config.resolved_profiles[0].plugins
    return {name: loaded[name].inner for name in catalogue.loaded}


def test_args_of_each_type(plugins):
    given = sample("plugins/configuration.yaml")["profiles"][0]["pluginConfig"]
    assert [args_of(plugins[each["name"]]) for each in given] == [each["args"] for each in given]
    columns = plugins["ByColumns"]
    assert (columns.table, columns.ports) == (Path("tables/prices.json"), frozenset({80, 443}))


def test_a_plugin_checks_its_args(catalogue):
    text = (FOLDER / "configuration.yaml").read_text().replace("maxPods: 2", "maxPods: 0")
    with pytest.raises(BerthError, match=r"args\.maxPods: must be positive"):
        load_config(text, catalogue=catalogue)


def test_one_node_at_a_time(plugins):
    zones = {"a": "east", "b": "east", "c": "east", "full": "west", "urgent": "n", "busy": "n"}
    harness = Harness(
        plugins["ByNode"],
        *(node(name, labels={"zone": zone}) for name, zone in zones.items()),
        node("closed", annotations={"closed": ""}),
        *(pod(name, node="full", **RED) for name in "xy"),
        pod("first", node="urgent", priority=1),
        pod("large", node="busy", cpu="2"),
    )
    assert harness.schedule(pod("p", **RED)) == Outcome(
        node="b",
        message="",
        refused={
            "closed": "node(s) were closed, with 2 of the team placed",
            "full": "node(s) were in a full zone",
            "urgent": "node(s) in n ran urgent pods",
            "busy": "node(s) were half full",
        },
        scores={"a": 0, "b": 100, "c": 50},
    )
    held = harness.schedule(pod("q", annotations={"held": ""}, created=100), now=160)
    assert held.node is None
    assert "ByNode holds default/q with app, 60 s old" in held.message


def test_columns(plugins):
    ssd = [node(name, labels={"disk": "ssd"}) for name in ("empty", "half", "taken")]
    placed = pod("other", node="half", cpu="2"), pod("mate", node="taken", **RED)
    harness = Harness(plugins["ByColumns"], *ssd, node("slow"), *placed)
    assert harness.schedule(pod("p", **RED)) == Outcome(
        node="empty",
        message="",
        refused={"slow": "node(s) had another disk", "taken": "node(s) had the team"},
        scores={"empty": 50, "half": 25},
    )
    harness.remove(*ssd[:2])
    assert harness.schedule(pod("q", priority=1, **RED)).victims == ("mate",)


def test_a_queue_order(plugins):
    pods = pod("small", memory="1Gi"), pod("large", memory="2Gi"), pod("urgent", priority=1)
    assert Harness(plugins["LargestFirst"]).order(*pods) == ["urgent", "large", "small"]
