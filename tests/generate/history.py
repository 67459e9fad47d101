"""Fills a cluster, then keeps changing it.

A store is an API server, real or in memory: it has `cluster`, `create`, `patch` (a JSON merge
patch), `patch_status`, `terminate` and `delete`.
"""

from tests.generate import objects, pods, selectors
from tests.generate import vocabulary as words
from tests.reference.cluster import dig, is_finished, is_terminating, key, labels, name
from tests.reference.node_rules import host_ports

PREEMPTED = {"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}
MAX_PODS_ON_NODE = 7  # the reference tries every order of a node's equally important pods


def replacing(old, new):
    """The merge patch that turns one map into another."""
    return dict.fromkeys(old) | new


class History:
    """`for_upstream` avoids the two states in which kube-scheduler's answer depends on the order
    of past events: two pods holding one host port on one node, and a gated pod with a nomination.
    """

    def __init__(self, dice, store, *, for_upstream=False):
        self.dice, self.store, self.cluster = dice, store, store.cluster
        self._size = dice.randint(6, 14)
        self._for_upstream = for_upstream
        self._pod_target = int(self._size * dice.choice([1, 1.5, 2, 3]))
        # One name is always spare, so some pods run on a node that is yet to come, or gone.
        self._node_names = [f"node-{index}" for index in range(self._size + 1)]
        self._shapes = []

    def begin(self):
        for namespace in words.NAMESPACES:
            self.store.create(objects.namespace(self.dice, namespace))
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
        }
        self.dice.choices(list(weights), list(weights.values()))[0]()

    def next_pod(self):
        """A pod to schedule. Shapes recur, as a workload's do, so that caches get hits."""
        dice = self.dice
        if self._shapes and dice.chance(0.4):
            made = pods.renamed(dice, dice.choice(self._shapes))
            if dice.chance(0.3):
                self._vary(made)
            return made
        profile, strictness = dice.choice(words.PROFILES), dice.choice([0.2, 1])
        made = pods.pod(dice, self._node_names, profile, strictness=strictness)
        self._shapes = [*self._shapes[-5:], made]
        return pods.renamed(dice, made)

    def any_node_name(self):
        return self.dice.choice(self._node_names)

    def place(self, pod, node_name):
        there = [other for other in self._placed() if other["spec"]["nodeName"] == node_name]
        held = {port for other in there for port in host_ports(other)}
        if len(there) < MAX_PODS_ON_NODE and not (self._for_upstream and held & {*host_ports(pod)}):
            self.store.create(pods.placed(self.dice, pod, node_name))

    def add_pod(self):
        owner = self.dice.choice([*words.PROFILES, "someone-else"])
        made = pods.pod(self.dice, self._node_names, owner, strictness=0.3)
        made["spec"] |= pods.priority(self.dice, among=[*words.PRIORITIES, -10, 0, 0, 5])
        self.place(made, self.any_node_name())

    def delete_pod(self):
        for pod in self._one(self._placed()):
            self.store.delete(pod)

    def relabel_pod(self):
        for pod in self._one(self._placed()):
            self._relabel(pod, pods.pod_labels(self.dice))

    def resize_pod(self):
        for pod in self._one(self._running()):
            self.store.patch_status(pod, pods.resize_status(self.dice, pod))

    def terminate_pod(self):
        for pod in self._one(self._running()):
            if self.dice.chance(0.6):
                self.store.patch_status(pod, {"conditions": [PREEMPTED]})
            self.store.terminate(pod)

    def finish_pod(self):
        for pod in self._one(self._running()):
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
        if not self._for_upstream:
            made["spec"] |= dice.maybe(0.1, schedulingGates=[{"name": "example.com/wait"}])
        self.store.create(made | {"status": {"nominatedNodeName": self.any_node_name()}})

    def change_nominee(self):
        for pod in self._one(self._nominees()):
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
        for node in self._one(self.cluster.all("Node")):
            if dice.chance(0.4):
                self._relabel(node, objects.node_labels(dice, name(node)))
            elif dice.chance(0.6):
                self.store.patch(node, {"spec": {"taints": objects.taints(dice)}})
            else:
                self.store.patch(node, {"spec": {"unschedulable": dice.chance(0.25)}})

    def change_node_status(self):
        for node in self._one(self.cluster.all("Node")):
            if self.dice.chance(0.3):
                self.store.patch_status(node, {"images": objects.images(self.dice)})
            else:
                room = replacing(node["status"]["allocatable"], objects.allocatable(self.dice))
                self.store.patch_status(node, {"capacity": room, "allocatable": room})

    def relabel_namespace(self):
        for namespace in self._one(self.cluster.all("Namespace")):
            self._relabel(namespace, selectors.labels(self.dice, words.NAMESPACE_LABELS))

    def add_service(self):
        self.store.create(objects.service(self.dice))

    def change_service(self):
        for service in self._one(self.cluster.all("Service")):
            new = {"app": self.dice.choice(words.POD_LABELS["app"])}
            old = dig(service, "spec", "selector", default={})
            self.store.patch(service, {"spec": {"selector": replacing(old, new)}})

    def add_controller(self):
        made = objects.controller(self.dice)
        if existing := self.cluster.get(made["kind"], key(made)):
            self.store.delete(existing)
        self.store.create(made)

    def add_budget(self):
        self.store.create(objects.budget(self.dice, [name(pod) for pod in self._placed()]))

    def change_budget(self):
        for budget in self._one(self.cluster.all("PodDisruptionBudget")):
            status = objects.budget_status(self.dice, [name(pod) for pod in self._placed()])
            self.store.patch_status(budget, status)

    def delete_other(self):
        kinds = ["Service", "PodDisruptionBudget", *objects.CONTROLLERS]
        for obj in self._one([obj for kind in kinds for obj in self.cluster.all(kind)]):
            self.store.delete(obj)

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

    def _relabel(self, obj, new):
        self.store.patch(obj, {"metadata": {"labels": replacing(labels(obj), new)}})

    def _one(self, candidates):
        return self.dice.some(candidates, 1, 1)

    def _placed(self):
        return [pod for pod in self.cluster.all("Pod") if pod["spec"].get("nodeName")]

    def _running(self):
        return [pod for pod in self._placed() if not is_finished(pod) and not is_terminating(pod)]

    def _nominees(self):
        everyone = self.cluster.all("Pod")
        return [pod for pod in everyone if dig(pod, "spec", "nodeSelector", "disk") == "tape"]
