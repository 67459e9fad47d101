from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal

import pytest
from cheapest import Cheapest
from smallest_first import SmallestFirst
from team_cap import TeamCap

from scheduler import ArgumentError, NodePlugin
from scheduler.config.describe import describe
from scheduler.model.errors import BerthError
from tests.builders import configuration, enabling
from tests.support.rig import config_of


@dataclass(frozen=True)
class Tier:
    name: str
    share: float = 1


@dataclass(frozen=True)
class Typed(NodePlugin):
    SCALE: ClassVar[int] = 10

    max_pods: int
    kind: Literal["soft", "hard"] = "soft"
    file: Path | None = None
    teams: frozenset[str] = frozenset()
    tiers: tuple[Tier, ...] = ()
    limits: dict[str, int] = field(default_factory=dict)

    def __post_init__(self):
        if self.max_pods < 0:
            raise ArgumentError("maxPods", "cannot be negative")
        100 / self.max_pods

    def rate(self, key, node):
        return 0


def test_args_arrive_with_their_types_and_are_shown_as_given():
    args = {"maxPods": 2, "kind": "hard", "file": "a/b", "teams": ["x", "y"]}
    args |= {"tiers": [{"name": "gold", "share": 0.5}], "limits": {"x": 1}}
    config = config_of(enabling("Typed", **args), Typed)
    expected = Typed(2, "hard", Path("a/b"), frozenset("xy"), (Tier("gold", 0.5),), {"x": 1})
    assert config.settings.profiles[0].scores[-1][0].inner == expected
    assert describe(config)["profiles"][0]["pluginConfig"][-1] == {"name": "Typed", "args": args}


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({}, r"args\.maxPods: is required"),
        ({"maxPods": "2"}, "must be a whole number, not the text '2'"),
        ({"max_pods": 2}, "unknown field; did you mean maxPods"),
        ({"maxPods": -1}, r"args\.maxPods: cannot be negative"),
        ({"maxPods": 0}, "Typed raised ZeroDivisionError"),
        ({"maxPods": 1, "tiers": [{"share": 1}]}, r"tiers\[0\]\.name: is required"),
    ],
)
def test_a_wrong_arg_is_named(args, message):
    with pytest.raises(BerthError, match=message):
        config_of(enabling("Typed", **args), Typed)


def test_an_emptied_list_does_not_bring_the_default_back():
    @dataclass(frozen=True)
    class Zones(NodePlugin):
        allowed: tuple[str, ...] = ("a",)
        rate = Typed.rate

    config = config_of(enabling("Zones", allowed=[]), Zones)
    assert config.settings.profiles[0].scores[-1][0].inner.allowed == ()


def test_a_refresh_cannot_be_a_busy_loop():
    with pytest.raises(BerthError, match=r"refreshSeconds: must be a number from 0\.1 up"):
        config_of(enabling("Cheapest", prices="p", refreshSeconds=0), Cheapest)


def test_loading_does_not_enable_and_says_so():
    config = config_of(configuration(), TeamCap)
    assert config.notices == ("a test: no effect: no profile enables TeamCap",)
    assert not config.settings.keeps_annotations
    assert config_of(enabling("TeamCap"), TeamCap).settings.keeps_annotations


def test_a_plugin_that_is_not_loaded_or_is_at_the_wrong_point():
    with pytest.raises(BerthError, match=r"unknown plugin 'TeamCap'; .*--plugin"):
        config_of(enabling("TeamCap"))
    scoring = configuration(profiles=[{"plugins": {"score": {"enabled": [{"name": "TeamCap"}]}}}])
    with pytest.raises(BerthError, match="TeamCap does not run at score, only at filter"):
        config_of(scoring, TeamCap)


def test_all_profiles_share_one_queue_order():
    with pytest.raises(BerthError, match="has PrioritySort and SmallestFirst; disable the others"):
        config_of(enabling("SmallestFirst"), SmallestFirst)
    order = {"queueSort": {"enabled": [{"name": "SmallestFirst"}], "disabled": [{"name": "*"}]}}
    profiles = [{"schedulerName": "a", "plugins": order}, {"schedulerName": "b"}]
    with pytest.raises(BerthError, match=r"profiles\[1\]\.plugins\.queueSort: must be Smallest"):
        config_of(configuration(profiles=profiles), SmallestFirst)
