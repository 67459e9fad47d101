"""The tree of queues. Of a large one, the part that is asked for or most needs a look."""

from scheduler.analysis.queues.lines import lines_of, percent
from scheduler.analysis.queues.overview import Standing, queue_overview, reports_of
from scheduler.analysis.world import World

MAX_QUEUES = 50
MAX_REFUSED = 10


def queue_tree(world: World, text: str) -> dict[str, object]:
    reports, text = reports_of(world), text.strip().lower()
    found = queue_overview(world, reports)
    matching = [each for each in found.queues if text in each.name.lower()]
    chosen = _with_ancestors(sorted(matching, key=_urgency)[:MAX_QUEUES], found.queues)
    return {
        "queueCount": len(found.queues),
        "unlisted": sum(each.name not in chosen for each in matching),
        "queues": [
            {
                "standing": each,
                "share": percent(each.share),
                "lines": [line._asdict() for line in lines_of(report, world.cluster.shares)],
            }
            for each, report in zip(found.queues, reports, strict=True)
            if each.name in chosen
        ],
        "refused": [
            (each.cause, each.pod_count, each.pods[0]) for each in found.refused[:MAX_REFUSED]
        ],
        "refusedUnlisted": max(0, len(found.refused) - MAX_REFUSED),
        "caveats": found.caveats,
    }


def _urgency(queue: Standing) -> tuple[bool, int, float]:
    return not queue.problems, -queue.pending, -(queue.share or 0)


def _with_ancestors(some: list[Standing], every: list[Standing]) -> set[str]:
    names = {each.name for each in some}
    for each in reversed(every):  # children come after their parents
        if each.name in names and each.depth and each.parent:
            names.add(each.parent)
    return names
