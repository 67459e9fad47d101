"""A link for each MemberCluster on the hub."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import msgspec

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.watch import Follower
from scheduler.live.federation.faults import Fault
from scheduler.live.federation.link import Hub, Link, Listeners
from scheduler.model.federation.member import MEMBER_CLUSTER, Member
from scheduler.model.kind import Kind
from scheduler.model.snapshot import Document, decode, dig

MAX_MEMBERS = 100
_TOO_MANY = Fault("TooManyMembers", f"the hub follows only its {MAX_MEMBERS} oldest members")


class Fleet:
    """It is the sink of its own watch, which unlike kopf's tells when a list is whole."""

    def __init__(self) -> None:
        self.links: dict[str, Link] = {}
        self.is_listed = False
        self.room_changed: Callable[[], None] = lambda: None
        self.copy_changed: Callable[[str, str], None] = lambda member, origin: None
        self.members: dict[str, Member] = {}  # with those past the limit, which have no link
        self.stored: dict[str, Document] = {}  # the same, as the hub has them
        self.down_since: dict[Kind[Any], float] = {}
        self._unlisted: set[str] = set()
        self._tasks: dict[str, asyncio.Task[NoReturn]] = {}

    def hindrance(self, name: str) -> Fault | None:
        """Why that member is not ready."""
        return self.links[name].hindrance if name in self.links else _TOO_MANY

    async def run(self, client: ApiClient, hub: Hub) -> None:
        """Until cancelled."""
        self._hub = hub
        try:
            async with asyncio.TaskGroup() as self._group:
                await Follower(client, MEMBER_CLUSTER, self, keep_json=self._keep_json).run()
        except ExceptionGroup as group:
            raise group.exceptions[0] from None

    def listing(self, _: Kind[Any]) -> None:
        self._unlisted = set(self.members)

    def seen(self, _: Kind[Any], member: Member) -> None:
        name, before = member.key, self.members.get(member.key)
        self._unlisted.discard(name)
        self.members[name] = member
        if link := self.links.get(name):
            link.site.member = member
        if before is None or msgspec.structs.replace(before, version=member.version) != member:
            self._review()

    def listed(self, _: Kind[Any]) -> None:
        for name in self._unlisted:
            del self.members[name], self.stored[name]
        self.is_listed = True
        self._review()

    def gone(self, _: Kind[Any], member: Member) -> None:
        self.members.pop(member.key, None)
        self.stored.pop(member.key, None)
        self._review()

    def unreadable(self, _: Kind[Any], key: str, error: Exception) -> None:
        """It stays as it was last read. A mere bad spec comes as a member with a `problem`."""
        self._unlisted.discard(key)

    def served(self, _: Kind[Any], is_served: bool) -> None:
        """Without the definition there are no members."""

    def interrupted(self, kind: Kind[Any]) -> None:
        self.down_since[kind] = time.monotonic()

    def resumed(self, kind: Kind[Any]) -> None:
        self.down_since.pop(kind, None)

    def _keep_json(self, member: Member, raw: msgspec.Raw) -> None:
        self.stored[member.key] = decode(raw)

    def _by_age(self) -> list[str]:
        def age(name: str) -> tuple[str, str]:
            return str(dig(self.stored[name], "metadata", "creationTimestamp")), name

        return sorted(self.members, key=age)

    def _review(self) -> None:
        if not self.is_listed:
            return
        wanted = self._by_age()[:MAX_MEMBERS]
        for name in self.links.keys() - wanted:
            self._tasks.pop(name).cancel()
            for origin in list(self.links.pop(name).copies):
                self.copy_changed(name, origin)
        for name in wanted:
            if name not in self.links:
                self._add(name)
        self._mark_duplicates()
        self.room_changed()

    def _add(self, name: str) -> None:
        listeners = Listeners(
            self._room_changed, partial(self._copy_changed, name), self._mark_duplicates
        )
        link = self.links[name] = Link(self.members[name], self._hub, listeners)
        self._tasks[name] = self._group.create_task(link.run())

    def _room_changed(self) -> None:
        self.room_changed()

    def _copy_changed(self, name: str, origin: str) -> None:
        self.copy_changed(name, origin)

    def _mark_duplicates(self) -> None:
        """Or one cluster's room would be given out twice. Each still follows the Jobs it has."""
        firsts: dict[str, str] = {}
        for name in self._by_age():
            if link := self.links.get(name):
                first = firsts.setdefault(link.identity, name) if link.is_current else name
                duplicate = Fault("Duplicate", f"it is the same cluster as the member {first}")
                link.object_to(None if first == name else duplicate)
