"""Who is in each gang: as the watch shows it, and as the placed pods do."""

from collections import Counter
from dataclasses import dataclass, field

from msgspec.structs import replace

from scheduler.model.gangs.membership import GangKey
from scheduler.model.gangs.wishes import MAX_SIZE
from scheduler.model.pod import Pod
from scheduler.model.wire import Owner

# For each node label, the values that a node may have.
Domain = tuple[tuple[str, frozenset[str]], ...]


class Members:
    """Pods by key, counted by role."""

    def __init__(self) -> None:
        self.by_key: dict[str, Pod] = {}
        self.roles: Counter[str] = Counter()
        self.amounts: Counter[str] = Counter()
        self.owners: Counter[Owner | None] = Counter()

    def __len__(self) -> int:
        return len(self.by_key)

    def add(self, pod: Pod) -> None:
        self.by_key[pod.key] = pod
        self._count(pod, +1)

    def remove(self, key: str) -> None:
        self._count(self.by_key.pop(key), -1)

    def _count(self, pod: Pod, sign: int) -> None:
        self.roles[pod.gang.role if pod.gang else ""] += sign
        self.owners[pod.owner] += sign
        if not self.owners[pod.owner]:
            del self.owners[pod.owner]
        for resource, amount in pod.requests.amounts:
            self.amounts[resource] += sign * amount


@dataclass(eq=False)
class Roster:
    key: GangKey
    waiting: Members = field(default_factory=Members)  # also those whose bind is under way
    gated: Members = field(default_factory=Members)
    bound: Members = field(default_factory=Members)
    succeeded: Members = field(default_factory=Members)
    failed: Members = field(default_factory=Members)
    earlier: Members = field(default_factory=Members)  # succeeded, in a run before this one
    deleted: int = 0  # of the succeeded. They count for as long as another member is left.

    def __bool__(self) -> bool:
        parts = self.waiting, self.gated, self.bound, self.failed, self.earlier
        return any(parts) or len(self.succeeded) > self.deleted

    def is_same_run(self) -> bool:
        """With none running, those that succeeded may be of an earlier job with the same name."""
        return any(owner and owner in self.succeeded.owners for owner in self.waiting.owners)

    def part_for(self, pod: Pod) -> Members:
        if pod.key in self.earlier.by_key and pod.succeeded:
            return self.earlier
        if pod.finished:
            return self.succeeded if pod.succeeded else self.failed
        if pod.node_name:
            return self.bound
        return self.gated if pod.gates else self.waiting


class Rosters:
    """A member that is being deleted is in none. Trials leave no mark here."""

    def __init__(self) -> None:
        self.by_key: dict[GangKey, Roster] = {}
        self.confined: dict[GangKey, Domain] = {}  # only while a domain is tried
        self._place_of: dict[str, tuple[Roster, Members]] = {}

    def __contains__(self, pod_key: str) -> bool:
        return pod_key in self._place_of

    def pod_keys(self) -> list[str]:
        return list(self._place_of)

    def begin_run(self, gang: GangKey) -> None:
        """It starts whole, so those that have succeeded were of another job."""
        roster = self.by_key[gang]
        for key, pod in roster.succeeded.by_key.items():
            if key in self._place_of:
                roster.earlier.add(pod)
                self._place_of[key] = roster, roster.earlier
        roster.succeeded, roster.deleted = Members(), 0

    def note(self, key: str, pod: Pod | None) -> tuple[GangKey | None, GangKey | None]:
        """None is a deletion. Gives the gang that it left or changed in, and the one it joined."""
        left = joined = None
        roster, part = self._place_of.get(key, (None, None))
        if roster is not None and part is not None:
            if pod and roster.part_for(pod) is part and part.by_key[key].same_inputs(pod):
                part.by_key[key] = pod
                return None, None
            del self._place_of[key]
            if part is roster.succeeded and (pod is None or pod.terminating):
                _remember(roster, part.by_key[key])
            part.remove(key)
            left = roster.key
        # One that is told to stop may end well, but has not done its work.
        if pod and pod.gang and not pod.terminating:
            joined = pod.gang.gang
            if joined not in self.by_key:
                self.by_key[joined] = Roster(joined)
            part = self.by_key[joined].part_for(pod)
            part.add(pod)
            self._place_of[key] = self.by_key[joined], part
        if roster is not None and not roster:
            del self.by_key[roster.key]
        return left, joined


def _remember(roster: Roster, succeeded: Pod) -> None:
    if (roster.bound or roster.waiting) and roster.deleted < MAX_SIZE:
        roster.deleted += 1
        roster.succeeded.add(replace(succeeded, key=f"deleted {roster.deleted}"))


class PlacedMembers:
    """A tally, so it has those whose bind is under way and those of a trial too."""

    def __init__(self) -> None:
        self.by_gang: dict[GangKey, Members] = {}

    def add(self, pod: Pod, row: int) -> None:
        if pod.gang and not pod.terminating:
            if pod.gang.gang not in self.by_gang:
                self.by_gang[pod.gang.gang] = Members()
            self.by_gang[pod.gang.gang].add(pod)

    def remove(self, pod: Pod, row: int) -> None:
        if pod.gang and not pod.terminating:
            members = self.by_gang[pod.gang.gang]
            members.remove(pod.key)
            if not members:
                del self.by_gang[pod.gang.gang]

    def of(self, gang: GangKey) -> Members:
        return self.by_gang.get(gang, _NONE)


_NONE = Members()
