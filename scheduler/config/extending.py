"""A configuration as the extender runs it, and the one that kube-scheduler then needs."""

from dataclasses import replace
from typing import Any

from scheduler.config.load import Config
from scheduler.config.profiles import ResolvedProfile
from scheduler.config.registry import DEFAULTS
from scheduler.config.schema import API_VERSION, KIND
from scheduler.framework.gangs.contracts import Ganging
from scheduler.framework.nearness import Nearing
from scheduler.framework.profile import Profile, Settings
from scheduler.framework.queues.contracts import Sharing
from scheduler.framework.steering import Steering
from scheduler.model.errors import BerthError

_POINTS_OF_THE_PROTOCOL = {"filter", "score", "postFilter"}
_TIMEOUT = "20s"  # longer than Berth waits for a bind


def extender_settings(config: Config) -> Settings:
    """Raises a BerthError that names what cannot work through the protocol."""
    if config.settings.extenders:
        raise BerthError(
            "an extender cannot call other extenders: move `extenders` to kube-scheduler's "
            "configuration, beside Berth's entry, or use `berth run`"
        )
    unworkable = {
        f"{name} ({point})": None
        for profile in config.resolved_profiles
        for point in profile.upstream_lists
        for name in profile.names_at(point)
        if name not in profile.from_preset and not _works(profile, name, point)
    }
    if unworkable:
        raise BerthError(
            f"an extender cannot run {', '.join(unworkable)}: kube-scheduler keeps the queue, and "
            "asks only for filters, scores and victims. Take it out of the configuration, or use "
            "`berth run`"
        )
    return replace(config.settings, profiles=tuple(map(_own_part, config.resolved_profiles)))


def _works(profile: ResolvedProfile, name: str, point: str) -> bool:
    plugin = profile.plugins.get(name)
    if isinstance(plugin, Steering):
        return plugin.works_as_extender
    if isinstance(plugin, Ganging | Sharing):  # kube-scheduler asks about one pod at a time
        return False
    return name in DEFAULTS or point in _POINTS_OF_THE_PROTOCOL


def _own_part(resolved: ResolvedProfile) -> Profile:
    """kube-scheduler reserves volumes and devices, so only it knows which are free."""
    left = {name for name, entry in resolved.registry.items() if entry.left_to_upstream}
    left |= {
        name for name, plugin in resolved.plugins.items() if isinstance(plugin, Ganging | Sharing)
    }
    profile = resolved.to_profile()
    return replace(
        profile,
        gates=tuple(each for each in profile.gates if each.name not in left),
        filters=tuple(each for each in profile.filters if each.name not in left),
        scores=tuple(each for each in profile.scores if not isinstance(each[0], Ganging)),
        post_filters=tuple(each for each in profile.post_filters if each.name not in left),
        steering=tuple(each for each in profile.steering if each[0].works_as_extender),
    )


def upstream_configuration(
    config: Config, connection: dict[str, Any], kubeconfig: str | None, *, replace_scores: bool
) -> dict[str, Any]:
    """`connection` has the fields that say where the extender is."""
    profiles, election = config.resolved_profiles, config.leader_election
    extender = {**connection, "filterVerb": "filter"}
    if any(map(_scores, profiles)):
        weight = 1 if replace_scores else max(map(_own_weight, profiles))
        extender |= {"prioritizeVerb": "prioritize", "weight": weight}
    extender |= {
        "preemptVerb": "preempt",
        "bindVerb": "bind",
        "nodeCacheCapable": True,
        "ignorable": False,
        "httpTimeout": _TIMEOUT,
    }
    client = {"kubeconfig": kubeconfig, "qps": config.qps, "burst": config.burst}
    return {
        "apiVersion": API_VERSION,
        "kind": KIND,
        "clientConnection": {name: value for name, value in client.items() if value},
        "leaderElection": {"leaderElect": False}
        if election is None
        else {"resourceNamespace": election.namespace, "resourceName": election.name},
        # Of a sample, Berth might refuse every node.
        "percentageOfNodesToScore": 100,
        "profiles": [_upstream_profile(profile, replace_scores) for profile in profiles],
        "extenders": [extender],
    }


def _scores(profile: ResolvedProfile) -> dict[str, int]:
    listed = profile.names_at("score").items()
    return {
        name: weight for name, weight in listed if not isinstance(profile.plugins[name], Ganging)
    }


def _own_weight(profile: ResolvedProfile) -> int:
    """An extender of weight 1 counts as much as one of kube-scheduler's plugins of weight 1."""
    weights = _scores(profile)
    # One that scores few pods must not raise the weight for all.
    own = (n for n in weights if n not in DEFAULTS and not isinstance(profile.plugins[n], Nearing))
    return min(sum(weights[name] for name in own), 2**31 - 1) or 1


def _upstream_profile(profile: ResolvedProfile, replace_scores: bool) -> dict[str, Any]:
    document: dict[str, Any] = {"schedulerName": profile.name}
    if replace_scores:
        document["plugins"] = {
            point: {"disabled": [{"name": "*"}]} for point in ("preScore", "score")
        }
    args = {
        each.name: each.args for each in profile.given_args if each.name in DEFAULTS and each.args
    }
    args["DefaultPreemption"] = {"minCandidateNodesPercentage": 100}  # nor is this to be a sample
    return document | {"pluginConfig": [{"name": name, "args": args[name]} for name in args]}
