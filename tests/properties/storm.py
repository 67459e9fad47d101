"""The real cycle against a server whose watches lag and whose writes go wrong."""

import math
from dataclasses import replace

from scheduler.engine.actions import Announce, Bind, Evict, Fence, Patch
from scheduler.engine.events import Refused, Unsure
from tests import builders, claim_builders
from tests.generate import configs, objects, owned_claims, pods
from tests.generate import vocabulary as words
from tests.generate.dice import Dice
from tests.generate.history import Claims, History
from tests.properties import controllers, promises
from tests.properties.answers import KIND_NAMES
from tests.reference.cluster import annotations, is_terminating, name
from tests.reference.volume_claims import SELECTED_NODE
from tests.support.rig import Rig, settings_of
from tests.support.watches import parse

_MAX_WAITING = 14
# A wait for a volume that was deleted unseen must end within a calm.
_IMPATIENT = {"name": "VolumeBinding", "args": {"bindTimeoutSeconds": 15}}


class SoleWriterHistory(History):
    """Once it has begun, only Berth places or grows a pod or allocates, and no node shrinks."""

    def begin(self):
        super().begin()
        self.add_pod = self.resize_pod = self.change_node_status = self.relabel_pod
        self.devices.add_allocated_claim = self.devices.add_claim
        self.add_node = self._add_node_of_a_new_name

    def _add_node_of_a_new_name(self):
        self.store.create(objects.node(self.dice, self.dice.name("new")))


def draws_claims(seed):
    return seed % 4 >= 2


def contender(dice):
    """A big pod with few rules, so that it is other pods that are in its way."""
    app = {"app": dice.choice(words.POD_LABELS["app"])}
    topology_key = dice.choice(words.TOPOLOGY_KEYS)
    avoids = builders.anti_affinity(app, topology_key)
    spread = {"maxSkew": 1, "topologyKey": topology_key, "whenUnsatisfiable": "DoNotSchedule"}
    return builders.pod(
        "contender",
        dice.choice(["1", "2", "2", "3", "4"]),
        namespace=words.NAMESPACES[0],
        labels=app if dice.chance(0.7) else pods.pod_labels(dice),
        schedulerName=words.PROFILES[0],
        **pods.priority(dice),
        **dice.maybe(0.7, tolerations=[{"operator": "Exists"}]),
        **dice.maybe(
            0.25, affinity=dice.choice([avoids, avoids, {"podAffinity": avoids["podAntiAffinity"]}])
        ),
        **dice.maybe(
            0.2, topologySpreadConstraints=[spread | {"labelSelector": {"matchLabels": app}}]
        ),
    )


def rival(dice):
    """A small pod whose replicas each want a volume or a device of their own."""
    wants = [
        {
            "volumes": [
                claim_builders.ephemeral("scratch", of_class=dice.choice(["local", "zonal"]))
            ]
        },
        {"resourceClaims": [{"name": "own", "resourceClaimTemplateName": "one-gpu"}]},
    ]
    spec = {field: value for each in dice.some(wants) for field, value in each.items()}
    spec |= {"schedulerName": words.PROFILES[0], "tolerations": [{"operator": "Exists"}]}
    return builders.pod(
        "rival", "10m", namespace=words.NAMESPACES[0], **spec, **pods.priority(dice)
    )


