"""The racks, zones or other domains in which to try a gang, in order."""

from collections.abc import Iterator

import numpy as np

from scheduler.framework.gangs.party import Party
from scheduler.framework.gangs.shapes import Freed
from scheduler.model.gangs.membership import GangKey
from scheduler.model.labels import HOSTNAME, ZONE
from scheduler.state.arrays import Ints
from scheduler.state.cluster import Cluster
from scheduler.state.gangs import Domain, PlacedMembers

ANYWHERE: Domain = ()
_MAX_HOMELESS = 16  # members on nodes without the label, after which the gang has no home


def home_of(gang: GangKey, label: str, cluster: Cluster) -> str | None:
    """The label's value where the gang's members are."""
    homeless = 0
    for key in cluster.pods.tally(PlacedMembers).of(gang).by_key:
        node = cluster.nodes.at[cluster.pods.row_of[key]]
        if node is None or key in cluster.evicting:
            continue
        if label in node.labels:
            return node.labels[label]
        if (homeless := homeless + 1) == _MAX_HOMELESS:
            break
    return None


def levels(party: Party) -> Iterator[list[Domain]]:
    """From the narrowest that it prefers to all that it allows; in each, the tightest first."""
    required, preferred = party.wishes.required, party.wishes.preferred
    outer = (required,) if required else ()
    for label in preferred:
        yield fitting(party, (*outer, label))
    if preferred and not required:
        yield _fewest(party, preferred[-1])
    yield allowed(party, by_claims=True)
    yield from gathered(party)


def gathered(party: Party, freed: Freed | None = None) -> Iterator[list[Domain]]:
    """Zones, then nodes, if a claim that its members share may keep them all in one."""
    if any(shape.is_tied for shape in party.counts):
        outer = (party.wishes.required,) if party.wishes.required else ()
        yield from (fitting(party, (*outer, label), freed) for label in (ZONE, HOSTNAME))


def allowed(party: Party, freed: Freed | None = None, *, by_claims: bool = False) -> list[Domain]:
    """`by_claims` also leaves out those that lack the members' volumes or devices just now."""
    if party.wishes.required:
        return fitting(party, (party.wishes.required,), freed, by_claims=by_claims)
    return [ANYWHERE] if party.spare_anywhere(freed) >= 0 else []


def fitting(
    party: Party, labels: tuple[str, ...], freed: Freed | None = None, *, by_claims: bool = True
) -> list[Domain]:
    """Those that the bounds do not rule out."""
    cluster = party.decider.cluster
    codes, first_rows = _codes(party, labels)
    spare = party.spare(codes, freed, by_claims=by_claims)
    found = []
    for code in np.flatnonzero(spare[1:] >= 0).tolist():
        if (node := cluster.nodes.at[first_rows[code + 1]]) is not None:
            found.append((spare[code + 1], [node.labels[label] for label in labels]))
    return [
        tuple((label, frozenset([value])) for label, value in zip(labels, values, strict=True))
        for _, values in sorted(found)
    ]


def _codes(party: Party, labels: tuple[str, ...]) -> tuple[Ints, Ints]:
    """Each row's domain, with 0 for none or for one away from the gang; and a row of each."""
    cluster = party.decider.cluster
    combined, is_in_one = np.zeros(cluster.nodes.capacity, np.int64), cluster.nodes.present.copy()
    for label in labels:
        column = cluster.nodes.column(label)
        combined = combined * len(column.values) + column.codes
        is_in_one &= column.codes != 0
        if party.gang and (home := home_of(party.gang, label, cluster)) is not None:
            is_in_one &= column.codes == column.code_of[home]
    with_none = np.append(combined * is_in_one, 0)
    _, first_rows, codes = np.unique(with_none, return_index=True, return_inverse=True)
    return codes[:-1], first_rows


def _fewest(party: Party, label: str) -> list[Domain]:
    """The roomiest domains, as few of them as may do."""
    column = party.decider.cluster.nodes.column(label)
    slots = sum(np.bincount(column.codes, shape.slots()) for shape in party.counts)
    order = np.argsort(-np.asarray(slots)[1:], kind="stable") + 1
    low, high = 1, len(order) + 1
    while low < high:
        middle = (low + high) // 2
        inside = np.isin(column.codes, order[:middle]).astype(np.int64)
        spare = party.spare(inside)
        low, high = (low, middle) if len(spare) > 1 and spare[1] >= 0 else (middle + 1, high)
    if low > len(order):
        return []
    return [((label, frozenset(column.values[code] for code in order[:low].tolist())),)]
