"""The effective configuration as plain values, under the names that a file uses."""

from typing import Any

from scheduler.config.load import Config
from scheduler.config.plugin_args import args_of
from scheduler.config.profiles import ResolvedProfile
from scheduler.config.schema import API_VERSION, KIND
from scheduler.framework.extenders import Endpoint, ExtenderTls

_POINTS = ("preEnqueue", "queueSort", "filter", "postFilter", "score", "reserve", "bind")


def describe(config: Config) -> dict[str, Any]:
    election = config.leader_election
    return {
        "parallelism": config.settings.parallelism,
        "podInitialBackoffSeconds": int(config.settings.initial_backoff),
        "podMaxBackoffSeconds": int(config.settings.max_backoff),
        "clientConnection": {
            "kubeconfig": config.kubeconfig,
            "qps": config.qps,
            "burst": config.burst,
        },
        "leaderElection": {"leaderElect": False}
        if election is None
        else {
            "leaderElect": True,
            "resourceNamespace": election.namespace,
            "resourceName": election.name,
            "leaseDuration": f"{election.duration:.10g}s",
            "renewDeadline": f"{election.renew_deadline:.10g}s",
            "retryPeriod": f"{election.retry_period:.10g}s",
        },
        "extenders": [_describe_extender(each) for each in config.settings.extenders],
        "profiles": [_describe_profile(profile) for profile in config.resolved_profiles],
        "notices": list(config.notices),
    }


def as_file(config: Config) -> dict[str, Any]:
    """It loads to the same settings with no preset, but for extenders' credentials."""
    fields = {name: value for name, value in describe(config).items() if name != "notices"}
    if config.leader_election is None:
        namespace, name = config.heartbeat_lease
        lease = {"resourceNamespace": namespace, "resourceName": name.removesuffix("-config")}
        fields["leaderElection"] |= lease
    profiles = [_profile_as_file(profile) for profile in config.resolved_profiles]
    return {"apiVersion": API_VERSION, "kind": KIND, **fields, "profiles": profiles}


def _profile_as_file(profile: ResolvedProfile) -> dict[str, Any]:
    lists = {
        point: {"enabled": _entries(point, weights)}
        for point, weights in profile.upstream_lists.items()
        if weights
    }
    return _describe_profile(profile) | {
        "percentageOfNodesToScore": profile.percentage_of_nodes_to_score,
        "plugins": {"multiPoint": {"disabled": [{"name": "*"}]}, **lists},
    }


def _entries(point: str, weights: dict[str, int]) -> list[dict[str, Any]]:
    return [
        {"name": name, "weight": weight} if point == "score" else {"name": name}
        for name, weight in weights.items()
    ]


def _describe_profile(profile: ResolvedProfile) -> dict[str, Any]:
    args = {name: args_of(plugin) for name, plugin in profile.plugins.items()}
    return {
        "schedulerName": profile.name,
        "percentageOfNodesToScore": profile.percentage_of_nodes_to_score or 100,
        "plugins": {point: _entries(point, profile.names_at(point)) for point in _POINTS},
        "pluginConfig": [
            {"name": name, "args": values}
            for name, values in args.items()
            if isinstance(values, dict) and values
        ],
    }


def _describe_extender(extender: Endpoint) -> dict[str, Any]:
    """Without the URL's credentials, or any key."""
    fields = {
        "urlPrefix": extender.url_prefix and extender.name,
        "filterVerb": extender.filter_verb,
        "prioritizeVerb": extender.prioritize_verb,
        "weight": extender.weight,
        "preemptVerb": extender.preempt_verb,
        "bindVerb": extender.bind_verb,
        "managedResources": [{"name": name} for name in sorted(extender.managed_resources)],
        "tlsConfig": extender.tls and _describe_tls(extender.tls),
    }
    return {name: value for name, value in fields.items() if value} | {
        "httpTimeout": f"{extender.timeout:.10g}s",
        "nodeCacheCapable": extender.node_cache_capable,
        "ignorable": extender.ignorable,
    }


def _describe_tls(tls: ExtenderTls) -> dict[str, Any]:
    fields: dict[str, Any] = {"insecure": tls.insecure}
    if tls.server_name:
        fields["serverName"] = tls.server_name
    for name, path, data in (
        ("ca", tls.ca_file, tls.ca_data),
        ("cert", tls.cert_file, tls.cert_data),
        ("key", tls.key_file, tls.key_data),
    ):
        if data:
            fields[f"{name}Data"] = "(not shown)"
        elif path:
            fields[f"{name}File"] = path
    return fields
