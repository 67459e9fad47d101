from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scheduler.framework.change import Change, Changed, Standing
from scheduler.framework.plugin import (
    MAX_SCORE,
    ArgumentError,
    Hold,
    Plugin,
    PodError,
    Reads,
    Reason,
)
from scheduler.model.labels import Selector
from scheduler.model.node_affinity import NO_NODE_AFFINITY, NodeAffinityRules
from scheduler.model.pod import Pod
from scheduler.state.arrays import Ints, Mask
from scheduler.state.cluster import Cluster
from scheduler.state.node_matching import match_any_term, match_names, match_required, match_term
from scheduler.state.rows import Rows

MISMATCH = Reason("node(s) didn't match Pod's node affinity/selector", lifted_by=Changed.NODE)
ENFORCED = Reason("node(s) didn't match scheduler-enforced node affinity", lifted_by=Changed.NODE)
NOT_NAMED = Reason(
    "node(s) didn't satisfy plugin(s) [NodeAffinity]", lifted_by=Changed.NODE, precedes=True
)


class Key(NamedTuple):
    selector: Selector
    rules: NodeAffinityRules


@dataclass(frozen=True)
class NodeAffinity(Plugin[Key]):
    """Applies a pod's node selector and node affinity, and the profile's `addedAffinity`."""

    added_affinity: NodeAffinityRules | None = None

    reads = Reads.NODE

    def __post_init__(self) -> None:
        added = self.added_affinity or NO_NODE_AFFINITY
        required = added.required.node_selector_terms if added.required else ()
        path = "addedAffinity.{}DuringSchedulingIgnoredDuringExecution"
        for at, term in enumerate(required):
            if problem := term.problem():
                raise ArgumentError(f"{path.format('required')}.nodeSelectorTerms[{at}]", problem)
        for at, preferred in enumerate(added.preferred):
            if problem := preferred.preference.problem():
                raise ArgumentError(f"{path.format('preferred')}[{at}].preference", problem)

    def key(self, pod: Pod, cluster: Cluster, now: float) -> Key | Hold | None:
        rules = pod.affinity.node
        if rules.required is not None and rules.required.named_nodes() == frozenset():
            return Hold("pod affinity terms conflict", unschedulable=True)
        has_rules = rules.required is not None or rules.preferred or pod.node_selector.requirements
        return Key(pod.node_selector, rules) if has_rules or self.added_affinity else None

    def filter(self, key: Key, rows: Rows) -> Iterator[tuple[Reason, Mask]]:
        required = key.rules.required
        if required is not None and (names := required.named_nodes()) is not None:
            yield NOT_NAMED, ~match_names(names, rows)
        mismatch = ~match_required(key.selector, required, rows)
        if self.added_affinity and self.added_affinity.required is not None:
            allowed = match_any_term(self.added_affinity.required, rows)
            yield ENFORCED, ~allowed
            mismatch &= allowed
        yield MISMATCH, mismatch

    def wakes(self, key: Key, change: Change, standing: Standing) -> bool:
        node = change.cluster.nodes.at[change.row]
        return node is None or key.selector.matches(node.labels)

    def score(self, key: Key, rows: Rows) -> Ints | None:
        terms = key.rules.preferred + (self.added_affinity or NO_NODE_AFFINITY).preferred
        if not terms:
            return None
        raw = np.zeros(rows.size, np.int64)
        for term in terms:
            if problem := term.preference.problem():
                raise PodError(f"it has an invalid preferred node affinity term: {problem}")
            raw += match_term(term.preference, rows) * term.weight
        return raw

    def normalise(self, key: Key, raw: Ints) -> Ints | int:
        most = int(raw.max())
        return MAX_SCORE * raw // most if most > 0 else 0
