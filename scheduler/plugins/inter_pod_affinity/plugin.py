from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from scheduler.framework.change import Changed
from scheduler.framework.plugin import ArgumentError, Plugin, Reason, Shortfall
from scheduler.model.affinity import PodQuery, PodTerm
from scheduler.model.kinds import NAMESPACE
from scheduler.model.labels import all_of
from scheduler.model.pod import Pod
from scheduler.plugins.inter_pod_affinity.placed_terms import Force, PlacedTerm, PlacedTerms
from scheduler.state.arrays import Ints, Mask
from scheduler.state.cluster import Cluster
from scheduler.state.podset import PodSet
from scheduler.state.rows import Rows

_CLEARED = Changed.ANYTHING & ~Changed.POD_CAME
NO_COMPANY = Reason("node(s) didn't match pod affinity rules")
REPELLED = Reason("node(s) didn't match pod anti-affinity rules", True, _CLEARED)
UNWELCOME = Reason("node(s) didn't satisfy existing pods anti-affinity rules", True, _CLEARED)

# Pods, each of which keeps the incoming pod out of its domain of this topology key.
_Obstacle = tuple[PodSet, str]


class Company(NamedTuple):
    """Required affinity: only a pod that matches all of the terms counts."""

    pods: PodQuery
    topology_keys: tuple[str, ...]
    includes_itself: bool


class Key(NamedTuple):
    company: Company | None
    repelled: tuple[PodTerm, ...]
    preferred: tuple[tuple[PodTerm, int], ...]
    unwelcome: frozenset[PlacedTerm]  # other pods' required anti-affinity that selects this one
    courted: frozenset[PlacedTerm]  # their other terms that select it


@dataclass(frozen=True)
class InterPodAffinity(Plugin[Key]):
    """Applies a pod's affinity and anti-affinity to other pods, and theirs to it."""

    hard_pod_affinity_weight: int = 1
    ignore_preferred_terms_of_existing_pods: bool = False

    watches = (NAMESPACE,)

    def __post_init__(self) -> None:
        if not 0 <= self.hard_pod_affinity_weight <= 100:
            raise ArgumentError("hardPodAffinityWeight", "must be from 0 to 100")

    def key(self, pod: Pod, cluster: Cluster, now: float) -> Key | None:
        own = pod.affinity
        placed = cluster.pods.tally(PlacedTerms).selecting(pod, cluster.matcher)
        expected = cluster.holds.tally(PlacedTerms).selecting(pod, cluster.matcher)
        if not (own.attracted or own.repelled or own.preferred or placed or expected):
            return None
        if self.ignore_preferred_terms_of_existing_pods and not own.preferred:
            courted: frozenset[PlacedTerm] = frozenset()
        else:
            courted = frozenset([each for each in placed if each.force is not Force.REPELS])
        unwelcome = frozenset([each for each in placed + expected if each.force is Force.REPELS])
        return Key(_company(pod, cluster), own.repelled, own.preferred, unwelcome, courted)

    def filter(self, key: Key, rows: Rows) -> Iterator[tuple[Reason, Mask]]:
        refused = rows.filled(False)  # only the first rule to fail is reported
        if key.company is not None:
            refused = ~_has_company(key.company, rows)
            yield NO_COMPANY, refused
        for reason, (pods, topology_key) in _obstacles(key, rows.cluster):
            topology = rows.cluster.nodes.column(topology_key)
            blocked = (pods.count_by_domain(topology) > 0)[rows.take(topology.codes)] & ~refused
            yield reason, blocked
            refused = refused | blocked

    def score(self, key: Key, rows: Rows) -> Ints | None:
        cluster = rows.cluster
        carriers = cluster.pods.tally(PlacedTerms).carriers
        credits = [(cluster.matcher.matching(t.query), t, weight) for t, weight in key.preferred]
        for placed in key.courted:
            if placed not in carriers:  # a trial has removed the last
                continue
            scale = self.hard_pod_affinity_weight if placed.force is Force.ATTRACTS else 1
            credits.append((carriers[placed], placed.term, placed.weight * scale))
        by_topology: dict[str, Ints] = {}
        for pods, term, weight in credits:
            if pods and weight:
                credit = pods.count_by_domain(cluster.nodes.column(term.topology_key)) * weight
                earlier = by_topology.get(term.topology_key)
                by_topology[term.topology_key] = credit if earlier is None else credit + earlier
        raw = None
        for topology_key, credit in by_topology.items():
            by_row = credit[rows.codes(topology_key)]
            raw = by_row if raw is None else raw + by_row
        return raw

    def normalise(self, key: Key, raw: Ints) -> Ints | int:
        points = super().normalise(key, raw)
        return 0 if isinstance(points, int) else points  # as upstream, when all are equal

    def shortfalls(self, key: Key, rows: Rows) -> Iterator[Shortfall]:
        for _, (pods, topology_key) in _obstacles(key, rows.cluster):
            topology = rows.cluster.nodes.column(topology_key)
            yield Shortfall(pods.count_by_domain(topology)[rows.take(topology.codes)], pods)

    def minds(self, key: Key, other: Pod, cluster: Cluster) -> bool:
        matches = cluster.matcher.matches
        return (
            (key.company is not None and matches(key.company.pods, other))
            or any(matches(term.query, other) for term in key.repelled)
            or any(PlacedTerm(t, Force.REPELS) in key.unwelcome for t in other.affinity.repelled)
        )


def _company(pod: Pod, cluster: Cluster) -> Company | None:
    terms = pod.affinity.attracted
    if not terms:
        return None
    pods = PodQuery(
        all_of(term.query.selector for term in terms),
        tuple(scope for term in terms for scope in term.query.scopes),
    )
    topology_keys = tuple(term.topology_key for term in terms)
    return Company(pods, topology_keys, cluster.matcher.matches(pods, pod))


def _has_company(company: Company, rows: Rows) -> Mask:
    pods = rows.cluster.matcher.matching(company.pods)
    topologies = [rows.cluster.nodes.column(key) for key in company.topology_keys]
    counts = [pods.count_by_domain(topology) for topology in topologies]
    # The first pod of a group that wants its own company may start in any domain.
    is_first = company.includes_itself and not any(each.any() for each in counts)
    passing = rows.filled(True)
    for topology, by_domain in zip(topologies, counts, strict=True):
        codes = rows.take(topology.codes)
        passing &= codes != 0 if is_first else (by_domain > 0)[codes]
    return passing


def _obstacles(key: Key, cluster: Cluster) -> Iterator[tuple[Reason, _Obstacle]]:
    for term in key.repelled:
        if pods := cluster.matcher.matching(term.query):
            yield REPELLED, (pods, term.topology_key)
    carriers = cluster.pods.tally(PlacedTerms).carriers
    for placed in key.unwelcome:
        if placed in carriers:
            yield UNWELCOME, (carriers[placed], placed.term.topology_key)
