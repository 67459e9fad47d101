from dataclasses import dataclass, field
from typing import Literal

import pytest

from scheduler.config.convert import from_document, to_document
from scheduler.config.findings import Findings
from scheduler.framework.plugin import ArgumentError
from scheduler.model.duration import parse_duration
from scheduler.model.labels import Requirement


@dataclass(frozen=True)
class Cap:
    team_name: str
    max_pods: int = 3

    def __post_init__(self):
        if self.max_pods < 0:
            raise ArgumentError("maxPods", "cannot be negative")


@dataclass(frozen=True)
class Policy:
    mode: Literal["Hard", "Soft"] = "Hard"
    caps: tuple[Cap, ...] = (Cap("all"),)
    only_on: Requirement | None = None
    shares: dict[str, float] = field(default_factory=dict)


def convert(value):
    findings = Findings()
    return from_document(value, Policy, "args", findings), findings.mistakes


def test_nested_values_make_the_round_trip():
    document = {
        "mode": "Soft",
        "caps": [{"teamName": "a", "maxPods": 0}],
        "onlyOn": {"key": "k", "operator": "In", "values": [""]},
        "shares": {"a": 1},
    }
    policy, mistakes = convert(document)
    assert mistakes == {}
    assert policy == Policy("Soft", (Cap("a", 0),), Requirement("k", "In", ("",)), {"a": 1.0})
    assert to_document(policy) == document


def test_null_and_empty_take_the_default_in_berths_own_records(monkeypatch):
    monkeypatch.setattr(Policy, "__module__", "scheduler.plugins.example")
    assert convert({"mode": "", "caps": [], "onlyOn": None, "shares": {}}) == (Policy(), {})


def test_each_mistake_has_its_path():
    caps = [{"teamName": "a", "maxPods": -1}, {}, {"teamName": "b", "max_pods": 1}, "c"]
    assert convert({"caps": caps, "shares": {"a/b": 2**70}, "mode": ["Hard"]})[1] == {
        "args.mode": "must be text, not a list",
        "args.caps[0].maxPods": "cannot be negative",
        "args.caps[1].teamName": "is required",
        "args.caps[2].max_pods": "unknown field; did you mean maxPods?",
        "args.caps[3]": "must be a mapping, not the text 'c'",
        "args.shares.'a/b'": f"must be at most {2**63 - 1}",
    }


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("0", 0), ("1h1m1.5s", 3661.5), ("-.5s", -0.5), ("250ms", 0.25), ("1000000µs", 1)]
    + [(text, None) for text in ("15", "1d", "s", "1s ", "1s-1s", "9" * 400 + "h")],
    ids=lambda value: str(value)[:12],
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds
