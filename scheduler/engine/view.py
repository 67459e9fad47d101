"""Lasting changes to the cluster state, each announced to whoever waits for one."""

from collections.abc import Callable
from typing import Any

import msgspec

from scheduler.engine.witness import Witness
from scheduler.framework.change import Change, Changed
from scheduler.framework.queues.rights import ABOVE_TENANTS
from scheduler.model.kind import Kind
from scheduler.model.kinds import DISRUPTION_BUDGET
from scheduler.model.node import Node
from scheduler.model.pod import Pod
from scheduler.model.queue import QUEUE_LABEL
from scheduler.state.cluster import Cluster


class View:
    def __init__(self, cluster: Cluster, notify: Callable[[Change], None]) -> None:
        self.cluster = cluster
        self._notify = notify
        self.witness: Witness | None = None  # only where a plugin reads the history

    def set_node(self, node: Node) -> None:
        cluster = self.cluster
        row = cluster.row_for(node.name)
        old = cluster.nodes.at[row]
        alike = old is not None and old.filters_alike(node)
        if old is not None and alike and old.images == node.images:
            cluster.nodes.at[row] = node  # a heartbeat
            return
        cluster.set_node(row, node)
        if not alike:
            self._notify(
                Change(Changed.NODE, cluster, row, old=old, new=node, new_node=old is None)
            )
        else:
            self._notify(Change(Changed.IMAGES, cluster, row))

    def remove_node(self, name: str) -> None:
        cluster = self.cluster
        if cluster.node(name) is not None:
            row = cluster.nodes.row_of[name]
            cluster.set_node(row, None)
            self._notify(Change(Changed.NODE_GONE, cluster, row))
            cluster.tidy(row)

    def set_object(self, kind: Kind[Any], key: str, new: Any) -> None:
        """`new` is None for a deletion. Most updates change only fields that are not read."""
        old = self.cluster.get(kind, key)
        if old and new and msgspec.structs.replace(old, version=new.version) == new:
            self.cluster.objects(kind).by_key[key] = new
        elif old or new:
            self.cluster.set_object(kind, key, new)
            self._notify(Change(Changed.OBJECT, self.cluster, kind=kind, old=old, new=new))

    def set_served(self, kind: Kind[Any], is_served: bool) -> None:
        if self.cluster.objects(kind).is_served != is_served:
            self.cluster.objects(kind).is_served = is_served
            self._notify(Change(Changed.OBJECT, self.cluster, kind=kind))

    def set_fault(self, kind: Kind[Any], why: str) -> None:
        if self.cluster.objects(kind).fault != why:
            self.cluster.objects(kind).fault = why
            self._notify(Change(Changed.OBJECT, self.cluster, kind=kind))

    def recall_budget(self, key: str) -> None:
        """It allows more, though the object is as it was."""
        same = self.cluster.get(DISRUPTION_BUDGET, key)
        self._notify(
            Change(Changed.OBJECT, self.cluster, kind=DISRUPTION_BUDGET, old=same, new=same)
        )

    def place(self, pod: Pod, row: int) -> None:
        """Charges the pod to the row, in place of any earlier version of it."""
        cluster = self.cluster
        old = cluster.pods.by_key.get(pod.key)
        if self.witness:
            self.witness.placed(pod, row, is_new=cluster.pods.row_of.get(pod.key) != row)
        if old is None:
            cluster.place(pod, row)
            self._notify(Change(Changed.POD_CAME, cluster, row, pod))
            return
        old_row = cluster.pods.row_of[pod.key]
        if old.labels is not pod.labels and cluster.shares.is_active:
            pod = _in_the_queue_of(old, pod, cluster)
        if old_row == row and old.same_inputs(pod):
            cluster.pods.refresh(pod)
            return
        cluster.remove(pod.key)
        cluster.place(pod, row)
        if old_row != row or not has_only_started(old, pod):
            self._notify(Change(Changed.POD_LEFT, cluster, old_row, old))
            self._notify(Change(Changed.POD_CAME, cluster, row, pod))
            cluster.tidy(old_row)

    def unplace(self, key: str) -> None:
        if key in self.cluster.pods.by_key:
            if self.witness:
                self.witness.end_start(key)
            self.cluster.shares.reclaimers.pop(key, None)
            self._vacated(*self.cluster.remove(key))

    def held_node(self, key: str) -> str:
        row = self.cluster.holds.row_of.get(key)
        return "" if row is None else self.cluster.nodes.names[row]

    def hold(self, pod: Pod, node: str) -> None:
        """Sets room aside for the pod on this node, or on none if `node` is empty."""
        holds = self.cluster.holds
        old = holds.remove(pod.key) if pod.key in holds.by_key else None
        holds.own_priorities.pop(pod.key, None)
        if node:
            row = self.cluster.row_for(node)
            if pod.priority < ABOVE_TENANTS and self.cluster.shares.queue_of(pod):
                holds.own_priorities[pod.key] = pod.priority
                pod = msgspec.structs.replace(pod, priority=ABOVE_TENANTS)
            holds.add(pod, row)
            if old is not None and old[1] == row and old[0].same_inputs(pod):
                return
        elif pod.key not in self.cluster.pods.by_key:
            self.cluster.shares.reclaimers.pop(pod.key, None)
        if old is not None:
            self._vacated(*old)

    def note_reclaimer(self, key: str, claim: str) -> None:
        """The mark lasts until the pod loses its hold without a place, or loses that place."""
        self.cluster.shares.reclaimers[key] = claim

    def _vacated(self, pod: Pod, row: int) -> None:
        self._notify(Change(Changed.POD_LEFT, self.cluster, row, pod))
        self.cluster.tidy(row)


def _in_the_queue_of(old: Pod, new: Pod, cluster: Cluster) -> Pod:
    """A placed pod stays charged where it was let in, unless that queue can no longer have it."""
    label = old.labels.get(QUEUE_LABEL)
    if label == new.labels.get(QUEUE_LABEL) or cluster.shares.lodging(old).mistake:
        return new
    others = {key: value for key, value in new.labels.items() if key != QUEUE_LABEL}
    return msgspec.structs.replace(
        new, labels=others | ({} if label is None else {QUEUE_LABEL: label})
    )


def has_only_started(old: Pod, new: Pod) -> bool:
    """Whether the filters would see no difference."""
    return msgspec.structs.replace(old, start_time=new.start_time).same_inputs(new)
