"""All queues of a world. These structs are the JSON that `berth queues -o json` prints."""

from collections.abc import Iterable, Iterator
from itertools import chain

from scheduler.analysis.explain.answers import Cause, Part
from scheduler.analysis.gaps import NO_NAMESPACES
from scheduler.analysis.queues.heeding import on_ignored_queues
from scheduler.analysis.queues.report import QueueReport, report_queues
from scheduler.analysis.world import World
from scheduler.model.amounts import quantity
from scheduler.model.pod import Pod
from scheduler.model.snapshot import KINDS, QUEUE_KIND, Snapshot
from scheduler.state.queues.shares import Shares

_WITHOUT = {
    QUEUE_KIND: "some queues may not be listed",
    "Node": "shares are not known, nor whether the cluster can keep the guarantees",
    "Pod": "queues may use more, and have more pods pending",
    "Namespace": NO_NAMESPACES,
}


class Problem(Part, frozen=True):
    reason: str
    message: str


class Standing(Part, frozen=True):
    """One queue, with those below it. Amounts are Kubernetes quantities."""

    name: str
    parent: str | None
    depth: int
    weight: int
    used: dict[str, str]
    guaranteed: dict[str, str]
    max: dict[str, str]
    share: float | None  # None without the nodes
    pending: int
    is_usable: bool
    problems: list[Problem]


class QueueOverview(Part, frozen=True):
    queues: list[Standing]  # parents before their children
    refused: list[Cause]  # pending pods whose queue is unknown, forbidden or unusable
    caveats: list[str]


def reports_of(world: World) -> list[QueueReport]:
    world.review_schedulers()
    has_nodes = "Node" not in world.snapshot.missing
    return report_queues(world.cluster, _waiting(world), has_nodes=has_nodes)


def queue_overview(world: World, reports: list[QueueReport]) -> QueueOverview:
    if not reports:
        return QueueOverview([], [], [_why_none(world.snapshot)])
    shares, missing = world.cluster.shares, world.snapshot.missing
    pods = chain(world.cluster.pods.by_key.values(), world.pending.values())
    caveats = on_ignored_queues(shares, pods)
    caveats += [
        f"Missing {KINDS[kind].plural} ({missing[kind]}): {consequence}."
        for kind, consequence in _WITHOUT.items()
        if kind in missing
    ]
    queues = [_standing(each, has_nodes="Node" not in missing) for each in reports]
    return QueueOverview(queues, _refused(shares, _waiting(world)), caveats)


def _waiting(world: World) -> Iterator[Pod]:
    """A gated pod is not in line yet."""
    return (pod for pod in world.pending.values() if not pod.gates)


def _standing(report: QueueReport, *, has_nodes: bool) -> Standing:
    spec = report.spec
    return Standing(
        spec.key,
        spec.parent or None,
        report.depth,
        spec.weight,
        _quantities(report.used.items()),
        _quantities(spec.guaranteed),
        _quantities(spec.max),
        round(report.share, 4) if has_nodes else None,
        report.pending,
        report.fault is None,
        [Problem(each.reason, each.text) for each in (report.fault, report.overpromise) if each],
    )


def _quantities(amounts: Iterable[tuple[str, int]]) -> dict[str, str]:
    return {name: quantity(name, amount) for name, amount in amounts}


def _refused(shares: Shares, pending: Iterable[Pod]) -> list[Cause]:
    keys: dict[str, list[str]] = {}
    for pod in sorted(pending, key=lambda each: (each.created, each.key)):
        if (lodging := shares.lodging(pod)).mistake and lodging.is_managed:
            keys.setdefault(lodging.mistake, []).append(pod.key)
    causes = [Cause(cause, len(found), found) for cause, found in keys.items()]
    return sorted(causes, key=lambda each: (-each.pod_count, each.cause))


def _why_none(snapshot: Snapshot) -> str:
    if why := snapshot.missing.get(QUEUE_KIND):
        return f"The queues are not known ({why}), though pods or namespaces may name some."
    if QUEUE_KIND in snapshot.unserved:
        return (
            "The cluster does not have the resource queues.berth.dev. Berth's chart installs it, "
            "and so does `kubectl apply -f manifests/crds/queues.yaml`."
        )
    return (
        f"There is no Queue of {KINDS[QUEUE_KIND].api_version}. Until there is one, the label "
        "berth.dev/queue has no effect."
    )
