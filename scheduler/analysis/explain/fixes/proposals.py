"""Sets of remedies that look as if they would do. None is proved yet."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from scheduler.analysis.explain.case import Case
from scheduler.analysis.explain.grouping import Alike
from scheduler.analysis.explain.obstacles.obstacle import Obstacle, Weight
from scheduler.analysis.explain.remedy import Draft, Remedy
from scheduler.analysis.new_nodes import node_like
from scheduler.model.requests import CPU
from scheduler.state.rows import Rows

ADD_NODE = "add node"
_MAX_GROUPS_LOOKED_AT = 40
_MAX_MODELS = 4


class Proposal(NamedTuple):
    node: str
    remedies: list[Remedy]


def cost(remedies: list[Remedy]) -> float:
    return sum(each.cost for each in remedies)


def on_existing_nodes(case: Case, groups: list[Alike]) -> list[Proposal]:
    """The cheapest first."""
    proposals = []
    for alike in groups[:_MAX_GROUPS_LOOKED_AT]:
        row = alike.nearest_row()
        name = case.world.cluster.nodes.names[row]
        proposals += [Proposal(name, remedies) for remedies in lifting(alike.obstacles, row)]
    return sorted(proposals, key=lambda each: cost(each.remedies))


def lifting(obstacles: list[Obstacle], row: int) -> Iterator[list[Remedy]]:
    """Every obstacle's first option, then every second, and so on. Nothing if one has none."""
    options = [each.options(row) for each in obstacles]
    for choice in range(max(map(len, options)) if options and all(options) else 0):
        chosen = (remedy for each in options for remedy in each[min(choice, len(each) - 1)])
        yield list({remedy.text: remedy for remedy in chosen}.values())


def on_a_new_node(case: Case, groups: list[Alike]) -> list[Proposal]:
    taken = case.world.cluster.nodes.row_of
    name = next(each for n in count(1) if (each := f"new-node-{n}") not in taken)
    models = models_for_new_nodes(case, groups)
    return [Proposal(name, [_adding(case, model, name)]) for model in models]


def models_for_new_nodes(case: Case, groups: list[Alike]) -> list[str]:
    """The nodes that would have least against them if they were empty."""
    cluster, models = case.world.cluster, []
    for alike in sorted(groups, key=_lasting_weight)[:_MAX_MODELS]:
        if _lasting_weight(alike) >= Weight.PINNED:
            break
        lasting = alike._replace(obstacles=[o for o in alike.obstacles if not o.spares_new_nodes])
        by_size = np.argsort(Rows(cluster, alike.rows).allocatable(CPU), kind="stable")
        for rows in (alike.rows[by_size], alike.rows[by_size[::-1]]):
            models.append(cluster.nodes.names[lasting._replace(rows=rows).nearest_row()])
    return list(dict.fromkeys(models))


def _lasting_weight(alike: Alike) -> int:
    return sum(each.weight for each in alike.obstacles if not each.spares_new_nodes)


def _adding(case: Case, model: str, name: str) -> Remedy:
    def apply(draft: Draft) -> None:
        draft.nodes[name], *companions = node_like(case.world.snapshot, model, name)
        draft.models[name] = model
        draft.companions += companions

    return Remedy.plain(ADD_NODE, f"add a node like {model}", 4, apply)
