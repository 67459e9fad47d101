"""Follows pods from their bind to their start, for the plugins that read the cluster's history."""

from collections.abc import Callable

from scheduler.engine.timers import Timers
from scheduler.framework.change import Change, Changed
from scheduler.model.pod import Pod
from scheduler.state.cluster import Cluster

# A pod that takes longer is stuck, or in a long init container, and must not close its node.
LONGEST_START = 120.0


class Witness:
    def __init__(self, cluster: Cluster, timers: Timers, notify: Callable[[Change], None]) -> None:
        self._cluster, self._timers, self._notify = cluster, timers, notify

    def placed(self, pod: Pod, row: int, *, is_new: bool) -> None:
        """`is_new` means that it was not on this row before."""
        cluster, now = self._cluster, self._timers.now
        is_starting = pod.starting or not pod.node_name
        if pod.start_failure and not is_new:
            self._keep_slot(pod)
        if is_new or not is_starting:
            self.end_start(pod.key)
        if pod.start_failure:
            cluster.history.note_failure(pod, now, is_fresh=not is_new)
        if not is_new:
            return
        cluster.history.note_stay(pod, cluster.nodes.names[row], cluster.nodes.at[row], now)
        if is_starting and (due := min(now, pod.start_time) + LONGEST_START) > now:
            cluster.begin_start(pod.key, row)
            self._timers.set(due, self.end_start, pod.key)

    def finished(self, pod: Pod) -> None:
        """Called while the cluster still has it, if it ever did."""
        cluster, now = self._cluster, self._timers.now
        was_placed = pod.key in cluster.pods.by_key
        if pod.start_failure:
            cluster.history.note_failure(pod, now, is_fresh=was_placed)
            self._keep_slot(pod)
        if not was_placed:
            cluster.history.note_stay(pod, pod.node_name, cluster.node(pod.node_name), now)

    def end_start(self, key: str) -> None:
        if key in self._cluster.starting:
            self._timers.cancel(self.end_start, key)
            row = self._cluster.end_start(key)
            self._notify(Change(Changed.START_ENDED, self._cluster, row))
            self._cluster.tidy(row)

    def _keep_slot(self, failed: Pod) -> None:
        """Or a node that fails pods at once would be the only one under its cap, and get them all.

        The slot gets a key of its own, so that neither a deletion nor a namesake ends it.
        """
        cluster, slot = self._cluster, f"{failed.key} {failed.uid}"
        if failed.key in cluster.starting and slot not in cluster.starting:
            self._timers.cancel(self.end_start, failed.key)
            cluster.begin_start(slot, cluster.end_start(failed.key))
            self._timers.set(self._timers.now + LONGEST_START, self.end_start, slot)
