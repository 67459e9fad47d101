"""The JSON of the pods and nodes that some extender may have to be sent whole."""

from collections.abc import Callable
from typing import Any

from msgspec import Raw

from scheduler.adapters.extenders.requests import embedded
from scheduler.engine.events import Event, Gone, Listed, Listing, Unreadable
from scheduler.framework.profile import Settings
from scheduler.model.kind import Kind
from scheduler.model.kinds import NODE, POD
from scheduler.model.node import Node
from scheduler.model.pod import Pod


class Originals:
    """It holds copies, since a Raw would pin the whole page that it came in."""

    def __init__(self, settings: Settings) -> None:
        self.pods: dict[str, bytes] = {}
        self.nodes: dict[str, bytes] = {}
        self._by_kind: dict[Kind[Any], dict[str, bytes]] = {POD: self.pods, NODE: self.nodes}
        self._unlisted: dict[Kind[Any], set[str]] = {POD: set(), NODE: set()}
        self._profiles = {profile.name for profile in settings.profiles}
        self._asked = [
            each
            for each in settings.extenders
            if each.filter_verb or each.prioritize_verb or each.preempt_verb
        ]
        uncached = [each for each in self._asked if not each.node_cache_capable]
        self._keeps_victims = any(each.preempt_verb for each in uncached)
        self.keepers: dict[Kind[Any], Callable[[Any, Raw], None]] = {POD: self._keep_pod}
        if any(each.filter_verb or each.prioritize_verb for each in uncached):
            self.keepers[NODE] = self._keep_node

    def handle(self, event: Event) -> None:
        """Drops what has gone."""
        match event:
            case Gone(kind, gone) if kind in self._by_kind:
                self._by_kind[kind].pop(gone.key, None)
            case Unreadable(kind, key) if kind in self._by_kind:
                self._unlisted[kind].discard(key)
            case Listing(kind) if kind in self._by_kind:
                self._unlisted[kind] = set(self._by_kind[kind])
            case Listed(kind) if kind in self._by_kind:
                for key in self._unlisted[kind]:
                    self._by_kind[kind].pop(key, None)
                self._unlisted[kind] = set()

    def _keep_node(self, node: Node, json: Raw) -> None:
        self._unlisted[NODE].discard(node.key)
        self.nodes[node.key] = embedded(json)

    def _keep_pod(self, pod: Pod, json: Raw) -> None:
        self._unlisted[POD].discard(pod.key)
        if self._is_needed(pod):
            self.pods[pod.key] = embedded(json)
        else:
            self.pods.pop(pod.key, None)

    def _is_needed(self, pod: Pod) -> bool:
        if pod.finished:
            return False
        if pod.node_name:
            return self._keeps_victims
        # A pod whose bind is under way can be a victim too.
        return pod.scheduler_name in self._profiles and (
            self._keeps_victims or any(each.wants(pod) for each in self._asked)
        )
