"""Further scheduler names, and where gangs and reservations are on."""

import json

import pytest

from scheduler.config.catalogue import NO_PLUGINS
from scheduler.config.extending import extender_settings
from scheduler.config.load import MAX_FURTHER_NAMES, load_config
from scheduler.config.presets import PRESETS
from scheduler.config.publication import load_published, publish, read_publication
from scheduler.engine.extender.extender import Extender
from scheduler.framework.gangs.contracts import reservation_rules
from scheduler.model.errors import BerthError
from scheduler.model.kinds import POD_GROUPS
from tests.builders import configuration, enabling


def test_a_further_name_is_published_and_leaves_the_lease_alone():
    own = load_config(json.dumps(configuration(profiles=[{"schedulerName": "a"}])), preset="borg")
    config = own.also_serving(["berth", " volcano", "volcano"])
    assert config.leader_election == own.leader_election
    published = load_published(read_publication(publish(config, "me")), NO_PLUGINS).settings
    assert [each.name for each in published.profiles] == ["a", "berth", "volcano"]
    assert published.profiles[2].scores == own.settings.profiles[0].scores


@pytest.mark.parametrize(
    ("names", "problem"),
    [
        (["berth"], "a profile's name already"),
        (["default-scheduler"], "kube-scheduler's Lease"),
        *(([name], "not a scheduler's name") for name in ("", "a,b", "Volcano", "a" * 64)),
        ([f"s{n}" for n in range(MAX_FURTHER_NAMES + 1)], "at most 16"),
    ],
)
def test_a_name_that_cannot_be_served_is_refused(names, problem):
    with pytest.raises(BerthError, match=problem):
        load_config(None).also_serving(names)


def test_reservations_named_without_gangs_get_a_notice():
    [notice] = load_config(json.dumps(enabling("Reservations", only=True))).notices
    assert "Reservations has no effect while Gangs is off" in notice
    off = {"schedulerName": "berth", "plugins": {"multiPoint": {"disabled": [{"name": "Gangs"}]}}}
    assert not load_config(json.dumps(configuration(profiles=[off]))).notices


def test_only_borg_reserves_for_plain_pods():
    profiles = {name: load_config(None, preset=name).settings.profiles[0] for name in PRESETS}
    assert [name for name in PRESETS if reservation_rules(profiles[name]).plain_pods] == ["borg"]


def test_an_extender_watches_no_pod_groups_and_refuses_gangs_by_name():
    kinds = Extender(extender_settings(load_config(None))).kinds
    assert not set(kinds) & set(POD_GROUPS.values())
    with pytest.raises(BerthError, match="an extender cannot run Gangs"):
        extender_settings(load_config(json.dumps(enabling("Gangs"))))
