"""Reading what the flags of `berth simulate` name, and running each variant."""

from dataclasses import replace
from itertools import product
from pathlib import Path

from scheduler.adapters.files import name_of, read_utf8
from scheduler.adapters.plugin_sources import find_plugins
from scheduler.analysis.completeness import require_nodes, with_gaps
from scheduler.analysis.schedulers import Schedulers
from scheduler.analysis.simulation import Scenario, simulate
from scheduler.analysis.simulation.planning import plan
from scheduler.analysis.simulation.result import Comparison, Variant
from scheduler.analysis.simulation.rules import given_rules, rules_in_force
from scheduler.analysis.simulation.sheets import MAX_BYTES, parse_nodes, parse_trace
from scheduler.analysis.workloads import admit
from scheduler.cli.judging import fetch_once
from scheduler.cli.options import read_config
from scheduler.cli.progress import progress
from scheduler.cli.sources import read_cluster, read_manifests
from scheduler.model.amounts import counted
from scheduler.model.snapshot import Snapshot

_IN_FORCE = "current"


class Request:
    def __init__(self, configs: list[Path], presets: list[str], plugins: list[str]) -> None:
        """Each configuration with each preset is a variant, as `berth run` would combine them."""
        self.description: list[str] = []
        self._plugins = plugins
        self._snapshot, self._scenario, self._namespace = Snapshot(0), Scenario(), "default"
        self._caveats: list[str] = []
        paths: list[Path | None] = [*configs] or [None]
        names: list[str | None] = [*presets] or [None]
        self._variants = {
            " + ".join(filter(None, (name_of(path) if path else None, preset))): given_rules(
                read_config(path, plugins, preset=preset).settings
            )
            for path, preset in product(paths, names)
            if path or preset
        }

    def read_cluster(
        self,
        nodes: Path | None,
        files: list[Path] | None,
        kubeconfig: Path | None,
        context: str | None,
        namespace: str | None,
    ) -> None:
        if nodes is None:
            self._snapshot, self._namespace = read_cluster(files, kubeconfig, context, namespace)
            require_nodes(self._snapshot)
            self._caveats = with_gaps(self._snapshot, [])
        else:
            self._snapshot, self._caveats = parse_nodes(_text(nodes), name_of(nodes))
            self._snapshot.missing["Lease"] = "there is no cluster"  # so no scheduler seems dead
            self._namespace = namespace or self._namespace
        sizes = (counted(len(self._snapshot.of(kind)), kind.lower()) for kind in ("Node", "Pod"))
        self.description.append(f"Start from {' and '.join(sizes)}")

    def read_scenario(
        self,
        manifests: list[Path] | None,
        trace: Path | None,
        add: list[str],
        zones: list[str],
        drain: list[str],
    ) -> None:
        admitted = admit(read_manifests(manifests), self._snapshot, self._namespace)
        if manifests and not admitted.workloads and not admitted.objects:
            raise admitted.lacking("nothing that bears on scheduling")
        self._caveats += admitted.caveats
        scenario = plan(self._snapshot, admitted, add=add, lose_zones=zones, drain=drain)
        if trace is not None:
            arrivals, notes = parse_trace(_text(trace), name_of(trace), self._namespace)
            scenario = replace(scenario, trace=arrivals)
            self._caveats += notes
        self._scenario = scenario
        steps = (
            ("add", scenario.added, "node", ", ".join(add)),
            ("apply", [*scenario.objects, *scenario.workloads], "object", _names(manifests)),
            ("lose", scenario.lost, "node", ", ".join(zones)),
            ("drain", scenario.drained, "node", ", ".join(drain)),
            ("replay", scenario.trace, "pod", _names([trace] if trace else None)),
        )
        self.description += [
            f"{verb} {counted(len(items), noun)} ({given})"
            for verb, items, noun, given in steps
            if items
        ]

    def run(self, seed: int) -> Comparison:
        snapshot, scenario, variants = self._snapshot, self._scenario, self._variants
        if not variants:
            schedulers = Schedulers(snapshot, catalogue=find_plugins(self._plugins))
            variants = {_IN_FORCE: rules_in_force(snapshot, scenario, schedulers)}
        comparison = Comparison(seed, [], list(self._caveats))
        for rules in variants.values():
            fetch_once(rules.settings.plugins())
            comparison.caveats += [c for c in rules.caveats if c not in comparison.caveats]
        for name, rules in variants.items():
            with progress(f"Simulating {name}" if self._variants else "Simulating") as advance:
                own = replace(scenario, unserved=rules.unserved)
                result = simulate(snapshot, own, rules.settings, seed, advance)
            comparison.caveats = list(dict.fromkeys([*comparison.caveats, *result.notes]))
            comparison.variants.append(Variant(name, result))
        return comparison


def _text(path: Path) -> str:
    return read_utf8(path, MAX_BYTES).decode()


def _names(paths: list[Path] | None) -> str:
    return ", ".join(Path(name_of(path)).name or str(path) for path in paths or ())
