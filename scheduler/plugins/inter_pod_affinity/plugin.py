from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from scheduler.framework.change import Awaited, Change, Changed, Standing
from scheduler.framework.plugin import ArgumentError, Plugin, Reason, Shortfall
from scheduler.model.affinity import PodQuery, PodTerm
from scheduler.model.kinds import NAMESPACE
from scheduler.model.labels import all_of
from scheduler.model.pod import Pod
from scheduler.plugins.inter_pod_affinity.placed_terms import (
    NO_TERMS,
    Force,
    PlacedTerm,
    PlacedTerms,
)
from scheduler.state.arrays import Ints, Mask, extremes
from scheduler.state.cluster import Cluster
from scheduler.state.domains import any_in_domain, count_in_domain
from scheduler.state.podset import Crowd, PodSet
from scheduler.state.rows import Rows

_CLEARED = Changed.ANYTHING & ~Changed.POD_CAME
NO_COMPANY = Reason("node(s) didn't match pod affinity rules")
REPELLED = Reason("node(s) didn't match pod anti-affinity rules", True, _CLEARED)
UNWELCOME = Reason("node(s) didn't satisfy existing pods anti-affinity rules", True, _CLEARED)

_MAX_TABLE = 1024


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

    def required(self) -> list[PodTerm]:
        terms = [*self.repelled, *(each.term for each in self.unwelcome)]
        if (company := self.company) is not None:
            terms += (PodTerm(company.pods, each) for each in company.topology_keys)
        return terms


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
        unwelcome, courted = cluster.pods.tally(PlacedTerms).selecting(pod, cluster.matcher)
        if cluster.holds.by_key:
            expected = cluster.holds.tally(PlacedTerms).selecting(pod, cluster.matcher)
        else:
            expected = NO_TERMS
        is_selected = unwelcome or courted or expected != NO_TERMS
        if not (own.attracted or own.repelled or own.preferred or is_selected):
            return None
        if self.ignore_preferred_terms_of_existing_pods and not own.preferred:
            courted = frozenset()
        if expected.repelling:
            unwelcome |= expected.repelling
        company = _company(pod, cluster) if own.attracted else None
        return Key(company, own.repelled, own.preferred, unwelcome, courted)

    def filter(self, key: Key, rows: Rows) -> Iterator[tuple[Reason, Mask]]:
        if not (key.company or key.repelled or key.unwelcome):
            return
        refused = None  # only the first rule to fail is reported
        if key.company is not None:
            refused = ~_has_company(key.company, rows)
            yield NO_COMPANY, refused
        nodes = rows.cluster.nodes
        for reason, topology_key, pods in _obstacles(key, rows.cluster):
            blocked = any_in_domain(pods, nodes.column(topology_key), rows)
            yield reason, blocked if refused is None else blocked > refused
            refused = blocked if refused is None else refused | blocked

    def score(self, key: Key, rows: Rows) -> Ints | None:
        if not (key.preferred or key.courted):
            return None
        nodes, raw = rows.cluster.nodes, None
        for (topology_key, weight), sets in self._credits(key, rows.cluster).items():
            for pods in Crowd.merged(sets, nodes.capacity):
                credit = count_in_domain(pods, nodes.column(topology_key), rows, weight)
                raw = credit if raw is None else raw + credit
        return raw

    def _credits(self, key: Key, cluster: Cluster) -> dict[tuple[str, int], list[Crowd]]:
        """By topology key, and by what each of the pods adds to its domain's score."""
        credits: dict[tuple[str, int], list[Crowd]] = {}
        for term, weight in key.preferred:
            if weight and (matching := cluster.matcher.crowd(term.query, cluster.nodes.capacity)):
                credits.setdefault((term.topology_key, weight), []).append(matching)
        carriers = cluster.pods.tally(PlacedTerms).carriers
        for placed in key.courted:
            scale = self.hard_pod_affinity_weight if placed.force is Force.ATTRACTS else 1
            # A trial may have removed the last carrier.
            if (weight := placed.weight * scale) and (pods := carriers.get(placed)) is not None:
                credits.setdefault((placed.term.topology_key, weight), []).append(pods)
        return credits

    def normalise(self, key: Key, raw: Ints) -> Ints | int:
        least, most = extremes(raw)
        if least == most:
            return 0  # as upstream
        if not least <= 0 <= most or most - least > _MAX_TABLE:
            return super().normalise(key, raw)
        return _points(least, most).take(raw, mode="wrap")

    def shortfalls(self, key: Key, rows: Rows) -> Iterator[Shortfall]:
        cluster = rows.cluster
        own = [(each.topology_key, [cluster.matcher.matching(each.query)]) for each in key.repelled]
        for topology_key, sets in (*own, *_hosts(key, cluster).items()):
            topology = cluster.nodes.column(topology_key)
            for pods in filter(None, sets):
                yield Shortfall(count_in_domain(pods, topology, rows), pods)

    def minds(self, key: Key, other: Pod, cluster: Cluster) -> bool:
        matches = cluster.matcher.matches
        return (
            (key.company is not None and matches(key.company.pods, other))
            or any(matches(term.query, other) for term in key.repelled)
            or any(PlacedTerm(t, Force.REPELS) in key.unwelcome for t in other.affinity.repelled)
        )

    def awaits(self, key: Key) -> Awaited:
        queries = [term.query for term in key.repelled]
        queries += [key.company.pods] if key.company else []
        return Awaited(tuple(queries), frozenset([each.term for each in key.unwelcome]))

    def wakes(self, key: Key, change: Change, standing: Standing) -> bool:
        cluster = change.cluster
        if change.what is Changed.NODE_GONE:  # its pods no longer count in any domain
            return any(self.minds(key, pod, cluster) for pod in cluster.pods.on(change.row))
        if change.pod is not None:
            return self.minds(key, change.pod, cluster)
        if change.kind is NAMESPACE:
            scopes = (scope for term in key.required() for scope in term.query.scopes)
            return any(scope.selector is not None for scope in scopes)
        return change.relabels(term.topology_key for term in key.required())


@lru_cache(maxsize=256)
def _points(least: int, most: int) -> Ints:
    """For each raw score at its own index, which counts from the end if it is negative."""
    points = Plugin[None]().normalise(None, np.arange(least, most + 1))
    return np.roll(points, least)


def _company(pod: Pod, cluster: Cluster) -> Company:
    terms = pod.affinity.attracted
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


def _obstacles(key: Key, cluster: Cluster) -> Iterator[tuple[Reason, str, Crowd]]:
    """Pods, each of which keeps the incoming pod out of its domain of that topology key."""
    capacity = cluster.nodes.capacity
    for term in key.repelled:
        if pods := cluster.matcher.crowd(term.query, capacity):
            yield REPELLED, term.topology_key, pods
    for topology_key, sets in _hosts(key, cluster).items():
        for pods in Crowd.merged(sets, capacity):
            yield UNWELCOME, topology_key, pods


def _hosts(key: Key, cluster: Cluster) -> dict[str, list[PodSet]]:
    """The pods to which it is unwelcome, by topology key."""
    carriers = cluster.pods.tally(PlacedTerms).carriers
    hosts: dict[str, list[PodSet]] = defaultdict(list)
    for placed in key.unwelcome:
        if (pods := carriers.get(placed)) is not None:
            hosts[placed.term.topology_key].append(pods)
    return hosts
