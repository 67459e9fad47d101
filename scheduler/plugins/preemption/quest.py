"""What the searches of one decision share: the shortfalls, the limit of harm and the steps."""

from collections.abc import Collection

from scheduler.framework.attempt import Attempt
from scheduler.framework.plugin import Reads
from scheduler.model.pod import Pod
from scheduler.plugins.preemption.bounds import shortfalls_of
from scheduler.plugins.preemption.harm import Candidate, Harm
from scheduler.plugins.preemption.pool import Offer
from scheduler.state.rows import Rows
from scheduler.state.trial import Trial

# A step is a pod looked at or added to a set. Counting them, not time, keeps decisions repeatable.
MAX_STEPS, MAX_STEPS_PER_NODE = 2000, 1000
STEPS_PER_TRIAL = 4


class Quest:
    def __init__(self, attempt: Attempt, limit: Harm) -> None:
        self.attempt, self.limit = attempt, limit
        self.steps = MAX_STEPS  # that are left
        self.shortfalls, self.possible, self.uncertain = shortfalls_of(attempt)
        for refusal in attempt.diagnosis.every:
            if not refusal.reason.evicting_helps:
                self.possible &= ~refusal.rows

    def offers(self, row: int, candidates: list[Candidate]) -> tuple[tuple[int, ...], list[Offer]]:
        """The row's needs, and how much of each the candidates meet."""
        needs, columns = [], []
        there = self.attempt.cluster.pods.by_row.get(row, {})  # a gang has members elsewhere too
        for amount, of in self.shortfalls:
            if (need := int(amount[row])) > 0:
                needs.append(need)
                if isinstance(of, str):
                    columns.append(
                        [
                            min(each.pod.request(of), need) if each.pod.key in there else 0
                            for each in candidates
                        ]
                    )
                else:
                    members = {of.keys[at] for at in (of.rows() == row).nonzero()[0].tolist()}
                    columns.append([int(each.pod.key in members) for each in candidates])
        rows = zip(candidates, *columns, strict=True)
        return tuple(needs), [Offer(each[0], each[1:]) for each in rows]

    def makes_room(self, row: int, victims: Collection[Pod]) -> bool:
        self.steps -= STEPS_PER_TRIAL
        with Trial(self.attempt.cluster) as trial:
            for pod in victims:
                trial.remove(pod.key)
            return self.attempt.filtering.fits(row)

    def minds(self, other: Pod) -> bool:
        """Whether some filter sees more in that pod than its share of a resource's shortfall."""
        cluster = self.attempt.cluster
        return any(
            runner.plugin.minds(key, other, cluster)
            for runner, key in self.attempt.filtering.filters
            if runner.plugin.reads is not Reads.AMOUNTS
            or runner.plugin.shortfalls(key, Rows.one(cluster, 0)) is None
        )
