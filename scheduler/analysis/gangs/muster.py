"""A waiting member's gang, as the engine would find it before an attempt."""

from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from scheduler.analysis.world import World
from scheduler.framework.decider import Decider
from scheduler.framework.gangs.contracts import gang_timeout
from scheduler.framework.gangs.deciding import GangDecision, decide_gang
from scheduler.framework.gangs.roll_call import agreed_terms, too_few, unplaced_members
from scheduler.framework.gangs.terms import Mistake, Need, Terms, need_of, terms_of
from scheduler.model.kinds import POD_GROUPS
from scheduler.model.pod import Pod
from scheduler.model.snapshot import POD_GROUP_KINDS
from scheduler.state.gangs import Members


class Muster(NamedTuple):
    terms: Terms
    need: Need
    waiting: list[Pod]

    def decide(self, decider: Decider, now: float) -> GangDecision:
        return decide_gang(self.terms, self.need, self.waiting, decider, now)


def goes_with_its_gang(world: World, pod: Pod) -> bool:
    """Whether it is a member, and its scheduler is a Berth that minds that."""
    if pod.gang is None:
        return False
    serving = world.serving(pod)
    return serving.is_berth and gang_timeout(serving.profile) is not None


def why_unknown(world: World, pod: Pod) -> str:
    """Why its PodGroup may exist though the world lacks it, if so."""
    if pod.gang is None or (gang := pod.gang.gang).api not in POD_GROUPS:
        return ""
    groups = world.cluster.objects(POD_GROUPS[gang.api])
    if not groups.is_served or str(gang) in groups.by_key:
        return ""
    return world.snapshot.why_unknown(POD_GROUP_KINDS[gang.api])


def muster(world: World, pod: Pod) -> Muster | Mistake | None:
    """None if the pod goes singly. For a gated one, as if all of the gang's gates were lifted."""
    cluster = world.cluster
    if pod.gang is None or (roster := cluster.gangs.by_key.get(pod.gang.gang)) is None:
        return None
    if not isinstance(terms := terms_of(pod.gang, cluster), Terms):
        return terms
    if (need := need_of(terms, cluster)).members <= 0:
        return None
    if pod.gates:
        lifted = Members()
        for each in chain(roster.waiting.by_key.values(), roster.gated.by_key.values()):
            lifted.add(each)
        roster = replace(roster, waiting=lifted, gated=Members())
    if mistake := too_few(terms, need, roster, cluster):
        return mistake
    waiting = unplaced_members(roster, cluster)
    agreed = agreed_terms(terms, waiting, cluster)
    return agreed if isinstance(agreed, Mistake) else Muster(agreed, need, waiting)
