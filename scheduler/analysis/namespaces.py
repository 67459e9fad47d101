"""Files and traces seldom give the Namespace that a cluster has for each of its pods."""

from scheduler.model.groupings import Namespace
from scheduler.model.kinds import NAMESPACE
from scheduler.model.snapshot import Snapshot
from scheduler.state.cluster import Cluster


def assume_namespace(name: str, cluster: Cluster, snapshot: Snapshot) -> None:
    """A plain one, unless the real ones could not be read."""
    if cluster.get(NAMESPACE, name) is None and "Namespace" not in snapshot.missing:
        cluster.set_object(NAMESPACE, name, Namespace(name, "", "", {}, {}))
