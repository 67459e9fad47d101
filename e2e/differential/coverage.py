"""What a run compared, counted from kube-scheduler's side."""

import re
from collections import Counter
from itertools import chain

from tests.reference.profile import WEIGHTS

# NodeName is absent: a queued pod has no spec.nodeName, so it cannot fire in either scheduler.
REASONS = {
    "NodeUnschedulable": ["were unschedulable"],
    "TaintToleration": ["untolerated taint"],
    "NodeAffinity": [
        "Pod's node affinity",
        "enforced node affinity",
        "[NodeAffinity]",
        "terms conflict",
    ],
    "NodePorts": ["free ports"],
    "NodeResourcesFit": ["Insufficient", "Too many pods"],
    "PodTopologySpread": ["topology spread"],
    "InterPodAffinity": ["affinity rules"],
}
# Each of these must be met, not just one per plugin.
CLAIM_REASONS = {
    "VolumeRestrictions": ["no available disk", "ReadWriteOncePod", 'claim "" not found'],
    "NodeVolumeLimits": ["max volume count"],
    "VolumeBinding": [
        "PersistentVolume's node affinity",
        "available persistent volumes",
        "enough free storage",
        "non-existent pv(s)",
        "unbound immediate",
        "is being deleted",
        "non-existent persistentvolume",
        "waiting for ephemeral",
        "pod is not owner",
    ],
    "VolumeZone": ["volume zone", 'persistentvolume "" not found'],
    "DynamicResources": ["cannot allocate", "not available on the node", "device class"],
}
GRANTS = ("gets the volume", "is made on", "gets the device", "is reserved for", "is released")
GATES = "SchedulingGates"


class Coverage:
    def __init__(self):
        self.outcomes = Counter()
        self.rejections = Counter(dict.fromkeys([GATES, *REASONS, *CLAIM_REASONS], 0))
        self.claim_reasons = Counter(dict.fromkeys(chain(*CLAIM_REASONS.values()), 0))
        self.grants = Counter(dict.fromkeys(GRANTS, 0))
        self.swings = Counter(dict.fromkeys(WEIGHTS, 0))
        self.excuses = Counter()
        self.disagreements = []
        self.asked_again = 0

    @property
    def decisions(self):
        return self.outcomes.total()

    def count(self, verdict):
        decision = verdict.decision
        self.grants.update({verb for _, verb, *_ in verdict.answer.grants} & {*GRANTS})
        if decision.failed:
            self.outcomes["failed"] += 1
            return
        if decision.refusal is None:
            self.outcomes["bound"] += 1
            for plugin in decision.scores:
                if decision.best_nodes().isdisjoint(decision.best_nodes(leaving_out=plugin)):
                    self.swings[plugin] += 1
            return
        self.outcomes["preempted" if verdict.answer.victims else "refused"] += 1
        refusal = re.sub(r'"[^"]*"', '""', decision.refusal)
        for plugin, phrases in (REASONS | CLAIM_REASONS).items():
            self.rejections[plugin] += any(phrase in refusal for phrase in phrases)
        self.claim_reasons.update(phrase for phrase in self.claim_reasons if phrase in refusal)

    def unmet(self):
        """The reasons and writes of the plugins for claims that no decision had."""
        counts = {**self.claim_reasons, **self.grants}
        return [f"no decision had: {what}" for what, count in counts.items() if not count]

    def shortfalls(self, minimum, *, claims=True):
        """A run that draws few `claims` or none is not held to their plugins."""
        return [
            f"{plugin} {verb} {count} times, fewer than {minimum}"
            for verb, counts in (("rejected", self.rejections), ("changed the winner", self.swings))
            for plugin, count in counts.items()
            if count < minimum and (claims or plugin not in CLAIM_REASONS)
        ]

    def table(self):
        summary = {
            "decisions": self.decisions,
            **self.outcomes,
            "asked again": self.asked_again,
            "disagreements": len(self.disagreements),
        }
        sections = {
            "Compared": summary,
            "Decisions in which the filter rejected": {**self.rejections, "NodeName": "cannot"},
            "Decisions in which the score changed the winner": self.swings,
            "Decisions with this in the refusal": self.claim_reasons,
            "Decisions in which a claim": self.grants,
            "Recognised differences": self.excuses,
        }
        return "\n".join(
            line
            for title, rows in sections.items()
            for line in (title, *(f"  {count:>6}  {label}" for label, count in rows.items()))
        )
