"""A repack keeps each gang that requires it in one domain, by placing its members at once."""

from collections.abc import Iterable

from scheduler.analysis.gangs.muster import goes_with_its_gang
from scheduler.analysis.placing import place
from scheduler.analysis.world import World
from scheduler.framework.decider import Decider
from scheduler.framework.gangs.party import Party
from scheduler.framework.gangs.seating import arrange
from scheduler.framework.gangs.shapes import shapes_of
from scheduler.framework.gangs.terms import Terms, terms_of
from scheduler.framework.plugin import PodError
from scheduler.model.gangs.membership import GangKey
from scheduler.model.gangs.wishes import Wishes
from scheduler.model.pod import Pod


def required_topology(pod: Pod, world: World) -> str:
    if pod.gang is None or not goes_with_its_gang(world, pod):
        return ""
    terms = terms_of(pod.gang, world.cluster)
    return terms.wishes.required if isinstance(terms, Terms) else ""


def confined_gangs(pods: Iterable[Pod], world: World) -> dict[GangKey, list[Pod]]:
    gangs: dict[GangKey, list[Pod]] = {}
    for pod in pods:
        if pod.gang and required_topology(pod, world):
            gangs.setdefault(pod.gang.gang, []).append(pod)
    return gangs


def place_together(gang: GangKey, members: list[Pod], decider: Decider, world: World) -> bool:
    now, wishes = world.now, Wishes(required=required_topology(members[0], world))
    try:
        shapes, held = shapes_of(members, decider, now)
        seats = None if held else arrange(Party(decider, now, gang, wishes, members, shapes, {}))
    except PodError:
        return False
    names = decider.cluster.nodes.names
    return seats is not None and all(
        place(pod, decider, now, names[row]) is not None for pod, row in seats
    )
