"""One member as the chooser sees it: its nodes and pods, and the Jobs that are on their way."""

from collections import Counter
from collections.abc import Sequence

from scheduler.analysis.federation.rehearsal import Rehearsal, StandIn, rehearse
from scheduler.analysis.workloads import Quotas, Workload
from scheduler.analysis.workloads.admission import Admission
from scheduler.analysis.workloads.existing import workload_of_stored
from scheduler.analysis.world import World
from scheduler.framework.decider import describe_failure
from scheduler.framework.plugin import PodError
from scheduler.model.errors import BerthError
from scheduler.model.federation.member import Member
from scheduler.model.federation.wishes import ORIGIN
from scheduler.model.kinds import RESOURCE_CLAIM
from scheduler.model.pod import Pod
from scheduler.model.snapshot import Document, Snapshot

MAX_PARALLEL_PODS = 10_000
_ADMITTING = (
    "LimitRange",
    "PriorityClass",
    "RuntimeClass",
    "StorageClass",
    "ResourceClaimTemplate",
)


class _ByOrigin(Counter[str]):
    """A tally of the placed pods of each Job's copy."""

    def add(self, pod: Pod, row: int) -> None:
        if origin := pod.labels.get(ORIGIN):
            self[origin] += 1

    def remove(self, pod: Pod, row: int) -> None:
        if origin := pod.labels.get(ORIGIN):
            self[origin] -= 1
            if not self[origin]:
                del self[origin]


class Site:
    def __init__(self, member: Member, world: World) -> None:
        self.member, self.world = member, world
        self.obstacle = ""  # why it gets no new work; whoever feeds the world keeps this up
        self._admission = Admission(Snapshot(0.0))
        # By the Job's UID: how many pods it starts with, and stand-ins for those without a node.
        self._expected: dict[str, tuple[int, list[StandIn]]] = {}

    def rehearse(self, job: Document) -> Rehearsal:
        """`job` is the hub's."""
        self.settle()
        try:
            workload = workload_of_stored(job, self._current_admission())
            if refusal := self._refusal_of(workload):
                return Rehearsal(refusal=refusal)
            if not workload.count:
                return Rehearsal()
            return rehearse(workload, f"{workload.key}/{job['metadata']['uid']}/", self.world)
        except BerthError as error:
            return Rehearsal(refusal=f"it would refuse the pods of {error}")
        except PodError as error:
            return Rehearsal(refusal=describe_failure(error))

    def expect(self, uid: str, seats: Sequence[StandIn]) -> None:
        """The Job takes that room, less a seat for each pod that is bound, until `forget`."""
        self.forget(uid)
        for seat in seats:
            self.world.cluster.place(seat.pod, seat.row)
            for claim in seat.devices:
                self.world.cluster.set_object(RESOURCE_CLAIM, claim.key, claim)
        self._expected[uid] = len(seats), list(seats)

    def forget(self, uid: str) -> None:
        self._trim(self._expected.pop(uid, (0, []))[1], 0)

    def bound(self, uid: str) -> int:
        """The pods of that Job's copy that have a node, and have not finished."""
        return self.world.cluster.pods.tally(_ByOrigin)[uid]

    def settle(self) -> None:
        for uid, (count, stand_ins) in list(self._expected.items()):
            self._trim(stand_ins, max(0, count - self.bound(uid)))
            if not stand_ins:
                del self._expected[uid]

    def totals(self, resource: str) -> tuple[int, int]:
        """What is requested of its nodes, Jobs on their way included, and what they offer."""
        cluster = self.world.cluster
        requested = cluster.requested.columns[resource].sum(
            where=cluster.nodes.present, dtype=float
        )
        return int(requested), cluster.shares.total(resource)

    def _trim(self, stand_ins: list[StandIn], left: int) -> None:
        cluster = self.world.cluster
        while len(stand_ins) > left:
            gone = stand_ins.pop()
            for claim in gone.devices:
                cluster.set_object(RESOURCE_CLAIM, claim.key, None)
            cluster.tidy(cluster.remove(gone.pod.key)[1])

    def _current_admission(self) -> Admission:
        """It is kept while what it has read stays the same."""
        live, known = self.world.snapshot, self._admission.snapshot
        if known.missing != live.missing or any(known.of(k) != live.of(k) for k in _ADMITTING):
            objects = {kind: dict(live.of(kind)) for kind in _ADMITTING}
            self._admission = Admission(Snapshot(live.taken_at, objects, dict(live.missing)))
        return self._admission

    def _refusal_of(self, workload: Workload) -> str:
        if workload.count > MAX_PARALLEL_PODS:
            return f"{workload.count:,} parallel pods are over the limit of {MAX_PARALLEL_PODS:,}"
        snapshot, scope = self.world.snapshot, workload.key.partition("/")[0] + "/"
        own = {k: each for k, each in snapshot.of("ResourceQuota").items() if k.startswith(scope)}
        if not own:
            return ""
        quotas = Quotas(Snapshot(snapshot.taken_at, {"ResourceQuota": own}))
        created = Counter(pod.labels.get(ORIGIN) for pod in self.world.pending.values())
        for uid, (_, stand_ins) in self._expected.items():
            if (to_come := len(stand_ins) - created[uid]) > 0:
                quotas.foresee(stand_ins[0].document, to_come)
        allowance = quotas.allowance(workload.replica(0).pod)
        return allowance.why if allowance and allowance.pods < workload.count else ""
