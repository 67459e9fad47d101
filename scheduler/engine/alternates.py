"""Another node at once, after a reservation or a bind has failed on one."""

from scheduler.engine.pending import Pending
from scheduler.framework.steering import Retrying

MAX_REMEMBERED = 100


def has_alternate(pending: Pending, now: float) -> bool:
    """Notes the failure. The node stays shunned over backoffs, or the best few would hog them."""
    retrying = pending.decider.profile.steered_by(Retrying)
    if retrying or pending.pod.gang:  # a whole gang waits for it
        pending.failed_nodes = (*pending.failed_nodes, pending.chosen_node)[-MAX_REMEMBERED:]
    if not retrying or pending.pod.gang:
        return False
    pending.alternates_tried += 1
    if retrying[0][0].tries_another_node(pending.alternates_tried) and _fits_elsewhere(
        pending, now
    ):
        return True
    pending.alternates_tried = 0
    return False


def _fits_elsewhere(pending: Pending, now: float) -> bool:
    try:
        return pending.decider.fits_somewhere(pending.pod, now, but=pending.failed_nodes)
    except Exception:  # its next attempt reports a plugin's failure
        return False
