"""What a user's plugin may see: only as much as it declares, and nothing that it could change."""

from scheduler.framework.plugin import ContractError, Reads
from scheduler.model.labels import Labels
from scheduler.state.arrays import Ints
from scheduler.state.cluster import Cluster
from scheduler.state.rows import Rows


class GuardedRows(Rows):
    """Those of some rows that hold a node. Being indexed by an array, its columns are copies."""

    __slots__ = ("_reads", "present")

    def __init__(self, rows: Rows, reads: Reads) -> None:
        self.present = rows.take(rows.cluster.nodes.present)
        super().__init__(rows.cluster, rows.numbers()[self.present], rows.held_against)
        self._reads = reads

    def requested(self, resource: str) -> Ints:
        if self._reads is Reads.NODE:
            raise ContractError.undeclared("requested()", Reads.AMOUNTS)
        return super().requested(resource)

    def count(
        self, labels: Labels, *, namespace: str | None = None, per: str | None = None
    ) -> Ints:
        if per is not None and self._reads is not Reads.CLUSTER:
            raise ContractError.undeclared("count(per=...)", Reads.CLUSTER)
        if self._reads in (Reads.NODE, Reads.AMOUNTS):
            raise ContractError.undeclared("count()", Reads.PODS)
        _check_query(labels, namespace)
        return super().count(labels, namespace=namespace, per=per)


class GuardedCluster:
    __slots__ = ("_cluster", "_reads", "was_read")

    def __init__(self, cluster: Cluster, reads: Reads) -> None:
        self._cluster, self._reads = cluster, reads
        self.was_read = False

    def count(self, labels: Labels, *, namespace: str | None = None) -> int:
        if self._reads is not Reads.CLUSTER:  # or changes elsewhere would not wake the pod
            raise ContractError.undeclared("cluster.count()", Reads.CLUSTER)
        _check_query(labels, namespace)
        self.was_read = True
        return self._cluster.count(labels, namespace=namespace)


def _check_query(labels: Labels, namespace: str | None) -> None:
    """A query enters an index that all plugins share, and stays there."""
    for text in (*labels, *labels.values(), "" if namespace is None else namespace):
        if not isinstance(text, str):
            raise ContractError(f"count() takes labels and a namespace as text, not {text!r}")
    if "" in labels:
        raise ContractError("count() was given a label without a name")
