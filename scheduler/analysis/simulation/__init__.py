"""The real engine on a virtual clock, with stand-ins for the API server and the controllers."""

from collections.abc import Callable
from dataclasses import replace

from scheduler.analysis.simulation import steps
from scheduler.analysis.simulation.applying import apply_workloads
from scheduler.analysis.simulation.result import Result
from scheduler.analysis.simulation.run import Run
from scheduler.analysis.simulation.scenario import Scenario
from scheduler.analysis.simulation.summary import summarise
from scheduler.analysis.workloads import Quotas
from scheduler.framework.profile import Settings
from scheduler.model.snapshot import Snapshot

__all__ = ["Result", "Scenario", "simulate"]


def simulate(
    snapshot: Snapshot,
    scenario: Scenario,
    settings: Settings,
    seed: int = 0,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Result:
    """Changes none of its arguments. A pod that names no profile is judged by the first."""
    run = Run(snapshot, scenario, replace(settings, seed=seed), progress)
    steps.apply_objects(run, scenario.objects)
    quotas = Quotas(run.store.snapshot)
    steps.add_nodes(run, scenario, quotas)
    notes = apply_workloads(run, scenario, quotas)
    notes += [text for each in scenario.workloads for text in quotas.unevaluated(each.key)]
    steps.lose_nodes(run, scenario.lost)
    blocked = steps.drain(run, [name for name in scenario.drained if name not in scenario.lost])
    steps.replay(run, scenario.trace)
    steps.ask_gangs_again(run)
    return summarise(run, scenario, blocked, list(dict.fromkeys(notes)))
