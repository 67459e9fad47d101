"""The contract for a filter that hands out objects, such as volumes or devices.

The plugin does no I/O. It says how objects are to change, and from then on the cluster shows them
changed, so no other pod is given the same thing. The engine writes the changes, and binds the pod
once they have landed and nothing is awaited.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from scheduler.framework.plugin import K, Plugin
from scheduler.model.kind import Kind, Object, Ref
from scheduler.model.pod import Pod
from scheduler.state.cluster import Cluster


class MergePatch(NamedTuple):
    """A JSON merge patch. The engine adds the object's version as a precondition."""

    body: Mapping[str, Any]
    subresource: str = ""


@dataclass(frozen=True, slots=True, eq=False)
class Edit:
    """A change to an object as the cluster shows it now.

    With no patches it writes nothing, but still waits for the earlier edits that it relies on.
    """

    kind: Kind[Any]
    after: Object  # what the cluster shows until the watch has the outcome
    patches: tuple[MergePatch, ...] = ()


@dataclass(frozen=True, slots=True)
class Reservation:
    edits: tuple[Edit, ...]
    timeout: float = 60.0  # in seconds, for the edits and the wait together
    # What the bind still waits for, in words that follow "waiting for", or nothing. It raises a
    # PodError once that can no longer come. It is asked again when one of `watched` changes.
    awaited: Callable[[Cluster], str] | None = None
    watched: tuple[Ref, ...] = ()


@dataclass(frozen=True)
class Reserving(Plugin[K]):
    # The kinds and subresources that it patches. RBAC follows from this.
    patches: ClassVar[tuple[tuple[Kind[Any], str], ...]] = ()

    def reserve(self, pod: Pod, row: int, cluster: Cluster) -> Reservation | None:
        """What the pod needs on a row that has just passed the filter. Changes nothing."""
        return None

    def release(self, pod: Pod, cluster: Cluster) -> Iterable[Edit]:
        """Gives back what can be, after the wait or the bind has failed for good."""
        return ()

    def unsettled(self, cluster: Cluster) -> Iterable[Ref]:
        """The objects on which a late write of an earlier leader would do harm, to be fenced."""
        return ()
