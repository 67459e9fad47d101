"""A pod's `affinity`: its rules about nodes, and about other pods."""

from functools import lru_cache

import msgspec

from scheduler.model.labels import Labels, LabelSelector, Selector, compile_selector
from scheduler.model.node_affinity import NO_NODE_AFFINITY, NodeAffinityRules
from scheduler.model.wire import Int32, Strict, decode_noting_unknown


class Namespaces(msgspec.Struct, frozen=True, gc=False):
    """The namespaces that are listed, and those that are selected."""

    names: frozenset[str]
    selector: Selector | None = None

    def include(self, name: str, labels: Labels) -> bool:
        return name in self.names or (self.selector is not None and self.selector.matches(labels))


class PodQuery(msgspec.Struct, frozen=True, cache_hash=True, gc=False):
    """The pods that fit a selector and lie in every one of the scopes."""

    selector: Selector
    scopes: tuple[Namespaces, ...]
    with_terminating: bool = True

    @classmethod
    def within(cls, namespace: str, selector: Selector, *, with_terminating: bool) -> "PodQuery":
        return cls(selector, (Namespaces(frozenset((namespace,))),), with_terminating)

    def only_namespaces(self) -> frozenset[str] | None:
        """The namespaces outside which nothing matches, whatever their labels."""
        return next((scope.names for scope in self.scopes if scope.selector is None), None)


class PodTerm(msgspec.Struct, frozen=True, cache_hash=True, gc=False):
    query: PodQuery
    topology_key: str


class Affinity(msgspec.Struct, frozen=True, cache_hash=True, gc=False):
    node: NodeAffinityRules = NO_NODE_AFFINITY
    attracted: tuple[PodTerm, ...] = ()
    repelled: tuple[PodTerm, ...] = ()
    preferred: tuple[tuple[PodTerm, int], ...] = ()  # anti-affinity has a negative weight


NO_AFFINITY = Affinity()


class _Term(Strict, frozen=True):
    topology_key: str = ""
    label_selector: LabelSelector | None = None
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None
    # The API server has already merged these two into the label selector.
    match_label_keys: tuple[str, ...] = ()
    mismatch_label_keys: tuple[str, ...] = ()


class _WeightedTerm(Strict, frozen=True):
    weight: Int32 = 0
    pod_affinity_term: _Term = _Term()


class _Terms(Strict, frozen=True):
    required: tuple[_Term, ...] = msgspec.field(
        default=(), name="requiredDuringSchedulingIgnoredDuringExecution"
    )
    preferred: tuple[_WeightedTerm, ...] = msgspec.field(
        default=(), name="preferredDuringSchedulingIgnoredDuringExecution"
    )


class _Affinity(Strict, frozen=True):
    node_affinity: NodeAffinityRules | None = None
    pod_affinity: _Terms | None = None
    pod_anti_affinity: _Terms | None = None


@lru_cache(maxsize=2048)
def parse_affinity(json: bytes, namespace: str) -> tuple[Affinity, str]:
    """The affinity of a pod in this namespace, and what Berth cannot evaluate in it."""
    source, unknown = decode_noting_unknown(json, _Affinity, "spec.affinity")
    if source is None:
        return NO_AFFINITY, unknown
    problems = [unknown] if unknown else []

    def compiled(term: _Term) -> PodTerm:
        if term.namespace_selector is None:
            scope = Namespaces(frozenset(term.namespaces or (namespace,)))
        else:
            selected = compile_selector(term.namespace_selector, problems)
            scope = Namespaces(frozenset(term.namespaces), selected)
        selector = compile_selector(term.label_selector, problems)
        return PodTerm(PodQuery(selector, (scope,)), term.topology_key)

    toward, away = source.pod_affinity or _Terms(), source.pod_anti_affinity or _Terms()
    affinity = Affinity(
        node=source.node_affinity or NO_NODE_AFFINITY,
        attracted=tuple(map(compiled, toward.required)),
        repelled=tuple(map(compiled, away.required)),
        preferred=tuple(
            (compiled(term.pod_affinity_term), sign * term.weight)
            for sign, terms in ((1, toward), (-1, away))
            for term in terms.preferred
        ),
    )
    return affinity, problems[0] if problems else ""
