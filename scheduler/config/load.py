"""From the text of a KubeSchedulerConfiguration to what the scheduler runs with."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from scheduler.config.catalogue import NO_PLUGINS, Catalogue
from scheduler.config.convert import from_document
from scheduler.config.election import LeaderElection, heartbeat_lease, resolve_election
from scheduler.config.extenders import leave_resources_to_extenders, resolve_extenders
from scheduler.config.findings import Findings, quote
from scheduler.config.locate import locate_configuration
from scheduler.config.presets import find_preset
from scheduler.config.profiles import ResolvedProfile, resolve_profiles
from scheduler.config.schema import BERTH, DEFAULT_SCHEDULER, ClientConnection, Configuration
from scheduler.framework.profile import Settings
from scheduler.model.errors import BerthError
from scheduler.model.labels import is_label_key
from scheduler.model.text import printable

MAX_FURTHER_NAMES = 16

_UPSTREAM_QPS = 50
_UPSTREAM_BURST = 100


@dataclass(frozen=True)
class Config:
    settings: Settings
    resolved_profiles: tuple[ResolvedProfile, ...]
    kubeconfig: str | None
    qps: float | None
    """None, like `burst`, unless requests are to be throttled."""
    burst: int | None
    leader_election: LeaderElection | None
    heartbeat_lease: tuple[str, str]
    """Its namespace and name, for when there is no election."""
    notices: tuple[str, ...]

    def with_seed(self, seed: int) -> "Config":
        return replace(self, settings=replace(self.settings, seed=seed))

    def also_serving(self, names: Iterable[str]) -> "Config":
        """With a copy of the first profile for each name. The Lease stays as it is."""
        further = list(dict.fromkeys(name.strip() for name in names))
        _check_further_names(further, [each.name for each in self.resolved_profiles])
        copies = tuple(replace(self.resolved_profiles[0], name=name) for name in further)
        profiles = (*self.settings.profiles, *(each.to_profile() for each in copies))
        return replace(
            self,
            settings=replace(self.settings, profiles=profiles),
            resolved_profiles=self.resolved_profiles + copies,
        )


def _check_further_names(names: list[str], taken: list[str]) -> None:
    if len(names) > MAX_FURTHER_NAMES:
        raise BerthError(f"--also-serve takes at most {MAX_FURTHER_NAMES} names")
    for name in names:
        if name in taken:
            problem = "is a profile's name already"
        elif name == DEFAULT_SCHEDULER:
            problem = "needs kube-scheduler's Lease; add a profile of that name instead"
        elif "/" in name or not is_label_key(name) or name != name.lower() or "_" in name:
            problem = "is not a scheduler's name; use at most 63 of a-z, 0-9, '-' and '.'"
        else:
            continue
        raise BerthError(f"--also-serve: {quote(name)} {problem}")


def load_config(
    text: str | None,
    source: str = "the configuration",
    catalogue: Catalogue = NO_PLUGINS,
    default_name: str = BERTH,
    preset: str | None = None,
) -> Config:
    """With None for the text, the default profile under the default name.

    Raises one BerthError that lists the mistakes.
    """
    document: dict[Any, object] = {"profiles": [{"schedulerName": default_name}]}
    if text is not None:
        document, source = locate_configuration(text, source)
    findings = Findings()
    file = from_document(document, Configuration, "", findings) or Configuration()
    _check_general_fields(file, findings)
    qps, burst = _resolve_throttle(file.client_connection, findings)
    profiles = resolve_profiles(file, find_preset(preset), catalogue.registry_for(file), findings)
    names = [each.name for each in profiles]
    election = resolve_election(file.leader_election, names, findings)
    extenders = resolve_extenders(file.extenders, findings)
    profiles = leave_resources_to_extenders(profiles, file.extenders, findings)
    findings.raise_mistakes(source)
    for name, entry in catalogue.loaded.items():
        if not any(name in profile.plugins for profile in profiles):
            findings.notice(entry.origin, f"no effect: no profile enables {name}")
    return Config(
        settings=Settings(
            profiles=tuple(profile.to_profile() for profile in profiles),
            queue_order=profiles[0].plugins_at("queueSort")[0],
            parallelism=file.parallelism,
            initial_backoff=float(file.pod_initial_backoff_seconds),
            max_backoff=float(file.pod_max_backoff_seconds),
            extenders=extenders,
        ),
        resolved_profiles=profiles,
        kubeconfig=file.client_connection.kubeconfig,
        qps=qps,
        burst=burst,
        leader_election=election,
        heartbeat_lease=heartbeat_lease(file.leader_election, names),
        notices=tuple(map(printable, findings.notices)),
    )


def _check_general_fields(file: Configuration, findings: Findings) -> None:
    if file.pod_max_backoff_seconds < file.pod_initial_backoff_seconds:
        findings.refuse(
            "podMaxBackoffSeconds",
            f"must be at least podInitialBackoffSeconds ({file.pod_initial_backoff_seconds}), "
            f"but is {file.pod_max_backoff_seconds}",
        )
    connection = file.client_connection
    without_effect: dict[str, dict[str, object]] = {
        "Berth serves no Go profiles": {
            "enableProfiling": file.enable_profiling,
            "enableContentionProfiling": file.enable_contention_profiling,
        },
        "Berth always speaks JSON to the API server": {
            "clientConnection.contentType": connection.content_type,
            "clientConnection.acceptContentTypes": connection.accept_content_types,
        },
        "Berth chooses when to start watching": {
            "delayCacheUntilActive": file.delay_cache_until_active
        },
    }
    for why, fields in without_effect.items():
        if given := [path for path, value in fields.items() if value]:
            findings.notice(", ".join(given), f"no effect: {why}")


def _resolve_throttle(
    connection: ClientConnection, findings: Findings
) -> tuple[float, int] | tuple[None, None]:
    if connection.qps <= 0:
        if connection.burst:
            findings.notice("clientConnection.burst", "no effect: without qps there is no limit")
        return None, None
    if connection.qps == _UPSTREAM_QPS:
        findings.notice(
            "clientConnection.qps",
            f"kube-scheduler's default holds Berth to {_UPSTREAM_QPS} requests a second; "
            "remove the field to lift the limit",
        )
    return connection.qps, connection.burst or _UPSTREAM_BURST
