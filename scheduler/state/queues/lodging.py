"""Which queue a pod is in."""

from typing import NamedTuple

from scheduler.model.node_pods import is_daemon
from scheduler.model.pod import SYSTEM_CRITICAL, Pod
from scheduler.model.queue import DEFAULT_QUEUE, QUEUE_LABEL
from scheduler.state.queues.tree import Share, Tree

_SYSTEM_NAMESPACE = "kube-system"

# All of a pod that decides its queue: its namespace, its label, its scheduler, and whether it is
# part of the system. A plain tuple, since one is made for every placement.
Address = tuple[str, str, str, bool]


class Lodging(NamedTuple):
    share: Share | None = None  # that is charged for it
    mistake: str = ""  # why it cannot be in the queue that it or its namespace names
    is_managed: bool = True  # else its scheduler knows nothing of queues

    @property
    def queue(self) -> Share | None:
        """The one whose rules apply to it."""
        return self.share if self.is_managed and not self.mistake else None


def address_of(pod: Pod) -> Address:
    is_system = pod.priority >= SYSTEM_CRITICAL or is_daemon(pod)
    return pod.namespace, pod.labels.get(QUEUE_LABEL, ""), pod.scheduler_name, is_system


def lodge(address: Address, inherited: str, tree: Tree, *, is_managed: bool) -> Lodging:
    """A pod that names a wrong queue is charged to its namespace's, so that it gains nothing."""
    namespace, named, _, is_system = address
    fallback = DEFAULT_QUEUE
    if is_system or not is_managed or namespace == _SYSTEM_NAMESPACE:
        fallback = ""
    home = inherited or fallback
    home_share = None if _mistake(home, namespace, tree) else tree.shares[home]
    if named:
        mistake = _mistake(named, namespace, tree)
        return Lodging(home_share if mistake else tree.shares[named], mistake, is_managed)
    if home_share or not (inherited or fallback in tree.faults):
        return Lodging(home_share, "", is_managed)
    why = f"its namespace's label {QUEUE_LABEL}" if inherited else "default"
    return Lodging(
        None, f"{_mistake(home, namespace, tree)}; the pod is in it by {why}", is_managed
    )


def _mistake(name: str, namespace: str, tree: Tree) -> str:
    if fault := tree.faults.get(name):
        return f"queue {name} cannot be used: {fault.text}"
    if (share := tree.shares.get(name)) is None:
        return f"queue {name} does not exist"
    for each in share.chain:
        if not each.admits(namespace):
            by = "its namespaces" if each is share else f"the namespaces of {each.name}, above it"
            return f"queue {name} is forbidden: {namespace} is not among {by}"
    return ""
