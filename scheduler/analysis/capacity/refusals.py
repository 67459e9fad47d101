"""Why a copy or a repacked pod found no node."""

from collections import Counter

from scheduler.analysis.explain.queues.caps import held_by
from scheduler.framework.decider import Decider, Held, describe_failure
from scheduler.framework.plugin import PodError
from scheduler.model.pod import Pod


def refusals(pod: Pod, decider: Decider, now: float) -> dict[str, set[int]]:
    """For a pod that `place` did not: the rows by the first rule that each fails."""
    everywhere = set(decider.cluster.nodes.present.nonzero()[0].tolist())
    try:
        with decider.attempting(pod, now) as attempt:
            if isinstance(attempt, Held):
                return {attempt.hold.text: everywhere}
            if caps := attempt.excesses():
                return {held_by(caps): everywhere}
            if len(rows := decider.candidates(attempt)):
                decider.reserve(pod, attempt.best(rows))  # to have its error again
            found: dict[str, set[int]] = {}
            for each in attempt.diagnosis.first:
                found.setdefault(each.reason.text, set()).update(each.rows.nonzero()[0].tolist())
            return found
    except PodError as error:
        return {describe_failure(error): everywhere}


def main_reason(refused: dict[str, set[int]], among: set[int]) -> str:
    counts = Counter({text: len(rows & among) for text, rows in refused.items()})
    return counts.most_common(1)[0][0] if counts else "no nodes are left"
