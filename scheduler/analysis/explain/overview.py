"""All pending pods, grouped by cause."""

import re
from collections.abc import Hashable, Iterable

from scheduler.analysis.explain.answers import Cause, Overview
from scheduler.analysis.explain.blind_spots import blind_spot, last_said, waits_for_an_unseen_queue
from scheduler.analysis.explain.case import Case
from scheduler.analysis.explain.dull_causes import dull_causes
from scheduler.analysis.explain.events import Events
from scheduler.analysis.explain.federation import waiting_jobs
from scheduler.analysis.explain.gangs.causes import causes_of_members
from scheduler.analysis.explain.grouping import group
from scheduler.analysis.explain.inquiry import Inquiry
from scheduler.analysis.explain.locality import WAITS_FOR_LOCALITY, delay_in
from scheduler.analysis.explain.obstacles import find_obstacles
from scheduler.analysis.explain.owners import stalled
from scheduler.analysis.explain.preemption import awaited
from scheduler.analysis.explain.queues.caps import held_by
from scheduler.analysis.explain.queues.reclaim import borrowers
from scheduler.analysis.gangs.muster import goes_with_its_gang
from scheduler.analysis.gaps import gaps
from scheduler.analysis.world import World
from scheduler.config.findings import nearest, quote
from scheduler.framework.attempt import Attempt
from scheduler.framework.decider import Held, NoRoom, describe_failure
from scheduler.framework.plugin import PodError
from scheduler.model.errors import BerthError
from scheduler.model.pod import Pod

FITS = "fits now, taken alone"
PREEMPTS = "fits once lower-priority pods are evicted"
RECLAIMS = "fits once its queue takes back what others borrow"
UNJUDGED = "not known, since the nodes are missing"
_CLAIM_NAME = re.compile(r'((?:persistentvolumeclaim|resourceclaim) )"[^"]*"')


def overview(world: World, namespace: str | None = None) -> Overview:
    pods = [pod for pod in world.pending.values() if namespace in (None, pod.namespace)]
    caveats = dict.fromkeys(text for pod in pods for text in world.unevaluated(pod))
    known = world.snapshot.of("Namespace")
    if namespace and not pods and known and namespace not in known:
        like = nearest(namespace, known)
        advice = f"; did you mean {like}?" if like else ""
        raise BerthError(f"there is no namespace {quote(namespace)}{advice}")
    missing = gaps(world.snapshot, pods) if pods else filter(None, [blind_spot(world.snapshot)])
    return Overview(
        by_cause(world, pods),
        stalled(world.snapshot, namespace),
        [*caveats, *missing],
        waiting_jobs(world.snapshot, namespace),
    )


def by_cause(world: World, pods: Iterable[Pod], inquiry: Inquiry | None = None) -> list[Cause]:
    inquiry = inquiry or Inquiry(world)
    events, known = Events(world.snapshot), dict[Hashable, str]()
    keys: dict[str, list[str]] = {}
    in_order, by_scheduler = (
        sorted(pods, key=lambda each: (each.created, each.key)),
        dict[str, list[Pod]](),
    )
    for pod in in_order:
        by_scheduler.setdefault(pod.scheduler_name, []).append(pod)
    cause_of = {}
    for fellows in by_scheduler.values():
        with inquiry.kept.in_force(fellows[0]):
            for pod in fellows:
                dull = (each.cause for each in dull_causes(world, pod, events) if each.cause)
                cause_of[pod.key] = next(dull, "") or _cause_in_view(inquiry, pod, known)
    for pod in in_order:
        keys.setdefault(cause_of[pod.key], []).append(pod.key)
    causes = [Cause(cause, len(found), found) for cause, found in keys.items()]
    return sorted(causes, key=lambda each: (-each.pod_count, each.cause))


def _cause_in_view(inquiry: Inquiry, pod: Pod, known: dict[Hashable, str]) -> str:
    """Room that is seen in part of a cluster counts for less than its scheduler's word."""
    world = inquiry.world
    cause = UNJUDGED if "Node" in world.snapshot.missing else _cause(inquiry, pod, known)
    is_hidden = cause in (FITS, PREEMPTS, RECLAIMS, UNJUDGED) and blind_spot(world.snapshot)
    if (is_hidden or waits_for_an_unseen_queue(world.snapshot, pod)) and last_said(pod):
        return f'its scheduler says "{last_said(pod)}"'
    return cause


def _cause(inquiry: Inquiry, pod: Pod, known: dict[Hashable, str]) -> str:
    """Pods that the filters cannot tell apart are examined once."""
    case, of_members = inquiry.case(pod, {}), inquiry.members_causes
    if goes_with_its_gang(case.world, pod):
        if pod.key not in of_members:
            of_members |= causes_of_members(case)
        if pod.key in of_members:
            return of_members[pod.key]
    try:
        with case.attempting() as attempt:
            if isinstance(attempt, Held):  # each replica of a StatefulSet names its own claim
                return _CLAIM_NAME.sub(r"\1…", attempt.hold.text)
            if delay_in(case, attempt):
                return WAITS_FOR_LOCALITY
            nominee = pod.key if attempt.nominated_row is not None else None
            shape = (*attempt.filtering.filters, pod.priority, pod.may_preempt, nominee)
            if shape not in known:
                known[shape] = _examine(case, attempt)
            return known[shape]
    except PodError as error:
        return describe_failure(error)


def _examine(case: Case, attempt: Attempt) -> str:
    if len(attempt.feasible()):
        return FITS
    outcome = case.decider.refuse(attempt)
    if not isinstance(outcome, NoRoom):
        return outcome.message
    if outcome.plan or (outcome.keep_nomination and attempt.awaits_victims()):
        victims = outcome.plan.victims if outcome.plan else awaited(attempt)
        return RECLAIMS if borrowers(attempt.rights, victims) else PREEMPTS
    if caps := attempt.excesses():
        return held_by(caps, with_request=False)
    [nearest] = group(find_obstacles(case, attempt), attempt.cluster.nodes.names, limit=1)
    return "; ".join(each.name for each in nearest.obstacles)
