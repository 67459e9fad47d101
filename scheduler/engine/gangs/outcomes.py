"""Acting on the decision for a gang, whose members are all on the bench."""

import math
from collections.abc import Mapping

from scheduler.engine.actions import UNSCHEDULABLE
from scheduler.engine.cycle import Cycle
from scheduler.engine.gangs.bench import Bench
from scheduler.engine.gangs.gang import Gang
from scheduler.engine.gangs.keeping import Keeping
from scheduler.engine.gangs.sleep import Sleep
from scheduler.engine.preparing import Fellows
from scheduler.engine.timers import Timers
from scheduler.framework.decider import Held
from scheduler.framework.gangs.deciding import Crowded, Preempts, QueueHeld, Seated
from scheduler.framework.gangs.party import Party
from scheduler.framework.gangs.preempting import evictable, evicts_below
from scheduler.framework.gangs.shortage import shortage
from scheduler.framework.gangs.terms import Need
from scheduler.framework.queues.contracts import WAITING_FOR_QUEUE
from scheduler.model.set_aside import Purpose
from scheduler.state.gangs import PlacedMembers

_MESSAGE_SECONDS = 30.0  # a fresh message costs a trial, and a write for every member


class Outcomes:
    def __init__(self, cycle: Cycle, bench: Bench, keeping: Keeping, timers: Timers) -> None:
        self._cycle, self._bench, self._keeping, self._timers = cycle, bench, keeping, timers

    def start(self, gang: Gang, decision: Seated) -> None:
        """If any member has to wait for a volume or a device, all do."""
        cycle, seats = self._cycle, decision.seats
        members = [cycle.pending[seat.pod.key] for seat in seats]
        has_claims = any(seat.pod.claimed_volumes or seat.pod.device_claims for seat in seats)
        fellows = Fellows(members) if has_claims else None
        gang.is_starting, gang.not_before = True, -math.inf
        cluster = decision.party.decider.cluster
        is_placed = bool(cluster.pods.tally(PlacedMembers).of(gang.key))
        if not is_placed and not cluster.gangs.by_key[gang.key].is_same_run():
            cluster.gangs.begin_run(gang.key)
        for pending, seat in zip(members, seats, strict=True):
            del gang.benched[pending]
            cycle.assume_member(pending, seat.row, fellows)
        gang.fellows = fellows  # not before: a nomination that ends would pass for a lost member
        self._bench.take_turn(members[0])
        self.drop_nominations(gang)
        self._keeping.drop(Purpose.MISSING, gang.key)
        self._bench.disperse(gang)

    def preempt(self, gang: Gang, decision: Preempts) -> None:
        cycle, clearance, rights = self._cycle, decision.clearance, decision.party.rights
        names = decision.party.decider.cluster.nodes.names
        seated = {cycle.pending[seat.pod.key]: names[seat.row] for seat in clearance.seats}
        for pending in gang.benched.keys() - seated.keys():
            cycle.nominations.drop(pending)
        claim = rights.claim.name if clearance.victims and rights and rights.claim else ""
        for pending, node in seated.items():
            cycle.nominations.hold(pending, node, claim)
        self._keeping.drop(Purpose.MISSING, gang.key)
        speaker = next(iter(seated))
        if clearance.victims:
            cycle.evictions.plan(speaker, clearance.as_plan(seated[speaker]))
        message = f"gang {gang.key} waits for preempted pods to leave"
        self._bench.tell(gang, UNSCHEDULABLE, message)
        rows = {seat.row for seat in clearance.seats}
        self._bench.put_to_sleep(gang, speaker, Sleep(decision.party, 1, rows, is_urgent=True))
        cycle.nominations.store(speaker)

    def refuse(self, gang: Gang, need: Need, decision: Crowded) -> None:
        """Every member is Unschedulable, or an autoscaler would add too few nodes."""
        party, now = decision.party, self._timers.now
        self.drop_nominations(gang)
        is_due = now >= gang.reported_at + _MESSAGE_SECONDS
        report = gang.report if gang.report and not is_due and gang.is_crowded else None
        if decision.lacking:
            report = UNSCHEDULABLE, _lacks_resources(gang, decision.lacking)
        elif report is None or need.placed:
            seats, sentence = shortage(party)
            # An overdue gang would give the room up at once, and be woken by that.
            keeps_room = need.placed and gang.overdue_since == math.inf
            self._keeping.for_missing(gang, seats if keeps_room else [])
            report = report or (UNSCHEDULABLE, _does_not_fit(party, need, len(seats), sentence))
        if report is gang.report:
            self._bench.repeat(gang, *report)
        else:
            self._bench.tell(gang, *report)
            gang.is_crowded = not decision.lacking
        deficit = 0 if decision.lacking else _deficit(party, need)
        speaker = self._cycle.pending[party.members[0].key]
        self._bench.put_to_sleep(gang, speaker, Sleep(party, deficit, is_urgent=need.placed > 0))

    def hold_for_queue(self, gang: Gang, need: Need, decision: QueueHeld) -> None:
        party = decision.party
        self.drop_nominations(gang)
        self._bench.tell(gang, WAITING_FOR_QUEUE, decision.message)
        speaker = self._cycle.pending[party.members[0].key]
        self._bench.put_to_sleep(gang, speaker, Sleep(party, 0, is_urgent=need.placed > 0))

    def hold(self, gang: Gang, held: Mapping[str, Held]) -> None:
        """The held members wait as plain pods would, and bring the gang back when they wake."""
        self.drop_nominations(gang)
        for key, decision in held.items():
            del gang.benched[pending := self._cycle.pending[key]]
            self._cycle.refuse(pending, decision)
        key, first = min(held.items(), key=lambda each: each[0])
        self._bench.note_mistake(
            gang, f"gang {gang.key} waits for its member {key}: {first.message}"
        )

    def drop_nominations(self, gang: Gang) -> None:
        """It is asked at each arrival, so it goes through whichever are fewer."""
        pending, nominees = self._cycle.pending, self._cycle.nominations.keys()
        if len(nominees) < len(gang.benched):
            members = [pending[key] for key in nominees if pending.get(key) in gang.benched]
        else:
            members = list(gang.benched)
        for each in members:
            self._cycle.nominations.drop(each)


def _does_not_fit(party: Party, need: Need, fitting: int, sentence: str) -> str:
    where = f" in one {party.wishes.required}" if party.wishes.required else ""
    members = "missing members" if need.placed else "members"
    counts = f"{fitting:,} of its {need.members:,} {members} fit{where}"
    return f"gang {party.gang} cannot start: {counts}. For the next, {sentence}"


def _lacks_resources(gang: Gang, lacking: list[str]) -> str:
    return (
        f"gang {gang.key} cannot start: too little {' and '.join(lacking)} is free for the rest of"
        " its minResources. No autoscaler will help, as those pods do not exist yet."
    )


def _deficit(party: Party, need: Need) -> int:
    limit = evicts_below(party)
    spare = party.spare_anywhere(None if limit is None else evictable(party, limit))
    is_mixed = len(set(party.shape_of.values())) > 1
    if limit is not None and (is_mixed or spare >= 0):
        return 0  # a pod that leaves any node may have shielded its gang from eviction
    return 1 if is_mixed or need.placed else max(1, math.floor(-spare))
