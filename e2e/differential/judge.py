"""Holds Berth's answer, and the reference's, against kube-scheduler's."""

from dataclasses import dataclass, field

from tests.reference.attempt import Quirk
from tests.reference.decision import decide

TIED_VICTIMS = "equally important victims, in another order"


@dataclass(frozen=True)
class Ruling:
    objections: list = field(default_factory=list)
    excuse: str | None = None  # why an answer that differs is right all the same


def oracle_flaws(cluster, config, pod, verdict):
    """Where kube-scheduler departs from the reference with every quirk switched on."""
    imitation = decide(cluster, config, pod, quirks=Quirk)
    flaws = imitation.objections(verdict.answer)
    theirs, ours = verdict.decision.evictions, imitation.evictions
    if theirs.keys() != ours.keys() or not all(theirs[node] <= ours[node] for node in theirs):
        flaws.append(f"candidates: {theirs}, not {ours}")
    return [f"kube-scheduler against the reference: {flaw}" for flaw in flaws]


def judge(cluster, config, pod, verdict, answer):
    """Berth may differ only where the reference reproduces both sides and can name the cause.

    The verdict must have no `oracle_flaws`.
    """
    objections = verdict.decision.objections(answer)
    if not (objections or answer.grants or verdict.answer.grants):
        return Ruling()
    right = decide(cluster, config, pod)
    if not (objections := objections or right.grant_objections(answer)):
        return Ruling()
    if not right.objections(answer):
        if right != decide(cluster, config, pod, quirks=Quirk):
            causes = (q.value for q in Quirk if decide(cluster, config, pod, [q]) != right)
            return Ruling(excuse="; ".join(causes) or "several quirks together")
        if any(len(options) > 1 for options in right.evictions.values()):
            return Ruling(excuse=TIED_VICTIMS)
    return Ruling([f"Berth against kube-scheduler: {objection}" for objection in objections])
