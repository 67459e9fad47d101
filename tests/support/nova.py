"""What the tests of the pool, group and history plugins share."""

from datetime import UTC, datetime

from tests.builders import configuration, node
from tests.support.objects import namespace
from tests.support.store import merged

POOL = "berth.dev/pool"


def using(name, weight=None, **args):
    """The default plugins and this one."""
    enabled = [{"name": name, "weight": weight} if weight else {"name": name}]
    profile = {"plugins": {"multiPoint": {"enabled": enabled}}}
    profile |= {"schedulerName": "berth", "pluginConfig": [{"name": name, "args": args}]}
    return configuration(profiles=[profile])


def pooled(name, pool, cpu="4", **fields):
    return node(name, cpu, labels={POOL: pool}, **fields)


def annotated(obj, name, value):
    return merged(obj, {"metadata": {"annotations": {f"berth.dev/{name}": value}}})


def tenant(name, pools):
    return annotated(namespace(name), "pools", pools)


def with_status(obj, phase="Pending", *, since=None, **status):
    """`since` is its start time, in seconds since 1970."""
    if since is not None:
        status["startTime"] = datetime.fromtimestamp(since, UTC).isoformat()
    return merged(obj, {"status": {"phase": phase, **status}})


def container(state, reason, field="state"):
    """A part of a pod's status."""
    return {"containerStatuses": [{"name": "main", field: {state: {"reason": reason}}}]}


def rules_of(explanation):
    return [(rule.name, rule.detail) for group in explanation.groups for rule in group.rules]
