"""Evictions that a disruption budget's status does not show yet.

A reclaim must never break a budget, and the status lags: a victim may be gone before it changes.
"""

from scheduler.engine.timers import Timers
from scheduler.engine.view import View
from scheduler.framework.change import Change
from scheduler.framework.overdraft import charged_for
from scheduler.model.pod import Pod

# As long as Kubernetes waits for an eviction that it has granted. A status may never show one: by
# the time it is worked out, the victim's replacement can be ready.
LAG_SECONDS = 120.0


class Debits:
    """A victim counts against a budget while it is one, and until the allowance has fallen."""

    def __init__(self, view: View, timers: Timers) -> None:
        self._view, self._timers, self._cluster = view, timers, view.cluster
        self._chosen: dict[str, tuple[str, set[str]]] = {}  # a uid and budgets, by a pod's key
        self._unshown: dict[str, dict[str, None]] = {}  # uids by budget, the earliest first

    def chosen(self, pod: Pod) -> None:
        for budget in charged_for(pod, self._cluster):
            self._chosen.setdefault(pod.key, (pod.uid, set()))[1].add(budget.key)
            self._cluster.debits.setdefault(budget.key, {})[pod.uid] = pod.key

    def sent(self, pod: Pod) -> None:
        self.chosen(pod)  # a budget may have come since
        if self._cluster.shares.is_active:
            for budget in charged_for(pod, self._cluster):
                self._unshown.setdefault(budget.key, {})[pod.uid] = None
                self._timers.set(self._timers.now + LAG_SECONDS, self._lapse, (budget.key, pod.uid))

    def released(self, key: str) -> None:
        """It is no victim any longer."""
        uid, budgets = self._chosen.pop(key, ("", ()))
        for budget in budgets:
            self._tidy(budget, uid)

    def budget_changed(self, change: Change) -> None:
        if (old := change.old) is not None:
            unshown = list(self._unshown.get(old.key, ()))
            fall = old.disruptions_allowed - change.new.disruptions_allowed if change.new else None
            for uid in unshown if fall is None else unshown[: max(0, fall)]:
                self._strike(old.key, uid)

    def _lapse(self, debit: tuple[str, str]) -> None:
        self._strike(*debit)
        self._view.recall_budget(debit[0])

    def _strike(self, budget: str, uid: str) -> None:
        self._timers.cancel(self._lapse, (budget, uid))
        del self._unshown[budget][uid]
        if not self._unshown[budget]:
            del self._unshown[budget]
        self._tidy(budget, uid)

    def _tidy(self, budget: str, uid: str) -> None:
        debits = self._cluster.debits.get(budget, {})
        is_victim = self._chosen.get(debits.get(uid, ""), ("",))[0] == uid
        if uid in debits and not is_victim and uid not in self._unshown.get(budget, ()):
            del debits[uid]
            if not debits:
                del self._cluster.debits[budget]
