"""What the page shows: a World, where it is from, and how far it can be trusted."""

import time
from datetime import UTC, datetime
from typing import Literal

from scheduler.analysis.gaps import gaps
from scheduler.analysis.world import World
from scheduler.live.onlooker import Onlooker
from scheduler.live.onlooker_mirror import Mirror
from scheduler.model.amounts import counted
from scheduler.model.snapshot import KINDS

AGEING_SECONDS = 10
"""Ages and Leases run on in a cluster where nothing happens, so answers last no longer."""

State = Literal["file", "loading", "live", "stale"]


class Subject:
    def __init__(self, world: World, source: str) -> None:
        self.world, self.source = world, source
        self.onlooker: Onlooker | None = None
        self._changes = 0

    def changed(self) -> None:
        self._changes += 1

    def revision(self) -> tuple[int, float]:
        return self._changes, self.world.now // AGEING_SECONDS

    def state(self) -> tuple[State, str]:
        """With what stands in the way of a current answer, if anything does."""
        if self.onlooker is None:
            return "file", ""
        if self.onlooker.is_loading:
            cluster = self.world.cluster
            nodes = counted(cluster.nodes.count, "node")
            pods = counted(len(cluster.pods.by_key) + len(self.world.pending), "pod")
            return "loading", f"Reading the cluster: {nodes} and {pods} so far."
        mirrors = self.onlooker.mirrors
        if not (down := [each for each in mirrors if each.down_since]):
            return "live", ""
        since = time.strftime("%H:%M:%S", time.localtime(min(m.down_since or 0 for m in down)))
        what = _plurals(down) if len(down) <= len(mirrors) / 2 else "the cluster"
        return "stale", f"The API server has told nothing of {what} since {since}; still trying."

    def caption(self) -> str:
        if self.onlooker is not None or not self.world.now:  # a file may hold no time
            return self.source
        try:
            return f"{self.source}, as of {datetime.fromtimestamp(self.world.now, UTC):%F %R} UTC"
        except (ValueError, OverflowError, OSError):
            return self.source

    def notices(self) -> list[str]:
        notices = gaps(self.world.snapshot)
        mirrors = self.onlooker.mirrors if self.onlooker else []
        if polled := [each for each in mirrors if each.is_polled]:
            notices.append(f"You may not watch {_plurals(polled)}, so changes to them show late.")
        for each in mirrors:
            if each.errors:
                key, error = next(iter(each.errors.items()))
                more = f" (and {len(each.errors) - 1:,} more)" if len(each.errors) > 1 else ""
                notices.append(f"Cannot read the {each.kind} {key}{more}: {error}")
        return notices


def _plurals(mirrors: list[Mirror]) -> str:
    return ", ".join(dict.fromkeys(KINDS[each.kind].plural for each in mirrors))
