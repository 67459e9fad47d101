"""Putting plain objects to `explain`, and reading its fixes with their lesser variants."""

from scheduler.analysis.explain import explain_pod
from scheduler.analysis.explain.case import Case
from scheduler.analysis.explain.fixes import smallest_remedies
from scheduler.analysis.explain.fixes.changes import changes_of
from scheduler.analysis.explain.remedy import with_units
from scheduler.analysis.world import World
from scheduler.model.snapshot import Snapshot
from tests.support.rig import config_of

NOW = 1_800_000_000.0


def world_of(*objects, config=None):
    snapshot = Snapshot(NOW)
    for each in objects:
        snapshot.put(each)
    if not snapshot.of("Lease"):
        snapshot.missing["Lease"] = "none given"
    return World(snapshot, config and config_of(config))


def explained(*objects, node=None, config=None):
    """The answer for the pod named `p`."""
    return explain_pod(world_of(*objects, config=config), "default/p", node)


def fix_texts(explanation):
    return [", and ".join(step.text for step in fix.steps) for fix in explanation.fixes]


def lesser_variants(world, key, node=None):
    """For each fix in order, (lever, changes) with one unit of one step taken away."""
    pod = world.pending[key]
    case = Case(world, world.decider_for(pod), pod, world.snapshot.get("Pod", key), node)
    return [
        [
            (each.lever, changes_of(case, with_units(remedies, at, each.units - 1)))
            for at, each in enumerate(remedies)
        ]
        for _, remedies in smallest_remedies(case)
    ]
