"""A profile, run against one cluster: from a pod to a decision."""

from collections.abc import Collection, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np

from scheduler.framework.attempt import Attempt
from scheduler.framework.cache import VectorCache
from scheduler.framework.change import Changed
from scheduler.framework.delay import Confining
from scheduler.framework.diagnosis import unavailable
from scheduler.framework.filtering import Filtering
from scheduler.framework.gangs.contracts import gang_timeout
from scheduler.framework.guard.plugin import GuardedPlugin
from scheduler.framework.guard.runner import GuardedRunner
from scheduler.framework.metrics import Metrics
from scheduler.framework.nearness import Nearing, Nearness
from scheduler.framework.outbidding import outbid
from scheduler.framework.plugin import CANNOT_SCHEDULE, Hold, Plugin, PodError
from scheduler.framework.post_filter import Plan, Release
from scheduler.framework.profile import Profile
from scheduler.framework.queues.contracts import heeds_queues
from scheduler.framework.queues.rights import outranked_nominees, priority_against_holds
from scheduler.framework.reservation import Edit, Reservation, Reserving
from scheduler.framework.runner import Runner
from scheduler.framework.steering import Pricing, Shortlisting, Sparing
from scheduler.framework.vetoes import Extender, Vetoes
from scheduler.model.pod import Pod
from scheduler.state.arrays import Ints, Mask
from scheduler.state.cluster import Cluster
from scheduler.state.node_matching import match_names
from scheduler.state.rows import Rows
from scheduler.state.trial import Trial


@dataclass(slots=True)
class Fits:
    attempt: Attempt
    feasible: Ints
    row: int


@dataclass(frozen=True, slots=True)
class Held:
    """Refused before any node was looked at."""

    hold: Hold
    message: str
    runner: Runner | None = None


@dataclass(frozen=True, slots=True)
class NoRoom:
    attempt: Attempt
    message: str
    plan: Plan | None = None
    keep_nomination: bool = False
    searched: bool = False
    releases: tuple[Edit, ...] = ()
    is_by_choice: bool = False  # it fits elsewhere, but evicting scored higher


Decision = Fits | Held | NoRoom
Reserved = list[tuple[Reserving[Any], Reservation]]

_BY_CHOICE = "preemption: evicting on {} scores higher than any node with room."
_NO_NODES = Hold("no nodes available to schedule pods", unschedulable=True, lifted_by=Changed.NODE)


