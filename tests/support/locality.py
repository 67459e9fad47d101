"""Two racks of two nodes, with one slot each."""

from datetime import UTC, datetime

from tests.builders import node, pod
from tests.gang_builders import annotated
from tests.support.objects import running

ZONE = "topology.kubernetes.io/zone"
WAITING = "WaitingForLocality"


def two_racks(*full, cpu="1"):
    """a1 and a2 are in rack a, b1 and b2 in rack b. A pod `on-a1` fills a1, if that is `full`."""
    nodes = [node(name, cpu, labels={ZONE: name[0]}) for name in ("a1", "a2", "b1", "b2")]
    return [*nodes, *(running(f"on-{name}", name, cpu) for name in full)]


def near(nodes, name="p", *, says=None, **fields):
    return annotated(pod(name, **fields), near_nodes=nodes, **(says or {}))


def cache(on, **fields):
    return running("cache", on, "0", labels={"app": "cache"}, **fields)


def created(obj, at):
    obj["metadata"]["creationTimestamp"] = f"{datetime.fromtimestamp(at, UTC):%FT%TZ}"
    return obj


def level_of(rig, name="p"):
    return rig.pod(name)["metadata"].get("annotations", {}).get("berth.dev/locality-level")
