"""Selectors, affinity terms and tolerations, evaluated over rows. Several plugins use these."""

from collections.abc import Iterable

import numpy as np

from scheduler.model.labels import Requirement, Selector
from scheduler.model.node import Node
from scheduler.model.node_affinity import NodeTerm, NodeTerms
from scheduler.model.taints import Taint, Tolerations, count_untolerated
from scheduler.state.arrays import Ints, Mask
from scheduler.state.rows import Rows


def match_required(selector: Selector, terms: NodeTerms | None, rows: Rows) -> Mask:
    """A pod's node selector and its required node affinity together."""
    matches = _match_all(selector.requirements, rows)
    return matches if terms is None else matches & match_any_term(terms, rows)


def match_any_term(terms: NodeTerms, rows: Rows) -> Mask:
    matches = rows.filled(False)
    for term in terms.node_selector_terms:
        matches |= match_term(term, rows)
    return matches


def match_term(term: NodeTerm, rows: Rows) -> Mask:
    if not term.can_match():
        return rows.filled(False)
    matches = _match_all(term.match_expressions, rows)
    for field in term.match_fields:
        matches &= match_names(field.values, rows) == (field.operator == "In")
    return matches


def match_names(names: Iterable[str], rows: Rows) -> Mask:
    nodes = rows.cluster.nodes
    named = np.zeros(nodes.capacity, np.bool_)
    named[[nodes.row_of[name] for name in names if name in nodes.row_of]] = True
    return rows.take(named)


def untolerated_taints(tolerations: Tolerations, effects: tuple[str, ...], rows: Rows) -> Ints:
    return rows.map(taints_of, lambda taints: count_untolerated(taints or (), tolerations, effects))


def taints_of(node: Node) -> tuple[Taint, ...]:
    return node.taints


def _match_all(requirements: Iterable[Requirement], rows: Rows) -> Mask:
    matches = rows.filled(True)
    for requirement in requirements:
        matches &= _match(requirement, rows)
    return matches


def _match(requirement: Requirement, rows: Rows) -> Mask:
    if requirement.operator in ("Gt", "Lt"):
        return rows.map(requirement.key, requirement.accepts).astype(np.bool_)
    # All values that the requirement does not list fare alike, however many there are.
    column = rows.cluster.nodes.column(requirement.key)
    accepted = np.full(len(column.values), requirement.operator in ("NotIn", "Exists"))
    for value in (None, *requirement.values):
        if value in column.code_of:
            accepted[column.code_of[value]] = requirement.accepts(value)
    return accepted[rows.take(column.codes)]
