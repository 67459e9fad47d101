"""A workload's OOM kills. What killed one replica would kill the others."""

from collections.abc import Iterable, Mapping

from scheduler.model.requests import MEMORY
from scheduler.model.resize_record import Kill, latest_kill
from scheduler.operators.resizing.subject import Subject
from scheduler.state.usage.profile import DAY, DAYS_KEPT

# Samples miss the peak that killed it, so a kill counts for as long as a peak does.
KILL_SECONDS = DAYS_KEPT * DAY

Kills = Mapping[str, Kill]  # by container


def kills_of(subjects: Iterable[Subject], now: float, known: Kills | None = None) -> Kills:
    """The time of the last, with the most memory that was not enough."""
    kills = dict(known or {})
    for subject in subjects:
        for each in subject.lasting:
            memory = max((each.actual or each.sizes)[MEMORY])
            seen = Kill(each.oom_killed_at, memory) if each.oom_killed_at else None
            kill = latest_kill(subject.record, each.name, seen)
            if kill and now - kill.at < KILL_SECONDS:
                other = kills.get(each.name, kill)
                kills[each.name] = Kill(max(kill.at, other.at), max(kill.memory, other.memory))
    return kills
