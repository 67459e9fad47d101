"""The step that applies workloads: their controllers' part, and the quotas'."""

from collections.abc import Iterable, Iterator

from scheduler.analysis.simulation.life import Life
from scheduler.analysis.simulation.run import Run
from scheduler.analysis.simulation.scenario import Scenario
from scheduler.analysis.workloads import LivePods, Quotas, Replica, Rollout
from scheduler.model.pod import Pod


def apply_workloads(run: Run, scenario: Scenario, quotas: Quotas) -> list[str]:
    """The pods that need not wait for a new one go first. Gives a note on each that exists."""
    if not scenario.workloads:
        return []
    live = LivePods(run.store.snapshot, run.pods.expected())
    rollouts = [live.rollout(each) for each in scenario.workloads]
    applying = _Applying(run, scenario, quotas)
    for rollout in rollouts:
        applying.withdraw(rollout.going)
    for rollout in rollouts:
        applying.begin(rollout)
    return [each.note for each in rollouts if each.note]


class _Applying:
    def __init__(self, run: Run, scenario: Scenario, quotas: Quotas) -> None:
        self._run, self._unserved, self._quotas = run, scenario.unserved, quotas
        self._surging: dict[Life, tuple[Rollout, Iterator[Replica]]] = {}
        self._evictions = len(run.pods.evictions)

    def withdraw(self, old: Iterable[Pod]) -> None:
        pods = self._run.pods
        for life in map(pods.life_of, old):
            pods.delete(life)
            self._quotas.release(f"{life.pod.namespace}/{life.lineage.first_name}")

    def begin(self, rollout: Rollout) -> None:
        run, workload = self._run, rollout.workload
        for document in workload.owners:
            run.store.put(document)
        if workload.kind == "StatefulSet":
            run.pods.ordering.restart(
                workload.key, (life.pod for life in run.pods.waiting.values())
            )
        coming = rollout.coming(node for node in run.cluster.nodes.at if node)
        if rollout.outlasting:
            surge = self._create(next(coming))
            surge.preface = rollout.why_stuck
            self._surging[surge] = rollout, coming
        else:
            for replica in coming:
                self._create(replica)
        run.rest()
        # What a later workload frees or brings may let an earlier one's surge pod in.
        while started := next((each for each in self._surging if each.pod.node_name), None):
            self._finish(started, *self._surging.pop(started))

    def _finish(self, surge: Life, rollout: Rollout, coming: Iterator[Replica]) -> None:
        run, old = self._run, rollout.outlasting
        if len(run.pods.evictions) != self._evictions:  # replacements have other names
            pods = LivePods(run.store.snapshot, run.pods.expected()).of(rollout.workload)
            old = [pod for pod in pods if pod.owner != surge.pod.owner]
        self.withdraw(old)
        for replica in coming:
            self._create(replica)
        run.rest()

    def _create(self, replica: Replica) -> Life:
        unserved = self._unserved.get(replica.pod["spec"].get("schedulerName", ""), "")
        refusal = self._quotas.charge(replica.pod)
        return self._run.pods.create_replica(replica, refusal=refusal, unserved=unserved)
