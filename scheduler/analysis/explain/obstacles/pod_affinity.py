"""InterPodAffinity: each of the pod's required terms, and other pods' terms against it."""

from collections.abc import Iterator
from functools import partial

from scheduler.analysis.explain import wording
from scheduler.analysis.explain.obstacles import occupants
from scheduler.analysis.explain.obstacles.obstacle import (
    Detail,
    Obstacle,
    Options,
    Refusing,
    Weight,
)
from scheduler.analysis.explain.remedy import Draft, Remedy, append, discard
from scheduler.analysis.workloads.pod_shapes import REQUIRED
from scheduler.model.affinity import PodTerm
from scheduler.model.labels import HOSTNAME
from scheduler.model.snapshot import Document, dig
from scheduler.plugins.inter_pod_affinity.placed_terms import PlacedTerm, PlacedTerms
from scheduler.plugins.inter_pod_affinity.plugin import Key
from scheduler.state.arrays import Ints
from scheduler.state.rows import Rows

_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_NO_RULES = Key(None, (), (), frozenset(), frozenset())


def obstacles(refusing: Refusing) -> Iterator[Obstacle]:
    key: Key = refusing.key
    if key.company is not None:
        yield _attracted(refusing, key)
    for at, term in enumerate(key.repelled):
        yield _repelled(refusing, at, term)
    by_topology: dict[str, list[PlacedTerm]] = {}
    for placed in key.unwelcome:
        by_topology.setdefault(placed.term.topology_key, []).append(placed)
    for topology_key in sorted(by_topology):
        yield _unwelcome(refusing, topology_key, by_topology[topology_key])


def _attracted(refusing: Refusing, key: Key) -> Obstacle:
    company, terms = key.company, refusing.case.pod.affinity.attracted
    assert company is not None
    domains = wording.some(dict.fromkeys(map(wording.domain, company.topology_keys)))

    def detail(rows: Ints) -> Detail:
        text = f"it must share a {domains} with {wording.pods(company.pods)}"
        among = Rows(refusing.cluster, rows)
        if absent := [each for each in company.topology_keys if not among.codes(each).any()]:
            return Detail(f"{text}, and these have no label {absent[0]}")
        if not refusing.cluster.matcher.matching(company.pods):
            return Detail(f"{text}, and none is placed in the namespaces that it looks at")
        return Detail(f"{text}, which are elsewhere")

    def options(_: int) -> Options:
        return [[_softening(refusing, "podAffinity", at, term) for at, term in enumerate(terms)]]

    failing = refusing.failing(_NO_RULES._replace(company=company))
    return Obstacle(refusing.plugin.name, "pod affinity", failing, Weight.RULE, detail, options)


def _repelled(refusing: Refusing, at: int, term: PodTerm) -> Obstacle:
    cluster, domain = refusing.cluster, wording.domain(term.topology_key)

    def in_the_way(rows: Ints) -> list[str]:
        matching = cluster.matcher.matching(term.query)
        return occupants.near([matching], rows, cluster, term.topology_key)

    def options(row: int) -> Options:
        softening = _softening(refusing, "podAntiAffinity", at, term)
        others = in_the_way(Rows.one(cluster, row).numbers())
        return [[softening], *occupants.removals(refusing, others)]

    return Obstacle(
        refusing.plugin.name,
        f"anti-affinity to {wording.pods(term.query)} per {domain}",
        refusing.failing(_NO_RULES._replace(repelled=(term,))),
        Weight.OCCUPIED,
        lambda rows: Detail(f"each such {domain} has one already", in_the_way(rows)),
        options,
        spares_new_nodes=term.topology_key == HOSTNAME,
    )


def _unwelcome(refusing: Refusing, topology_key: str, terms: list[PlacedTerm]) -> Obstacle:
    cluster, domain = refusing.cluster, wording.domain(topology_key)
    # Replicas repel each other both ways, and one rule says so already.
    own = refusing.case.pod.affinity.repelled
    is_mutual = all(each.term in own for each in terms)

    def in_the_way(rows: Ints) -> list[str]:
        carriers = cluster.pods.tally(PlacedTerms).carriers
        sets = [carriers[each] for each in terms if each in carriers]
        return occupants.near(sets, rows, cluster, topology_key)

    def options(row: int) -> Options:
        return occupants.removals(refusing, in_the_way(Rows.one(cluster, row).numbers()))

    kept_out = wording.some(sorted({wording.pods(each.term.query) for each in terms}), 2)
    text = f"they keep {kept_out} out of their {domain}"
    if is_mutual:
        text += ", so relaxing this pod's term alone is not enough"
    return Obstacle(
        refusing.plugin.name,
        f"other pods' anti-affinity per {domain}",
        refusing.failing(_NO_RULES._replace(unwelcome=frozenset(terms))),
        Weight.OCCUPIED,
        lambda rows: Detail(text, in_the_way(rows)),
        options,
        spares_new_nodes=topology_key == HOSTNAME,
    )


def _softening(refusing: Refusing, field: str, at: int, term: PodTerm) -> Remedy:
    written = dig(refusing.case.document, "spec", "affinity", field, REQUIRED)[at]
    rule = "affinity" if field == "podAffinity" else "anti-affinity"
    text = (
        f"make its {rule} to {wording.pods(term.query)} per {wording.domain(term.topology_key)} "
        "preferred, not required"
    )
    return Remedy.plain(("soften", field, term), text, 3, partial(_soften, field, written))


def _soften(field: str, written: Document, draft: Draft) -> None:
    terms = draft.pod["spec"]["affinity"][field]
    discard(terms, REQUIRED, lambda each: each == written)
    append(terms, _PREFERRED, {"weight": 100, "podAffinityTerm": written})
