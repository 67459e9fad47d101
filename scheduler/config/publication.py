"""The configuration that a running Berth leaves on its Lease, for whoever explains its decisions.

Snapshots keep it, so version 1 must stay readable. Anyone may have written what is read here: it
gives no plugin of a user any args, and no extender an address.
"""

from typing import Annotated, NamedTuple
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Raw

from scheduler.config.catalogue import Catalogue
from scheduler.config.extenders import MAX_EXTENDERS
from scheduler.config.findings import Findings
from scheduler.config.load import Config
from scheduler.config.plugin_args import args_of, build_plugins
from scheduler.config.profiles import ResolvedProfile
from scheduler.config.registry import DEFAULTS, OPTIONAL, Registration
from scheduler.config.schema import Percentage, PluginConfig, Positive
from scheduler.framework.extenders import Endpoint
from scheduler.framework.profile import Settings
from scheduler.model.errors import BerthError
from scheduler.model.wire import ABSENT, Wire
from scheduler.plugins.priority_sort import PrioritySort

VERSION = 1
MAX_BYTES = 64 * 1024  # each renewal of the Lease writes it again

_POINTS = ("preEnqueue", "queueSort", "filter", "postFilter", "score", "reserve")
_VERBS = ("filter", "prioritize", "preempt", "bind")
_BUILT_IN = {**DEFAULTS, **OPTIONAL}
_Name = Annotated[str, Meta(max_length=300)]


class Publication(Wire, frozen=True):
    """Every version has these fields."""

    version: int
    holder: str  # of the Lease; kube-scheduler keeps the annotation when it takes over
    scheduler_names: tuple[str, ...]
    configuration: Raw = ABSENT


class _Profile(Wire, frozen=True, omit_defaults=True):
    scheduler_name: str
    plugins: dict[str, tuple[tuple[_Name, Positive], ...]]  # by point, in order, with weights
    args: dict[str, dict[str, object]] = {}  # noqa: RUF012 (msgspec copies it)
    percentage_of_nodes_to_score: Percentage = 0
    user_plugins: tuple[_Name, ...] = ()
    args_withheld: tuple[_Name, ...] = ()


class _Extender(Wire, frozen=True):
    name: _Name
    verbs: tuple[str, ...]
    weight: int
    ignorable: bool
    managed_resources: tuple[str, ...]


class _Configuration(Wire, frozen=True):
    profiles: Annotated[tuple[_Profile, ...], Meta(min_length=1)]
    extenders: Annotated[tuple[_Extender, ...], Meta(max_length=MAX_EXTENDERS)]
    seed: Annotated[int, Meta(ge=0, le=2**32 - 1)]
    parallelism: Positive
    pod_initial_backoff_seconds: Positive
    pod_max_backoff_seconds: Positive


class Loaded(NamedTuple):
    settings: Settings
    absent_plugins: dict[str, tuple[str, ...]]  # by profile


class UnusableError(Exception):
    """Its text follows "the configuration"."""


def publish(config: Config, holder: str) -> str | None:
    """Past the limit it has only the names, and past that there is none."""
    settings = config.settings
    whole = _Configuration(
        tuple(map(_published_profile, config.resolved_profiles)),
        tuple(map(_published_extender, settings.extenders)),
        settings.seed,
        settings.parallelism,
        int(settings.initial_backoff),
        int(settings.max_backoff),
    )
    names = tuple(profile.name for profile in settings.profiles)
    for configuration in (Raw(msgspec.json.encode(whole)), ABSENT):
        json = msgspec.json.encode(Publication(VERSION, holder, names, configuration))
        if len(json) <= MAX_BYTES:
            return json.decode()
    return None


def read_publication(text: str) -> Publication | None:
    try:
        return msgspec.json.decode(text, type=Publication) if len(text) <= MAX_BYTES else None
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None


