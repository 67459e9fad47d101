"""On what grounds queues let a pod or a gang evict, or why they do not."""

from collections.abc import Iterable, Sequence

import numpy as np

from scheduler.analysis.explain.queues.caps import in_use, plural
from scheduler.analysis.explain.wording import some
from scheduler.framework.overdraft import overdrawn_by
from scheduler.framework.queues.rights import Rights, Title, unpromised_devices
from scheduler.model.amounts import counted, rounded
from scheduler.model.pod import Pod
from scheduler.state.arrays import Mask
from scheduler.state.queues.lodging import address_of
from scheduler.state.queues.tenancy import Tenancy
from scheduler.state.queues.tree import Share


def borrowers(rights: Rights | None, pods: Iterable[Pod]) -> list[Pod]:
    """Those that it would evict for what they borrow, whatever their priority."""
    if rights is None or rights.claim is None:
        return []
    return [pod for pod in pods if rights.title(address_of(pod)) is Title.BORROWING]


def by_evicting(rights: Rights | None, victims: Sequence[Pod]) -> str:
    how = "reclaiming the room of" if borrowers(rights, victims) else "preempting"
    return f"by {how} {counted(len(victims), 'pod')}"


def grounds(rights: Rights, victims: Sequence[Pod]) -> str:
    """For victims with borrowers among them."""
    assert rights.claim is not None
    shares, borrowing = rights.cluster.shares, borrowers(rights, victims)
    names = sorted({shares.queue_name_of(pod) for pod in borrowing})
    whose = f"queues {some(names)} borrow" if names[1:] else f"queue {names[0]} borrows"
    text = f"Its {_below(rights, rights.claim)}, and {whose}, so priority does not count."
    keys = {pod.key for pod in borrowing}
    if others := [pod.key for pod in victims if pod.key not in keys and not pod.terminating]:
        text += f" It does for {some(others)}."
    return text


def why_no_victims(rights: Rights, rows: Mask) -> str:
    """`rows` are those whose pods could be in its way."""
    table = rights.cluster.pods.tally(Tenancy)
    slots = np.flatnonzero(rights.candidates() & rows[table.rows]).tolist()
    exposed = [pod for slot in slots if (pod := table.pods[slot]) and not pod.terminating]
    borrowing = borrowers(rights, exposed)
    whose = "in no queue or borrowing" if rights.queue is None else "in its own queue or in none"
    if len(exposed) > len(borrowing):
        cause = f"it would not fit even without the pods of lower priority that are {whose}"
    else:
        cause = f"no pod in its way has a priority below {rights.below} and is {whose}"
    return f"Preemption would not help: {cause}. {why_no_reclaim(rights, borrowing)}".rstrip()


def why_no_reclaim(rights: Rights, borrowing: Sequence[Pod] | None = None) -> str:
    """Empty for what is in no queue. Without `borrowing`, it says nothing of borrowers."""
    if rights.queue is None:
        return ""
    if rights.claim is None:
        return f"It cannot reclaim: {_why_no_claim(rights, rights.queue)}."
    opening = f"Its {_below(rights, rights.claim)}, but"
    if borrowing is not None and not borrowing:
        return f"{opening} no pod in its way borrows for another queue."
    text = f"{opening} taking back what others borrow would not make room for it"
    if kept := [pod.key for pod in borrowing or () if overdrawn_by([pod], rights.cluster)]:
        text += f": reclaim breaks no disruption budget, and one protects {some(kept)}"
    return text + "."


def _below(rights: Rights, claim: Share) -> str:
    uses = (
        in_use(name, claim.used.get(name, 0), claim.guaranteed[name])
        for name, _ in rights.asked
        if name in claim.guaranteed
    )
    relation = "queue" if claim is rights.queue else "queue's ancestor"
    return f"{relation} {claim.name} is below its guarantee ({'; '.join(uses)})"


def _why_no_claim(rights: Rights, queue: Share) -> str:
    """Of the nearest queue that is guaranteed something that it asks for."""
    for share in queue.chain:
        for name, asked in rights.asked:
            used, guaranteed = share.used.get(name, 0), share.guaranteed.get(name)
            if broken := rights.cluster.shares.unbacked.get(share, {}).get(name):
                return f"the guarantee of queue {share.name} cannot be kept, since {broken.text}"
            if guaranteed and used + asked > guaranteed:
                more = f"{rounded(name, asked)} more"
                state = in_use(name, used, guaranteed)
                return f"{more} would take queue {share.name} past its guarantee ({state})"
        if share.guaranteed and (devices := unpromised_devices(share, dict(rights.asked))):
            return f"queue {share.name} is guaranteed no {devices[0]}"
    wanted = some((plural(name) for name, _ in rights.asked), 5).replace(" and ", " or ")
    return f"queue {queue.name} is guaranteed no {wanted}"
