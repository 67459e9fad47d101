"""The nodes that fit, best first, with each plugin's score and weight."""

import numpy as np

from scheduler.analysis.explain.answers import Ranked, Score
from scheduler.framework.attempt import Attempt
from scheduler.state.arrays import Ints
from scheduler.state.rows import Rows

MAX_RANKED = 10


def rank(attempt: Attempt, rows: Ints, also: str | None) -> list[Ranked]:
    """The best few, and the node `also` wherever it stands."""
    weight_of = {runner: weight for (runner, _), weight in attempt.scores}
    columns = [
        (runner.plugin.name, np.broadcast_to(weighted, len(rows)), weight_of[runner])
        for runner, weighted in attempt.weighted_scores(rows)
    ]
    totals = sum((weighted for _, weighted, _ in columns), np.zeros(len(rows), np.int64))
    names = attempt.cluster.nodes.names
    is_left_out = ~np.isin(rows, attempt.shortlist(rows, totals))
    levels = [attempt.nearness.levels(Rows(attempt.cluster, rows))] if attempt.nearness else []
    order = np.lexsort((attempt.tie_breakers(rows), is_left_out, -totals, *levels))
    return [
        Ranked(
            place,
            names[rows[at]],
            int(totals[at]),
            [Score(name, int(points[at]) // weight, weight) for name, points, weight in columns],
        )
        for place, at in enumerate(order.tolist(), 1)
        if place <= MAX_RANKED or names[rows[at]] == also
    ]