class Storm(Rig):
    def __init__(self, seed, **engine_options):
        self.dice = dice = Dice(seed)
        self.config = self._draw_config()
        for profile in self.config["profiles"]:
            profile["pluginConfig"] = [*profile.get("pluginConfig", []), _IMPATIENT]
        # The sweep would hide a missed wake-up.
        settings = replace(self._load_settings(), sweep_seconds=math.inf)
        super().__init__(settings=settings, window=dice.choice([1, 4, 64]), **engine_options)
        self._sole_writer = seed % 2 == 0
        self._has_claims = draws_claims(seed)
        self._populate()
        self._replies = []  # on their way back
        self._late = []  # answered as unsure, and still on their way there
        self.answer_to = self._perform
        self.catch_up()

    def _draw_config(self):
        return configs.config(self.dice)

    def _populate(self):
        history_type = SoleWriterHistory if self._sole_writer else History
        claims = Claims.ALL if self._has_claims else Claims.NONE
        self._history = history_type(self.dice, self.server, claims=claims)
        self._history.begin()
        self.server.create(claim_builders.claim_template("one-gpu", namespace=words.NAMESPACES[0]))
        if self.dice.chance(0.5):  # few nodes make pods compete
            for node in self.server.cluster.all("Node")[self.dice.randint(2, 4) :]:
                self.server.delete(node)

    def run(self):
        cluster = self.server.cluster
        for _ in range(4):
            self._rage(250)
            self._calm()
            self._check_at_rest()
            for _ in range(4):  # one at a time, so that no other change makes up for a missed one
                self.dice.choice([*[self._history.change] * 4, self._finish_a_termination])()
                self._calm()
                self._check_at_rest()
        self._rage(100)
        for obj in self.dice.sample(cluster.objects(), len(cluster.objects())):
            self.server.delete(obj)
        self._calm()
        self._check_nothing_is_kept()
        return self

    def transcript(self):
        details = ("node", "message", "nominated_node", "note", "change")
        return "\n".join(
            repr(
                [
                    type(each),
                    getattr(each, "pod", each).key,
                    *(getattr(each, field, "") for field in details),
                ]
            )
            for each in self.actions
        )

    def _load_settings(self):
        return settings_of(self.config)

    def _check_at_rest(self):
        promises.check_at_rest(self.server.cluster, self.config)

    def _check_nothing_is_kept(self):
        promises.check_nothing_is_kept(self.engine)

    def _check_eviction(self, evict):
        promises.check_eviction(self.server, evict)

    def _usual_moves(self):
        return {
            self._deliver_events: 20,
            self._decide: 20,
            self._land_write: 12,
            self._deliver_reply: 12,
            self._spoil_write: 3,
            self._land_late_write: 1,
            self._pass_time: 2,
            self._submit_pod: 5,
            self._meddle_with_waiting_pod: 2,
            self._history.change: 4,
            self._finish_a_termination: 2,
            self._do_a_chore: 4 * self._has_claims,
            self._fail_to_provision: 0.5 * self._has_claims,
            self._relist: 0.4,
            self._take_over: 0.1,
        }

    def _rage(self, moves):
        """Each call has its own weather, so that some are slow to watch and some to answer."""
        usual = self._usual_moves()
        weights = [weight * self.dice.choice([0.2, 1, 1, 3]) for weight in usual.values()]
        for move in self.dice.choices(list(usual), weights, k=moves):
            move()

    def _calm(self):
        """Everything under way arrives, and every backoff runs out."""
        while self._replies:
            self._deliver_reply()
        self.wait(self.dice.choice([0, 30]))
        while self._late:
            self._land_late_write()
        self.wait(30)
        while self._do_a_chore():
            while self._do_a_chore():
                self.settle()
            self.wait(30)

    def record(self, action):
        if isinstance(action, Evict):
            self._check_eviction(action)
        if not isinstance(action, Announce | Evict | Patch):
            busy = [*self.unanswered, *(reply.write for reply in self._replies)]
            assert action.pod.uid not in [
                w.pod.uid for w in busy if not isinstance(w, Evict | Patch)
            ]
        super().record(action)

    def _perform(self, write):
        cluster = self.server.cluster
        volume = isinstance(write, Patch) and cluster.get("PersistentVolume", write.key)
        answer = self.server.perform(write)
        if isinstance(answer, Refused):
            return answer
        if volume:
            promises.check_volume_is_not_taken(volume, cluster.get("PersistentVolume", write.key))
        if isinstance(write, Bind):
            promises.check_claims_were_ready(self.server, write)
        if self._sole_writer and isinstance(write, Bind):
            promises.check_not_overfilled(cluster, write)
        if self._sole_writer and isinstance(write, Patch):
            promises.check_devices_are_given_once(cluster)
        return answer

    def _do_a_chore(self):
        """False if there was none."""
        return bool([chore() for chore in self.dice.one(controllers.chores(self.server))])

    def _fail_to_provision(self):
        claims = self.server.cluster.all("PersistentVolumeClaim")
        for claim in self.dice.one(each for each in claims if SELECTED_NODE in annotations(each)):
            controllers.give_up(self.server, claim)

    def _deliver_events(self):
        for backlog in self.dice.one(self.watches.poll()):
            for _ in range(min(len(backlog), self.dice.choice([1, 1, 2, 20]))):
                self.handle(backlog.popleft())

    def _decide(self):
        for _ in range(self.dice.randint(1, 3)):
            self.step()

    def _land_write(self):
        for write in self._take(self.unanswered):
            self._replies.append(self._perform(write))

    def _spoil_write(self):
        for write in self._take(self.unanswered):
            fate = self.dice.choice(["refused", "lost", "reply lost", "late", "late"])
            if fate == "reply lost":
                self._perform(write)
            elif fate == "late":
                self._late.append(write)
            # A webhook may answer 409 for a pod that has not changed.
            refusal = Refused(write, self.dice.choice([0, 403, 409]), "denied")
            self._replies.append(refusal if fate == "refused" else Unsure(write, "timed out"))

    def _land_late_write(self):
        for write in self._take(self._late):
            self._perform(write)

    def _deliver_reply(self):
        for reply in self._take(self._replies):
            self.handle(reply)

    def _pass_time(self):
        self.now += self.dice.choice([0.1, 0.6, 3])

    def _submit_pod(self):
        waiting = promises.waiting_pods(self.server.cluster, self.config)
        excess = max(0, len(waiting) + 1 - _MAX_WAITING)
        for pod in self.dice.sample(waiting, excess):
            self.server.delete(pod)
        replicas = self.dice.choice([1, 1, 1, 3])
        if self._has_claims and self.dice.chance(0.3):
            pod, replicas = rival(self.dice), 4
        elif self._has_claims and self.dice.chance(0.5):
            pod = self._history.claimant()
        else:
            pod = contender(self.dice) if self.dice.chance(0.6) else self._history.next_pod()
        for _ in range(replicas):
            owned_claims.create_with_pod(self.server, pods.renamed(self.dice, pod))

    def _meddle_with_waiting_pod(self):
        dice, server = self.dice, self.server
        for pod in self.dice.one(promises.waiting_pods(server.cluster, self.config)):
            node = self._history.any_node_name()
            patches = [
                {"metadata": {"annotations": {"touched": dice.name("time")}}},
                {"metadata": {"labels": pods.pod_labels(dice)}},
                {"spec": {"tolerations": [{"operator": "Exists"}]}},
                {"status": {"nominatedNodeName": dice.choice([node, None])}},
                *([] if self._sole_writer else [{"spec": {"nodeName": node}}]),
            ]
            if dice.chance(0.7):
                server.patch(pod, dice.choice(patches))
            elif dice.chance(0.3):
                server.terminate(pod)
            else:
                server.delete(pod)
                if dice.chance(0.6):  # as a StatefulSet would
                    namesake = {"name": name(pod), "namespace": pod["metadata"]["namespace"]}
                    made = self._history.next_pod()
                    server.create(made | {"metadata": made["metadata"] | namesake})

    def _finish_a_termination(self):
        for pod in self.dice.one(list(filter(is_terminating, self.server.cluster.all("Pod")))):
            self.server.delete(pod)

    def _relist(self):
        self.watches.relist(self.dice.choice(["Pod", "Pod", *self.watches.backlogs]))

    def _take_over(self):
        """A new leader fences pods and claims, while the last one's writes may still land."""
        self._late += self.unanswered
        self._replies.clear()
        for pod in promises.waiting_pods(self.server.cluster, self.config):
            self.server.perform(Fence(parse(pod)))
        self.restart()
        self.catch_up()
        for kind, key in self.engine.unsettled():
            fence = {"metadata": {"annotations": {"fence": self.dice.name("leader")}}}
            self.server.patch(self.server.cluster.get(KIND_NAMES[kind], key), fence)
        self.catch_up()

    def _take(self, items):
        return [items.pop(self.dice.randrange(len(items)))] if items else []
