from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from scheduler.framework.change import Change, Standing
from scheduler.framework.plugin import MAX_SCORE, ArgumentError, Plugin, Reads, Reason
from scheduler.model.pod import Pod
from scheduler.plugins.expression.formula import Values
from scheduler.plugins.expression.rules import Filter, Rule, Score
from scheduler.state.arrays import Ints, Mask
from scheduler.state.cluster import Cluster
from scheduler.state.rows import Rows

R = TypeVar("R", bound=Rule)

MAX_RULES = 16  # of each kind

Key = tuple[tuple[Values, ...], tuple[Values, ...]]  # what each filter and score reads of the pod


@dataclass(frozen=True)
class Expression(Plugin[Key]):
    """Filters and scores that are written as CEL expressions over `pod` and `node`."""

    filters: tuple[Filter, ...] = ()
    scores: tuple[Score, ...] = ()

    def __post_init__(self) -> None:
        inputs = [rule.formula.inputs for _, rule in (*self._filters, *self._scores)]
        has_load = any(each.has_load for each in inputs)
        object.__setattr__(self, "reads", Reads.AMOUNTS if has_load else Reads.NODE)
        object.__setattr__(self, "reads_annotations", any(each.has_annotations for each in inputs))

    @cached_property
    def _filters(self) -> list[tuple[str, Filter]]:
        return _named("filters", self.filters)

    @cached_property
    def _scores(self) -> list[tuple[str, Score]]:
        return _named("scores", self.scores)

    @property
    def has_users_rules(self) -> bool:
        return bool(self.filters or self.scores)

    def key(self, pod: Pod, cluster: Cluster, now: float) -> Key | None:
        if not self.has_users_rules:
            return None
        return (
            tuple([rule.formula.key(pod) for rule in self.filters]),
            tuple([rule.formula.key(pod) for rule in self.scores]),
        )

    def filter(self, key: Key, rows: Rows) -> Iterator[tuple[Reason, Mask]]:
        for (name, rule), values in zip(self._filters, key[0], strict=True):
            yield from rule.refusals(name, values, rows)

    def score(self, key: Key, rows: Rows) -> NDArray[Any] | None:
        """A column for each rule, since each is stretched over the feasible rows on its own."""
        if not self.scores:
            return None
        raw = np.empty((rows.size, len(self.scores)))
        for at, (name, rule) in enumerate(self._scores):
            raw[:, at] = rule.ratings(name, key[1][at], rows)
        return raw

    def normalise(self, key: Key, raw: NDArray[Any]) -> Ints:
        total = np.zeros(len(raw))
        weights = sum(abs(rule.weight) for rule in self.scores)
        for rule, ratings in zip(self.scores, np.ascontiguousarray(raw.T), strict=True):
            total += _stretched(ratings) * (MAX_SCORE * abs(rule.weight) / weights)
        return np.rint(total).astype(np.int64)

    def minds(self, key: Key, other: Pod, cluster: Cluster) -> bool:
        return any(rule.formula.inputs.has_load for rule in self.filters)

    def wakes(self, key: Key, change: Change, standing: Standing) -> bool:
        if change.pod is None:
            return True
        cluster, row = change.cluster, change.row
        refusals = [reason for reason, mask in self.filter(key, Rows.one(cluster, row)) if mask[0]]
        if not refusals:
            return True
        # Only a trial could tell what evicting would do.
        return standing.may_evict and any(
            pod.priority < standing.priority for pod in cluster.pods.on(row)
        )


def _stretched(ratings: NDArray[Any]) -> Any:
    """From 0 to 1, with 0 for NaN."""
    least, most = ratings.min(), ratings.max()
    if np.isnan(least):
        shares, rated = np.zeros(len(ratings)), ~np.isnan(ratings)
        shares[rated] = _stretched(ratings[rated]) if rated.any() else 0
        return shares
    return (ratings - least) / (most - least) if least < most else 1.0


def _named(field: str, rules: tuple[R, ...]) -> list[tuple[str, R]]:
    if len(rules) > MAX_RULES:
        raise ArgumentError(field, f"may have at most {MAX_RULES} rules")
    named: dict[str, R] = {}
    for at, rule in enumerate(rules):
        if rule.name in named:
            raise ArgumentError(f"{field}[{at}].name", f"{rule.name} is the name of another rule")
        named[rule.name or f"{field}[{at}]"] = rule
    return list(named.items())
