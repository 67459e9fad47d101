"""What to do with one pod. It has no I/O and no memory but the pod's own record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum

from msgspec.structs import replace

from scheduler.analysis.rightsizing.adjusting import GUARANTEED, has_whole_cores
from scheduler.analysis.rightsizing.bounds import Bounds
from scheduler.model.quantity import MAX_AMOUNT
from scheduler.model.requests import MEMORY
from scheduler.model.resize_policy import Mode, ResizePolicy
from scheduler.model.resize_record import Kill, Record
from scheduler.model.sizes import Size, as_resources, sizes_of
from scheduler.model.snapshot import Document
from scheduler.model.usage import MEASURED, Reading
from scheduler.operators.resizing import skips
from scheduler.operators.resizing.admitting import Changes, breach, qos_class
from scheduler.operators.resizing.kills import KILL_SECONDS, Kills, kills_of
from scheduler.operators.resizing.sizing import Sizing
from scheduler.operators.resizing.skips import Skip
from scheduler.operators.resizing.subject import Container, Subject
from scheduler.operators.resizing.withdrawing import withdrawal, withdrawn
from scheduler.state.usage.profile import DAY

OOM_HOLD_SECONDS = DAY
INFEASIBLE_HOLD_SECONDS = 3600


class Cause(Enum):
    USE = "use"
    OOM = "oom"
    SIBLING_OOM = "sibling oom"
    INFEASIBLE = "infeasible"
    RESTORE = "restore"


@dataclass(frozen=True)
class Facts:
    now: float
    wanted: Changes = field(default_factory=dict)  # the recommendations
    readings: Mapping[str, Reading] = field(default_factory=dict)  # by container
    limit_ranges: Sequence[Document] = ()
    may_lower_memory_limit: bool = True
    peaks: Mapping[str, float] = field(default_factory=dict)  # of memory, by container
    kills: Kills = field(default_factory=dict)  # of its workload


@dataclass(frozen=True)
class Resize:
    cause: Cause
    changes: Changes
    record: Record  # to be written first


def decide(subject: Subject, policy: ResizePolicy, facts: Facts) -> Resize | Skip | None:
    """For Apply and Restore, and a pod that `skips.exclusion` lets by. None if all is well."""
    if policy.mode is Mode.RESTORE and subject.record is None:
        return None
    if undoing := _back_out(subject, int(facts.now)):
        return undoing
    is_deferred = subject.pending == "Deferred" and policy.mode is Mode.APPLY
    if is_deferred and (instead := _rescue_instead(subject, policy, facts)):
        return instead
    if skip := skips.delay(subject):
        return skip
    plan = _Plan(subject, policy, facts)
    if policy.mode is Mode.RESTORE:
        return plan.restore()
    rescue = plan.rescue()
    return rescue if isinstance(rescue, Resize) else plan.step()


def is_restored(subject: Subject) -> bool:
    original = subject.record.original if subject.record else {}
    return skips.delay(subject) is None and all(
        each.sizes == sizes_of(original[each.name])
        for each in subject.lasting
        if each.name in original
    )


def _back_out(subject: Subject, now: int) -> Resize | None:
    """A failed shrink cannot be left to wait: the container's next start would apply it."""
    if subject.record and subject.pending == "Infeasible":
        record = replace(subject.record, infeasible_at=now, resized_at=now)
    elif subject.record and subject.has_failed:
        record = replace(subject.record, failed_at=now, resized_at=now)
    else:
        return None
    return Resize(Cause.INFEASIBLE, changes, record) if (changes := withdrawal(subject)) else None


def _rescue_instead(subject: Subject, policy: ResizePolicy, facts: Facts) -> Resize | None:
    """A node takes a pod's resize whole or not at all, so the one that waits has to go."""
    if not (undoing := withdrawal(subject)):
        return None
    rescue = _Plan(withdrawn(subject), policy, facts).rescue()
    if not isinstance(rescue, Resize):
        return None
    asked, changes = {each.name: each.sizes for each in subject.lasting}, {}
    is_guaranteed = qos_class(subject, {}) == GUARANTEED
    for (name, resource), size in {**undoing, **rescue.changes}.items():
        old = asked[name][resource]
        keeps_limit = resource == MEMORY and not facts.may_lower_memory_limit
        kept = old if is_guaranteed else Size(size.request, old.limit)
        if (new := kept if keeps_limit and size.limit < old.limit else size) != old:
            changes[name, resource] = new
    return Resize(rescue.cause, changes, rescue.record) if changes else None


