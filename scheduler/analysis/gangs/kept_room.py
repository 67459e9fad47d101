"""The room that a live Berth would be setting aside. Only its memory has the real thing."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice

from msgspec.structs import replace

from scheduler.analysis.gangs.muster import Muster, goes_with_its_gang, muster
from scheduler.analysis.world import World
from scheduler.framework.decider import NoRoom
from scheduler.framework.gangs.contracts import ReservationRules, gang_timeout, reservation_rules
from scheduler.framework.gangs.deciding import Crowded
from scheduler.framework.gangs.foresight import reserve
from scheduler.framework.gangs.party import Party
from scheduler.framework.gangs.shortage import shortage
from scheduler.framework.gangs.terms import Terms, terms_of
from scheduler.framework.gangs.to_come import owed, room_to_come
from scheduler.framework.plugin import PodError
from scheduler.model.gangs.wishes import Wishes
from scheduler.model.pod import Pod
from scheduler.model.set_aside import SET_ASIDE, Purpose, SetAside, by_node
from scheduler.state.gangs import Roster
from scheduler.state.trial import Trial

MAX_CLAIMANTS = 32  # that are tried for the one reservation


class KeptRoom:
    """For one question. It is worked out when first needed, and not again."""

    def __init__(self, world: World) -> None:
        self._world = world
        self.expected_at = math.inf  # when the holder of the reservation is to start

    def of(self, pod: Pod) -> list[SetAside]:
        """All that its scheduler keeps."""
        serving = self._world.serving(pod)
        return self._every if serving.is_berth and gang_timeout(serving.profile) else []

    @contextmanager
    def in_force(self, pod: Pod) -> Iterator[None]:
        with Trial(self._world.cluster) as trial:
            for aside in self.of(pod):
                trial.set_object(SET_ASIDE, aside)
            yield

    @cached_property
    def _every(self) -> list[SetAside]:
        cluster, found = self._world.cluster, []
        with Trial(cluster) as trial:
            for aside in self._in_turn():
                trial.set_object(SET_ASIDE, aside)
                found.append(aside)
        return found

    def _in_turn(self) -> Iterator[SetAside]:
        for roster in self._world.cluster.gangs.by_key.values():
            if roster.bound:
                with suppress(PodError):  # its own explanation reports that
                    yield from self._for_started(roster)
        for pod, rules in islice(self._claimants(), MAX_CLAIMANTS):
            with suppress(PodError):
                if aside := self._reservation(pod):
                    self.expected_at = aside.needed_at if aside.needed_at > -math.inf else math.inf
                    yield aside if rules.backfill else replace(aside, needed_at=-math.inf)
                    return

    def _for_started(self, roster: Roster) -> Iterator[SetAside]:
        world, bound = self._world, roster.bound.by_key.values()
        member = next(reversed(bound))
        if member.gang is None or not goes_with_its_gang(world, member):
            return
        terms = terms_of(member.gang, world.cluster)
        if isinstance(terms, Terms) and terms.resources and owed(terms, world.cluster):
            decider = world.decider_for(member)
            latest = max(pod.start_time for pod in bound)
            if world.now < latest + (gang_timeout(decider.profile) or 0):
                yield room_to_come(terms, member, decider, world.now)[0]
        missing = next(iter(roster.waiting.by_key.values()), None)
        crowded = missing and self._crowded(missing)
        if crowded and not crowded[0].lacking and (seats := shortage(crowded[0].party).seats):
            names = world.cluster.nodes.names
            nodes = by_node((names[seat.row], seat.pod.requests) for seat in seats)
            priority = min(seat.pod.priority for seat in seats)
            label, queue = f"gang {roster.key}", world.cluster.shares.queue_name_of(seats[0].pod)
            yield SetAside(Purpose.MISSING, roster.key, label, priority, nodes, queue=queue)

    def _claimants(self) -> Iterator[tuple[Pod, ReservationRules]]:
        """A pod for each job that has waited long enough, in the order of the line."""
        world, line = self._world, []
        rules_of = {name: self._rules(name) for name in _scheduler_names(world)}
        for roster in world.cluster.gangs.by_key.values():
            if (pods := list(roster.waiting.by_key.values())) and not roster.bound:
                line.append((min(p.priority for p in pods), min(p.created for p in pods), pods[0]))
        if any(rules and rules.plain_pods for rules in rules_of.values()):
            plain = (pod for pod in world.pending.values() if not (pod.gang or pod.gates))
            line += [(pod.priority, pod.created, pod) for pod in plain if not pod.nominated_node]
        seen = set()
        for _, since, pod in sorted(line, key=lambda each: (-each[0], each[1], each[2].key)):
            rules = rules_of.get(pod.scheduler_name)
            if rules and (pod.gang or rules.plain_pods) and since + rules.after <= world.now:
                outline = pod.gang or (
                    pod.requests,
                    pod.node_selector,
                    pod.affinity,
                    pod.tolerations,
                )
                if outline not in seen:
                    seen.add(outline)
                    yield pod, rules

    def _rules(self, scheduler_name: str) -> ReservationRules | None:
        serving = self._world.schedulers.serving(scheduler_name)
        return reservation_rules(serving.profile) if serving.is_berth else None

    def _reservation(self, pod: Pod) -> SetAside | None:
        if pod.gang:
            crowded = self._crowded(pod)
            return reserve(crowded[0].party, crowded[1], lends=True) if crowded else None
        decider, now = self._world.decider_for(pod), self._world.now
        outcome = decider.decide(pod, now)
        if not isinstance(outcome, NoRoom) or outcome.plan:
            return None
        return reserve(Party(decider, now, None, Wishes(), [pod], {}, {}), None, lends=True)

    def _crowded(self, member: Pod) -> tuple[Crowded, Terms] | None:
        if not isinstance(gang := muster(self._world, member), Muster):
            return None
        decision = gang.decide(self._world.decider_for(member), self._world.now)
        return (decision, gang.terms) if isinstance(decision, Crowded) else None


def _scheduler_names(world: World) -> set[str]:
    return {pod.scheduler_name for pod in world.pending.values()}
