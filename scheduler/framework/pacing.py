"""Filters whose refusals pass by themselves. Such a refusal is no cause to evict or add nodes."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass

import numpy as np

from scheduler.framework.attempt import Attempt
from scheduler.framework.decider import Decider, Decision, Held, NoRoom
from scheduler.framework.filtering import Filtering
from scheduler.framework.plugin import Hold, K, Plugin
from scheduler.framework.profile import Profile
from scheduler.framework.vetoes import Vetoes
from scheduler.model.pod import Pod
from scheduler.state.cluster import Cluster
from scheduler.state.rows import Rows


@dataclass(frozen=True)
class Pacing(Plugin[K]):
    def unpaced(self, key: K) -> K:
        """The key without the refusals that pass."""
        raise NotImplementedError

    def pause(self, row: int, cluster: Cluster) -> Hold:
        """For a pod that only such refusals keep off this row, and that no other row takes."""
        raise NotImplementedError


@dataclass(frozen=True, slots=True, kw_only=True)
class Paused(Held):
    refusal: NoRoom  # says what wakes it
    unpaced: Attempt  # says which pods are like it
    seconds: float | None = None  # after which it is tried again in any case


class PacingDecider(Decider):
    """A pod that no node takes is paused if one soon will. If not, it is judged without pacing."""

    def decide(
        self, pod: Pod, now: float, shunned: Collection[str] = (), *, is_hurried: bool = False
    ) -> Decision:
        return sparing_nomination(super().decide(pod, now, shunned, is_hurried=is_hurried))

    @contextmanager
    def attempting(
        self, pod: Pod, now: float, vetoes: Vetoes | None = None
    ) -> Iterator[Attempt | Held]:
        with super().attempting(pod, now, vetoes) as attempt:
            yield attempt if isinstance(attempt, Held) else _allowing_for_pace(attempt)

    def _fits_outside(self, attempt: Attempt | Held, names: Collection[str]) -> bool:
        """Now, or by waiting."""
        judged = attempt.unpaced if isinstance(attempt, Paused) else attempt
        return super()._fits_outside(judged, names)


def sparing_nomination(decision: Decision) -> Decision:
    """To be held would cost a nominee the room that its victims have left."""
    if isinstance(decision, Paused) and decision.refusal.keep_nomination:
        return decision.refusal
    return decision


def decider_type(profile: Profile) -> type[Decider]:
    return PacingDecider if any(isinstance(each, Pacing) for each in profile.filters) else Decider


def _allowing_for_pace(attempt: Attempt) -> Attempt | Paused:
    filters, pacers = [], []
    for runner, key in attempt.filtering.filters:
        plugin = runner.plugin
        filters.append((runner, plugin.unpaced(key) if isinstance(plugin, Pacing) else key))
        if isinstance(plugin, Pacing) and filters[-1][1] != key:
            pacers.append((runner, plugin, key))
    if not pacers or attempt.filtering.feasible().any():
        return attempt
    unpaced = copy(attempt)
    unpaced.filtering = Filtering(attempt.cluster, filters, attempt.filtering.priority)
    soon = unpaced.filtering.feasible()
    if not soon.any():
        return unpaced
    row = attempt.nominated_row
    stays_nominated = row is not None and (bool(soon[row]) or attempt.awaits_victims())
    refusal = NoRoom(attempt, attempt.diagnosis.sentence(), keep_nomination=stays_nominated)
    first = int(np.argmax(soon))
    there = Rows.one(attempt.cluster, first)
    runner, plugin, _ = max(pacers, key=lambda each: bool(each[0].failing_among(each[2], there)[0]))
    hold = plugin.pause(first, attempt.cluster)
    return Paused(hold, hold.text, runner, refusal=refusal, unpaced=unpaced)
