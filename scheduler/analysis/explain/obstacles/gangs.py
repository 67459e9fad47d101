"""Gangs: a member's domain, and room that is kept for others."""

from collections.abc import Iterator

from scheduler.analysis.explain import wording
from scheduler.analysis.explain.obstacles.obstacle import Detail, Obstacle, Refusing, Weight
from scheduler.state.arrays import Ints

KEPT = "room is kept for another job"


def obstacles(refusing: Refusing) -> Iterator[Obstacle]:
    key, plugin = refusing.key, refusing.plugin.name

    def holders(rows: Ints) -> Detail:
        names = set(map(refusing.name_of, rows.tolist()))
        near = (each for each in key.asides if any(node in names for node, _ in each.nodes))
        return Detail("for " + wording.some(dict.fromkeys(each.label for each in near)))

    if key.domain:
        places = [f"{label}={value}" for label, values in key.domain for value in sorted(values)]
        text = f"it is {wording.some(places)}" if places else f"no node has {key.domain[0][0]}"
        rows = refusing.failing(key._replace(asides=()))
        yield Obstacle(
            plugin, "outside its gang's domain", rows, Weight.RULE, lambda _: Detail(text)
        )
    if key.asides:
        every = refusing.attempt.filtering.rows_with_holds()
        rows = refusing.failing(key._replace(domain=()), rows=every)
        yield Obstacle(plugin, KEPT, rows, Weight.KEPT, holders, spares_new_nodes=True)
