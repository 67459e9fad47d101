"""The victims that disruption budgets do not allow, on whichever nodes they are."""

from collections.abc import Iterable

from scheduler.model.groupings import DisruptionBudget
from scheduler.model.kinds import DISRUPTION_BUDGET
from scheduler.model.pod import Pod
from scheduler.state.cluster import Cluster


def charged_for(pod: Pod, cluster: Cluster) -> tuple[DisruptionBudget, ...]:
    """The budgets that evicting it takes from."""
    budgets = cluster.objects(DISRUPTION_BUDGET)
    if not (budgets.by_key and pod.labels):
        return ()
    return tuple(each for each in budgets.selecting(pod) if pod.name not in each.disrupted_pods)


def overdrawn(charges: Iterable[tuple[Pod, Iterable[DisruptionBudget]]]) -> set[str]:
    """Keys of pods. Each budget allows the first so many."""
    left: dict[str, int] = {}
    beyond = set()
    for pod, budgets in charges:
        for budget in budgets:
            left[budget.key] = left.get(budget.key, budget.disruptions_allowed) - 1
            if left[budget.key] < 0:
                beyond.add(pod.key)
    return beyond


def overdrawn_by(victims: Iterable[Pod], cluster: Cluster) -> set[str]:
    if not cluster.objects(DISRUPTION_BUDGET).by_key:
        return set()
    return overdrawn((pod, charged_for(pod, cluster)) for pod in victims)
