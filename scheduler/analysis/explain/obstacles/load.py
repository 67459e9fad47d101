"""LoadAware: nodes that are measured to be busy."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from scheduler.analysis.explain.obstacles.obstacle import Detail, Obstacle, Refusing, Weight
from scheduler.analysis.usage import amount_in
from scheduler.model.amounts import noun, rounded
from scheduler.plugins.load_aware import BUSY, LoadAware
from scheduler.state.arrays import Ints
from scheduler.state.rows import Rows


def obstacles(refusing: Refusing) -> Iterator[Obstacle]:
    cluster = refusing.cluster
    for line, (resource, reason) in enumerate(BUSY.items()):
        shares = cluster.loads.columns[line] / np.maximum(Rows(cluster).allocatable(resource), 1)
        yield Obstacle(
            refusing.plugin.name,
            f"too much {noun(resource)} in use",
            refusing.failing(refusing.key, reason),
            Weight.KEPT,  # it passes by itself, so such a node is nearer than a full one
            partial(_detail, refusing, line, resource, shares),
            distance=shares,
            spares_new_nodes=True,
        )


def _detail(
    refusing: Refusing, line: int, resource: str, shares: NDArray[np.float64], rows: Ints
) -> Detail:
    plugin, loads = refusing.plugin, refusing.cluster.loads
    assert isinstance(plugin, LoadAware)
    row = int(rows[shares[rows].argmin()])
    name, amount = refusing.name_of(row), partial(rounded, resource)
    room = int(Rows.one(refusing.cluster, row).allocatable(resource)[0])
    used, percent = amount_in(loads.readings[name], resource), plugin.percent(resource)
    text = f"{name}{', the least busy,' * (len(rows) > 1)} uses {amount(used)} of {amount(room)}"
    if (coming := round(loads.columns[line][row]) - used) > 0:
        text += f", and pods not yet measured should add {amount(coming)}"
    own = f"this pod should add {amount(refusing.key.expected[line])}"
    return Detail(f"{text}; {own}, and {percent}% is allowed, or {amount(room * percent // 100)}")
