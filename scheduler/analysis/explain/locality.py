"""A pod that has room but holds out for nearer room, and hints that count for nothing."""

import math

from msgspec.structs import replace

from scheduler.analysis.explain.answers import Explanation
from scheduler.analysis.explain.case import Case
from scheduler.analysis.gangs.muster import muster
from scheduler.framework.attempt import Attempt
from scheduler.framework.delay import Delay, delay_of, waited_before

WAITS_FOR_LOCALITY = "has room, and waits for a node nearer its data"


def delay_in(case: Case, attempt: Attempt) -> Delay | None:
    world, pod = case.world, case.pod
    if attempt.nearness is None or not len(rows := case.decider.candidates(attempt)):
        return None
    is_waiting = pod.key in world.pending or case.document
    if not is_waiting or (case.decider.heeds_gangs and muster(world, pod) is not None):
        return None
    return delay_of(attempt, int(rows[0]), waited_before(pod, world.now))


def with_locality(case: Case, attempt: Attempt, found: Explanation) -> Explanation:
    nearing, cluster = case.decider.nearing, attempt.cluster
    if nearing is None:
        return found
    if found.state == "fits" and (node := found.node):
        if delay := delay_in(case, attempt):
            waiting = f"It is waiting {math.ceil(delay.seconds):,} s more for {delay.wanted}."
            verdict = [waiting, f"Without that: {' '.join(found.verdict)}"]
            found = replace(found, state="blocked", verdict=verdict, node=None)
        elif reached := nearing.reached(case.pod, cluster.nodes.row_of[node], cluster):
            level = f"Its locality level on {node} is {reached.level!r}."
            found = replace(found, verdict=[*found.verdict, level])
    if note := nearing.ignored(case.pod, cluster):
        return replace(found, verdict=[*found.verdict, f"Its annotation {note}."])
    return found
