"""What a gang asks for, from whichever API, and how far it is from having it."""

from collections import Counter
from typing import NamedTuple

from scheduler.model.gangs.membership import Api, GangKey, Membership
from scheduler.model.gangs.wishes import Wishes
from scheduler.model.kinds import POD_GROUPS
from scheduler.model.pod import Pod
from scheduler.model.requests import Amounts
from scheduler.state.cluster import Cluster
from scheduler.state.gangs import PlacedMembers


class Terms(NamedTuple):
    gang: GangKey
    minimum: int
    roles: tuple[tuple[str, int], ...]
    resources: Amounts
    wishes: Wishes
    start_timeout: float = 0.0  # its PodGroup's
    is_edited: bool = False  # its PodGroup has been changed


class Mistake(NamedTuple):
    text: str


class Need(NamedTuple):
    """The members that must yet be placed together."""

    members: int
    roles: dict[str, int]
    placed: int  # those that have a node, and are not leaving it


def terms_of(member: Membership, cluster: Cluster) -> Terms | Mistake | None:
    """None if the cluster does not serve its API, which makes it a plain pod."""
    gang = member.gang
    if gang.api == Api.BERTH.value:
        return Terms(gang, member.size, (), (), member.wishes)
    groups = cluster.objects(POD_GROUPS[gang.api])
    if groups.fault:
        return Mistake(f"Berth cannot read the PodGroups of {gang.api}: {groups.fault}")
    if not groups.is_served:
        return None
    name = f"the PodGroup {gang} of {gang.api}"
    if (group := groups.by_key.get(str(gang))) is None:
        return Mistake(f"{name} does not exist")
    if group.problem:
        return Mistake(f"{name} cannot be used: {group.problem}")
    asked = group.minimum, group.roles, group.resources, group.wishes.over(member.wishes)
    return Terms(gang, *asked, group.start_timeout, group.is_edited)


def need_of(terms: Terms, cluster: Cluster) -> Need:
    placed = cluster.pods.tally(PlacedMembers).of(terms.gang)
    count, roles = len(placed), Counter(placed.roles) if terms.roles else Counter()
    for key in cluster.evicting if placed else ():
        if (leaving := placed.by_key.get(key)) is not None:
            count -= 1
            roles[role_of(leaving)] -= 1
    present = count
    roster = cluster.gangs.by_key.get(terms.gang)
    if roster is not None and (count or roster.is_same_run()):
        present += len(roster.succeeded)
        roles.update(roster.succeeded.roles)
    lacking = {role: least - roles[role] for role, least in terms.roles if least > roles[role]}
    return Need(max(terms.minimum - present, sum(lacking.values())), lacking, count)


def role_of(pod: Pod) -> str:
    return pod.gang.role if pod.gang else ""
