"""What is known of one cluster, and the watches that keep it so for as long as it answers."""

import asyncio
import time
from collections.abc import Callable

from scheduler.adapters.kube import permissions
from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.watch import Follower
from scheduler.analysis.world import World
from scheduler.live.federation.copies import Copies
from scheduler.live.federation.faults import CONNECTING, Fault, FaultError
from scheduler.live.federation.needs import ESSENTIAL_KINDS, VIEWED_KINDS, to_follow
from scheduler.live.lifetime import first_of
from scheduler.live.onlooker import Onlooker
from scheduler.model.federation.wishes import ORIGIN
from scheduler.model.snapshot import KINDS, Snapshot

MAX_OBJECTS = 500_000
_DOWN_REVIEW_SECONDS = 2.0
_REVIEW_SECONDS = 60.0


class View:
    def __init__(
        self, room_changed: Callable[[], None], copy_changed: Callable[[str], None]
    ) -> None:
        self.world = World(Snapshot(time.time()))
        self.copies = Copies(copy_changed)
        self._room_changed = room_changed
        self._onlooker: Onlooker | None = None
        self.is_outdated = False

    @property
    def withheld(self) -> list[str]:
        """The kinds that it may not list across the cluster."""
        return [kind for kind in VIEWED_KINDS if kind in self.world.snapshot.missing]

    def fault(self) -> Fault | None:
        """While `follow` runs. Raises a FaultError if it must not go on."""
        if self._onlooker is None or self.is_outdated:
            return CONNECTING
        mirrors = self._onlooker.mirrors
        if self.copies.count + sum(each.count for each in mirrors) > MAX_OBJECTS:
            raise FaultError("TooLarge", f"it has more objects than the limit of {MAX_OBJECTS:,}")
        essential = [each for each in mirrors if each.kind in ESSENTIAL_KINDS]
        refused = {*self.withheld, *(each.kind for each in essential if each.is_polled)}
        if lacking := [kind for kind in ESSENTIAL_KINDS if kind in refused]:
            raise _forbidden(to_follow(*lacking))
        if self._onlooker.is_loading or not self.copies.is_listed:
            return CONNECTING
        down = [each.kind for each in essential if each.down_since] + ["Job"] * self.copies.is_down
        if down:
            return Fault("Interrupted", f"the watch of its {KINDS[down[0]].plural} is down")
        return None

    def outdate(self) -> None:
        self.is_outdated = True
        self.copies.outdate()

    async def follow(self, client: ApiClient) -> None:
        """Lists all afresh, then watches. Returns if a new start would see more."""
        await _require_rights(client)
        onlooker = Onlooker(client, self.world, "default", self._room_changed, VIEWED_KINDS)
        if self._onlooker is not None:
            onlooker.succeed(self._onlooker)
        self._onlooker, self.is_outdated = onlooker, False
        jobs = Follower(
            client,
            KINDS["Job"],
            self.copies,
            keep_json=self.copies.keep_json,
            label_selector=ORIGIN,
        )
        await first_of(onlooker.follow(), jobs.run(), self._review_rights(client))

    async def _review_rights(self, client: ApiClient) -> None:
        """A watch that is down may have lost its right, and a withheld kind may have gained it."""
        reviewed_at = time.monotonic()
        while True:
            await asyncio.sleep(_DOWN_REVIEW_SECONDS)
            if self.fault() not in (None, CONNECTING):
                await _require_rights(client)
            elif time.monotonic() - reviewed_at > _REVIEW_SECONDS:
                reviewed_at = time.monotonic()
                for kind in self.withheld:
                    if await permissions.is_granted(client, to_follow(kind)[0]):
                        return


async def _require_rights(client: ApiClient) -> None:
    if denied := await permissions.denied(client, to_follow(*ESSENTIAL_KINDS)):
        raise _forbidden(denied)


def _forbidden(denied: list[permissions.Permission]) -> FaultError:
    return FaultError(
        "Forbidden",
        f"grant its kubeconfig's user {permissions.in_words(denied)} with a ClusterRole",
    )
