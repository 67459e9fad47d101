"""The settings that a simulation runs with, and what it cannot take from them."""

from dataclasses import replace
from typing import NamedTuple

import msgspec

from scheduler.analysis.schedulers import Schedulers, Serving
from scheduler.analysis.simulation.scenario import Scenario
from scheduler.config.schema import DEFAULT_SCHEDULER
from scheduler.framework.profile import Settings
from scheduler.model.snapshot import Snapshot
from scheduler.model.wire import Wire
from scheduler.plugins.priority_sort import PrioritySort


class Rules(NamedTuple):
    settings: Settings
    caveats: list[str]
    unserved: dict[str, str]  # for a scenario


class _Spec(Wire, frozen=True):
    scheduler_name: str = ""


class _Pod(Wire, frozen=True):
    spec: _Spec | None = None


def given_rules(settings: Settings) -> Rules:
    return Rules(settings, Serving(settings, settings.profiles[0], "").unevaluated(), {})


def rules_in_force(snapshot: Snapshot, scenario: Scenario, schedulers: Schedulers) -> Rules:
    """A profile for each scheduler that a pod names. They share one queue."""
    decode = msgspec.json.Decoder(_Pod).decode
    specs = (decode(json).spec for json in snapshot.of("Pod").values())
    named = {spec.scheduler_name for spec in specs if spec}
    named |= {each.replica(0).pod["spec"].get("schedulerName", "") for each in scenario.workloads}
    named |= {each.shape.scheduler_name for each in scenario.trace}
    names = [DEFAULT_SCHEDULER, *sorted(named - {"", DEFAULT_SCHEDULER})]
    serving = {name: schedulers.serving(name) for name in names}
    caveats, unserved = [], {}
    for name, each in ((name, each) for name, each in serving.items() if name in named):
        caveats += each.unevaluated()
        if each.is_live is False:
            why = f": {each.evidence}" if each.evidence else ""
            unserved[name] = f"No live scheduler serves {name}{why}."
            caveats.append(
                f"No live scheduler serves {name}: its pods from -f stay pending, and any others "
                "are placed all the same. With --preset default or --config, all are placed."
            )
    every = [each.settings for each in serving.values()]
    leading = next((s for s in every if not isinstance(s.queue_order, PrioritySort)), every[-1])
    profiles = tuple(replace(each.profile, name=name) for name, each in serving.items())
    return Rules(replace(leading, profiles=profiles), list(dict.fromkeys(caveats)), unserved)
