"""Whether the members that wait are enough, and which of them are to go together."""

from collections.abc import Iterable, Sequence

from scheduler.framework.gangs.terms import Mistake, Need, Terms, role_of, terms_of
from scheduler.model.pod import Pod
from scheduler.state.cluster import Cluster
from scheduler.state.gangs import PlacedMembers, Roster

_NAMED = 3


def too_few(terms: Terms, need: Need, roster: Roster, cluster: Cluster) -> Mistake | None:
    """Cheap while the gang is still arriving, as it is asked about each newcomer."""
    count, roles = count_unplaced(roster, cluster), roster.waiting.roles
    if need.roles:
        roles = roles + roster.bound.roles - cluster.pods.tally(PlacedMembers).of(roster.key).roles
    gated = f"; {len(roster.gated):,} more have scheduling gates" if roster.gated else ""
    if count < need.members:
        have = terms.minimum - need.members + count
        return Mistake(f"gang {terms.gang} has {have:,} of its {terms.minimum:,} members{gated}")
    for role, lacking in need.roles.items():
        if roles[role] < lacking:
            short = lacking - roles[role]
            return Mistake(f"gang {terms.gang} lacks {short:,} of the role {role[:63]!r}{gated}")
    return None


def count_unplaced(roster: Roster, cluster: Cluster) -> int:
    under_way = len(cluster.pods.tally(PlacedMembers).of(roster.key)) - len(roster.bound)
    return len(roster.waiting) - under_way


def unplaced_members(roster: Roster, cluster: Cluster) -> list[Pod]:
    return [pod for key, pod in roster.waiting.by_key.items() if key not in cluster.pods.by_key]


def agreed_terms(terms: Terms, members: Sequence[Pod], cluster: Cluster) -> Terms | Mistake:
    """A wish that only some members state holds for all."""
    if len(names := sorted({pod.scheduler_name for pod in members})) > 1:
        listing = ", ".join(names[:_NAMED])
        return Mistake(f"the members of gang {terms.gang} name different schedulers: {listing}")
    for member in dict.fromkeys(pod.gang for pod in members):
        other = terms_of(member, cluster) if member else None
        if not isinstance(other, Terms):
            continue
        if other.minimum != terms.minimum:
            sizes = " and ".join(map(str, sorted((terms.minimum, other.minimum))))
            return Mistake(f"the members of gang {terms.gang} give different sizes: {sizes}")
        if other.wishes.over(terms.wishes) != terms.wishes.over(other.wishes):
            what = "different timeouts or topologies"
            return Mistake(f"the members of gang {terms.gang} give {what}")
        terms = terms._replace(wishes=terms.wishes.over(other.wishes))
    return terms


def precedence(pod: Pod) -> tuple[bool, int, float, str]:
    return not (pod.gang and pod.gang.is_leader), -pod.priority, pod.created, pod.key


def choose(need: Need, in_order: Iterable[Pod]) -> list[Pod]:
    """The first that meet the need. Fewer if these cannot."""
    lacking, chosen, others = dict(need.roles), [], []
    for pod in in_order:
        if lacking.get(role := role_of(pod), 0) > 0:
            lacking[role] -= 1
            chosen.append(pod)
        else:
            others.append(pod)
    return chosen + others[: need.members - sum(need.roles.values())]
