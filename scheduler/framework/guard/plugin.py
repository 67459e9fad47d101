"""A user's filter or score."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from scheduler.framework.change import Changed
from scheduler.framework.guard.calls import Guarded
from scheduler.framework.guard.views import GuardedCluster, GuardedRows
from scheduler.framework.plain.plugin import NodePlugin, within_limit
from scheduler.framework.plugin import MAX_SCORE, ContractError, Hold, Plugin, Reads, Reason
from scheduler.model.pod import Pod
from scheduler.state.arrays import Ints, Mask
from scheduler.state.cluster import Cluster
from scheduler.state.rows import Rows

MAX_REASON_LENGTH = 256
_MAX_RAW = 1e300  # so that the difference of two scores is finite

Floats = NDArray[np.float64]


def scores(plugin_type: type) -> bool:
    return _overrides(plugin_type, "score") or _overrides(plugin_type, "rate")


def filters(plugin_type: type) -> bool:
    """A plugin with nothing but a `key` can still hold pods."""
    checks = _overrides(plugin_type, "filter") or _overrides(plugin_type, "check")
    return checks or (_overrides(plugin_type, "key") and not scores(plugin_type))


def _overrides(plugin_type: type, method: str) -> bool:
    base = NodePlugin if issubclass(plugin_type, NodePlugin) else Plugin
    return hasattr(base, method) and getattr(plugin_type, method) is not getattr(base, method)


@dataclass(frozen=True)
class GuardedPlugin(Guarded, Plugin[Hashable]):
    inner: Plugin[Any]

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "reads", self.inner.reads)

    def key(self, pod: Pod, cluster: Cluster, now: float) -> Hashable:
        shown = GuardedCluster(cluster, self.reads)
        key = self.calls.make(self._key, pod, shown, now)
        if shown.was_read:
            object.__setattr__(self, "keys_drift", True)
        return key

    def filter(self, key: Hashable, rows: Rows) -> list[tuple[Reason, Mask]]:
        """Each row is listed under its first reason only."""
        may_compare = self.reads is Reads.CLUSTER and not isinstance(self.inner, NodePlugin)
        if not may_compare or rows.size == rows.cluster.nodes.capacity:
            return self.calls.make(self._filter, key, rows)
        refusals = self.filter(key, Rows(rows.cluster, held_against=rows.held_against))
        return [(reason, rows.take(mask)) for reason, mask in refusals]

    def score(self, key: Hashable, rows: Rows) -> Floats:
        """Always floats, so that any rows' result can patch any other's. NaN is no opinion."""
        return self.calls.make(self._score, key, rows)

    def normalise(self, key: Hashable, raw: Floats) -> Ints:
        return self.calls.make(self._normalise, key, raw)

    def _key(self, pod: Pod, cluster: GuardedCluster, now: float) -> Hashable:
        key = self.inner.key(pod, cast(Cluster, cluster), now)
        if isinstance(key, Hold):
            if not filters(type(self.inner)):
                raise ContractError("key() gave a Hold, which only a filter may")
            lifted_by = Changed.ANYTHING if self.reads is Reads.CLUSTER else Changed.OBJECT
            return Hold(_checked_text("key", key.text), bool(key.unschedulable), lifted_by)
        if isinstance(key, Reason):
            raise ContractError("key() gave a Reason; to refuse the pod, give a Hold")
        try:
            hash(key)
        except TypeError:
            raise ContractError.wrong("key", key, "a hashable value, such as a tuple") from None
        return key

    def _filter(self, key: Hashable, rows: Rows) -> list[tuple[Reason, Mask]]:
        shown = GuardedRows(rows, self.reads)
        answer = self.inner.filter(key, shown) if shown.size else ()
        if not isinstance(answer, Iterable):
            raise ContractError.wrong("filter", answer, "pairs of a Reason and a mask")
        masks: dict[Reason, Mask] = {}
        passing = shown.filled(True)
        for pair in answer:
            reason, failing = _checked_refusal(pair, shown.size)
            reason = within_limit(reason, masks, self.name)
            if (first := failing & passing).any():
                masks.setdefault(reason, rows.filled(False))[shown.present] |= first
                passing ^= first
        return list(masks.items())

    def _score(self, key: Hashable, rows: Rows) -> Floats:
        shown = GuardedRows(rows, self.reads)
        raw = np.full(rows.size, np.nan)
        answer = self.inner.score(key, shown) if shown.size else None
        if answer is not None:
            raw[shown.present] = _checked_numbers("score", answer, shown.size)
            if (np.abs(raw) > _MAX_RAW).any():
                raise ContractError("it gave a node an infinite score")
        return raw

    def _normalise(self, key: Hashable, raw: Floats) -> Ints:
        points = np.zeros(len(raw), np.int64)
        rated = ~np.isnan(raw)
        if count := int(np.count_nonzero(rated)):
            answer = self.inner.normalise(key, raw[rated])
            if isinstance(answer, int | float):
                answer = np.full(count, answer)
            numbers = _checked_numbers("normalise", answer, count)
            if not ((numbers >= 0) & (numbers <= MAX_SCORE)).all():
                raise ContractError(f"normalise() gave a score outside 0 to {MAX_SCORE}")
            points[rated] = numbers
        return points


def _checked_refusal(pair: object, size: int) -> tuple[Reason, Mask]:
    if not (isinstance(pair, tuple) and len(pair) == 2 and isinstance(pair[0], Reason)):
        raise ContractError.wrong("filter", pair, "pairs of a Reason and a mask")
    reason, mask = pair[0], np.asarray(pair[1])
    if mask.dtype != np.bool_ or mask.shape != (size,):
        raise ContractError.wrong("filter", pair[1], f"an array of bool with the shape ({size},)")
    return Reason(_checked_text("filter", reason.text), bool(reason.evicting_helps)), mask


def _checked_numbers(method: str, answer: object, size: int) -> NDArray[Any]:
    numbers = np.asarray(answer)
    if numbers.dtype.kind not in "biuf" or numbers.shape != (size,):
        raise ContractError.wrong(method, answer, f"an array of numbers with the shape ({size},)")
    return numbers


def _checked_text(method: str, text: object) -> str:
    if not isinstance(text, str) or not text:
        raise ContractError.wrong(method, text, "some text as the reason")
    text = text[:MAX_REASON_LENGTH]
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)
