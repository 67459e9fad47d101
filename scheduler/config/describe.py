"""The effective configuration as plain values, under the names that a file uses."""

from typing import Any

from scheduler.config.load import Config
from scheduler.config.plugin_args import args_of
from scheduler.config.profiles import ResolvedProfile

_POINTS = ("preEnqueue", "queueSort", "filter", "postFilter", "score", "bind")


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
        "profiles": [_describe_profile(profile) for profile in config.resolved_profiles],
        "notices": list(config.notices),
    }


def _describe_profile(profile: ResolvedProfile) -> dict[str, Any]:
    args = {name: args_of(plugin) for name, plugin in profile.plugins.items()}
    return {
        "schedulerName": profile.name,
        "percentageOfNodesToScore": profile.percentage_of_nodes_to_score or 100,
        "plugins": {
            point: [
                {"name": name, "weight": weight} if point == "score" else {"name": name}
                for name, weight in profile.names_at(point).items()
            ]
            for point in _POINTS
        },
        "pluginConfig": [
            {"name": name, "args": values}
            for name, values in args.items()
            if isinstance(values, dict) and values
        ],
    }
