"""The base class, which turns answers about nodes into columns."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from scheduler.framework.plain.asking import ask
from scheduler.framework.plain.node import Node
from scheduler.framework.plugin import ContractError, K, Plugin, Reads, Reason
from scheduler.state.arrays import Mask
from scheduler.state.rows import Rows

MAX_REASONS = 64
OTHER_REASONS = "node(s) had other reasons from"


@dataclass(frozen=True)
class NodePlugin(Plugin[K]):
    """A filter, a score or both. Results are cached, so only changed nodes are asked about."""

    reads: ClassVar[Reads] = Reads.PODS

    def check(self, key: K, node: Node) -> Reason | None:
        """Why the node is refused, or None if it is not."""
        return None

    def rate(self, key: K, node: Node) -> float | None:
        """Higher is better. None gives the node no points."""
        return None

    def filter(self, key: K, rows: Rows) -> Iterator[tuple[Reason, Mask]]:
        if type(self).check is NodePlugin.check:
            return
        masks: dict[Reason, Mask] = {}
        for positions, given in ask(self.check, key, rows, self.reads):
            if not isinstance(given, Reason):
                raise ContractError.wrong("check", given, "a Reason or None")
            reason = within_limit(given, masks, self.name)
            if reason not in masks:
                masks[reason] = rows.filled(False)
            masks[reason][positions] = True
        yield from masks.items()

    def score(self, key: K, rows: Rows) -> NDArray[Any] | None:
        if type(self).rate is NodePlugin.rate:
            return None
        raw = np.full(rows.size, np.nan)
        for positions, rating in ask(self.rate, key, rows, self.reads):
            if not isinstance(rating, (float, int, Real)):  # the first two are quicker to test
                raise ContractError.wrong("rate", rating, "a number or None")
            raw[positions] = rating
        return raw


def within_limit(reason: Reason, earlier: Collection[Reason], plugin_name: str) -> Reason:
    """One reason stands for all past the limit, as when each one names its node."""
    if len(earlier) < MAX_REASONS or reason in earlier:
        return reason
    return Reason(f"{OTHER_REASONS} {plugin_name}", reason.evicting_helps)
