import base64
import json
from dataclasses import dataclass, replace

import pytest

from scheduler import NodePlugin
from scheduler.config.catalogue import NO_PLUGINS, Catalogue
from scheduler.config.load import load_config
from scheduler.config.presets import PRESETS
from scheduler.config.publication import (
    MAX_BYTES,
    UnusableError,
    load_published,
    publish,
    read_publication,
)
from scheduler.config.user_plugins import register
from scheduler.model.errors import BerthError
from tests.builders import configuration, enabling
from tests.generate import configs
from tests.generate.dice import Dice

VERSION_1 = """{"version": 1, "holder": "a", "schedulerNames": ["berth"], "configuration": {
  "profiles": [{"schedulerName": "berth", "percentageOfNodesToScore": 50,
    "plugins": {"filter": [["NodeResourcesFit", 1], ["Mine", 1]],
                "score": [["NodeResourcesFit", 5], ["FromALaterBerth", 1]]},
    "args": {"NodeResourcesFit": {"scoringStrategy": {"type": "MostAllocated"}}},
    "userPlugins": ["Mine"], "argsWithheld": ["Mine"]}],
  "extenders": [{"name": "https://gpu", "verbs": ["filter"], "weight": 0, "ignorable": true,
    "managedResources": ["example.com/gpu"]}],
  "seed": 7, "parallelism": 4, "podInitialBackoffSeconds": 2, "podMaxBackoffSeconds": 3}}"""


@dataclass(frozen=True)
class Mine(NodePlugin):
    token: str = ""

    def check(self, key, node):
        return None


MINE = Catalogue({"Mine": register(Mine, "mine.py")})


def published(document, catalogue=NO_PLUGINS):
    return publish(load_config(json.dumps(document), catalogue=catalogue), "me")


def loaded(text, catalogue=NO_PLUGINS):
    return load_published(read_publication(text), catalogue)


@pytest.mark.parametrize("preset", PRESETS)
def test_what_is_published_loads_as_the_same_settings(preset):
    for seed in range(60 if preset == "default" else 10):
        document = configs.config(Dice(seed)) | {"percentageOfNodesToScore": seed}
        config = load_config(json.dumps(document), preset=preset).with_seed(seed)
        settings, absent = loaded(publish(config, "me"))
        assert settings == config.settings
        assert not any(absent.values())


def test_version_1_stays_readable():
    settings, absent = loaded(VERSION_1, MINE)
    (profile,), (extender,) = settings.profiles, settings.extenders
    ((fit, weight),) = profile.scores
    assert (fit.scoring_strategy.type, weight, profile.filters) == ("MostAllocated", 5, (fit,))
    assert (profile.percentage_of_nodes_to_score, settings.seed, settings.max_backoff) == (50, 7, 3)
    assert absent == {"berth": ("Mine", "FromALaterBerth")}
    assert (extender.name, extender.filter_verb, extender.bind_verb) == (
        "https://gpu",
        "filter",
        "",
    )


def test_no_credential_is_published_and_no_extender_can_be_called():
    key = base64.b64encode(b"-----BEGIN s3cret").decode()
    extender = {
        "urlPrefix": "https://user:s3cret@gpu:8443/s3cret?token=s3cret",
        "filterVerb": "filter?s3cret",
        "tlsConfig": {"keyData": key, "certFile": "/s3cret"},
        "managedResources": [{"name": "example.com/gpu", "ignoredByScheduler": True}],
    }
    document = enabling("Mine", token="s3cret") | {"extenders": [extender]}
    text = published(document | {"clientConnection": {"kubeconfig": "/s3cret"}}, MINE)
    assert "s3cret" not in text
    assert key not in text
    settings, absent = loaded(text, MINE)
    (found,) = settings.extenders
    assert (found.name, found.url_prefix, found.tls) == ("https://gpu:8443", "", None)
    assert found.managed_resources == {"example.com/gpu"}
    fit = next(each for each in settings.profiles[0].filters if each.name == "NodeResourcesFit")
    assert fit.ignored_resources == ("example.com/gpu",)
    assert absent == {"berth": ("Mine",)}  # with other args it would give other answers


def test_a_users_plugin_runs_only_if_it_is_offered_and_never_with_published_args():
    document = json.loads(published(enabling("Mine"), MINE))
    document["configuration"]["profiles"][0]["args"]["Mine"] = {"token": "forged"}
    text = json.dumps(document)
    assert loaded(text).absent_plugins == {"berth": ("Mine",)}
    for catalogue in (MINE, Catalogue(installed={"Mine": lambda: MINE.loaded["Mine"]})):
        settings, absent = loaded(text, catalogue)
        assert (settings.profiles[0].filters[-1].inner, absent) == (Mine(), {"berth": ()})


def test_an_installed_plugin_that_is_broken_is_absent():
    def fail():
        raise BerthError("cannot import it")

    text = published(enabling("Mine"), MINE)
    assert loaded(text, Catalogue(installed={"Mine": fail})).absent_plugins == {"berth": ("Mine",)}


def test_a_users_plugin_is_not_taken_for_berths_own_of_that_name():
    namesake = type("DaemonSetHeadroom", (Mine,), {})
    catalogue = Catalogue(
        {"DaemonSetHeadroom": replace(MINE.loaded["Mine"], implementation=namesake)}
    )
    text = published(enabling("DaemonSetHeadroom"), catalogue)
    assert loaded(text).absent_plugins == {"berth": ("DaemonSetHeadroom",)}


def test_past_the_limit_only_the_names_are_published_and_then_nothing():
    def with_names(length):
        return configuration(profiles=[{"schedulerName": f"{n:0{length}}"} for n in range(100)])

    text = published(with_names(3))
    assert len(read_publication(text).scheduler_names) == 100
    with pytest.raises(UnusableError, match="over the limit of 64 KiB"):
        loaded(text)
    assert published(with_names(700)) is None
    assert read_publication(VERSION_1 + " " * MAX_BYTES) is None


def test_any_damage_is_refused_or_survived():
    def mutations(value):
        yield from (None, -1, "x", [], {}, [[]], 2**70)
        if isinstance(value, dict):
            for key, item in value.items():
                yield from (value | {key: each} for each in mutations(item))
        elif isinstance(value, list):
            for at, item in enumerate(value):
                yield from ([*value[:at], each, *value[at + 1 :]] for each in mutations(item))

    refused = 0
    for document in mutations(json.loads(VERSION_1)):
        if publication := read_publication(json.dumps(document)):
            try:
                settings, absent = load_published(publication, MINE)
            except UnusableError:
                refused += 1
            else:
                assert tuple(absent) == publication.scheduler_names
                assert settings.profiles
    assert refused > 100
