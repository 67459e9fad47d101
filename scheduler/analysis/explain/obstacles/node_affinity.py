"""NodeAffinity: each entry of a node selector, and the required terms."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from scheduler.analysis.explain import wording
from scheduler.analysis.explain.obstacles.obstacle import (
    Detail,
    Obstacle,
    Options,
    Refusing,
    Weight,
)
from scheduler.analysis.explain.remedy import Draft, Remedy, discard, part
from scheduler.analysis.workloads.pod_shapes import REQUIRED
from scheduler.model.labels import Requirement
from scheduler.model.node_affinity import NodeTerm, NodeTerms
from scheduler.model.snapshot import dig
from scheduler.state.arrays import Ints, Mask
from scheduler.state.node_matching import match_any_term, match_names, match_term
from scheduler.state.rows import Rows

# Under other prefixes the kubelet, the cloud or a driver says what a node is.
_ADMINISTRATORS_PREFIXES = ("", "node-role.kubernetes.io", "node-restriction.kubernetes.io")


def obstacles(refusing: Refusing) -> Iterator[Obstacle]:
    plugin, rows = refusing.plugin.name, Rows(refusing.cluster)
    for entry in refusing.key.selector.requirements:
        selecting = _Selecting(refusing, entry)
        name = f"nodeSelector {wording.requirement(entry)}"
        failing = _failing(entry, rows)
        yield Obstacle(plugin, name, failing, Weight.RULE, selecting.detail, selecting.options)
    required: NodeTerms | None = refusing.key.rules.required
    if required is None:
        return
    failing = ~match_any_term(required, rows)
    if (names := required.named_nodes()) is not None:
        elsewhere = ~match_names(names, rows)
        pinned = Detail(f"it must run on {wording.some(sorted(names))}")
        yield Obstacle(plugin, "not the node it names", elsewhere, Weight.PINNED, lambda _: pinned)
        failing &= ~elsewhere
    terms = _Terms(refusing, required)
    misses = [terms.misses(term) for term in required.node_selector_terms if term.can_match()]
    distance = np.min(misses, axis=0) if misses else None
    yield Obstacle(
        plugin, "node affinity", failing, Weight.RULE, terms.detail, terms.options, distance
    )


@dataclass
class _Selecting:
    refusing: Refusing
    entry: Requirement

    def detail(self, rows: Ints) -> Detail:
        text = _what_they_have(self.refusing, self.entry.key, rows)
        runtime = self._runtime_class()
        return Detail(f"its RuntimeClass {runtime} asks for that, and {text}" if runtime else text)

    def options(self, row: int) -> Options:
        if self._runtime_class():  # admission would put it back
            return []
        key, value, name = self.entry.key, self.entry.values[0], self.refusing.name_of(row)

        def drop(draft: Draft) -> None:
            part(draft.pod, "spec", "nodeSelector").pop(key, None)

        def label(draft: Draft) -> None:
            part(draft.node(name), "metadata", "labels")[key] = value

        text = f"drop {key}={value} from its nodeSelector"
        options = [[Remedy.plain(("unselect", key), text, 3, drop)]]
        lacks_it = not self.refusing.cluster.nodes.column(key).codes[row]
        if lacks_it and key.rpartition("/")[0] in _ADMINISTRATORS_PREFIXES:
            text = f"label {name} with {key}={value}"
            options.append([Remedy.plain(("label", key), text, 4, label)])
        return options

    def _runtime_class(self) -> str:
        """The one that the entry came from."""
        case = self.refusing.case
        name = str(dig(case.document, "spec", "runtimeClassName") or "")
        runtime = case.world.snapshot.get("RuntimeClass", name)
        return name if dig(runtime, "scheduling", "nodeSelector", self.entry.key) else ""


@dataclass
class _Terms:
    refusing: Refusing
    required: NodeTerms

    def misses(self, term: NodeTerm) -> Ints:
        """How many of its expressions each row fails. Its fields outweigh them all."""
        rows = Rows(self.refusing.cluster)
        misses = np.zeros(rows.size, np.int64)
        for each in term.match_expressions:
            misses += _failing(each, rows)
        if term.match_fields:
            misses += 1000 * ~match_term(NodeTerm(match_fields=term.match_fields), rows)
        return misses

    def detail(self, rows: Ints) -> Detail:
        text = f"it needs {wording.node_terms(self.required)}"
        terms = self.required.node_selector_terms
        if problem := next(filter(None, (term.problem() for term in terms)), ""):
            return Detail(f"{text}, and no node matches an invalid term: {problem}")
        among = Rows(self.refusing.cluster, rows)
        expressions = (each for term in terms for each in term.match_expressions)
        if failed := next((each for each in expressions if _failing(each, among).all()), None):
            text += f"; {_what_they_have(self.refusing, failed.key, rows)}"
        return Detail(text)

    def options(self, row: int) -> Options:
        one = Rows.one(self.refusing.cluster, row)
        failed_by_term = {
            at: [each for each in term.match_expressions if _failing(each, one)[0]]
            for at, term in enumerate(self.required.node_selector_terms)
            if term.can_match()
            and (not term.match_fields or match_term(NodeTerm((), term.match_fields), one)[0])
        }
        if not failed_by_term:
            return []
        at = min(failed_by_term, key=lambda at: len(failed_by_term[at]))
        node = self.refusing.cluster.nodes.at[row]
        labels = node.labels if node else {}
        return [[self._relaxing(at, each, labels.get(each.key)) for each in failed_by_term[at]]]

    def _relaxing(self, at: int, failed: Requirement, value: str | None) -> Remedy:
        spelled = wording.requirement(failed)
        where = "its node affinity"
        if len(self.required.node_selector_terms) > 1:
            where = f"term {at + 1} of {where}"
        if failed.operator == "In" and value is not None:
            text = f"also allow {failed.key}={value} in {where}"
            return Remedy.plain(("allow", failed), text, 2.5, partial(_relax, at, failed, value))
        text = f"drop {spelled} from {where}"
        return Remedy.plain(("drop", failed), text, 3, partial(_relax, at, failed, None))


def _relax(at: int, failed: Requirement, also: str | None, draft: Draft) -> None:
    affinity = dig(draft.pod, "spec", "affinity", "nodeAffinity")
    if not dig(affinity, REQUIRED):
        return
    term = affinity[REQUIRED]["nodeSelectorTerms"][at]

    def is_failed(written: dict[str, object]) -> bool:
        found = written["key"], written["operator"], written.get("values") or []
        return found == (failed.key, failed.operator, list(failed.values))

    if also is not None:
        for written in filter(is_failed, term.get("matchExpressions") or ()):
            written["values"] = [*failed.values, also]
        return
    discard(term, "matchExpressions", is_failed)
    if not any(term.values()):  # an empty term would match no node, where all are meant
        del affinity[REQUIRED]


def _failing(requirement: Requirement, rows: Rows) -> Mask:
    return ~match_term(NodeTerm((requirement,)), rows)


def _what_they_have(refusing: Refusing, key: str, rows: Ints) -> str:
    column = refusing.cluster.nodes.column(key)
    values = sorted(column.values[code] for code in set(column.codes[rows].tolist()) - {0})
    if not values:
        return f"{'these have no' if column.codes.any() else 'no node has the'} label {key}"
    lacking = " or lacks it" if (column.codes[rows] == 0).any() else ""
    return f"each has {key} {wording.some(values).replace(' and ', ' or ')}{lacking}"
