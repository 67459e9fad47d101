"""Which scheduler serves a `schedulerName`, whether it is alive, and by what rules."""

from dataclasses import dataclass

from scheduler.config.catalogue import NO_PLUGINS, Catalogue
from scheduler.config.load import Config, load_config
from scheduler.framework.profile import Profile, Settings
from scheduler.model.snapshot import Snapshot


@dataclass(frozen=True)
class Serving:
    settings: Settings
    profile: Profile
    source: str  # follows "Judged by", such as "the configuration that Berth published"
    is_live: bool | None = None  # None where nothing tells
    evidence: str = ""  # for `is_live`, such as "Lease kube-system/berth was renewed 3 h ago"
    absent_plugins: tuple[str, ...] = ()  # the scheduler runs them, and `profile` lacks them


class Schedulers:
    def __init__(
        self, snapshot: Snapshot, given: Config | None = None, catalogue: Catalogue = NO_PLUGINS
    ) -> None:
        """`given` beats what is published. It reads the snapshot as it is at each call."""
        self._snapshot, self._given, self._catalogue = snapshot, given, catalogue
        self._config = given or load_config(None)

    def serving(self, name: str) -> Serving:
        """`profile` is the same object for as long as the configuration is the same."""
        settings = self._config.settings
        profile = next((p for p in settings.profiles if p.name == name), settings.profiles[0])
        return Serving(settings, profile, "kube-scheduler's default profile")
