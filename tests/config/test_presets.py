import json
from pathlib import Path

import pytest
import yaml

from scheduler.config.describe import as_file
from scheduler.config.extending import extender_settings, upstream_configuration
from scheduler.config.load import load_config
from scheduler.config.presets import PRESETS, Preset
from scheduler.model.errors import BerthError
from tests.builders import configuration
from tests.config_text import HEADER
from tests.generate import configs
from tests.generate.dice import Dice

BALANCED = "NodeResourcesBalancedAllocation"


def load(profile="", preset="binpack"):
    return load_config(HEADER + f"profiles: [{{{profile}}}]", "f", preset=preset)


def resolved(profile="", preset="binpack"):
    return load(profile, preset).resolved_profiles[0]


@pytest.mark.parametrize("name", PRESETS)
def test_every_preset_loads_without_a_notice(name):
    assert load_config(None, preset=name).notices == ()


def test_the_default_preset_changes_nothing():
    assert load_config(None, preset="default").settings == load_config(None).settings


def test_a_preset_sets_every_profile():
    text = HEADER + "profiles: [{schedulerName: a}, {schedulerName: b}]"
    profiles = load_config(text, preset="BinPack").resolved_profiles
    assert [each.name for each in profiles] == ["a", "b"]
    for profile in profiles:
        assert profile.plugins["NodeResourcesFit"].scoring_strategy.type == "MostAllocated"
        assert profile.plugins["PodTopologySpread"].defaulting_type == "List"
        assert BALANCED not in profile.names_at("score")


@pytest.mark.parametrize("point", ["multiPoint", "score"])
def test_the_file_brings_a_score_back(point):
    profile = resolved(f"plugins: {{{point}: {{enabled: [{{name: {BALANCED}, weight: 4}}]}}}}")
    assert profile.names_at("score")[BALANCED] == 4


@pytest.mark.parametrize(
    ("args", "strategy", "resources"),
    [
        ("{ignoredResources: [a.io/b]}", "MostAllocated", ["cpu", "memory"]),
        ("{scoringStrategy: null}", "MostAllocated", ["cpu", "memory"]),
        ("{scoringStrategy: {resources: [{name: cpu}]}}", "MostAllocated", ["cpu"]),
        ("{scoringStrategy: {type: LeastAllocated}}", "LeastAllocated", ["cpu", "memory"]),
    ],
)
def test_the_files_args_win_field_by_field(args, strategy, resources):
    profile = resolved(f"pluginConfig: [{{name: NodeResourcesFit, args: {args}}}]")
    found = profile.plugins["NodeResourcesFit"].scoring_strategy
    assert (found.type, [each.name for each in found.resources]) == (strategy, resources)


def test_a_mistake_keeps_its_place_in_the_file():
    with pytest.raises(BerthError, match=r"pluginConfig\[0\].args.defaultingType: 'x' is not"):
        load("pluginConfig: [{name: PodTopologySpread, args: {defaultingType: x}}]")


def test_the_file_may_disable_what_a_preset_configures():
    config = load("plugins: {multiPoint: {disabled: [{name: PodTopologySpread}]}}")
    assert "PodTopologySpread" not in config.resolved_profiles[0].plugins
    assert config.notices == ()


def test_a_preset_enables_weighs_and_disables(monkeypatch):
    preset = Preset(enabled={"DaemonSetHeadroom": 1, "ImageLocality": 7}, disabled=("NodePorts",))
    monkeypatch.setitem(PRESETS, "mine", preset)
    profile = resolved(preset="mine")
    assert list(profile.names_at("filter"))[-1] == "DaemonSetHeadroom"
    assert profile.names_at("score")["ImageLocality"] == 7
    assert "NodePorts" not in profile.plugins
    overruled = resolved(
        "plugins: {multiPoint: {enabled: [name: NodePorts], disabled: [name: DaemonSetHeadroom]}}",
        "mine",
    )
    assert "NodePorts" in overruled.plugins
    assert "DaemonSetHeadroom" not in overruled.plugins


def test_kube_scheduler_gets_the_presets_args_under_an_extender():
    (profile,) = upstream_configuration(load(), {}, None, replace_scores=False)["profiles"]
    args = {each["name"]: each["args"] for each in profile["pluginConfig"]}
    assert args["NodeResourcesFit"] == {"scoringStrategy": {"type": "MostAllocated"}}


def test_an_unknown_preset_lists_the_known():
    with pytest.raises(BerthError, match="unknown preset 'tight'; the presets are default, pack"):
        load_config(None, preset="tight")


@pytest.mark.parametrize("name", PRESETS)
def test_all_but_the_default_take_the_fewest_victims_and_all_serve_as_an_extender(name):
    config = load_config(None, preset=name)
    for settings in (config.settings, extender_settings(config)):
        names = {each.name for each in settings.plugins()}
        assert ("FewestVictims" in names) == (name != "default")


@pytest.mark.parametrize("name", PRESETS)
def test_what_is_shown_as_a_file_loads_to_the_same_without_the_preset(name):
    for seed in range(4):
        election = {"leaderElect": bool(seed % 2), "resourceName": "own"}
        document = configs.config(Dice(seed)) | {"leaderElection": election}
        config = load_config(json.dumps(document), preset=name)
        again = load_config(yaml.safe_dump(as_file(config)))
        assert again.settings == config.settings
        assert again.leader_election == config.leader_election
        assert again.heartbeat_lease == config.heartbeat_lease


@pytest.mark.parametrize("name", ["FewestVictims", "PriorityBands", "EvictionCost"])
def test_naming_a_plugin_that_needs_preemption_while_that_is_off_gets_a_notice(name):
    off, on = "disabled: [name: DefaultPreemption]", f"enabled: [name: {name}]"
    (notice,) = load(f"plugins: {{multiPoint: {{{on}, {off}}}}}", "default").notices
    assert f"no effect: {name} needs DefaultPreemption" in notice
    assert load(f"plugins: {{multiPoint: {{{on}}}}}", "default").notices == ()
    assert load(f"plugins: {{multiPoint: {{{off}}}}}", "borg").notices == ()


def test_the_example_swaps_borgs_scores():
    text = (Path(__file__).parents[2] / "examples/presets/borg-options.yaml").read_text()
    config = load_config(text, preset="borg")
    scores = config.resolved_profiles[0].names_at("score").keys()
    assert config.notices == ()
    assert scores >= {"MarginalCost", "EvictionCost", "PriorityMix"}
    assert not scores & {"StrandedResources", "NodeResourcesFit"}


@pytest.mark.parametrize("order", ["TurnTaking", "NamespaceFairShare"])
def test_an_order_of_tenants_that_a_file_names_is_refused_under_an_extender(order):
    profile = {
        "plugins": {"queueSort": {"enabled": [{"name": order}], "disabled": [{"name": "*"}]}}
    }
    config = load_config(json.dumps(configuration(profiles=[profile])))
    with pytest.raises(BerthError, match=f"cannot run {order} .*kube-scheduler keeps the queue"):
        extender_settings(config)
