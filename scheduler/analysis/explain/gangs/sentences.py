"""A gang's state in words."""

from scheduler.analysis.explain import wording
from scheduler.analysis.explain.gangs.seats import Partial, gone_for, seats_of
from scheduler.analysis.explain.queues.reclaim import by_evicting
from scheduler.analysis.gangs.muster import Muster, why_unknown
from scheduler.analysis.world import World
from scheduler.engine.gangs.recovery import timeout_of
from scheduler.framework.decider import Decider
from scheduler.framework.gangs.deciding import Crowded, MemberHeld, Preempts, Seated
from scheduler.framework.gangs.terms import Mistake, terms_of
from scheduler.model.amounts import counted, noun
from scheduler.model.pod import Pod
from scheduler.state.cluster import Cluster

NO_PODS_YET = "No autoscaler will help, as those pods do not exist yet."


def unknown(pod: Pod, why: str) -> str:
    assert pod.gang is not None
    gang = pod.gang.gang
    return f"Its gang cannot be judged: the PodGroup {gang} of {gang.api} is not known ({why})."


def goes_singly(pod: Pod, cluster: Cluster) -> str:
    assert pod.gang is not None
    gang = pod.gang.gang
    if terms_of(pod.gang, cluster) is None:
        return f"It names a PodGroup, but the cluster does not serve {gang.api}, so it goes alone."
    return f"Its gang {gang} has its minimum, so it goes singly."


def held(decision: MemberHeld) -> str:
    key = min(decision.held)
    return f"no node can take the member {key}: {decision.held[key].hold.text.rstrip('.')}"


def lacking(decision: Crowded) -> str:
    what = " and ".join(map(noun, decision.lacking))
    return f"its members fit, but too little {what} is free for the rest of its minResources"


def share(gang: Muster, partial: Partial) -> str:
    members = " missing members" * bool(gang.need.placed)
    text = f"{len(partial.seats):,} of {gang.need.members:,}{members} fit"
    for label, values in partial.domain:
        text += f" in one {wording.domain(label)}" + "".join(f" ({each})" for each in values)
    return text


def whole(gang: Muster, decision: Seated | Preempts) -> str:
    seats, wishes = seats_of(decision), gang.terms.wishes
    nodes = [decision.party.decider.cluster.nodes.at[row] for row in {seat.row for seat in seats}]
    members = " missing members" * bool(gang.need.placed)
    text = f"{len(seats):,} of {len(seats):,}{members} fit, on {counted(len(nodes), 'node')}"
    for label in dict.fromkeys(filter(None, (*wishes.preferred, wishes.required))):
        values = sorted({node.labels.get(label, "none") for node in nodes if node})
        text += f", in {wording.domain(label)} {wording.some(values)}"
    if isinstance(decision, Preempts) and (victims := decision.clearance.victims):
        text += f", {by_evicting(decision.party.rights, [each.pod for each in victims])}"
    elif gone := gone_for(decision):
        text += f", once {counted(len(gone), 'preempted pod')} {'have' if gone[1:] else 'has'} left"
    return text


def on_the_rest(world: World, placed: Pod, gang: Muster | Mistake) -> list[str]:
    """For a member that has a node, of a gang that is not whole."""
    if why := why_unknown(world, placed):
        return [unknown(placed, why)]
    if isinstance(gang, Mistake):
        return [f"As for its gang: {gang.text}."]
    waits = f"Its gang waits for {counted(gang.need.members, 'more member')}"
    return [
        f"{waits}, such as {gang.waiting[0].key}.",
        *partly_bound(gang, world.decider_for(placed), world.now),
    ]


def partly_bound(gang: Muster, decider: Decider, now: float) -> list[str]:
    if not gang.need.placed:
        return []
    timeout = timeout_of(gang.terms, decider, decider.cluster.gangs.by_key[gang.terms.gang], now)
    return [
        f"The gang is partly bound, with {counted(gang.need.placed, 'member')} on nodes. If it "
        f"stays so for {wording.span(timeout)}, Berth may delete those."
    ]
