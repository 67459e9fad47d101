"""Holds Berth's answer, and the reference's, against kube-scheduler's."""

from dataclasses import dataclass, field

from tests.reference.attempt import Quirk
from tests.reference.decision import decide


@dataclass(frozen=True)
class Ruling:
    objections: list = field(default_factory=list)
    excuse: str | None = None  # why an answer that differs is right all the same


TIED_VICTIMS = "equally important victims, in another order"


def judge(cluster, config, pod, verdict, answer):
    """Berth may differ only where the reference reproduces both sides and can name the cause."""
    imitation = decide(cluster, config, pod, quirks=Quirk)
    if flaws := _flaws_of(imitation, verdict):
        return Ruling([f"kube-scheduler against the reference: {flaw}" for flaw in flaws])
    objections = verdict.decision.objections(answer)
    if not objections:
        return Ruling()
    right = decide(cluster, config, pod)
    if not right.objections(answer):
        if right != imitation:
            causes = (q.value for q in Quirk if decide(cluster, config, pod, [q]) != right)
            return Ruling(excuse="; ".join(causes))
        if any(len(options) > 1 for options in right.evictions.values()):
            return Ruling(excuse=TIED_VICTIMS)
    return Ruling([f"Berth against kube-scheduler: {objection}" for objection in objections])


def _flaws_of(imitation, verdict):
    flaws = imitation.objections(verdict.answer)
    theirs, ours = verdict.decision.evictions, imitation.evictions
    if theirs.keys() != ours.keys() or not all(theirs[node] <= ours[node] for node in theirs):
        flaws.append(f"candidates: {theirs}, not {ours}")
    return flaws
