"""From the `extenders` of a file to the endpoints that Berth calls.

No message quotes a URL or a TLS field, since either may hold a secret.
"""

import base64
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import urlsplit

from scheduler.config.findings import Findings, quote
from scheduler.config.profiles import ResolvedProfile
from scheduler.config.schema import ExtenderSpec, ExtenderTlsSpec
from scheduler.framework.extenders import Endpoint, ExtenderTls
from scheduler.model.labels import is_label_key
from scheduler.model.requests import is_extended

MAX_EXTENDERS = 32

_DEFAULT_TIMEOUT = 5.0
_FIT = "NodeResourcesFit"
_PEM_START, _PEM_START_IN_BASE64 = "-----BEGIN", "LS0tLS"


def resolve_extenders(specs: Sequence[ExtenderSpec], findings: Findings) -> tuple[Endpoint, ...]:
    """In the order in which they are asked: as upstream, the ignorable ones come last."""
    if len(specs) > MAX_EXTENDERS:
        findings.refuse("extenders", f"more than the limit of {MAX_EXTENDERS}")
    by_path = {f"extenders[{index}]": spec for index, spec in enumerate(specs[:MAX_EXTENDERS])}
    binders = [path for path, spec in by_path.items() if spec.bind_verb]
    for path in binders[1:]:
        findings.refuse(f"{path}.bindVerb", f"only one extender may bind, and {binders[0]} does")
    _check_managed_resources(by_path, findings)
    endpoints = (_resolve(spec, path, findings) for path, spec in by_path.items())
    return tuple(sorted(endpoints, key=lambda each: each.ignorable))


def leave_resources_to_extenders(
    profiles: tuple[ResolvedProfile, ...], specs: Sequence[ExtenderSpec], findings: Findings
) -> tuple[ResolvedProfile, ...]:
    """As upstream, those that are `ignoredByScheduler` replace each profile's ignoredResources."""
    managed = (resource for spec in specs for resource in spec.managed_resources)
    ignored = tuple(resource.name for resource in managed if resource.ignored_by_scheduler)
    if not ignored or findings.mistakes:
        return profiles
    return tuple(
        _ignoring(ignored, profile, f"profiles[{index}]", findings)
        for index, profile in enumerate(profiles)
    )


def _ignoring(
    ignored: tuple[str, ...], profile: ResolvedProfile, path: str, findings: Findings
) -> ResolvedProfile:
    if (fit := profile.plugins.get(_FIT)) is None:
        if all(config.name != _FIT for config in profile.given_args):
            findings.refuse(f"{path}.plugins", f"an extender's ignoredByScheduler needs {_FIT}")
        return profile
    if lost := [name for name in fit.ignored_resources if name not in ignored]:
        findings.notice(
            f"{path}.pluginConfig[{_FIT}].args.ignoredResources",
            f"no effect: the extenders' ignoredByScheduler replaces it, so {lost[0]} must fit",
        )
    plugins = {**profile.plugins, _FIT: replace(fit, ignored_resources=ignored)}
    return replace(profile, plugins=plugins)


def _check_managed_resources(by_path: dict[str, ExtenderSpec], findings: Findings) -> None:
    managers: dict[str, str] = {}
    for path, spec in by_path.items():
        for index, resource in enumerate(spec.managed_resources):
            name, where = resource.name, f"{path}.managedResources[{index}].name"
            # A quota must be able to name it.
            if not (is_extended(name) and is_label_key(f"requests.{name}")):
                findings.refuse(
                    where, f"{quote(name)} is not an extended resource, such as example.com/gpu"
                )
            elif name in managers:
                findings.refuse(where, f"{name} is already managed by {managers[name]}")
            managers.setdefault(name, path)