class _Plan:
    def __init__(self, subject: Subject, policy: ResizePolicy, facts: Facts) -> None:
        self._subject, self._policy, self._facts = subject, policy, facts
        self._qos = qos_class(subject, {})
        original = {each.name: as_resources(each.sizes) for each in subject.lasting}
        record = subject.record or Record(subject.pod.uid, original)  # type: ignore[arg-type]
        self._record = replace(record, oom_kills=dict(kills_of([subject], facts.now, facts.kills)))
        self._changes: dict[tuple[str, str], Size] = {}
        self._skip: Skip | None = None

    def rescue(self) -> Resize | Skip | None:
        for container in self._subject.lasting:
            if kill := self._kill(container, OOM_HOLD_SECONDS):
                sizing = self._sizing(container, MEMORY)
                new = sizing.raised(kill.memory)
                self._offer(container, MEMORY, new)
                if max(new) <= kill.memory:
                    self._hold(skips.cannot_raise(container.name))
        last = max(each.oom_killed_at for each in self._subject.lasting)
        is_own = self._facts.now - last < OOM_HOLD_SECONDS
        return self._outcome(Cause.OOM if is_own else Cause.SIBLING_OOM)

    def step(self) -> Resize | Skip | None:
        for container in self._subject.lasting:
            if (sizing := self._sizing(container, MEMORY)).is_cramped:
                self._hold(skips.peak_above_max(container.name, sizing.peak))
        if self._facts.now - self._record.resized_at < self._policy.step_seconds:
            return self._skip
        for container in self._subject.lasting:
            for resource in MEASURED:
                if (wanted := self._facts.wanted.get((container.name, resource))) is None:
                    self._hold(skips.TOO_LITTLE_HISTORY)
                    continue
                sizing = self._sizing(container, resource)
                self._offer(container, resource, sizing.step(wanted, self._policy.step_percent))
                if self._use(container, resource) is None:
                    self._hold(skips.NO_FRESH_READING)
        return self._outcome(Cause.USE)

    def restore(self) -> Resize | Skip | None:
        for container in self._subject.lasting:
            for resource, size in sizes_of(self._record.original.get(container.name, {})).items():
                self._offer(container, resource, self._sizing(container, resource).restored(size))
        if not is_restored(self._subject):
            self._hold(skips.NOT_RESTORED)
        return self._outcome(Cause.RESTORE)

    def _sizing(self, container: Container, resource: str) -> Sizing:
        policy, facts, is_memory = self._policy, self._facts, resource == MEMORY
        own = Bounds(max(1, policy.least.get(resource, 1)), policy.most.get(resource, MAX_AMOUNT))
        hold = OOM_HOLD_SECONDS if policy.mode is Mode.RESTORE else KILL_SECONDS
        has_failed = facts.now - self._record.failed_at < INFEASIBLE_HOLD_SECONDS
        is_held = has_failed or (is_memory and self._kill(container, hold))
        basis = self._subject.basis(container, resource)
        return Sizing(
            resource,
            container.sizes[resource],
            own.narrowed(resource, facts.limit_ranges),
            is_guaranteed=self._qos == GUARANTEED,
            use=None if is_held else self._use(container, resource),
            keeps_limit=is_memory and not facts.may_lower_memory_limit,
            keeps_request=facts.now - self._record.infeasible_at < INFEASIBLE_HOLD_SECONDS,
            has_whole_cores=has_whole_cores(resource, basis, self._qos),
            peak=facts.peaks.get(container.name, 0) if is_memory else 0,
        )

    def _use(self, container: Container, resource: str) -> float | None:
        """A reading that reaches back before its start may be of another of that name."""
        reading, since = self._facts.readings.get(container.name), container.running_since
        if (
            not reading
            or since is None
            or reading.at - reading.window < since
            or not reading.is_fresh(self._facts.now)
        ):
            return None
        return reading.memory if resource == MEMORY else reading.cpu

    def _kill(self, container: Container, seconds: float) -> Kill | None:
        kill = self._record.oom_kills.get(container.name)
        return kill if kill and self._facts.now - kill.at < seconds else None

    def _offer(self, container: Container, resource: str, new: Size) -> None:
        if new == container.sizes[resource]:
            return
        changes = {**self._changes, (container.name, resource): new}
        if resource in container.restarts_for:
            self._hold(skips.would_restart(container.name, resource))
        elif qos_class(self._subject, changes) != self._qos:
            self._hold(skips.QOS_CLASS)
        elif text := breach(self._subject, changes, self._facts.limit_ranges):
            self._hold(Skip("LimitRange", text))
        else:
            self._changes = changes

    def _hold(self, skip: Skip) -> None:
        self._skip = self._skip or skip

    def _outcome(self, cause: Cause) -> Resize | Skip | None:
        if not self._changes:
            return self._skip
        return Resize(cause, self._changes, replace(self._record, resized_at=int(self._facts.now)))
