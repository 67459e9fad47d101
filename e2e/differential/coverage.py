"""What a run compared, counted from kube-scheduler's side."""

from collections import Counter

from tests.reference.profile import WEIGHTS

# NodeName is absent: a queued pod has no spec.nodeName, so it cannot fire in either scheduler.
REASONS = {
    "NodeUnschedulable": ["were unschedulable"],
    "TaintToleration": ["untolerated taint"],
    "NodeAffinity": ["node affinity", "[NodeAffinity]", "terms conflict"],
    "NodePorts": ["free ports"],
    "NodeResourcesFit": ["Insufficient", "Too many pods"],
    "PodTopologySpread": ["topology spread"],
    "InterPodAffinity": ["affinity rules"],
}
GATES = "SchedulingGates"


class Coverage:
    def __init__(self):
        self.outcomes = Counter()
        self.rejections = Counter(dict.fromkeys([GATES, *REASONS], 0))
        self.swings = Counter(dict.fromkeys(WEIGHTS, 0))
        self.excuses = Counter()
        self.disagreements = []
        self.asked_again = 0

    @property
    def decisions(self):
        return self.outcomes.total()

    def count(self, verdict):
        decision = verdict.decision
        if decision.refusal is None:
            self.outcomes["bound"] += 1
            for plugin in decision.scores:
                if decision.best_nodes().isdisjoint(decision.best_nodes(leaving_out=plugin)):
                    self.swings[plugin] += 1
            return
        self.outcomes["preempted" if verdict.answer.victims else "refused"] += 1
        for plugin, phrases in REASONS.items():
            self.rejections[plugin] += any(phrase in decision.refusal for phrase in phrases)

    def shortfalls(self, minimum):
        return [
            f"{plugin} {verb} {count} times, fewer than {minimum}"
            for verb, counts in (("rejected", self.rejections), ("changed the winner", self.swings))
            for plugin, count in counts.items()
            if count < minimum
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
            "Recognised differences": self.excuses,
        }
        return "\n".join(
            line
            for title, rows in sections.items()
            for line in (title, *(f"  {count:>6}  {label}" for label, count in rows.items()))
        )
