"""Preemption and reclaim, for a pod whose victims are not simply all those of lower priority."""

from scheduler.framework.attempt import Attempt
from scheduler.framework.post_filter import NoPlan, Plan
from scheduler.framework.queues.rights import Rights
from scheduler.plugins.preemption.gangs.choosing import finishing
from scheduler.plugins.preemption.queues.choosing import Survey


def rights_that_matter(attempt: Attempt) -> Rights | None:
    """None where the queues change nothing, so that the usual search does."""
    rights = attempt.rights
    if rights is None or (rights.are_just_priority() and not attempt.excesses()):
        return None
    return rights


def among_queues(attempt: Attempt, rights: Rights) -> Plan | NoPlan:
    survey = Survey(attempt, rights)
    for best in survey.plans(survey.rows, 1):
        return finishing(attempt, best) or best
    is_open = bool(attempt.diagnosis.resolvable.any())
    return NoPlan(
        _why_not(rights), searched=is_open and (rights.has_guarantee or rights.may_have_victims)
    )


def _why_not(rights: Rights) -> str:
    if rights.claim:
        return (
            f"reclaim: queue {rights.claim.name} is below its guarantee, but no node would fit the "
            "pod without the borrowers that may be evicted."
        )
    return "preemption: no node would fit the pod without the pods that queues let it evict."
