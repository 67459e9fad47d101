"""The storm of faults, on a cluster that queues share; `queue_promises` has the checks."""

import json
from dataclasses import replace

from scheduler.config.load import load_config
from scheduler.engine.actions import Bind, Evict
from scheduler.engine.events import Done
from scheduler.framework.extenders import Endpoint
from scheduler.model.set_aside import SET_ASIDE
from tests.builders import configuration
from tests.generate.queues import Tenants
from tests.properties import promises, queue_promises
from tests.properties.queue_promises import Scene, gang_of, without
from tests.properties.storm import Storm
from tests.queue_builders import GPU, LABEL
from tests.reference.cluster import is_terminating, key, labels
from tests.reference.queues import MISTAKE, Queues
from tests.support.queues import passing
from tests.support.rig import Rig

_PRESETS = ("default", "default", "borg", "default", "spark")
_VENDOR = Endpoint("vendor", "", filter_verb="filter", managed_resources=frozenset([GPU]))
_MAX_ROUNDS = 25
_LONGER_THAN_ANY_WAIT = 700


class QueueStorm(Storm):
    """Pods' events lag. Other changes are heard at once, or no action could be judged by them."""

    def __init__(self, seed):
        self._seed, self._pinned, self._excused, self._preemptors = seed, {}, set(), []
        self.reclaims = 0
        super().__init__(seed)

    def run(self):
        for _ in range(3):
            self._rage(200)
            self._come_to_rest()
            for _ in range(3):  # one at a time, so that no other change makes up for a missed one
                self.dice.choice([self._edit, self._finish, *[self._submit_pod] * 2])()
                self._come_to_rest()
        return self

    def _draw_config(self):
        disabled = [{"name": "Reservations"}] * self.dice.chance(0.7)
        profile = {"schedulerName": "berth", "plugins": {"multiPoint": {"disabled": disabled}}}
        return configuration(profiles=[profile])

    def _load_settings(self):
        preset = _PRESETS[self._seed % len(_PRESETS)]
        settings = load_config(json.dumps(self.config), preset=preset).settings
        return replace(settings, extenders=(_VENDOR,) * (self._seed % 4 == 3))

    def _populate(self):
        self._tenants = Tenants(
            self.dice, self.server, gangs_have_gpus=not self._settings.extenders
        )

    def _usual_moves(self):
        return {
            self._deliver_events: 20,
            self._decide: 20,
            self._land_write: 14,
            self._deliver_reply: 14,
            self._spoil_write: 2,
            self._land_late_write: 1,
            self._pass_time: 2,
            self._submit_pod: 3,
            self._tenants.reconcile: 2,
            self._report_budget: 1,
            self._finish_a_termination: 3,
            self._finish: 0.5,
            self._edit: 0.5,
            self._relabel_pod: 1,
            self._take_over: 0.2,
        }

    def _come_to_rest(self):
        restarts = self.dice.some(range(4), 0, 1) if self.dice.chance(0.3) else ()
        for at in range(_MAX_ROUNDS):
            known = len(self.server.changes)
            self._report_budget()
            self._calm()
            if at in restarts:
                self._take_over()
            self._tenants.reconcile()
            self.settle()
            self.finish_terminating()
            if len(self.server.changes) == known:
                moves = self._moves()  # conditions go on changing, as pods take turns to ask
                self.wait(_LONGER_THAN_ANY_WAIT)
                if self._moves() == moves:
                    return self._check_at_rest()
        raise AssertionError("evictions never stop")

    def _moves(self):
        return sum(isinstance(each, Bind | Evict) for each in self.actions)

    def _check_at_rest(self):
        cluster = self.server.cluster
        scene = queue_promises.at_rest(self._queues(), cluster, self._is_room_kept())
        waiting = promises.waiting_pods(cluster, self.config)
        queue_promises.check_reasons(scene, waiting)
        if not scene.is_room_kept:
            queue_promises.check_nobody_is_left_asleep(scene, waiting, self._preemptors)

    def _is_room_kept(self):
        return bool(self.engine.cluster.objects(SET_ASIDE).by_key)

    def _queues(self):
        return Queues(self.server.cluster, self._pinned)

    def _do_a_chore(self):
        return False

    def _report_budget(self):
        self._tenants.report_budget()
        self._hear("PodDisruptionBudget")

    def _submit_pod(self):
        self._tenants.submit()
        self._hear("PodDisruptionBudget")

    def _finish(self):
        self._tenants.finish()
        self._hear("PodDisruptionBudget")

    def _hear(self, *kinds):
        self.watches.poll()
        for backlog in map(self.watches.backlogs.get, kinds):
            while backlog:
                self.handle(backlog.popleft())

    def _edit(self):
        self._unpin()
        self._tenants.edit()
        self._excused |= {pod.uid for pod in self.engine.cluster.pods.by_key.values()}
        self.catch_up()

    def _relabel_pod(self):
        self.catch_up()
        for pod in self.dice.one(p for p in self.server.cluster.all("Pod") if not gang_of(p)):
            if pod["spec"].get("nodeName"):
                if self._queues().queue_of(pod) in (None, MISTAKE):
                    return
                self._pinned.setdefault(pod["metadata"]["uid"], labels(pod).get(LABEL))
            self.server.patch(pod, {"metadata": {"labels": {LABEL: self._tenants.any_label()}}})
        self.catch_up()

    def _unpin(self):
        """Berth remembers such a label only until a restart, and while its queue can be used."""
        for pod in self.server.cluster.all("Pod"):
            if (uid := pod["metadata"]["uid"]) in self._pinned:
                self.server.patch(pod, {"metadata": {"labels": {LABEL: self._pinned.pop(uid)}}})
        self.catch_up()

    def _take_over(self):
        """The Lease outlasts the last leader's evictions, and the lag of a budget's status."""
        self._unpin()
        for writes in (self._late, self.unanswered):
            for write in [each for each in writes if isinstance(each, Evict)]:
                writes.remove(write)
                self._perform(write)
        self._tenants.report_budget()
        super()._take_over()

    def restart(self):
        """Each plan is judged as it is made, and not when it is taken up again."""
        super().restart()
        cycle, outcomes = self.engine._cycle, self.engine._gangs._attempts._outcomes
        nominate, preempt = cycle.nominations.make, outcomes.preempt

        def for_a_pod(pending, plan):
            self._judge([(pending.pod, plan.node)], plan.victims)
            nominate(pending, plan)

        def for_a_gang(gang, decision):
            names, clearance = self.engine.cluster.nodes.names, decision.clearance
            if victims := [seat.pod for seat in clearance.victims]:
                self._judge([(seat.pod, names[seat.row]) for seat in clearance.seats], victims)
            preempt(gang, decision)

        cycle.nominations.make, outcomes.preempt = for_a_pod, for_a_gang

    def _judge(self, seats, chosen):
        """By the engine's word on where pods are, and on nothing else."""
        cluster = self.engine.cluster
        versions = {obj["metadata"]["resourceVersion"]: obj for _, obj in self.server.changes}

        def stored(pods):
            return [versions[pod.version] for pod in pods]

        rows = cluster.holds.row_of | cluster.pods.row_of
        node_of = {each: cluster.nodes.names[row] for each, row in rows.items()}
        node_of |= {pod.key: node for pod, node in seats}
        placed = stored(cluster.pods.by_key.values())
        held = (pod for pod in cluster.holds.by_key.values() if not pod.key.endswith(" waiting"))
        preemptors = stored(pod for pod, _ in seats)
        nominees = preemptors + without(stored(held), preemptors + placed)
        leaving = [pod for pod in placed if is_terminating(pod) or key(pod) in cluster.evicting]
        nodes = {key(node): node for node in self.server.cluster.all("Node")}
        scene = Scene(
            self._queues(), nodes, placed, nominees, node_of, leaving, self._is_room_kept()
        )
        victims = stored(chosen)
        borrowers = queue_promises.check_plan(scene, preemptors, victims)
        self._preemptors += preemptors
        self.reclaims += bool(borrowers)
        healthy = self._tenants.healthy()
        if len(without(healthy, borrowers)) < len(healthy):
            left = without(healthy, [*leaving, *borrowers])  # priority may break one
            assert len(left) >= self._tenants.min_available, "a reclaim breaks a budget"

    def record(self, action):
        promises.check_nothing_crashed(action)
        Rig.record(self, action)

    def _perform(self, write):
        answer, cluster = passing(write) or self.server.perform(write), self.server.cluster
        if isinstance(write, Bind) and isinstance(answer, Done):
            promises.check_not_overfilled(cluster, write)
            if write.pod.uid not in self._excused:  # it was decided before an edit
                queue_promises.check_cap(self._queues(), cluster, cluster.get("Pod", write.pod.key))
        return answer
