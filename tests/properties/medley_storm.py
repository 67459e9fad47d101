"""The storm of faults, with several features at once; `medley_promises` has the further checks.

In a calm each write lands, and is heard, before the next step. The server then has all that the
engine knows, so a decision can be judged by the server's objects.
"""

import json
from functools import partial

from scheduler.config.load import load_config
from scheduler.engine.actions import Bind, Patch
from scheduler.engine.events import Done
from tests.builders import configuration
from tests.generate.medley import LOCALITY_WAIT, Medley
from tests.properties import controllers, medley_promises, promises, queue_promises
from tests.properties.queue_promises import gang_of
from tests.properties.queue_storm import QueueStorm
from tests.reference.cluster import annotations, condition, dig, key, nominated_node
from tests.reference.supplies import claims_of

_LONGEST_DELAY = 3 * LOCALITY_WAIT + 10  # and a backoff


class MedleyStorm(QueueStorm):
    def __init__(self, seed, features, preset):
        self._features, self._preset = features, preset
        self._is_calm, self._tidied = False, 0
        self._born, self._delayed_since = {}, {}  # by uid
        super().__init__(seed)

    def run(self):
        for _ in range(2):
            self._rage(self.dice.choice([60, 250]))
            self._come_to_rest()
            for _ in range(5):
                self._watch(self.dice.choice([self._finish, self._grow, *[self._submit_pod] * 4]))
                if self.dice.chance(0.5):
                    self._come_to_rest()
            self._come_to_rest()
        return self

    def _draw_config(self):
        args = {"after": f"{self.dice.choice([0, 5])}s", "patience": "100s"}
        args |= self.dice.maybe(0.3, plainPods=True)
        settings = [{"name": "Reservations", "args": args}]
        return configuration(profiles=[{"schedulerName": "berth", "pluginConfig": settings}])

    def _load_settings(self):
        return load_config(json.dumps(self.config), preset=self._preset).settings

    def _populate(self):
        self._tenants = Medley(self.dice, self.server, self._features, lambda: self.now)

    def _usual_moves(self):
        return super()._usual_moves() | {
            self._do_a_chore: 8,
            self._fail_to_provision: 0.5,
            self._tenants.lose_a_pod: 0.5,
            self._grow: 0.2,
            self._relabel_pod: 0,
            self._take_over: 0.7,
        }

    def _grow(self):
        self._tenants.grow()
        self._hear("Node")

    def _watch(self, change):
        """What follows from one change, in a calm."""
        cluster = self.server.cluster
        known = {pod["metadata"]["uid"] for pod in cluster.all("Pod")}
        change()
        uids = {pod["metadata"]["uid"] for pod in cluster.all("Pod")}
        self._born |= dict.fromkeys(uids - known, self.now)
        self._is_calm = True
        for _ in range(2):
            tied, known = medley_promises.tied_claims(cluster), len(self.actions)
            self.wait(_LONGEST_DELAY)
            binds = (each for each in self.actions[known:] if isinstance(each, Bind))
            begun = {gang_of(cluster.get("Pod", each.pod.key)) for each in binds} - {None}
            scene = self._scene()
            medley_promises.check_took_no_volume(cluster, tied)
            medley_promises.check_gangs_are_whole(scene, begun - set(map(gang_of, scene.leaving)))
            self.finish_terminating()
        self._is_calm = False
        self._born.clear()
        self._delayed_since.clear()

    def step(self):
        if not self._is_calm:
            return super().step()
        known = len(self.server.changes)
        self._land_everything()
        has_more = super().step()
        self._land_everything()
        return has_more or len(self.server.changes) > known

    def _land_everything(self):
        while self.unanswered or self._do_a_chore():
            for write in list(self.unanswered):
                self.answer(write)
            self.catch_up()

    def settle(self):
        super().settle()
        while self._do_a_chore():
            super().settle()
        if self._is_calm:
            self._check_delays_end()

    def _check_delays_end(self):
        since, self._delayed_since = self._delayed_since, {}
        for pod in promises.waiting_pods(self.server.cluster, self.config):
            if condition(pod, "PodScheduled").get("reason") == "WaitingForLocality":
                first = self._delayed_since[key(pod)] = since.get(key(pod), self.now)
                assert self.now <= first + _LONGEST_DELAY, f"{key(pod)} holds out for too long"

    def _do_a_chore(self):
        if self._tidied == len(self.server.changes):
            return False
        chores = [*controllers.chores(self.server), *controllers.recycling(self.server)]
        chores += [
            partial(self._tenants.start, pod)
            for pod, _ in self.server.cluster.placed()
            if not dig(pod, "status", "startTime")
        ]
        if not chores:
            self._tidied = len(self.server.changes)
        return bool([chore() for chore in self.dice.one(chores)])

    def _scene(self):
        return medley_promises.scene_of(self._queues(), self.server.cluster)

    def _is_plain_to_see(self, *pods):
        """The reference knows nothing of kept room, nor of a nomination that is not stored yet."""
        held = self.engine.cluster.holds.by_key.keys() - {pod.key for pod in pods}
        return self._is_calm and not (held or self._is_room_kept())

    def _check_at_rest(self):
        """Reservations have expired meanwhile, so they are no excuse for a pod that waits."""
        cluster, scene = self.server.cluster, self._scene()
        waiting = promises.waiting_pods(cluster, self.config)
        queue_promises.check_reasons(
            queue_promises.at_rest(self._queues(), cluster, self._is_room_kept()), waiting
        )
        medley_promises.check_holds_nothing(cluster, waiting)
        medley_promises.check_gangs_keep_their_zone(scene)
        queue_promises.check_nobody_is_left_asleep(scene, waiting, self._preemptors)
        if not scene.queues.specs:
            medley_promises.check_no_gang_could_evict(scene, waiting)

    def _judge(self, seats, chosen):
        """Members that await their claims all go back to the queue if one does."""
        unready = list(self.engine._cycle.preparing.pods())
        displaced = {pod.gang for pod in chosen if pod.gang and pod in unready}
        super()._judge(
            seats, [*chosen, *(p for p in unready if p.gang in displaced and p not in chosen)]
        )
        if self._is_plain_to_see(*(pod for pod, _ in seats)):
            scene, stored = self._scene(), partial(self.server.cluster.get, "Pod")
            seats = [(stored(pod.key), node) for pod, node in seats]
            if gang_of(seats[0][0]) not in set(map(gang_of, scene.placed)) - {None}:
                victims = [stored(pod.key) for pod in chosen]
                medley_promises.check_evictions_are_needed(scene, seats, victims)

    def _perform(self, write):
        cluster = self.server.cluster
        volume = isinstance(write, Patch) and cluster.get("PersistentVolume", write.key)
        if isinstance(write, Bind) and self._is_calm:
            self._check_locality(write)
        answer = super()._perform(write)
        if not isinstance(answer, Done):
            return answer
        if volume:
            promises.check_volume_is_not_taken(volume, cluster.get("PersistentVolume", write.key))
        if isinstance(write, Patch):
            promises.check_devices_are_given_once(cluster)
        if isinstance(write, Bind):
            medley_promises.check_has_its_claims(cluster, cluster.get("Pod", write.pod.key))
        return answer

    def _check_locality(self, bind):
        pod = self.server.cluster.get("Pod", bind.pod.key)
        born = self._born.get(pod["metadata"]["uid"])
        if born is None or "berth.dev/locality-wait" not in annotations(pod):
            return
        is_alone = not (gang_of(pod) or nominated_node(pod) or claims_of(self.server.cluster, pod))
        if is_alone and self._is_plain_to_see():
            shown = dict(bind.annotations).get("berth.dev/locality-level")
            medley_promises.check_is_nearest(self._scene(), pod, bind.node, shown, self.now - born)
