"""Keeping the status of PodGroups true, with few writes that nothing waits for."""

from collections import OrderedDict
from collections.abc import Collection
from dataclasses import dataclass, replace
from http import HTTPStatus

from scheduler.engine.actions import Patch
from scheduler.engine.events import Answer, Done, Refused, is_conflict
from scheduler.engine.gangs.status_wording import as_patch, members_of, status_for
from scheduler.engine.outbox import Outbox
from scheduler.engine.timers import Timers
from scheduler.framework.reservation import MergePatch
from scheduler.model.gangs.group_status import GroupStatus
from scheduler.model.gangs.membership import Api, GangKey
from scheduler.model.gangs.pod_group import PodGroup
from scheduler.model.kinds import POD_GROUPS
from scheduler.state.cluster import Cluster
from scheduler.state.gangs import Roster

GATHER_SECONDS = 1.0
RETRY_SECONDS = 30.0
MAX_REPEATS = 3  # of one status; whoever keeps changing it back then has the last word
_VOLCANO_NAME = "volcano"


@dataclass(eq=False, slots=True)
class _Record:
    key: GangKey
    group: PodGroup
    is_ours: bool  # as its pods last showed
    is_scheduled: bool = False  # to be looked at, or being written
    written: GroupStatus | None = None
    repeats: int = 0
    replaced: str | None = None  # the watch is about to show a later version than this


class Statuses:
    def __init__(
        self, names: Collection[str], cluster: Cluster, outbox: Outbox, timers: Timers
    ) -> None:
        """`names` are those of the profiles that start gangs."""
        self._names, self._cluster, self._outbox, self._timers = names, cluster, outbox, timers
        self._records: dict[GangKey, _Record] = {}
        self._due: OrderedDict[_Record, None] = OrderedDict()
        self._sent: dict[object, tuple[_Record, GroupStatus]] = {}  # by write

    def seen(self, api: str, group_key: str, group: PodGroup | None) -> None:
        """None is a deletion."""
        namespace, _, name = group_key.partition("/")
        key = GangKey(api, namespace, name)
        record = self._records.get(key)
        if record is not None and (group is None or group.uid != record.group.uid):
            del self._records[key]
            self._due.pop(record, None)
            self._timers.cancel(self._make_due, record)
        if group is not None:
            is_ours = api == Api.VOLCANO.value and _VOLCANO_NAME in self._names
            self._records.setdefault(key, _Record(key, group, is_ours)).group = group
            self.changed(key)

    def changed(self, key: GangKey) -> None:
        record = self._records.get(key)
        if record is not None and not record.is_scheduled:
            self._schedule(record, GATHER_SECONDS)

    def flush(self) -> None:
        while self._due and self._outbox.has_routine_room:
            record, _ = self._due.popitem(last=False)
            if (status := self._owed(record)) is None:
                record.is_scheduled = False
                continue
            change = MergePatch(as_patch(status, record.key.api), "status")
            group = record.group
            patch = Patch(POD_GROUPS[record.key.api], group.key, group.version, change)
            self._send(patch, record, status)

    def answered(self, answer: Answer) -> None:
        patch = answer.write
        if not isinstance(patch, Patch) or patch not in self._sent:
            return
        record, status = self._sent.pop(patch)
        if self._records.get(record.key) is not record:
            return
        is_missing = isinstance(answer, Refused) and answer.code == HTTPStatus.NOT_FOUND
        if is_missing and patch.change.subresource and record.key.api == Api.VOLCANO.value:
            # Its older definitions have no subresource.
            self._send(replace(patch, change=MergePatch(patch.change.body)), record, status)
        elif isinstance(answer, Done):
            record.repeats = record.repeats + 1 if status == record.written else 1
            record.written = status
            record.replaced = None if answer.version == patch.version else patch.version
            self._schedule(record, GATHER_SECONDS)
        else:
            self._schedule(record, GATHER_SECONDS if is_conflict(answer) else RETRY_SECONDS)
            record.replaced = patch.version if is_conflict(answer) else None

    def _owed(self, record: _Record) -> GroupStatus | None:
        group = record.group
        roster = self._cluster.gangs.by_key.get(record.key) or Roster(record.key)
        if roster:
            record.is_ours = all(pod.scheduler_name in self._names for pod in members_of(roster))
        if not record.is_ours or group.version == record.replaced:
            return None
        # Going on from its own last word, it cannot be led round in circles by another writer.
        last = record.written or group.status
        status = status_for(group, roster, last, self._cluster, self._timers.now)
        is_contested = status == record.written and record.repeats >= MAX_REPEATS
        return None if status == group.status or is_contested else status

    def _send(self, patch: Patch, record: _Record, status: GroupStatus) -> None:
        self._sent[patch] = record, status
        self._outbox.send(patch, urgent=False)

    def _schedule(self, record: _Record, seconds: float) -> None:
        record.is_scheduled = True
        self._timers.set(self._timers.now + seconds, self._make_due, record)

    def _make_due(self, record: _Record) -> None:
        self._due[record] = None
