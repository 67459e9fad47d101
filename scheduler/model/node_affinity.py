"""A pod's rules about the labels and names of nodes."""

import msgspec

from scheduler.model.labels import Requirement
from scheduler.model.wire import Int32, Strict

_NAME_FIELD = "metadata.name"


class NodeTerm(Strict, frozen=True):
    match_expressions: tuple[Requirement, ...] = ()
    match_fields: tuple[Requirement, ...] = ()

    def problem(self) -> str:
        for requirement in self.match_expressions:
            if problem := requirement.problem(numeric=True):
                return problem
        for field in self.match_fields:
            if field.key != _NAME_FIELD or field.operator not in ("In", "NotIn"):
                return f"matchFields takes only {_NAME_FIELD} with In or NotIn"
            if len(field.values) != 1:
                return "matchFields takes exactly one value"
        return ""

    def can_match(self) -> bool:
        return bool(self.match_expressions or self.match_fields) and not self.problem()

    def named_nodes(self) -> frozenset[str] | None:
        """The only names that this term accepts, if it lists any."""
        lists = [f.values for f in self.match_fields if (f.key, f.operator) == (_NAME_FIELD, "In")]
        return frozenset(lists[0]).intersection(*lists) if lists else None


class NodeTerms(Strict, frozen=True, cache_hash=True):
    """Alternatives, of which a node must match one."""

    node_selector_terms: tuple[NodeTerm, ...] = ()

    def named_nodes(self) -> frozenset[str] | None:
        """The only names that can match, if every term lists some."""
        names: set[str] = set()
        for term in self.node_selector_terms:
            named = term.named_nodes()
            if named is None:
                return None
            names |= named
        return frozenset(names) if self.node_selector_terms else None


NOWHERE = NodeTerms()


class PreferredNodeTerm(Strict, frozen=True, cache_hash=True):
    weight: Int32 = 0
    preference: NodeTerm = NodeTerm()


class NodeAffinityRules(Strict, frozen=True, cache_hash=True):
    required: NodeTerms | None = msgspec.field(
        default=None, name="requiredDuringSchedulingIgnoredDuringExecution"
    )
    preferred: tuple[PreferredNodeTerm, ...] = msgspec.field(
        default=(), name="preferredDuringSchedulingIgnoredDuringExecution"
    )


NO_NODE_AFFINITY = NodeAffinityRules()
