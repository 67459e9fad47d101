"""How much of a party fits, and what stops the rest."""

from typing import NamedTuple

import numpy as np

from scheduler.framework.attempt import Attempt
from scheduler.framework.gangs.deciding import without_holds
from scheduler.framework.gangs.domains import ANYWHERE, home_of
from scheduler.framework.gangs.party import Party, Seat
from scheduler.framework.gangs.seating import as_many_as_fit
from scheduler.state.gangs import Domain
from scheduler.state.trial import Trial


class Shortage(NamedTuple):
    seats: list[Seat]
    sentence: str  # kube-scheduler's, for the first member that is left over


def shortage(party: Party) -> Shortage:
    cluster, decider = party.decider.cluster, party.decider
    with (
        without_holds(party.members, decider),
        party.confined_to(roomiest(party)),
        Trial(cluster) as trial,
    ):
        seats, left = as_many_as_fit(party, trial)
        if not left:
            return Shortage(seats, "")
        with decider.attempting(left[0], party.now) as attempt:
            if isinstance(attempt, Attempt):
                return Shortage(seats, attempt.diagnosis.sentence())
            return Shortage(seats, attempt.message)


def roomiest(party: Party) -> Domain:
    """Of those that it may use."""
    cluster, label = party.decider.cluster, party.wishes.required
    if not label or party.gang is None:
        return ANYWHERE
    if (home := home_of(party.gang, label, cluster)) is not None:
        return ((label, frozenset([home])),)
    column = cluster.nodes.column(label)
    seated = sum(
        np.minimum(np.bincount(column.codes, shape.slots(), len(column.values)), count)
        for shape, count in party.counts.items()
    )
    in_use = np.unique(column.codes[column.codes != 0]).tolist()
    best = min(in_use, key=lambda code: (-np.asarray(seated)[code], column.values[code]), default=0)
    return ((label, frozenset([column.values[best]] if best else [])),)
