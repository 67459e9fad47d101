"""PodTopologySpread: each required constraint, by its skew or by a missing label."""

from collections.abc import Iterator
from dataclasses import dataclass

from scheduler.analysis.explain import wording
from scheduler.analysis.explain.obstacles import occupants
from scheduler.analysis.explain.obstacles.obstacle import (
    Detail,
    Obstacle,
    Options,
    Refusing,
    Weight,
)
from scheduler.analysis.explain.remedy import Draft, Remedy, discard
from scheduler.model.amounts import counted
from scheduler.model.labels import HOSTNAME
from scheduler.model.snapshot import Document
from scheduler.plugins.pod_topology_spread.constraints import Constraint, Key
from scheduler.plugins.pod_topology_spread.counts import Domains
from scheduler.plugins.pod_topology_spread.plugin import SKEWED, UNLABELLED
from scheduler.state.arrays import Ints

_FIELD = "topologySpreadConstraints"


def obstacles(refusing: Refusing) -> Iterator[Obstacle]:
    plugin, cluster = refusing.plugin.name, refusing.cluster
    for constraint in refusing.key.required:
        key, topology_key = Key((constraint,), ()), constraint.topology_key
        codes = cluster.nodes.column(topology_key).codes
        excess = Domains.of(constraint, cluster).excess(constraint)
        spread = _Spread(refusing, constraint, excess[codes])
        yield Obstacle(
            plugin,
            f"no label {topology_key}",
            refusing.failing(key, UNLABELLED),
            Weight.RULE,
            lambda _: Detail("it must be spread by that label"),
            spread.softening,
        )
        yield Obstacle(
            plugin,
            f"spread by {wording.domain(topology_key)}",
            refusing.failing(key, SKEWED),
            Weight.OCCUPIED,
            spread.detail,
            spread.options,
            spread.excess / constraint.max_skew,
            spares_new_nodes=topology_key == HOSTNAME,
        )


@dataclass
class _Spread:
    refusing: Refusing
    constraint: Constraint
    excess: Ints

    def detail(self, rows: Ints) -> Detail:
        cluster, constraint = self.refusing.cluster, self.constraint
        topology_key, domain = constraint.topology_key, wording.domain(constraint.topology_key)
        counting = Domains.of(constraint, cluster)
        column, counts = cluster.nodes.column(topology_key), counting.counts(constraint)
        row = rows[self.excess[rows].argmin()]
        code, domains = column.codes[row], counting.counted
        text = f"{domain} {column.values[code]} has {counts[code]:,} of the "
        text += wording.pods(constraint.pods)
        if len(domains) < max(constraint.min_domains, 1):
            text += (
                f", and with {counted(len(domains), 'domain')} where minDomains is "
                f"{constraint.min_domains} the fewest counts as 0"
            )
        else:
            emptiest = domains[counts[domains].argmin()]
            text += f" and {column.values[emptiest]} has {counts[emptiest]:,}"
        skew = constraint.max_skew + int(self.excess[row])
        text += f"; the skew would be {skew}, and maxSkew is {constraint.max_skew}"
        matching = cluster.matcher.matching(constraint.pods)
        return Detail(text, occupants.near([matching], rows, cluster, topology_key))

    def options(self, row: int) -> Options:
        if not self.refusing.case.pod.spread:  # the profile's defaults are not the pod's to change
            return []
        was, domain = self.constraint.max_skew, wording.domain(self.constraint.topology_key)

        def apply(draft: Draft, units: int) -> None:
            for written in filter(self._is_it, draft.pod["spec"][_FIELD]):
                written["maxSkew"] = was + units

        def say(units: int) -> str:
            return f"raise maxSkew from {was} to {was + units} in its spread by {domain}"

        lever = ("maxSkew", self.constraint.topology_key)
        return [[Remedy(lever, apply, say, 2, int(self.excess[row]), 0.25)], *self.softening(row)]

    def softening(self, _: int) -> Options:
        if not self.refusing.case.pod.spread:
            return []
        topology_key = self.constraint.topology_key

        def apply(draft: Draft) -> None:
            spec = draft.pod["spec"]
            if sum(each["topologyKey"] == topology_key for each in spec[_FIELD]) > 1:
                discard(spec, _FIELD, self._is_it)  # the API server allows one soft twin only
            for written in filter(self._is_it, spec.get(_FIELD, ())):
                written["whenUnsatisfiable"] = "ScheduleAnyway"
                written.pop("minDomains", None)

        text = f"make its spread by {wording.domain(topology_key)} ScheduleAnyway"
        return [[Remedy.plain(("anyway", topology_key), text, 3.5, apply)]]

    def _is_it(self, written: Document) -> bool:
        pair = written["topologyKey"], written["whenUnsatisfiable"]
        return pair == (self.constraint.topology_key, "DoNotSchedule")
