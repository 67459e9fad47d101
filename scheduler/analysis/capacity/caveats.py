"""By which rules an answer was reached, and what it could not take into account."""

from collections.abc import Iterable

from scheduler.analysis.completeness import with_gaps
from scheduler.analysis.world import World


def caveats_for(
    world: World, scheduler_names: Iterable[str], others: Iterable[str] = ()
) -> list[str]:
    sentences = list(others)
    for name in scheduler_names:
        serving = world.schedulers.serving(name)
        sentences.append(f"Judged by {serving.source}.")
        if serving.is_live is False:
            sentences.append(f'No live scheduler serves "{name}": {serving.evidence}.')
        sentences += serving.unevaluated()
    return with_gaps(world.snapshot, list(dict.fromkeys(sentences)))