def _resolve(spec: ExtenderSpec, path: str, findings: Findings) -> Endpoint:
    if spec.prioritize_verb and spec.weight <= 0:
        findings.refuse(f"{path}.weight", "must be at least 1 with a prioritizeVerb")
    if (spec.http_timeout or 0) < 0:
        findings.refuse(f"{path}.httpTimeout", "must not be negative")
    scheme, name = _read_url(spec.url_prefix)
    # One without verbs is never called: it is there for its ignoredByScheduler.
    is_called = any((spec.filter_verb, spec.prioritize_verb, spec.preempt_verb, spec.bind_verb))
    if is_called and not scheme:
        findings.refuse(f"{path}.urlPrefix", "must be a URL such as https://host:8443/scheduler")
    return Endpoint(
        name=name or path,
        url_prefix=spec.url_prefix.rstrip("/") if is_called else "",
        filter_verb=spec.filter_verb,
        prioritize_verb=spec.prioritize_verb,
        preempt_verb=spec.preempt_verb,
        bind_verb=spec.bind_verb,
        weight=spec.weight,
        ignorable=spec.ignorable,
        node_cache_capable=spec.node_cache_capable,
        managed_resources=frozenset(resource.name for resource in spec.managed_resources),
        timeout=spec.http_timeout or _DEFAULT_TIMEOUT,
        tls=_resolve_tls(spec, scheme, path, findings),
    )


def _read_url(text: str) -> tuple[str, str]:
    """The scheme, and the URL without its credentials or query. Both are empty if it is no URL."""
    try:
        url = urlsplit(text)
        is_usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        return "", ""
    if not is_usable or not text.isprintable() or " " in text:
        return "", ""
    place = f"{url.netloc}{url.path}".rpartition("@")[2].rstrip("/")
    return url.scheme, f"{url.scheme}://{place}"


def _resolve_tls(
    spec: ExtenderSpec, scheme: str, path: str, findings: Findings
) -> ExtenderTls | None:
    if spec.tls_config is None and not spec.enable_https:
        return None
    given, where = spec.tls_config or ExtenderTlsSpec(), f"{path}.tlsConfig"
    has_authority = bool(given.ca_file or given.ca_data)
    is_unverified = spec.enable_https and not has_authority
    if given.insecure and has_authority:
        findings.refuse(f"{where}.insecure", "contradicts caFile and caData; remove one")
    if scheme == "http":
        findings.notice(f"{path}.urlPrefix", "TLS is not used, since it starts with http://")
    elif scheme and is_unverified and not given.insecure:
        findings.notice(
            f"{path}.enableHTTPS",
            "with no tlsConfig.caFile or caData, the extender's certificate is not verified; "
            "give one, or remove enableHTTPS to trust the system's authorities",
        )
    if bool(given.cert_file or given.cert_data) != bool(given.key_file or given.key_data):
        findings.notice(where, "no client certificate is sent: it takes a certificate and a key")
    return ExtenderTls(
        insecure=given.insecure or is_unverified,
        server_name=given.server_name,
        cert_file=_file_name(given.cert_file, f"{where}.certFile", findings),
        key_file=_file_name(given.key_file, f"{where}.keyFile", findings),
        ca_file=_file_name(given.ca_file, f"{where}.caFile", findings),
        cert_data=_pem(given.cert_data, f"{where}.certData", findings),
        key_data=_pem(given.key_data, f"{where}.keyData", findings),
        ca_data=_pem(given.ca_data, f"{where}.caData", findings),
    )


def _file_name(text: str, path: str, findings: Findings) -> str:
    """A key that was pasted where its path belongs must not be echoed as a missing file."""
    if "\n" in text or _PEM_START in text or text.startswith(_PEM_START_IN_BASE64):
        findings.refuse(path, "must be a path, not the file's content")
    return text


def _pem(text: str, path: str, findings: Findings) -> bytes:
    try:
        data = base64.b64decode(text.replace("\r", "").replace("\n", ""), validate=True)
    except ValueError:
        data = b""
    if text and _PEM_START.encode() not in data:
        findings.refuse(path, "must be PEM text in base64")
    return data
