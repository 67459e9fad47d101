"""An attempt, put in the terms of kube-scheduler's questions."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from scheduler.engine.extender.offer import UNSEEN, pick
from scheduler.framework.attempt import Attempt
from scheduler.framework.extenders import Victims
from scheduler.framework.profile import Profile
from scheduler.state.arrays import Ints, Mask
from scheduler.state.trial import Trial

TOP_SCORE = 10
NOT_SEEN_YET = "node(s) had not been seen by Berth yet"


class NoVerdictError(Exception):
    """The attempt is to fail, for this reason, and be made again."""


@dataclass(frozen=True)
class Screening:
    passing: Mask  # by position in the offer
    refused: dict[str, str] = field(default_factory=dict)  # each node's reasons
    # The pod's nominated node, if it is refused only until victims have left it.
    being_cleared: str | None = None


def screen(attempt: Attempt, names: list[str], rows: Ints) -> Screening:
    passing = pick(attempt.filtering.feasible(), rows)
    if np.count_nonzero(passing) > 1:
        # kube-scheduler ignores a failure while scoring, so it has to show here.
        attempt.total_scores(rows[passing])
    if passing.all():
        return Screening(passing)
    unseen = [names[at] for at in np.flatnonzero(rows == UNSEEN).tolist()]
    if unseen and not passing.any():
        # A refusal would put the pod to sleep, and the node's arrival is already past.
        raise NoVerdictError(f"Berth has not seen the node {unseen[0]} yet")
    refused = dict.fromkeys(unseen, NOT_SEEN_YET)
    for _, _, reason, mask in attempt.diagnosis.first:
        for at in np.flatnonzero(pick(mask, rows)).tolist():
            earlier = refused.setdefault(names[at], reason.text)
            if earlier != reason.text:
                refused[names[at]] = f"{earlier}, {reason.text}"
    return Screening(passing, refused, _being_cleared(attempt, refused))


def _being_cleared(attempt: Attempt, refused: Mapping[str, str]) -> str | None:
    if (row := attempt.row_being_cleared()) is None:
        return None
    name = attempt.cluster.nodes.names[row]
    return name if name in refused else None


def grade(attempt: Attempt, rows: Ints) -> Ints:
    """From 0 to 10 for each row. Rounding down leaves 10 to the best alone."""
    grades = np.zeros(len(rows), np.int64)
    passing = pick(attempt.filtering.feasible(), rows)
    grades[passing] = TOP_SCORE
    totals = attempt.total_scores(rows[passing]) if np.count_nonzero(passing) > 1 else None
    if totals is not None and (span := totals.max() - totals.min()):
        grades[passing] = TOP_SCORE * (totals - totals.min()) // span
    if attempt.is_shortlisted and passing.any():
        is_listed = np.isin(rows, attempt.shortlist(rows[passing], totals))
        grades = np.where(is_listed, TOP_SCORE, np.minimum(grades, TOP_SCORE - 1))
    return grades


def complete_victims(
    attempt: Attempt, profile: Profile, row: int, proposed: Victims
) -> Victims | None:
    """The victims with which the pod passes Berth's filters too. None if there are none."""
    cluster, pod = attempt.cluster, attempt.pod
    key_of = {each.uid: each.key for each in cluster.pods.on(row)}
    doomed = {key_of[uid] for uid in proposed.uids if uid in key_of}
    unseen = [uid for uid in proposed.uids if uid not in key_of]
    if unseen and attempt.evicts_below < pod.priority:  # they may be of its own band
        return None
    is_allowed = all(cluster.pods.by_key[key].priority < attempt.evicts_below for key in doomed)
    with Trial(cluster) as trial:
        for key in sorted(doomed):
            trial.remove(key)
        accepted = proposed if is_allowed and attempt.filtering.fits(row) else None
    # A further victim may make a proposed one needless, but only upstream's filters can tell.
    can_tell = profile.has_upstreams_filters and not (
        pod.claimed_volumes or pod.inline_disks or pod.device_claims
    )
    if accepted and (profile.has_upstreams_victims or unseen or not can_tell):
        return accepted
    for post_filter in profile.post_filters if is_allowed or can_tell else ():
        if plan := post_filter.make_room_on(attempt, row, set() if can_tell else doomed):
            return Victims((*(each.uid for each in plan.victims), *unseen), plan.budgets_broken)
    return accepted
