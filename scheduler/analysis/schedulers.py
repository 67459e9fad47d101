"""Which scheduler serves a `schedulerName`, whether it is alive, and by what rules."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from scheduler.analysis.leases import LeaseRecord, ReadAt, read_at, read_lease
from scheduler.analysis.queues.heeding import without_queues
from scheduler.analysis.sightings import Sightings, sightings_in
from scheduler.analysis.usage import Usage
from scheduler.config.catalogue import NO_PLUGINS, Catalogue
from scheduler.config.election import UPSTREAM_LEASE
from scheduler.config.load import Config, load_config
from scheduler.config.publication import Loaded, Publication, UnusableError, load_published
from scheduler.config.schema import BERTH, DEFAULT_SCHEDULER
from scheduler.framework.measuring import ReadsUsage
from scheduler.framework.profile import Profile, Settings
from scheduler.model.kind import Json
from scheduler.model.pod import Pod
from scheduler.model.snapshot import Snapshot

_ASSUMED = "kube-scheduler's default profile, which is assumed"
_NO_TRACE = (
    "no Lease has that name, and no pod with it has been tried "
    "(though an unused profile of another scheduler would look the same)"
)


@dataclass(frozen=True)
class Serving:
    settings: Settings
    profile: Profile
    source: str  # follows "Judged by", such as "the configuration that Berth published"
    is_live: bool | None = None  # None where nothing tells for sure
    evidence: str = ""  # for `is_live`, such as "Lease kube-system/berth was renewed 3 h ago"
    absent_plugins: tuple[str, ...] = ()  # the scheduler runs them, and `profile` lacks them
    is_overdue: bool = False  # its Lease looks lapsed, but that is not enough for `is_live`
    is_berth: bool = False  # by its name, or by a configuration that is given or published

    @property
    def measuring(self) -> str:
        """The name of a plugin of its profile that needs measured use, if it has one."""
        return next((p.name for p in self.profile.plugins() if isinstance(p, ReadsUsage)), "")

    def unevaluated(self, pod: Pod | None = None, usage: Usage | None = None) -> list[str]:
        """Sentences on what has a say and was not asked, about this pod or any."""
        parts = [f"the plugin {name}" for name in self.absent_plugins]
        parts += [
            f"the extender {each.name}"
            for each in self.settings.extenders
            if (each.filter_verb or each.prioritize_verb or each.preempt_verb)
            and (pod is None or each.wants(pod))
        ]
        advice = " Give --config and --plugin to run a plugin." * bool(self.absent_plugins)
        unasked = [f"Not evaluated, and may refuse more: {', '.join(parts)}.{advice}"] * bool(parts)
        return unasked + self._on_use(usage or Usage())

    def _on_use(self, usage: Usage) -> list[str]:
        if not (plugin := self.measuring):
            return []
        if usage.nodes:
            return [f"{plugin} expects a new pod to use its requests here, having no history."]
        why = usage.why_no_nodes.rstrip(".") or "no use is read here"
        return [f"{plugin} goes by requests, and finds no node busy: {why}."]


class _Liveness(NamedTuple):
    is_live: bool | None
    evidence: str = ""
    is_overdue: bool = False


class Schedulers:
    def __init__(
        self,
        snapshot: Snapshot,
        given: Config | None = None,
        catalogue: Catalogue = NO_PLUGINS,
        sightings: Sightings | None = None,
    ) -> None:
        """`given` beats what is published. It reads the snapshot as it is at each call.

        `sightings` stand for the snapshot's pods, which are otherwise searched when need be.
        """
        self._sightings = sightings
        self._snapshot, self._given, self._catalogue = snapshot, given, catalogue
        self._fallback = (given or load_config(None)).settings
        self._kube_scheduler = without_queues(self._fallback.profiles[0])
        self._json: dict[str, Json] = {}
        self._leases: dict[str, LeaseRecord] = {}
        self._moment: tuple[float, set[str]] | None = None
        self._read_at = ReadAt(0.0, 0.0)
        self._answers: dict[str, Serving] = {}
        self._loaded: dict[object, Loaded | str] = {}  # or why not

    def serving(self, name: str) -> Serving:
        """`profile` is the same object for as long as the configuration is the same."""
        self._refresh()
        if name not in self._answers:
            self._answers[name] = self._work_out(name)
        return self._answers[name]

    def live_names(self) -> list[str]:
        """The names that a scheduler seems to serve. Most Leases are not a scheduler's."""
        self._refresh()
        names = (
            {DEFAULT_SCHEDULER} if self.serving(DEFAULT_SCHEDULER).is_live is not False else set()
        )
        for lease in self._leases.values():
            if not lease.is_live(self._read_at.likely):
                continue
            if published := lease.own_publication:
                names.update(published.scheduler_names)
            elif lease.name == BERTH or ("sched" in lease.name and lease.name != UPSTREAM_LEASE[1]):
                names.add(lease.name)
        return sorted(names)

    def reads_annotations(self) -> bool:
        """Whether the given configuration does, or else any that is published."""
        if self._given:
            return self._given.settings.keeps_annotations
        self._refresh()
        published = filter(None, (lease.own_publication for lease in self._leases.values()))
        loaded = map(self._load, published)
        return any(not isinstance(each, str) and each.settings.keeps_annotations for each in loaded)

    def _refresh(self) -> None:
        snapshot = self._snapshot
        current, moment = snapshot.of("Lease"), (snapshot.taken_at, set(snapshot.missing))
        if current != self._json:
            self._read_leases(current)
        elif moment == self._moment:
            return
        self._moment, self._read_at = moment, read_at(self._leases.values(), snapshot.taken_at)
        self._answers.clear()

    def _read_leases(self, current: dict[str, Json]) -> None:
        leases = (
            self._leases.get(key) if self._json.get(key) is json else read_lease(key, json)
            for key, json in current.items()
        )
        self._leases = {lease.key: lease for lease in leases if lease}
        self._json = dict(current)
        in_use = {_content(each.publication) for each in self._leases.values() if each.publication}
        self._loaded = {key: each for key, each in self._loaded.items() if key in in_use}

    def _work_out(self, name: str) -> Serving:
        leases = self._speaking_for(name)
        is_live, evidence, is_overdue = self._liveness(name, leases[0] if leases else None)
        source = _ASSUMED if self._given is None else "the configuration that was given"
        is_berth = bool(self._given or name == BERTH or (leases and leases[0].own_publication))
        profile = _profile(self._fallback, name) if is_berth else self._kube_scheduler
        serving = Serving(
            self._fallback, profile, source, is_live, evidence, (), is_overdue, is_berth
        )
        return self._as_published(name, leases, serving) if leases and not self._given else serving

    def _speaking_for(self, name: str) -> list[LeaseRecord]:
        """The most credible first. Anyone may write a Lease, but few in kube-system."""
        now = self._read_at.likely
        leases = [each for each in self._leases.values() if each.speaks_for(name)]
        if name == DEFAULT_SCHEDULER:  # a kube-scheduler whose Lease is hidden may have it now
            leases = [each for each in leases if each.is_live(now) or each.is_named_for(name)]

        def rank(lease: LeaseRecord) -> tuple[bool, bool, bool, float, str]:
            is_live = lease.is_live(now)
            seniority = lease.created if is_live else -(lease.renewed or 0)
            return (
                not is_live,
                not lease.is_in_system,
                not lease.own_publication,
                seniority,
                lease.key,
            )

        return sorted(leases, key=rank)

    def _liveness(self, name: str, lease: LeaseRecord | None) -> _Liveness:
        missing = self._snapshot.missing
        if lease is None:
            is_hidden = name == DEFAULT_SCHEDULER or "Lease" in missing or "Pod" in missing
            if is_hidden or self._sightings_of(name).has_worked(name):
                return _Liveness(None)
            return _Liveness(False, _NO_TRACE)
        evidence = lease.evidence(self._snapshot.taken_at)
        if lease.is_live(self._read_at.likely):
            if lease.own_publication or lease.is_named_for(name):
                return _Liveness(True, evidence)
            return _Liveness(None, f"another scheduler has taken Lease {lease.key} over from Berth")
        if self._sightings_of(name).has_refused_since(name, lease.surely_over):
            return _Liveness(None)  # the Lease is a predecessor's
        if "Lease" in missing or self._read_at.earliest <= lease.surely_over:
            return _Liveness(None, evidence, is_overdue=True)
        return _Liveness(False, evidence)

    def _sightings_of(self, name: str) -> Sightings:
        return self._sightings or sightings_in(self._snapshot, name)

    def _as_published(self, name: str, leases: list[LeaseRecord], assumed: Serving) -> Serving:
        lease, *others = leases
        published = lease.own_publication
        if published is None and not lease.is_garbled:
            return assumed
        loaded = self._load(published) if published else "cannot be read"
        if isinstance(loaded, str):
            source = f"{_ASSUMED} since the configuration in Lease {lease.key} {loaded}"
            return replace(assumed, source=source)
        source = f"the configuration that Berth published in Lease {lease.key}"
        now = self._read_at.likely
        if rival := next((e for e in others if e.own_publication and e.is_live(now)), None):
            source += f" (Lease {rival.key} claims the name too)"
        return replace(
            assumed,
            settings=loaded.settings,
            profile=_profile(loaded.settings, name),
            source=source,
            absent_plugins=loaded.absent_plugins[name],
        )

    def _load(self, published: Publication) -> Loaded | str:
        key = _content(published)
        if key not in self._loaded:
            try:
                self._loaded[key] = load_published(published, self._catalogue)
            except UnusableError as error:
                self._loaded[key] = str(error)
        return self._loaded[key]


def _content(published: Publication) -> object:
    """The same from one leader to the next."""
    return published.version, published.scheduler_names, bytes(published.configuration)


def _profile(settings: Settings, name: str) -> Profile:
    return next((each for each in settings.profiles if each.name == name), settings.profiles[0])
