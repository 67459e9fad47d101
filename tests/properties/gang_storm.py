"""The storm of faults, on a cluster of gangs; `gang_promises` has the further checks."""

import json
import math

from scheduler.config.load import load_config
from scheduler.engine.actions import Evict
from scheduler.engine.gangs.gang import Gang
from scheduler.engine.witness import LONGEST_START
from scheduler.model.set_aside import SET_ASIDE
from scheduler.plugins.preemption.gangs.stakes import Stakes
from scheduler.state.gangs import Roster
from tests.builders import configuration
from tests.generate.gangs import TIMEOUT, GangHistory
from tests.generate.jobs import Jobs
from tests.properties import gang_promises, promises
from tests.properties.storm import Storm
from tests.support.objects import namespace

PRESETS = ("default", "default", "borg", "nova", "pack")
_STATE = (Gang, Roster)


class GangStorm(Storm):
    def __init__(self, seed):
        self._preset = PRESETS[seed % len(PRESETS)]
        super().__init__(seed)

    def restart(self):
        self._short_since, self._released = {}, set()
        super().restart()
        send = self.engine._outbox.send

        def checking(write, *args, **options):
            """At once, since a write may wait for its turn."""
            if isinstance(write, Evict):
                self._check_cause(write)
            send(write, *args, **options)

        self.engine._outbox.send = checking

    def handle(self, event):
        super().handle(event)
        cluster = self.engine.cluster
        since = self._short_since
        self._short_since = {g: since.get(g, self.now) for g in gang_promises.partly_bound(cluster)}

    def step(self):
        cluster, preparing = self.engine.cluster, self.engine._cycle.preparing
        before = cluster.pods.by_key.keys() - {each.pod.key for each in preparing._fellows}
        has_more = super().step()
        unready = {each.pod.key for each in preparing._fellows}
        for key in sorted(cluster.pods.by_key.keys() - before - unready):
            if (pod := cluster.pods.by_key[key]).gang:
                gang_promises.check_goes_with_its_gang(pod, cluster, unready)
        return has_more

    def record(self, action):
        promises.check_nothing_crashed(action)
        super().record(action)

    def _check_eviction(self, evict):
        assert evict.why or evict.pod.priority < evict.preemptor.priority

    def _check_cause(self, evict):
        member = evict.preemptor.gang
        if not evict.why:
            breakup = self.engine._cycle.evictions._victims[evict.pod.key].breakup
            if member and not (breakup and breakup.begun_for):  # half a gang is of no use
                gang_promises.check_whole_preemptor_fits(evict.preemptor, self.engine.cluster)
        elif member.gang not in self._released:
            since = self._short_since.get(member.gang, self.now)
            assert self.now >= since + TIMEOUT, f"gang {member.gang} is released early"
            self._released.add(member.gang)

    def _check_nothing_is_kept(self):
        cluster = self.engine.cluster
        cluster.pods.tally(Stakes).refresh(cluster)  # it keeps the last search's until the next
        super()._check_nothing_is_kept()
        kept = [each for each in promises.reachable(self.engine) if type(each) in _STATE]
        assert not (kept or cluster.objects(SET_ASIDE).by_key), "a leak"

    def _draw_config(self):
        args = {"after": f"{self.dice.choice([0, 5])}s", "patience": "100s"}
        settings = [{"name": "Reservations", "args": args}]
        return configuration(profiles=[{"schedulerName": "berth", "pluginConfig": settings}])

    def _load_settings(self):
        return load_config(json.dumps(self.config), preset=self._preset).settings

    def _populate(self):
        self._sole_writer = True
        self.server.create(namespace("default"))
        self._history = self._new_history()

    def _new_history(self):
        return GangHistory(self.dice, self.server, has_claims=self._has_claims)

    def _submit_pod(self):
        self._history.submit()

    def _pass_time(self):
        self.now += self.dice.choice([0.1, 0.6, 3, 12])

    def _calm(self):
        """Until nothing has happened for longer than any timeout. No pod starts here."""
        for _ in range(30):
            known = len(self.server.changes)
            super()._calm()
            self.wait(LONGEST_START if self.engine.cluster.starting else TIMEOUT)
            while (self.engine.next_timer() or math.inf) < self.now + 0.5:  # a round of dozers
                self.wait(0.5)
            if len(self.server.changes) == known and not self.engine.cluster.starting:
                return
        raise AssertionError("the engine never stops writing")

    def _check_at_rest(self):
        gang_promises.check_at_rest(self.engine, self.now)


class Contest(GangStorm):
    """Jobs that each fit alone, whose controllers replace lost pods. They end once whole."""

    def run(self):
        while self._history.to_come:
            self._rage(60)
        self._rage(100)
        for _ in range(3 * len(self._history.jobs) + 3):
            self._calm()
            self._history.reconcile()
        assert not self._history.jobs, f"{sorted(self._history.jobs)} never ran"

    def _new_history(self):
        return Jobs(self.dice, self.server)

    def _meddle_with_waiting_pod(self):
        for pod in self.dice.one(promises.waiting_pods(self.server.cluster, self.config)):
            self.server.delete(pod)
