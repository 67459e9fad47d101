"""Fills a cluster, then keeps changing it.

A store is an API server, real or in memory: it has `cluster`, `create`, `patch` (a JSON merge
patch), `patch_status`, `terminate` and `delete`.
"""

from enum import Enum, auto

from tests import builders
from tests.claim_builders import nodes_with
from tests.generate import objects, owned_claims, pods
from tests.generate import vocabulary as words
from tests.generate.device_history import DeviceHistory
from tests.generate.edits import relabel, replace, replacing
from tests.generate.volume_history import VolumeHistory
from tests.reference.cluster import dig, is_finished, is_terminating, name, namespace
from tests.reference.matching import REQUIRED
from tests.reference.node_rules import host_ports

PREEMPTED = {"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}
MAX_PODS_ON_NODE = 7  # the reference tries every order of a node's equally important pods


class Claims(Enum):
    """Which volumes and devices are drawn."""

    NONE = auto()
    SETTLED = auto()  # those that need no controller, and that one attempt settles
    ALL = auto()


class History:
    """`for_upstream` avoids the two states in which kube-scheduler's answer depends on the order
    of past events: two pods holding one host port on one node, and a gated pod with a nomination.
    """

    def __init__(self, dice, store, *, for_upstream=False, claims=Claims.ALL):
        self.dice, self.store, self.cluster = dice, store, store.cluster
        self._size = dice.randint(6, 14)
        self._for_upstream = for_upstream
        self._pod_target = int(self._size * dice.choice([1, 1.5, 2, 3]))
        # One name is always spare, so some pods run on a node that is yet to come, or gone.
        self._node_names = [f"node-{index}" for index in range(self._size + 1)]
        self._shapes = []
        self._has_claims, settled = claims is not Claims.NONE, claims is Claims.SETTLED
        self.volumes = VolumeHistory(dice, store, self._node_names, only_bound=settled)
        self.devices = DeviceHistory(
            dice, store, self._node_names, settled=settled, for_upstream=for_upstream
        )

    def begin(self):
        for each in words.NAMESPACES:
            self.store.create(objects.namespace(self.dice, each))
        if self._has_claims:
            self.volumes.begin()
            self.devices.begin()
        steps = [self.add_node] * self._size + [self.add_pod] * self._pod_target
        steps += [self.add_service, self.add_budget] * 2 + [self.add_controller] * 6
        steps += [self.add_nominee] * self.dice.randint(0, 2)
        self.dice.shuffle(steps)
        for step in steps:
            step()

    def change(self):
        crowding = len(self._placed()) / self._pod_target
        weights = {
            self.add_pod: 6 / max(crowding, 0.2) ** 4,
            self.delete_pod: 8 * crowding**4,
            self.relabel_pod: 2,
            self.resize_pod: 2,
            self.terminate_pod: 2,
            self.finish_pod: 1,
            self.add_nominee: 1.5,
            self.change_nominee: 1.5,
            self.add_node: 1,
            self.delete_node: 0.7,
            self.change_node: 4,
            self.change_node_status: 2,
            self.relabel_namespace: 1,
            self.add_service: 0.6,
            self.change_service: 0.5,
            self.add_controller: 1,
            self.add_budget: 0.8,
            self.change_budget: 1,
            self.delete_other: 2,
            self.volumes.change: 14 * self._has_claims,
            self.devices.change: 8 * self._has_claims,
        }
        self.dice.choices(list(weights), list(weights.values()))[0]()

    def next_pod(self):
        """A pod to schedule. Shapes recur, as a workload's do, so that caches get hits."""
        dice = self.dice
        if self._has_claims and dice.chance(0.35):
            return self.claimant()
        if self._shapes and dice.chance(0.4):
            made = pods.renamed(dice, dice.choice(self._shapes))
            if dice.chance(0.3):
                self._vary(made)
            return made
        profile, strictness = dice.choice(words.PROFILES), dice.choice([0.2, 1])
        made = pods.pod(dice, self._node_names, profile, strictness=strictness)
        self._shapes = [*self._shapes[-5:], made]
        return pods.renamed(dice, made)

    def claimant(self):
        """Few other rules, or the nodes would seldom get as far as the plugins that read claims."""
        dice = self.dice
        made = pods.pod(dice, self._node_names, dice.choice(words.PROFILES), strictness=0.2)
        if dice.chance(0.75):
            modest = builders.pod(name(made), "10m", tolerations=[{"operator": "Exists"}])["spec"]
            modest |= {"schedulerName": made["spec"]["schedulerName"], "affinity": {}}
            made["spec"] = modest | pods.priority(dice)
        volumes, devices = dice.choice([*[(True, False)] * 5, *[(False, True)] * 3, (True, True)])
        if volumes:
            made["spec"]["volumes"] = self.volumes.volumes_for(made)
        if devices:
            made["spec"]["resourceClaims"] = self.devices.claims_for(made)
        hosts = [self.any_node_name() for _ in range(dice.choice([0, 0, 0, 1, 1, 2]))]
        mounting = [pod for pod in self._running() if pod["spec"].get("volumes")]
        for rival in dice.one(mounting) if volumes and not devices and dice.chance(0.2) else ():
            made["metadata"]["namespace"] = namespace(rival)
            made["spec"]["volumes"] = [v for v in rival["spec"]["volumes"] if "ephemeral" not in v]
            hosts = [rival["spec"]["nodeName"]] * dice.chance(0.6)
        if hosts:  # so that refusals, which show the reasons, are common
            made["spec"]["affinity"]["nodeAffinity"] = {
                REQUIRED: nodes_with(words.HOSTNAME, *hosts)
            }
        return made

    def any_node_name(self):
        return self.dice.choice(self._node_names)

    def place(self, pod, node_name):
        there = [other for other in self._placed() if other["spec"]["nodeName"] == node_name]
        held = {port for other in there for port in host_ports(other)}
        if len(there) < MAX_PODS_ON_NODE and not (self._for_upstream and held & {*host_ports(pod)}):
            owned_claims.create_with_pod(self.store, pods.placed(self.dice, pod, node_name))

    def add_pod(self):
        owner = self.dice.choice([*words.PROFILES, "someone-else"])
        made = pods.pod(self.dice, self._node_names, owner, strictness=0.3)
        made["spec"] |= pods.priority(self.dice, among=[*words.PRIORITIES, -10, 0, 0, 5])
        self._maybe_mount(made)
        self.place(made, self.any_node_name())

    def delete_pod(self):
        for pod in self.dice.one(self._placed()):
            self.store.delete(pod)

    def relabel_pod(self):
        for pod in self.dice.one(self._placed()):
            relabel(self.store, pod, pods.pod_labels(self.dice))

    def resize_pod(self):
        for pod in self.dice.one(self._running()):
            self.store.patch_status(pod, pods.resize_status(self.dice, pod))

    def terminate_pod(self):
        for pod in self.dice.one(self._running()):
            if self.dice.chance(0.6):
                self.store.patch_status(pod, {"conditions": [PREEMPTED]})
            self.store.terminate(pod)

    def finish_pod(self):
        for pod in self.dice.one(self._running()):
            self.store.patch_status(pod, {"phase": self.dice.choice(["Succeeded", "Failed"])})

    def add_nominee(self):
        """It fits nowhere and never preempts, so no scheduler binds it or ends its nomination."""
        if len(self._nominees()) >= 3:
            return
        dice = self.dice
        owner = words.WAITING_PROFILE if dice.chance(0.9) else "someone-else"
        made = pods.pod(dice, self._node_names, owner, strictness=1.6)
        made["spec"]["affinity"].pop("nodeAffinity", None)
        made["spec"] |= {"nodeSelector": {"disk": "tape"}, **pods.priority(dice, "Never")}
        self._maybe_mount(made)
        if not self._for_upstream:
            made["spec"] |= dice.maybe(0.1, schedulingGates=[{"name": "example.com/wait"}])
        made["status"] = {"nominatedNodeName": self.any_node_name()}
        owned_claims.create_with_pod(self.store, made)

    def change_nominee(self):
        for pod in self.dice.one(self._nominees()):
            if self.dice.chance(0.7):
                self.store.delete(pod)
            else:
                self.store.patch_status(pod, {"nominatedNodeName": self.any_node_name()})

    def add_node(self):
        absent = [n for n in self._node_names if not self.cluster.get("Node", n)]
        if len(absent) > 1:
            self.store.create(objects.node(self.dice, self.dice.choice(absent)))

    def delete_node(self):
        if len(nodes := self.cluster.all("Node")) > self._size - 2:
            self.store.delete(self.dice.choice(nodes))

    def change_node(self):
        dice = self.dice
        for node in self.dice.one(self.cluster.all("Node")):
            if dice.chance(0.4):
                relabel(self.store, node, objects.node_labels(dice, name(node)))
            elif dice.chance(0.6):
                self.store.patch(node, {"spec": {"taints": objects.taints(dice)}})
            else:
                self.store.patch(node, {"spec": {"unschedulable": dice.chance(0.25)}})

    def change_node_status(self):
        for node in self.dice.one(self.cluster.all("Node")):
            if self.dice.chance(0.3):
                self.store.patch_status(node, {"images": objects.images(self.dice)})
            else:
                room = replacing(node["status"]["allocatable"], objects.allocatable(self.dice))
                self.store.patch_status(node, {"capacity": room, "allocatable": room})

    def relabel_namespace(self):
        for each in self.dice.one(self.cluster.all("Namespace")):
            relabel(self.store, each, objects.namespace_labels(self.dice))

    def add_service(self):
        self.store.create(objects.service(self.dice))

    def change_service(self):
        for service in self.dice.one(self.cluster.all("Service")):
            new = {"app": self.dice.choice(words.POD_LABELS["app"])}
            old = dig(service, "spec", "selector", default={})
            self.store.patch(service, {"spec": {"selector": replacing(old, new)}})

    def add_controller(self):
        replace(self.store, objects.controller(self.dice))

    def add_budget(self):
        self.store.create(objects.budget(self.dice, [name(pod) for pod in self._placed()]))

    def change_budget(self):
        for budget in self.dice.one(self.cluster.all("PodDisruptionBudget")):
            status = objects.budget_status(self.dice, [name(pod) for pod in self._placed()])
            self.store.patch_status(budget, status)

    def delete_other(self):
        kinds = ["Service", "PodDisruptionBudget", *objects.CONTROLLERS]
        for obj in self.dice.one([obj for kind in kinds for obj in self.cluster.all(kind)]):
            self.store.delete(obj)

    def _maybe_mount(self, pod):
        if self._has_claims and self.dice.chance(0.45):
            pod["spec"]["volumes"] = self.volumes.volumes_for(pod, placed=True)

    def _vary(self, pod):
        """Changes one thing that a careless cache key could leave out."""
        dice = self.dice
        part, change = dice.choice(
            [
                ("metadata", {"labels": pods.pod_labels(dice)}),
                ("metadata", {"namespace": objects.namespace_name(dice)}),
                ("spec", {"tolerations": [pods.toleration(dice)]}),
                ("spec", {"nodeSelector": {"disk": "ssd"}}),
                ("spec", {"schedulerName": dice.choice(words.PROFILES)}),
                ("spec", pods.priority(dice)),
            ]
        )
        pod[part] |= change

    def _placed(self):
        return [pod for pod in self.cluster.all("Pod") if pod["spec"].get("nodeName")]

    def _running(self):
        return [pod for pod in self._placed() if not is_finished(pod) and not is_terminating(pod)]

    def _nominees(self):
        everyone = self.cluster.all("Pod")
        return [pod for pod in everyone if dig(pod, "spec", "nodeSelector", "disk") == "tape"]
