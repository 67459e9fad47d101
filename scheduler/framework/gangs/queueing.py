"""What its queue asks of a gang as a whole."""

from scheduler.framework.gangs.party import Party
from scheduler.framework.gangs.preempting import evicts_below
from scheduler.framework.gangs.terms import Terms
from scheduler.framework.gangs.to_come import owed
from scheduler.framework.queues.caps import Excess, excesses
from scheduler.model.requests import Amounts
from scheduler.state.queues.tenancy import Tenancy


def beyond_members(terms: Terms, party: Party) -> Amounts:
    """The part of `minResources` that pods yet to come will ask for."""
    return tuple(
        (name, left)
        for name, amount in owed(terms, party.decider.cluster)
        if (left := amount - sum(pod.requests.amount(name) for pod in party.members)) > 0
    )


def excesses_of(party: Party) -> list[Excess]:
    rights = party.rights
    if rights is None or rights.queue is None:
        return []
    return excesses(rights.queue, rights.asked, rights.cluster, party.gang)


def held_by_queue(party: Party, *, may_evict: bool = True) -> str:
    """Why it cannot start, whatever the nodes. Nobody is evicted for pods that do not exist."""
    names = {party.decider.cluster.shares.queue_name_of(pod) for pod in party.members}
    if len(names) > 1:
        first, second, *_ = (f"queue {name}" if name else "no queue" for name in sorted(names))
        return f"gang {party.gang} has members in {first} and in {second}; all must be in one"
    if not (found := excesses_of(party)):
        return ""
    if may_evict and not party.to_come and _might_make_room(party, found):
        return ""
    return f"gang {party.gang} is {found[0].sentence()}"


def _might_make_room(party: Party, found: list[Excess]) -> bool:
    rights = party.rights
    if rights is None or evicts_below(party) is None or not rights.may_have_victims:
        return False
    amounts, candidates = rights.cluster.pods.tally(Tenancy).amounts, rights.candidates()
    return all(
        amounts[each.resource][candidates & rights.within(each.share)].sum(dtype=float)
        >= each.amount
        and rights.may_make_room_under(each)
        for each in found
    )
