"""The parts of a pod, the rows and the cluster that users' plugins may rely on.

CPU is in millicores, memory and storage in bytes, and any other resource in units.
"""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from numpy.typing import NDArray

from scheduler.state.arrays import Ints


class Pod(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def namespace(self) -> str: ...

    @property
    def labels(self) -> Mapping[str, str]: ...

    @property
    def annotations(self) -> Mapping[str, str]: ...

    @property
    def priority(self) -> int: ...

    @property
    def created(self) -> float:
        """In seconds since 1970."""

    @property
    def images(self) -> tuple[str, ...]: ...

    @property
    def terminating(self) -> bool: ...

    def request(self, resource: str) -> int:
        """What the pod takes of a node, with its init containers, sidecars and overhead."""


class Rows(Protocol):
    """Some nodes. Each method gives a new NumPy array with one entry for each."""

    @property
    def size(self) -> int: ...

    def allocatable(self, resource: str) -> Ints: ...

    def requested(self, resource: str) -> Ints: ...

    def label(self, name: str, convert: Callable[[str | None], float]) -> NDArray[Any]:
        """`convert` of each node's value of the label, or of None; called once for each value."""

    def count(
        self, labels: Mapping[str, str], *, namespace: str | None = None, per: str | None = None
    ) -> Ints:
        """The pods with these labels on each node, or on all that share its label `per`."""


class Cluster(Protocol):
    def count(self, labels: Mapping[str, str], *, namespace: str | None = None) -> int:
        """The pods with these labels that are on a node."""
