"""The disruption controller: what each budget allows, as its pods come and go."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from scheduler.analysis.simulation.store import Store
from scheduler.engine.events import Seen
from scheduler.model.kinds import DISRUPTION_BUDGET
from scheduler.model.labels import Selector
from scheduler.model.pod import Pod
from scheduler.model.snapshot import Document, dig
from scheduler.state.selector_index import SelectorIndex


@dataclass(eq=False, slots=True)
class Budget:
    key: str
    selector: Selector
    spec: Document
    running: int = 0
    expected: int = 0  # also those that are pending, or still to be made again
    # What the stored status knows and the counts do not, such as pods that are not ready.
    correction: int = 0

    @property
    def slack(self) -> int:
        most_down, least_up = self.spec.get("maxUnavailable"), self.spec.get("minAvailable")
        if most_down is None:
            needed = self._scaled(least_up)
        else:
            needed = max(0, self.expected - self._scaled(most_down))
        return self.running - needed + self.correction

    def _scaled(self, value: object) -> int:
        if isinstance(value, str) and value[:-1].isdecimal() and len(value) <= 4:
            return -(-int(value[:-1]) * self.expected // 100)
        return value if isinstance(value, int) else 0


class Budgets:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._by_key: dict[str, Budget] = {}
        self._index: SelectorIndex[Budget] = SelectorIndex()

    def define(self, keys: Iterable[str], pods: Iterable[Pod]) -> None:
        """For budgets that are new in the store. `pods` are all that are expected."""
        statuses = {}
        for key in keys:
            document = self._store.snapshot.get("PodDisruptionBudget", key)
            selector = self._store.cluster.objects(DISRUPTION_BUDGET).by_key[key].selector
            # To a drain an empty selector means every pod, and to a scheduler none.
            if isinstance(given := dig(document, "spec", "selector"), dict):
                selector = selector if any(given.values()) else Selector()
            if key in self._by_key:
                self._index.remove(self._by_key[key])
            budget = self._by_key[key] = Budget(key, selector, dig(document, "spec") or {})
            self._index.add(budget, selector, frozenset([key.partition("/")[0]]))
            statuses[budget] = dig(document, "status")
        for pod in pods if statuses else ():
            for budget in self.covering(pod):
                if budget in statuses:
                    budget.expected += 1
                    budget.running += bool(pod.node_name)
        for budget, status in statuses.items():
            if (stored := _slack_in(status)) is not None:
                budget.correction = stored - budget.slack
            self._publish(budget)

    def covering(self, pod: Pod) -> Iterator[Budget]:
        candidates = self._index.candidates(pod.namespace, pod.labels)
        return (each for each in candidates if each.selector.matches(pod.labels))

    def count(self, pod: Pod, *, running: int = 0, expected: int = 0) -> None:
        for budget in self.covering(pod) if self._by_key else ():
            budget.running += running
            budget.expected += expected
            self._publish(budget)

    def _publish(self, budget: Budget) -> None:
        shown = self._store.cluster.objects(DISRUPTION_BUDGET).by_key[budget.key]
        if shown.disruptions_allowed != (allowed := max(0, budget.slack)):
            self._store.tell(Seen(DISRUPTION_BUDGET, replace(shown, disruptions_allowed=allowed)))


def _slack_in(status: object) -> int | None:
    """None if no controller has written the status, which then holds only zeros."""
    fields = ("disruptionsAllowed", "currentHealthy", "desiredHealthy", "expectedPods")
    found = (dig(status, name) for name in fields)
    allowed, healthy, desired, expected = (n if isinstance(n, int) else 0 for n in found)
    if not (allowed or healthy or desired or expected):
        return None
    return allowed or min(0, healthy - desired)
