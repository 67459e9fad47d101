"""The clusters and backlogs that are raced, and what a right outcome looks like."""

from collections import Counter
from collections.abc import Callable, Iterator

from benchmarks.claiming import devices, volumes
from benchmarks.objects import HOST, ZONE, ZONES, Json, Workload, nodes, pod, zone_of

VICTIMS_EACH = 3
TEAM_LIMIT = 1

_APP_SIZE = 50
_RESIDENTS_EACH = 4


def basic(size: int) -> Workload:
    return Workload(nodes(size), [pod(f"pod-{n}", {"app": "basic"}) for n in range(size)])


def unique(size: int) -> Workload:
    backlog = [pod(f"pod-{n}", {"id": str(n)}, 100 + n % 997, 100 + n) for n in range(size)]
    return Workload(nodes(size), backlog)


def anti(size: int) -> Workload:
    def rules(selector: Json) -> Json:
        terms = [{"labelSelector": selector, "topologyKey": HOST}]
        required = {"requiredDuringSchedulingIgnoredDuringExecution": terms}
        return {"affinity": {"podAntiAffinity": required}}

    return Workload(nodes(size), _apps(size, rules), faults=_shared_hosts)


def preferred(size: int) -> Workload:
    def rules(selector: Json) -> Json:
        terms = [{"weight": 1, "podAffinityTerm": {"labelSelector": selector, "topologyKey": HOST}}]
        wished = {"preferredDuringSchedulingIgnoredDuringExecution": terms}
        return {"affinity": {"podAntiAffinity": wished}}

    return Workload(nodes(size), _apps(size, rules), faults=_shared_hosts)


def spread(size: int) -> Workload:
    def rules(selector: Json) -> Json:
        constraint = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"}
        return {"topologySpreadConstraints": [{**constraint, "labelSelector": selector}]}

    return Workload(nodes(size), _apps(size, rules), faults=_skewed_apps)


def preempt(size: int) -> Workload:
    full = nodes(size // 5)
    residents = [
        pod(f"low-{n}-{slot}", {}, 900, nodeName=f"node-{n}", terminationGracePeriodSeconds=0)
        for n in range(len(full))
        for slot in range(_RESIDENTS_EACH)
    ]
    backlog = [pod(f"high-{n}", {}, 3000, priorityClassName="high") for n in range(len(full) // 2)]

    def needless_evictions(pods: list[Json], _: list[Json]) -> Iterator[str]:
        evicted, needed = len(residents) + len(backlog) - len(pods), VICTIMS_EACH * len(backlog)
        if evicted != needed:
            yield f"{evicted} pods were evicted, where {needed} were needed"

    high = {"metadata": {"name": "high"}, "value": 1000}
    return Workload(
        full,
        backlog,
        residents,
        {"/apis/scheduling.k8s.io/v1/priorityclasses": [high]},
        needless_evictions,
    )


def teams(size: int, pods: int | None = None) -> Workload:
    """The teams take turns, so each pod finds that many nodes changed since its teammate's."""
    count, team_count = pods or size, size // _APP_SIZE
    labels = [dict.fromkeys(("app", "team"), f"team-{n % team_count}") for n in range(count)]
    backlog = [pod(f"pod-{n}", each) for n, each in enumerate(labels)]
    return Workload(nodes(size), backlog, faults=_shared_hosts)


WORKLOADS = {
    each.__name__: each
    for each in (basic, unique, anti, preferred, spread, preempt, volumes, devices)
}


def _apps(size: int, rules: Callable[[Json], Json]) -> list[Json]:
    labels = [{"app": f"app-{number // _APP_SIZE}"} for number in range(size)]
    return [pod(f"pod-{n}", app, **rules({"matchLabels": app})) for n, app in enumerate(labels)]


def _placements(pods: list[Json]) -> list[tuple[str, str]]:
    return [(each["metadata"]["labels"]["app"], each["spec"]["nodeName"]) for each in pods]


def _shared_hosts(pods: list[Json], _: list[Json]) -> Iterator[str]:
    for (app, host), count in Counter(_placements(pods)).items():
        if count > 1:
            yield f"{app} has {count} pods on {host}"


def _skewed_apps(pods: list[Json], _: list[Json]) -> Iterator[str]:
    by_app: dict[str, list[int]] = {}
    for app, host in _placements(pods):
        by_app.setdefault(app, [0] * ZONES)[zone_of(host)] += 1
    for app, counts in by_app.items():
        if max(counts) - min(counts) > 1:
            yield f"{app} has {counts} pods in the zones"
