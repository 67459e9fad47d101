"""What to do with one pod. It has no I/O and no memory but the pod's own record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum

from msgspec.structs import replace

from scheduler.model.quantity import MAX_AMOUNT
from scheduler.model.requests import MEMORY
from scheduler.model.resize_policy import Mode, ResizePolicy
from scheduler.model.sizes import Size, as_resources, sizes_of
from scheduler.model.snapshot import Document
from scheduler.model.usage import MEASURED, Reading
from scheduler.operators.resizing import skips
from scheduler.operators.resizing.admitting import Bounds, Changes, breach, narrowed, qos_class
from scheduler.operators.resizing.record import Kill, Record
from scheduler.operators.resizing.sizing import Sizing
from scheduler.operators.resizing.skips import Skip
from scheduler.operators.resizing.subject import Container, Subject
from scheduler.state.usage.profile import DAY, DAYS_KEPT

OOM_HOLD_SECONDS = DAY
INFEASIBLE_HOLD_SECONDS = 3600


class Cause(Enum):
    USE = "use"
    OOM = "oom"
    INFEASIBLE = "infeasible"
    RESTORE = "restore"


@dataclass(frozen=True)
class Facts:
    now: float
    wanted: Changes = field(default_factory=dict)  # the recommendations
    readings: Mapping[str, Reading] = field(default_factory=dict)  # by container
    limit_ranges: Sequence[Document] = ()
    may_lower_memory_limit: bool = True


@dataclass(frozen=True)
class Resize:
    cause: Cause
    changes: Changes
    record: Record  # to be written first


def decide(subject: Subject, policy: ResizePolicy, facts: Facts) -> Resize | Skip | None:
    """For Apply and Restore, and a pod that `skips.exclusion` lets by. None if all is well."""
    if policy.mode is Mode.RESTORE and subject.record is None:
        return None
    if subject.pending == "Infeasible" and (undoing := _back_out(subject, facts.now)):
        return undoing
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


def _back_out(subject: Subject, now: float) -> Resize | None:
    """To what the containers really have, so that nothing changes for them."""
    changes = {}
    for container in subject.lasting:
        for resource, actual in (container.actual or {}).items():
            if actual != (asked := container.sizes[resource]):
                if resource in container.restarts_for or list(map(bool, actual)) != list(
                    map(bool, asked)
                ):
                    return None  # someone else's
                changes[container.name, resource] = actual
    if (
        subject.record is None
        or not changes
        or qos_class(subject, changes) != qos_class(subject, {})
    ):
        return None
    record = replace(subject.record, infeasible_at=int(now), resized_at=int(now))
    return Resize(Cause.INFEASIBLE, changes, record)


class _Plan:
    def __init__(self, subject: Subject, policy: ResizePolicy, facts: Facts) -> None:
        self._subject, self._policy, self._facts = subject, policy, facts
        self._qos = qos_class(subject, {})
        original = {each.name: as_resources(each.sizes) for each in subject.lasting}
        record = subject.record or Record(subject.pod.uid, original)  # type: ignore[arg-type]
        kills = dict(record.oom_kills)
        for each in subject.lasting:
            is_new = each.name not in kills or kills[each.name].at != each.oom_killed_at
            if is_new and facts.now - each.oom_killed_at < OOM_HOLD_SECONDS:
                kills[each.name] = Kill(each.oom_killed_at, max(each.sizes[MEMORY]))
        self._record = replace(record, oom_kills=kills)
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
        return self._outcome(Cause.OOM)

    def step(self) -> Resize | Skip | None:
        if self._facts.now - self._record.resized_at < self._policy.step_seconds:
            return self._skip
        for container in self._subject.lasting:
            for resource in MEASURED:
                if (wanted := self._facts.wanted.get((container.name, resource))) is None:
                    self._hold(skips.TOO_LITTLE_HISTORY)
                    continue
                sizing = self._sizing(container, resource)
                # Samples miss the peak that killed it, so it counts for as long as a peak does.
                if resource == MEMORY and (kill := self._kill(container, DAYS_KEPT * DAY)):
                    floor = sizing.clear_of(kill.memory)
                    request = wanted.request if sizing.old.limit else max(wanted.request, floor)
                    wanted = Size(request, max(wanted.limit, floor))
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
        is_held = is_memory and self._kill(container, OOM_HOLD_SECONDS)
        return Sizing(
            resource,
            container.sizes[resource],
            narrowed(own, resource, facts.limit_ranges),
            is_guaranteed=self._qos == "Guaranteed",
            use=None if is_held else self._use(container, resource),
            keeps_limit=is_memory and not facts.may_lower_memory_limit,
            keeps_request=facts.now - self._record.infeasible_at < INFEASIBLE_HOLD_SECONDS,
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
