"""The constraints that apply to a pod: its own, or the defaults for its Services and owner."""

from functools import lru_cache
from typing import NamedTuple

import msgspec

from scheduler.model.affinity import PodQuery
from scheduler.model.kinds import REPLICA_SET, REPLICATION_CONTROLLER, SERVICE, STATEFUL_SET
from scheduler.model.labels import NOTHING, Selector, all_of
from scheduler.model.node_affinity import NodeTerms
from scheduler.model.pod import Pod
from scheduler.model.spread import Spread
from scheduler.model.taints import Tolerations
from scheduler.state.cluster import Cluster

OWNER_KINDS = {
    ("v1", "ReplicationController"): REPLICATION_CONTROLLER,
    ("apps/v1", "ReplicaSet"): REPLICA_SET,
    ("apps/v1", "StatefulSet"): STATEFUL_SET,
}


class Counting(msgspec.Struct, frozen=True, cache_hash=True, gc=False):
    """Which nodes' pods are counted."""

    labels: tuple[str, ...]  # keys that the node must have
    node_affinity: tuple[Selector, NodeTerms | None] | None
    tolerations: Tolerations | None

    def labels_read(self) -> list[str]:
        selector, terms = self.node_affinity or (NOTHING, None)
        requirements = list(selector.requirements)
        for term in terms.node_selector_terms if terms else ():
            requirements += term.match_expressions
        return [*self.labels, *(each.key for each in requirements)]


class Constraint(msgspec.Struct, frozen=True, cache_hash=True, gc=False):
    pods: PodQuery
    nodes: Counting
    topology_key: str
    max_skew: int
    min_domains: int
    counts_itself: bool


class Key(NamedTuple):
    required: tuple[Constraint, ...]
    preferred: tuple[Constraint, ...]


def own_selector(spread: Spread, pod: Pod) -> Selector:
    if not spread.match_label_keys:
        return spread.selector
    shared = {key: pod.labels[key] for key in spread.match_label_keys if key in pod.labels}
    return all_of((spread.selector, Selector.of(shared))) if shared else spread.selector


def default_selector(pod: Pod, cluster: Cluster) -> Selector | None:
    """What the pod's Services and its controller all select, if it has any."""
    services = cluster.objects(SERVICE).selecting(pod)
    owner = pod.owner
    if not services and owner is None:
        return None
    selectors = [service.selector for service in sorted(services, key=lambda each: each.key)]
    if owner is not None and (kind := OWNER_KINDS.get((owner.api_version, owner.kind))):
        controller = cluster.objects(kind).by_key.get(f"{pod.namespace}/{owner.name}")
        if controller is not None and not controller.selector.never:
            if kind is REPLICATION_CONTROLLER:  # upstream merges its map over the Services' maps
                selectors = [_without_keys_of(controller.selector, each) for each in selectors]
            selectors.append(controller.selector)
    if len(selectors) > 1:
        return all_of(selectors)
    return selectors[0] if selectors else None


def _without_keys_of(winner: Selector, selector: Selector) -> Selector:
    taken = {requirement.key for requirement in winner.requirements}
    return Selector(tuple([each for each in selector.requirements if each.key not in taken]))


def resolve(spreads: list[tuple[Spread, Selector]], pod: Pod, *, needs_labels: bool) -> Key:
    """Without `needs_labels`, a node that lacks a preferred constraint's label is still scored."""
    judged = [(spread, selector, selector.matches(pod.labels)) for spread, selector in spreads]
    node_affinity = (pod.node_selector, pod.affinity.node.required)
    return _key(tuple(judged), pod.namespace, node_affinity, pod.tolerations, needs_labels)


@lru_cache(maxsize=1024)
def _key(
    spreads: tuple[tuple[Spread, Selector, bool], ...],
    namespace: str,
    node_affinity: tuple[Selector, NodeTerms | None],
    tolerations: Tolerations,
    needs_labels: bool,
) -> Key:
    def constraints(*, required: bool) -> tuple[Constraint, ...]:
        chosen = [each for each in spreads if each[0].required == required]
        labels = tuple([each[0].topology_key for each in chosen if required or needs_labels])
        return tuple(
            Constraint(
                # Here, unlike in affinity, an empty selector counts no pods.
                pods=PodQuery.within(
                    namespace,
                    selector if selector.requirements else NOTHING,
                    with_terminating=False,
                ),
                nodes=Counting(
                    labels,
                    node_affinity if spread.honours_affinity else None,
                    tolerations if spread.honours_taints else None,
                ),
                topology_key=spread.topology_key,
                max_skew=spread.max_skew,
                min_domains=spread.min_domains,
                counts_itself=counts_itself,
            )
            for spread, selector, counts_itself in chosen
        )

    return Key(constraints(required=True), constraints(required=False))