def load_published(publication: Publication, catalogue: Catalogue) -> Loaded:
    if publication.version > VERSION:
        raise UnusableError("is in a newer format than this Berth reads")
    if publication.configuration == ABSENT:
        raise UnusableError(f"was over the limit of {MAX_BYTES // 1024} KiB")
    try:
        whole = msgspec.json.decode(publication.configuration, type=_Configuration)
        profiles, absent = zip(*(_load_profile(p, catalogue) for p in whole.profiles), strict=True)
    except (msgspec.DecodeError, ValueError, RecursionError):
        raise UnusableError("cannot be read") from None
    names = tuple(profile.name for profile in profiles)
    if names != publication.scheduler_names or publication.version != VERSION:
        raise UnusableError("cannot be read")
    settings = Settings(
        profiles=tuple(profile.to_profile() for profile in profiles),
        queue_order=next(iter(profiles[0].plugins_at("queueSort")), PrioritySort()),
        parallelism=whole.parallelism,
        initial_backoff=float(whole.pod_initial_backoff_seconds),
        max_backoff=float(whole.pod_max_backoff_seconds),
        seed=whole.seed,
        extenders=tuple(map(_load_extender, whole.extenders)),
    )
    return Loaded(settings, dict(zip(names, absent, strict=True)))


def _published_profile(profile: ResolvedProfile) -> _Profile:
    """The args of a user's plugin may hold a token."""
    users = tuple(name for name in profile.plugins if profile.registry[name].origin)
    args = {name: args_of(plugin) for name, plugin in profile.plugins.items() if name not in users}
    return _Profile(
        scheduler_name=profile.name,
        plugins={point: tuple(profile.names_at(point).items()) for point in _POINTS},
        args={name: each for name, each in args.items() if isinstance(each, dict) and each},
        percentage_of_nodes_to_score=profile.percentage_of_nodes_to_score,
        user_plugins=users,
        args_withheld=tuple(c.name for c in profile.given_args if c.name in users and c.args),
    )


def _published_extender(extender: Endpoint) -> _Extender:
    """A path or a verb may hold a token too."""
    return _Extender(
        name=urlsplit(extender.name)._replace(path="").geturl()[:300] or extender.name,
        verbs=tuple(verb for verb in _VERBS if getattr(extender, f"{verb}_verb")),
        weight=extender.weight,
        ignorable=extender.ignorable,
        managed_resources=tuple(sorted(extender.managed_resources)),
    )


def _load_profile(given: _Profile, catalogue: Catalogue) -> tuple[ResolvedProfile, tuple[str, ...]]:
    """With the names of the plugins that it lacks."""
    lists = {point: dict(given.plugins.get(point, ())) for point in _POINTS}
    named = dict.fromkeys(name for listed in lists.values() for name in listed)
    users, withheld = set(given.user_plugins), set(given.args_withheld)
    registry: dict[str, Registration] = {}
    plugins: dict[str, object] = {}
    for name in named:
        is_users = name in users
        entry = _offered(name, catalogue) if is_users else _BUILT_IN.get(name)
        if entry is None or name in withheld:
            continue
        findings = Findings()
        config = PluginConfig(name, {} if is_users else given.args.get(name, {}))
        built = build_plugins([config], [name], {name: entry}, "", findings)
        if findings.mistakes and not is_users:
            raise UnusableError(f"has args of {name} that this Berth does not take")
        if built and not findings.mistakes:
            registry[name], plugins[name] = entry, built[name]
    kept = {point: {n: w for n, w in each.items() if n in plugins} for point, each in lists.items()}
    share = given.percentage_of_nodes_to_score
    profile = ResolvedProfile(given.scheduler_name, share, kept, plugins, registry, ())
    return profile, tuple(name for name in named if name not in plugins)


def _offered(name: str, catalogue: Catalogue) -> Registration | None:
    if name in catalogue.loaded or name not in catalogue.installed:
        return catalogue.loaded.get(name)
    try:
        return catalogue.installed[name]()
    except BerthError:
        return None


def _load_extender(given: _Extender) -> Endpoint:
    filters, prioritizes, preempts, binds = (verb * (verb in given.verbs) for verb in _VERBS)
    return Endpoint(
        name=given.name,
        url_prefix="",
        filter_verb=filters,
        prioritize_verb=prioritizes,
        preempt_verb=preempts,
        bind_verb=binds,
        weight=given.weight,
        ignorable=given.ignorable,
        managed_resources=frozenset(given.managed_resources),
    )
