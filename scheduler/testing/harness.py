"""One plugin, and a cluster in memory."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

import msgspec
import numpy as np

from scheduler.config.findings import Findings
from scheduler.config.load import load_config
from scheduler.config.user_plugins import guard, register
from scheduler.engine.engine import Engine
from scheduler.engine.events import Fetched, Gone, Seen
from scheduler.engine.preview import preview
from scheduler.framework.attempt import Attempt
from scheduler.framework.guard.runner import GuardedRunner
from scheduler.framework.plugin import Plugin
from scheduler.framework.queue_order import QueueOrder, QueuePlugin, Unit
from scheduler.model.kind import Kind
from scheduler.model.kinds import NODE, POD
from scheduler.model.pod import Pod
from scheduler.testing.freshness import check_filter, check_score

Manifest = Mapping[str, Any]

_FETCH: Any = object()


@dataclass(frozen=True)
class Outcome:
    node: str | None
    """Where the pod is now, or None if it is pending."""
    message: str
    """What a pending pod would show."""
    refused: dict[str, str] = field(default_factory=dict)
    """The reason for each node that a filter refused."""
    scores: dict[str, int] = field(default_factory=dict)
    """The plugin's, from 0 to 100, if several nodes passed."""
    victims: tuple[str, ...] = ()
    """The names of the pods that were evicted for it."""


class Harness:
    """The built-in filters and preemption are on. Of scores, only the plugin's counts."""

    def __init__(self, plugin: Plugin[Any] | QueuePlugin, *objects: Manifest) -> None:
        points = register(type(plugin), "Harness").runs_at
        findings = Findings()
        guarded = guard(plugin, type(plugin).__name__, findings)
        findings.raise_mistakes("Harness")
        assert guarded is not None
        settings = load_config(None).settings
        profile = replace(settings.profiles[0], scores=())
        if isinstance(guarded, QueuePlugin):
            settings = replace(settings, queue_order=guarded)
        elif isinstance(guarded, Plugin):
            filters = (*profile.filters, guarded) if "filter" in points else profile.filters
            scores = ((guarded, 1),) if "score" in points else ()
            profile = replace(profile, filters=filters, scores=scores)
        self._plugin, self._needs_data = guarded, guarded.fetches
        self._engine = Engine(replace(settings, profiles=(profile,)))
        self._decider = self._engine.deciders[profile.name]
        self.add(*objects)

    def add(self, *objects: Manifest) -> None:
        """Adds nodes, and pods that have a `nodeName`. One with a known name is replaced."""
        for manifest in objects:
            kind, parsed = _parse(manifest)
            if kind is POD and not parsed.node_name:
                raise ValueError(f"the pod {parsed.name} has no node; pass it to schedule()")
            self._engine.handle(Seen(kind, parsed), 0.0)

    def remove(self, *objects: Manifest) -> None:
        for manifest in objects:
            self._engine.handle(Gone(*_parse(manifest)), 0.0)

    def refresh(self, data: object = _FETCH) -> None:
        """Gives the plugin this as its `data`, or else what its `fetch` returns."""
        self._needs_data = False
        data = self._plugin.fetch() if data is _FETCH else data
        self._engine.handle(Fetched(self._plugin, data), 0.0)

    def schedule(self, pod: Manifest, *, now: float | None = None) -> Outcome:
        """Places the pod, evicting if need be. Raises PluginError or StaleCacheError."""
        waiting, now = self._waiting(pod), time.time() if now is None else now
        with self._decider.attempting(waiting, now) as attempt:
            refused = self._inspect(attempt) if isinstance(attempt, Attempt) else {}
        found = preview(self._decider, waiting, now)
        victims = found.plan.victims if found.plan else ()
        for victim in victims:
            self._engine.handle(Gone(POD, victim), now)
        node = found.plan.node if found.plan else found.node
        if node is not None:
            self._engine.handle(Seen(POD, msgspec.structs.replace(waiting, node_name=node)), now)
        scores = found.scores.get(self._plugin.name, {})
        message = "" if node else found.message
        return Outcome(node, message, refused, scores, tuple(each.name for each in victims))

    def order(self, *pods: Manifest) -> list[str]:
        """The names of these pods in the order in which they would be tried."""
        queue, names = QueueOrder(self._engine.settings.queue_order), []
        for arrival, pod in enumerate(pods):
            queue.push(Unit(self._waiting(pod), arrival))
        while unit := queue.first():
            if unit.unranked is not None:
                raise unit.unranked
            names.append(unit.pod.name)
            queue.discard(unit)
        return names

    def _waiting(self, manifest: Manifest) -> Pod:
        if self._needs_data:
            self.refresh()
        pod = _parse(manifest)[1]
        if not isinstance(pod, Pod) or pod.node_name:
            raise ValueError(f"{pod.name} is not a pod that waits for a node; pass it to add()")
        return pod

    def _inspect(self, attempt: Attempt) -> dict[str, str]:
        cluster = attempt.cluster
        scorers = [keyed for keyed, _ in attempt.scores]
        for check, keyed in ((check_filter, attempt.filtering.filters), (check_score, scorers)):
            for runner, key in keyed:
                if isinstance(runner, GuardedRunner) and runner.row_local:
                    check(runner, key, cluster)
        return {
            cluster.nodes.names[row]: refusal.reason.text
            for refusal in reversed(attempt.diagnosis.first)
            for row in np.flatnonzero(refusal.rows).tolist()
        }


def _parse(manifest: Manifest) -> tuple[Kind[Any], Any]:
    kinds: dict[object, Kind[Any]] = {"Pod": POD, "Node": NODE}
    kind = kinds.get(manifest.get("kind"))
    if kind is None:
        raise ValueError(f"kind must be Pod or Node, not {manifest.get('kind')!r}")
    metadata = {"namespace": "default", **manifest.get("metadata", {})}
    metadata["creationTimestamp"] = metadata.get("creationTimestamp") or datetime.now(UTC)
    # YAML reads timestamps as datetimes.
    text = json.dumps({**manifest, "metadata": metadata}, default=lambda time: time.isoformat())
    return kind, kind.parser(annotations=True)(text.encode())
