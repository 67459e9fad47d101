"""Which scheduler serves a `schedulerName`, whether it is alive, and by what rules."""

from dataclasses import dataclass, replace

from scheduler.analysis.leases import LeaseRecord, read_lease
from scheduler.config.catalogue import NO_PLUGINS, Catalogue
from scheduler.config.election import UPSTREAM_LEASE
from scheduler.config.load import Config, load_config
from scheduler.config.publication import Loaded, Publication, UnusableError, load_published
from scheduler.config.schema import BERTH, DEFAULT_SCHEDULER
from scheduler.framework.profile import Profile, Settings
from scheduler.model.kind import Json
from scheduler.model.pod import Pod
from scheduler.model.snapshot import Snapshot

_ASSUMED = "kube-scheduler's default profile, which is assumed"


@dataclass(frozen=True)
class Serving:
    settings: Settings
    profile: Profile
    source: str  # follows "Judged by", such as "the configuration that Berth published"
    is_live: bool | None = None  # None where nothing tells
    evidence: str = ""  # for `is_live`, such as "Lease kube-system/berth was renewed 3 h ago"
    absent_plugins: tuple[str, ...] = ()  # the scheduler runs them, and `profile` lacks them

    def unevaluated(self, pod: Pod | None = None) -> list[str]:
        """A sentence on what has a say and was not asked, about this pod or any."""
        parts = [f"the plugin {name}" for name in self.absent_plugins]
        parts += [
            f"the extender {each.name}"
            for each in self.settings.extenders
            if (each.filter_verb or each.prioritize_verb or each.preempt_verb)
            and (pod is None or each.wants(pod))
        ]
        advice = " Give --config and --plugin to run a plugin." * bool(self.absent_plugins)
        return [f"Not evaluated, and may refuse more: {', '.join(parts)}.{advice}"] * bool(parts)


class Schedulers:
    def __init__(
        self, snapshot: Snapshot, given: Config | None = None, catalogue: Catalogue = NO_PLUGINS
    ) -> None:
        """`given` beats what is published. It reads the snapshot as it is at each call."""
        self._snapshot, self._given, self._catalogue = snapshot, given, catalogue
        self._fallback = (given or load_config(None)).settings
        self._json: dict[str, Json] = {}
        self._leases: dict[str, LeaseRecord] = {}
        self._moment: tuple[float, bool] | None = None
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
            if not lease.is_live(self._snapshot.taken_at):
                continue
            if published := lease.own_publication:
                names.update(published.scheduler_names)
            elif lease.name == BERTH or ("sched" in lease.name and lease.name != UPSTREAM_LEASE[1]):
                names.add(lease.name)
        return sorted(names)

    def _refresh(self) -> None:
        snapshot = self._snapshot
        current, moment = snapshot.of("Lease"), (snapshot.taken_at, "Lease" in snapshot.missing)
        if moment != self._moment:
            self._moment = moment
            self._answers.clear()
        if current == self._json:
            return
        leases = (
            self._leases.get(key) if self._json.get(key) is json else read_lease(key, json)
            for key, json in current.items()
        )
        self._leases = {lease.key: lease for lease in leases if lease}
        self._json = dict(current)
        self._answers.clear()
        in_use = {_content(each.publication) for each in self._leases.values() if each.publication}
        self._loaded = {key: each for key, each in self._loaded.items() if key in in_use}

    def _work_out(self, name: str) -> Serving:
        leases = self._speaking_for(name)
        is_live, evidence = self._liveness(name, leases[0] if leases else None)
        source = _ASSUMED if self._given is None else "the configuration that was given"
        serving = Serving(self._fallback, _profile(self._fallback, name), source, is_live, evidence)
        return self._as_published(name, leases, serving) if leases and not self._given else serving

    def _speaking_for(self, name: str) -> list[LeaseRecord]:
        """The most credible first. Anyone may write a Lease, but few in kube-system."""
        now = self._snapshot.taken_at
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

    def _liveness(self, name: str, lease: LeaseRecord | None) -> tuple[bool | None, str]:
        now, is_whole = self._snapshot.taken_at, "Lease" not in self._snapshot.missing
        if lease is None:
            if is_whole and name != DEFAULT_SCHEDULER:
                return False, "no Lease has that name, and no Berth publishes it"
            return None, ""
        if not lease.is_live(now):
            return False if is_whole else None, lease.evidence(now)
        if lease.own_publication or lease.is_named_for(name):
            return True, lease.evidence(now)
        return None, f"another scheduler has taken Lease {lease.key} over from Berth"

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
        now = self._snapshot.taken_at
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
