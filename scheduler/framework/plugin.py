"""The contract for filters and scores.

They never see the pod, only the key that `key` made of it, so a cache cannot miss a field.
"""

import reprlib
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from scheduler.framework.change import Awaited, Change, Changed, Standing
from scheduler.framework.policy import Policy
from scheduler.model.kind import Kind, Ref
from scheduler.model.pod import Pod
from scheduler.state.arrays import Ints, Mask
from scheduler.state.cluster import Cluster
from scheduler.state.podset import PodSet
from scheduler.state.rows import Rows

K = TypeVar("K", bound=Hashable)

MAX_SCORE = 100
CANNOT_SCHEDULE = "Berth cannot schedule this pod"


class Reads(Enum):
    """What a row's result depends on, besides the key. All but CLUSTER are cached and sharded."""

    NODE = auto()  # its Node object
    AMOUNTS = auto()  # that, and the sums of its pods' requests
    PODS = auto()  # that, and its pods
    CLUSTER = auto()  # anything


class Reason(NamedTuple):
    """Why a node is refused."""

    text: str
    evicting_helps: bool = False
    lifted_by: Changed = Changed.ANYTHING
    precedes: bool = False  # replaces what earlier filters say; needs a plain reason beside it
    aborts: bool = False  # on a node that passed the earlier filters, it fails the whole attempt


class Hold(NamedTuple):
    """Refuses the pod on every node, until the pod changes or `lifted_by` happens."""

    text: str
    # Autoscalers add nodes for pods that are Unschedulable, so that is not the default.
    unschedulable: bool = False
    lifted_by: Changed = Changed(0)
    grace: float = 0.0  # it is part of a normal start, until the pod has waited this many seconds
    reason: str = ""  # of its condition, if the pod is neither Unschedulable nor in error


class Shortfall(NamedTuple):
    """How much must go from each row for the pod to pass."""

    amount: Ints
    of: str | PodSet  # a resource, or pods that count one each


class ArgumentError(ValueError):
    """Raised by a plugin's constructor. `field` is spelled as in the configuration."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(f"{field}: {problem}")
        self.field = field
        self.problem = problem


class PodError(Exception):
    """Raised by a plugin for a mistake in the pod. It fails that pod's attempt."""


class ContractError(TypeError):
    """A plugin gave an answer of the wrong shape, or read more than it declares."""

    @classmethod
    def wrong(cls, method: str, answer: object, expected: str) -> "ContractError":
        found = reprlib.repr(answer)
        if isinstance(answer, np.ndarray):
            found = f"an array of {answer.dtype} with the shape {answer.shape}"
        return cls(f"{method}() gave {found}, where it must give {expected}")

    @classmethod
    def undeclared(cls, what: str, needed: Reads) -> "ContractError":
        return cls(f"{what} needs `reads = Reads.{needed.name}`")


@dataclass(frozen=True)
class Plugin(Policy, Generic[K]):
    """A filter, a score or both, written over columns.

    Only `reads`, `key`, `filter`, `score` and `normalise` are public.
    """

    watches: ClassVar[tuple[Kind[Any], ...]] = ()  # besides pods and nodes
    follows: ClassVar[tuple[Kind[Any], ...]] = ()  # kinds that the engine itself makes
    reads: ClassVar[Reads] = Reads.CLUSTER
    keys_drift: ClassVar[bool] = False  # any change may set apart pods that have the same key
    is_rechecked: ClassVar[bool] = True  # before the bind of a pod that had to wait
    takes_numbers: ClassVar[bool] = False  # `filter` and `score` also work on a `OneRow`

    def gate(self, pod: Pod) -> bool:
        """Whether to keep the pod out of the queue, with nothing written for it."""
        return False

    def key(self, pod: Pod, cluster: Cluster, now: float) -> K | Hold | None:
        """All inputs but the rows. None skips the plugin for this pod."""
        return cast(K, ())

    def uses(self, pod: Pod, cluster: Cluster) -> Iterable[Ref]:
        """The objects that `key` looks up by name, there or not. It must read no others.

        While the plugin is in the pod's way, a change to one of these wakes that pod alone.
        """
        return ()

    @property
    def names_objects(self) -> bool:
        return type(self).uses is not Plugin.uses

    def filter(self, key: K, rows: Rows) -> Iterable[tuple[Reason, Mask]]:
        """The failing rows, per reason."""
        return ()

    def score(self, key: K, rows: Rows) -> NDArray[Any] | None:
        """Raw scores, of which higher is better, or None if the key gives nothing to score.

        A plugin that reads the CLUSTER is given exactly the feasible rows.
        """
        return None

    def normalise(self, key: K, raw: NDArray[Any]) -> NDArray[Any] | int:
        """The raw scores of the feasible rows, brought to 0..100. One integer stands for all."""
        least, most = raw.min(), raw.max()
        if least == most:
            return MAX_SCORE
        # In floating point and in this order, as upstream's pod affinity: 29 of 100 gives 28.
        stretched: Ints = (MAX_SCORE * ((raw - least) / (most - least))).astype(np.int64)
        return stretched

    def may_abort(self, key: K, cluster: Cluster) -> bool:
        """Whether `filter` gives some row a reason that `aborts`."""
        return False

    def minds(self, key: K, other: Pod, cluster: Cluster) -> bool:
        """Whether that pod's presence anywhere can change the filter's result."""
        return self.reads is not Reads.NODE

    def wakes(self, key: K, change: Change, standing: Standing) -> bool:
        """Whether a change of a kind that lifts one of its reasons may have done so."""
        return change.pod is None or self.minds(key, change.pod, change.cluster)

    def awaits(self, key: K) -> Awaited | None:
        """What `wakes` asks of a pod, so that it is not called for every one. None means any."""
        return None

    def shortfalls(self, key: K, rows: Rows) -> Iterable[Shortfall] | None:
        """The filter restated as what to evict, so that preemption need not try every node."""
        return None


@dataclass(frozen=True)
class PercentPlugin(Plugin[K]):
    """Its scores already run from 0 to 100."""

    def normalise(self, key: K, raw: Ints) -> Ints:
        return raw
