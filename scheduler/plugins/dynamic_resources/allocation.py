"""A claim's `status.allocation`, as kube-scheduler writes it."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from scheduler.model.devices.claims import Allocation
from scheduler.model.devices.requests import ClaimSpec, Config
from scheduler.model.kinds import DEVICE_CLASS
from scheduler.model.labels import Requirement
from scheduler.model.node_affinity import NodeTerm, NodeTerms
from scheduler.plugins.dynamic_resources.allocator import Grant
from scheduler.state.cluster import Cluster

Document = dict[str, Any]


def allocation_of(grants: list[Grant]) -> Allocation:
    held = [(*g.source.pool, g.device.name) for g in grants if not g.option.wanted.is_admin]
    return Allocation(tuple(held), _nodes(grants))


def document_of(
    allocation: Allocation, grants: list[Grant], spec: ClaimSpec, cluster: Cluster
) -> Document:
    config = [*_class_config(grants, cluster), *_claim_config(grants, spec)]
    document = {"devices": _set_only(results=list(map(_result, grants)), config=config)}
    if allocation.nodes:
        [term] = allocation.nodes.node_selector_terms
        written = _set_only(
            matchExpressions=list(map(_requirement, term.match_expressions)),
            matchFields=list(map(_requirement, term.match_fields)),
        )
        document["nodeSelector"] = {"nodeSelectorTerms": [written]}
    return document


def _nodes(grants: list[Grant]) -> NodeTerms | None:
    terms: list[NodeTerm] = []
    for _, source, _ in grants:
        if source.node_name:
            by_name = Requirement("metadata.name", "In", (source.node_name,))
            return NodeTerms((NodeTerm(match_fields=(by_name,)),))
        terms += source.nodes.node_selector_terms if source.nodes else ()
    expressions = _distinct(each for term in terms for each in term.match_expressions)
    fields = _distinct(each for term in terms for each in term.match_fields)
    return NodeTerms((NodeTerm(expressions, fields),)) if terms else None


def _distinct(requirements: Iterable[Requirement]) -> tuple[Requirement, ...]:
    first: dict[tuple[str, str, frozenset[str]], Requirement] = {}
    for each in requirements:
        first.setdefault((each.key, each.operator, frozenset(each.values)), each)
    return tuple(first.values())


def _requirement(each: Requirement) -> Document:
    return _set_only(key=each.key, operator=each.operator, values=list(each.values))


def _result(grant: Grant) -> Document:
    wanted, (driver, pool) = grant.option.wanted, grant.source.pool
    return _set_only(
        request=wanted.name,
        driver=driver,
        pool=pool,
        device=grant.device.name,
        adminAccess=wanted.is_admin,
    )


def _class_config(grants: list[Grant], cluster: Cluster) -> Iterator[Document]:
    requests: dict[str, list[str]] = {}
    for wanted in dict.fromkeys(each.option.wanted for each in grants):
        requests.setdefault(wanted.device_class, []).append(wanted.name)
    for name, named in requests.items():
        for config in cluster.objects(DEVICE_CLASS).by_key[name].config:
            yield _config("FromClass", named, config)


def _claim_config(grants: list[Grant], spec: ClaimSpec) -> Iterator[Document]:
    """An entry that names requests comes once for each of them that was met."""
    met = dict.fromkeys(each.option.wanted.name for each in grants)
    for config in spec.config:
        named = config.requests
        times = sum(name in named or name.partition("/")[0] in named for name in met)
        for _ in range(times if named else 1):
            yield _config("FromClaim", list(named), config)


def _config(source: str, requests: list[str], config: Config) -> Document:
    return _set_only(source=source, requests=requests, opaque=msgspec.json.decode(config.opaque))


def _set_only(**fields: Any) -> Document:
    return {name: value for name, value in fields.items() if value}
