"""A cluster to ask questions of: the engine's view of it, beside the JSON that it came from."""

from collections.abc import Callable, Iterable
from typing import Any

import msgspec

from scheduler.analysis.namespaces import assume_namespace
from scheduler.analysis.schedulers import Schedulers, Serving
from scheduler.analysis.sightings import Sightings
from scheduler.analysis.usage import Usage
from scheduler.config.catalogue import NO_PLUGINS, Catalogue
from scheduler.config.load import Config
from scheduler.engine.engine import Engine
from scheduler.engine.events import Gone, Seen, Served
from scheduler.framework.cache import VectorCache
from scheduler.framework.change import Change
from scheduler.framework.decider import Decider
from scheduler.framework.metrics import Metrics
from scheduler.framework.pacing import decider_type
from scheduler.framework.policy import Policy
from scheduler.framework.profile import Profile, Settings
from scheduler.framework.queues.contracts import heeds_queues
from scheduler.framework.shards import Shards
from scheduler.model.errors import BerthError
from scheduler.model.kind import Json, Object
from scheduler.model.pod import Pod
from scheduler.model.snapshot import DECIDING, KINDS, Document, Snapshot, Stub, kind_of
from scheduler.plugins.priority_sort import PrioritySort

# With no profile every waiting pod is another scheduler's: it is never tried, and holds the room
# for which it is nominated.
_ONLOOKER = Settings((), PrioritySort(), parallelism=1, initial_backoff=1, max_backoff=1)


class _Onlooking(Engine):
    def _note_member(self, key: str, pod: Pod | None) -> None:
        """No gang is to be tried, so none is put in line."""
        self.cluster.gangs.note(key, pod)

    def _notice(self, change: Change) -> None:
        """Nobody is to be woken."""


class World:
    """It takes the snapshot over, and drops the JSON of the pods that have a node."""

    def __init__(
        self,
        snapshot: Snapshot,
        given: Config | None = None,
        catalogue: Catalogue = NO_PLUGINS,
        seed: int | None = None,
        prepare: Callable[[Iterable[Policy]], None] | None = None,
    ) -> None:
        """With no seed, each scheduler's own. `prepare` is given plugins before their first use."""
        self.snapshot = snapshot
        self._sightings = Sightings()
        self.schedulers = Schedulers(snapshot, given, catalogue, self._sightings)
        self.pending: dict[str, Pod] = {}
        self.usage = Usage()
        self.keeps_annotations = bool(
            catalogue.loaded or catalogue.installed or self.schedulers.reads_annotations()
        )
        self._seed, self._prepare = seed, prepare
        self._engine = _Onlooking(_ONLOOKER)
        self._witness = self._engine.keep_history()  # profiles are only known later
        self.cluster = self._engine.cluster
        self._cache = VectorCache(self.cluster, Shards.for_this_machine(1))
        self._deciders: dict[str, Decider] = {}
        for kind in DECIDING:
            self.set_served(kind, kind not in snapshot.unserved)
            self._load(kind)
        for name in {pod.namespace for pod in self.cluster.pods.by_key.values()}:
            assume_namespace(name, self.cluster, snapshot)
        self._heeding: dict[str, bool] = {}  # by scheduler name, as the queues' sums have it
        self.cluster.shares.manages = self._heeds_queues
        self.cluster.shares.outdate()

    def _load(self, kind: str) -> None:
        cluster, stored = self.cluster, self.snapshot.of(kind)
        parse, listed = KINDS[kind].parser(annotations=self.keeps_annotations), stored.copy()
        stored.clear()
        for key, json in listed.items():
            try:
                parsed = parse(json)
            except (ValueError, msgspec.DecodeError, RecursionError) as error:
                raise BerthError(f"cannot read the {kind} {key}: {error}") from None
            if isinstance(parsed, Pod) and parsed.node_name and not parsed.finished:
                row = cluster.row_for(parsed.node_name)
                cluster.place(parsed, row)  # nobody is to be woken
                self._witness.placed(parsed, row, is_new=True)
                self._sightings.note(parsed, json)
                if parsed.gang:
                    cluster.gangs.note(key, parsed)
            else:
                self.put(kind, parsed, json)

    @property
    def now(self) -> float:
        return self.snapshot.taken_at

    def parse(self, kind: str, json: Json) -> Any:
        return KINDS[kind].parser(annotations=self.keeps_annotations)(json)

    def put(self, kind: str, parsed: Object, json: Json) -> None:
        stored = self.snapshot.of(kind)
        stored[parsed.key] = json
        if isinstance(parsed, Pod):
            self._sightings.note(parsed, json)
            if parsed.node_name or parsed.finished or parsed.terminating:
                del stored[parsed.key]
                self.pending.pop(parsed.key, None)
            else:
                self.pending[parsed.key] = parsed
        if kind in DECIDING:
            self._engine.handle(Seen(DECIDING[kind], parsed), self.now)

    def add(self, document: Document) -> None:
        kind, json = kind_of(document), msgspec.json.encode(document)
        self.put(kind, self.parse(kind, json), json)

    def remove(self, kind: str, key: str) -> None:
        self.snapshot.of(kind).pop(key, None)
        if kind == "Pod":
            self.pending.pop(key, None)
        if kind in DECIDING:
            self._engine.handle(Gone(DECIDING[kind], Stub(key, "", "")), self.now)

    def set_served(self, kind: str, is_served: bool) -> None:
        if kind in DECIDING:
            self._engine.handle(Served(DECIDING[kind], is_served), self.now)

    def measure(self, usage: Usage) -> None:
        self.usage = usage
        if usage.nodes or self.cluster.loads.readings:
            # Its source has judged them fresh, and a large snapshot is older than they are.
            now = max([self.now, *(each.at for each in usage.nodes.values())])
            self.cluster.measure(usage.nodes, now)

    def unevaluated(self, pod: Pod) -> list[str]:
        return self.serving(pod).unevaluated(pod, self.usage)

    def finish_starts(self) -> None:
        for key in list(self.cluster.starting):
            self._witness.end_start(key)

    def serving(self, pod: Pod) -> Serving:
        return self.schedulers.serving(pod.scheduler_name)

    def review_schedulers(self) -> None:
        """A name may have passed to another scheduler, which changes its pods' queues."""
        if self.cluster.shares.is_active and any(
            heeds_queues(self.schedulers.serving(name).profile) != heeds
            for name, heeds in self._heeding.items()
        ):
            self._heeding.clear()
            self.cluster.shares.outdate()

    def _heeds_queues(self, name: str) -> bool:
        if name not in self._heeding:
            self._heeding[name] = heeds_queues(self.schedulers.serving(name).profile)
        return self._heeding[name]

    def decider_for(self, pod: Pod) -> Decider:
        self.review_schedulers()
        self._engine.step(self.now, decide=False)  # starts that have run out of time end
        assume_namespace(pod.namespace, self.cluster, self.snapshot)
        serving, name = self.serving(pod), pod.scheduler_name
        decider = self._deciders.get(name)
        if decider is None or decider.profile is not serving.profile:
            if self._prepare:
                self._prepare(serving.profile.plugins())
            decider = self._deciders[name] = self.decider_of(serving.profile, serving.settings.seed)
        return decider

    def decider_of(self, profile: Profile, seed: int = 0) -> Decider:
        seed = seed if self._seed is None else self._seed
        return decider_type(profile)(profile, self.cluster, self._cache, seed, Metrics())