class Decider:
    def __init__(
        self, profile: Profile, cluster: Cluster, cache: VectorCache, seed: int, metrics: Metrics
    ) -> None:
        self.profile = profile
        self.cluster = cluster
        self._seed = seed
        self._metrics = metrics
        plugins: list[Plugin[Any]] = [*profile.filters, *(each for each, _ in profile.scores)]
        runners = {id(plugin): _runner(plugin, cluster, cache) for plugin in plugins}
        self._runners = list(runners.values())
        self._keyers = [(each, each.plugin.key) for each in self._runners]
        self._filters = [runners[id(plugin)] for plugin in profile.filters]
        self._scores = [(runners[id(plugin)], weight) for plugin, weight in profile.scores]
        self._sparing = [each for each, _ in profile.steered_by(Sparing)]
        self._shortlisting = [each for each, _ in profile.steered_by(Shortlisting)]
        self._pricing = profile.steered_by(Pricing)
        self.heeds_gangs = gang_timeout(profile) is not None
        self.heeds_queues = heeds_queues(profile)
        self._vetoing = Runner(Extender(), cluster, cache)
        self.reserving = [each for each in profile.filters if isinstance(each, Reserving)]
        self.nearing = next((each for each, _ in profile.scores if isinstance(each, Nearing)), None)
        self._nearing_runner = runners.get(id(self.nearing))
        self.confining = Runner(
            Confining(self.nearing.name if self.nearing else ""), cluster, cache
        )

    def is_gated(self, pod: Pod) -> bool:
        return any(plugin.gate(pod) for plugin in self.profile.gates)

    def decide(
        self, pod: Pod, now: float, shunned: Collection[str] = (), *, is_hurried: bool = False
    ) -> Decision:
        """Leaves the cluster as it was. A hurried pod never waits for victims if it has room."""
        with self.attempting(pod, now) as attempt:
            if isinstance(attempt, Held):
                return attempt
            feasible = self.candidates(attempt, shunned)
            if not len(feasible):
                return self.refuse(attempt)
            if (
                self._pricing
                and not is_hurried
                and (rather := self.rather_evict(attempt, feasible))
            ):
                return rather
            started = perf_counter()
            row = attempt.best(feasible)
            self._timed("Score", started)
            return Fits(attempt, feasible, row)

    def attempting(
        self, pod: Pod, now: float, vetoes: Vetoes | None = None
    ) -> AbstractContextManager[Attempt | Held]:
        """Within the block, room that the pod itself holds or takes is not in its way."""
        if self.cluster.holds.by_key or pod.key in self.cluster.pods.by_key:
            return self._attempting_in_trial(pod, now, vetoes)
        return nullcontext(self._prepare(pod, now, None, vetoes))

    @contextmanager
    def _attempting_in_trial(
        self, pod: Pod, now: float, vetoes: Vetoes | None
    ) -> Iterator[Attempt | Held]:
        cluster = self.cluster
        nominated_row = cluster.holds.row_of.get(pod.key)
        with Trial(cluster) as trial:
            if nominated_row is not None:
                trial.release_hold(pod.key)
            if pod.key in cluster.pods.by_key:
                trial.remove(pod.key)
            for key in outranked_nominees(pod, cluster) if cluster.holds.own_priorities else ():
                trial.release_hold(key)
            yield self._prepare(pod, now, nominated_row, vetoes)

    def fits_somewhere(self, pod: Pod, now: float, but: Collection[str] = ()) -> bool:
        with self.attempting(pod, now) as attempt:
            return self._fits_outside(attempt, but)

    def forget_results_of(self, plugin: object) -> None:
        for runner in self._runners:
            if runner.plugin is plugin:
                runner.forget()

    def candidates(self, attempt: Attempt, shunned: Collection[str] = ()) -> Ints:
        """The nominated row if the pod fits there, or else the nearest feasible ones.

        The shunned nodes are among them only if no others are.
        """
        if attempt.fits_where_nominated():
            return np.array([attempt.nominated_row])
        started = perf_counter()
        feasible = attempt.feasible(self.profile.percentage_of_nodes_to_score)
        self._timed("Filter", started)
        if shunned and len(others := feasible[~self._rows_of(shunned)[feasible]]):
            feasible = others
        if attempt.nearness is not None:
            return feasible[attempt.nearness.are_nearest(Rows(self.cluster, feasible))]
        return feasible

    def rather_evict(self, attempt: Attempt, feasible: Ints) -> NoRoom | None:
        """For an attempt with candidates, in a profile that puts a price on evictions."""
        evicting = self.profile.evicting
        if not (self._pricing and evicting and attempt.pod.may_preempt):
            return None
        if attempt.fits_where_nominated():
            return None
        if (row := attempt.row_being_cleared()) is not None:
            # To go elsewhere now would make its evictions needless.
            message = _BY_CHOICE.format(self.cluster.nodes.names[row])
            return NoRoom(attempt, message, keep_nomination=True, is_by_choice=True)
        if attempt.nominated_row is not None or attempt.nearness:
            return None  # it has had its victims, or a hint would pick them
        if attempt.rights:  # a guarantee is no cause to evict while there is room
            attempt.rights = replace(attempt.rights, claim=None)
        if (plan := outbid(attempt, feasible, evicting, *self._pricing[0])) is None:
            return None
        return NoRoom(attempt, _BY_CHOICE.format(plan.node), plan, is_by_choice=True)

    def refuse(self, attempt: Attempt) -> Held | NoRoom:
        """For an attempt without candidates."""
        if not self.cluster.nodes.count:
            return Held(_NO_NODES, _NO_NODES.text)
        started = perf_counter()
        no_room = self._make_room(attempt)
        self._timed("PostFilter", started, "Success" if no_room.plan else "Unschedulable")
        return no_room

    def reserve(self, pod: Pod, row: int) -> Reserved:
        """What the pod needs before it is bound there. Leaves the cluster as it was."""
        cluster = self.cluster
        return [(each, got) for each in self.reserving if (got := each.reserve(pod, row, cluster))]

    def release(self, pod: Pod) -> list[Edit]:
        return [edit for each in self.reserving for edit in each.release(pod, self.cluster)]

    def still_fits(self, pod: Pod, row: int, now: float) -> bool:
        """For a pod that has its room already, so that later holds have allowed for it."""
        with self.attempting(pod, now) as attempt:
            if isinstance(attempt, Held) or not self.cluster.nodes.present[row]:
                return False
            filters = [each for each in attempt.filtering.filters if each[0].plugin.is_rechecked]
            return Filtering(self.cluster, filters, pod.priority).passes(row)

    def _fits_outside(self, attempt: Attempt | Held, names: Collection[str]) -> bool:
        if isinstance(attempt, Held):
            return False
        return bool((attempt.filtering.feasible() & ~self._rows_of(names)).any())

    def _rows_of(self, names: Collection[str]) -> Mask:
        return match_names(names, Rows(self.cluster))

    def _timed(self, point: str, started: float, status: str = "Success") -> None:
        seconds = perf_counter() - started
        self._metrics.point_seconds[point, self.profile.name, status].observe(seconds)

    def _prepare(
        self, pod: Pod, now: float, nominated_row: int | None, vetoes: Vetoes | None
    ) -> Attempt | Held:
        if pod.problem:
            text = f"{CANNOT_SCHEDULE}: {pod.problem}"
            return Held(Hold(text), text)
        cluster = self.cluster
        keys: dict[Runner, Hashable] = {}
        for runner, key_of in self._keyers:
            if (key := key_of(pod, cluster, now)) is None:
                continue
            if isinstance(key, Hold):
                if runner not in self._filters:
                    continue
                text = unavailable(cluster.nodes.count, key.text) if key.unschedulable else key.text
                return Held(key, text, runner)
            keys[runner] = key
        filters = [(runner, keys[runner]) for runner in self._filters if runner in keys]
        if vetoes:
            filters.append((self._vetoing, vetoes))
        scores = [((each, keys[each]), weight) for each, weight in self._scores if each in keys]
        filtering = Filtering(cluster, filters, priority_against_holds(pod, cluster))
        evicts_below = pod.priority
        for each in self._sparing:
            evicts_below = each.evicts_below(evicts_below)
        nearness = None
        if self.nearing and self._nearing_runner in keys:
            nearness = Nearness(self.nearing, keys[self._nearing_runner])
        return Attempt(
            pod,
            filtering,
            scores,
            nominated_row=nominated_row,
            seed=self._seed,
            evicts_below=evicts_below,
            shortlisting=self._shortlisting,
            heeds_gangs=self.heeds_gangs,
            heeds_queues=self.heeds_queues,
            nearness=nearness,
        )

    def _make_room(self, attempt: Attempt) -> NoRoom:
        message = sentence = attempt.diagnosis.sentence()
        keep_nomination = searched = False
        for post_filter in self.profile.post_filters:
            outcome = post_filter.make_room(attempt)
            if isinstance(outcome, Plan):
                return NoRoom(attempt, sentence, outcome)
            message = f"{message} {outcome.text}".rstrip()
            if isinstance(outcome, Release):
                return NoRoom(attempt, message, keep_nomination=True, releases=outcome.edits)
            keep_nomination |= outcome.keep_nomination
            searched |= outcome.searched
        return NoRoom(attempt, message, keep_nomination=keep_nomination, searched=searched)


def describe_failure(error: Exception) -> str:
    """What to tell a pod whose attempt raised this."""
    cause = error if isinstance(error, PodError) else f"{type(error).__name__}: {error}"
    return f"{CANNOT_SCHEDULE}: {cause}"


def _runner(plugin: Plugin[Any], cluster: Cluster, cache: VectorCache) -> Runner:
    if isinstance(plugin, GuardedPlugin):
        return GuardedRunner(plugin, cluster, cache)
    return Runner(plugin, cluster, cache)
