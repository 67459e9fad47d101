"""A small cluster of racks, gangs of every API, and what happens to both."""

from tests import builders, claim_builders
from tests.gang_builders import COSCHEDULING, RACK, VOLCANO, annotated, in_group, member, pod_group
from tests.generate import owned_claims
from tests.reference.cluster import is_finished, is_terminating, name

TIMEOUT = 20
_CPUS = ("500m", "1", "1", "2", "3")
_MAX_PODS = 26


class GangHistory:
    """Only Berth places a pod, and no node shrinks."""

    def __init__(self, dice, store, *, has_claims):
        self.dice, self.store, self._has_claims = dice, store, has_claims
        self._to_come, self._made = [], []
        store.create(claim_builders.storage_class())
        for _ in range(dice.randint(3, 6)):
            self._add_node()

    def any_node_name(self):
        return self.dice.choice([*map(name, self.store.cluster.all("Node")), "nowhere"])

    def next_pod(self):
        return builders.pod(self.dice.name("plain"), self.dice.choice(_CPUS), **self._rules("any"))

    def submit(self):
        dice, pods = self.dice, self.store.cluster.all("Pod")
        for pod in dice.sample(pods, max(0, len(pods) - _MAX_PODS)):
            self.store.delete(pod)
        if dice.chance(0.3):
            self.store.create(self.next_pod())
            return
        if len(self._to_come) < 3:
            self._to_come += self._next_gang()
        for _ in range(min(len(self._to_come), dice.choice([1, 2, 9]))):
            self._create(self._to_come.pop(dice.choice([0, 0, -1])))

    def change(self):
        changes = [self._add_node, self._remove_node, self._cordon, self._edit_group]
        self.dice.choice([*changes, self.submit, self._replace, *[self._end_a_pod] * 4])()

    def _create(self, obj):
        owned_claims.create_with_pod(self.store, obj) if obj[
            "kind"
        ] == "Pod" else self.store.create(obj)

    def _rules(self, app):
        dice = self.dice
        company = {"podAffinity": builders.anti_affinity({"app": app}, RACK)["podAntiAffinity"]}
        return {
            "labels": {"app": app},
            "priority": dice.choice([0, 0, 0, 10, 100]),
            **dice.maybe(
                0.2, affinity=dice.choice([builders.anti_affinity({"app": app}), company])
            ),
            **dice.maybe(0.1, nodeSelector={RACK: dice.choice("ab")}),
            **dice.maybe(0.1, preemptionPolicy="Never"),
            **dice.maybe(0.3, activeDeadlineSeconds=dice.choice([10, 1000])),
        }

    def _next_gang(self):
        dice, called = self.dice, self.dice.name("g")
        api, size = dice.choice([None, COSCHEDULING, VOLCANO]), dice.randint(1, 5)
        says = {"gang_timeout": TIMEOUT} | dice.choice(
            [{}, {}, {"required_topology": RACK}, {"preferred_topology": RACK}]
        )
        usual, made = self._rules(called), []
        shapes = [(dice.choice(_CPUS), usual), (dice.choice(_CPUS), self._rules(called))]
        is_mixed = dice.chance(0.4)
        for n in range(size + dice.choice([0, 0, 1, 2])):
            cpu, rules = dice.choice(shapes) if is_mixed else shapes[0]
            if self._has_claims and dice.chance(0.3):
                rules = rules | {"volumes": [claim_builders.ephemeral("scratch")]}
            if api is None:
                pod = member(dice.name(called), called, size, cpu, **rules)
            else:
                role = "worker" if n else "head"
                pod = in_group(dice.name(called), called, cpu, api=api, role=role, **rules)
            made.append(annotated(pod, **says, gang_leader=n == 0 and is_mixed))
        self._made = [*self._made[-20:], *made]
        if api is None:
            return made
        spec = dice.maybe(0.3, minResources={"cpu": str(dice.randint(1, 8))})
        spec |= dice.maybe(0.4 * (api == VOLCANO), minTaskMember={"head": 1})
        return [pod_group(called, api, minMember=size, **spec), *made]

    def _replace(self):
        for pod in self.dice.one(self._made):
            self._create(pod | {"metadata": pod["metadata"] | {"name": self.dice.name("new")}})

    def _end_a_pod(self):
        dice, store = self.dice, self.store
        for pod in dice.one(store.cluster.all("Pod")):
            is_running = pod["spec"].get("nodeName") and not (
                is_finished(pod) or is_terminating(pod)
            )
            if is_running and dice.chance(0.5):
                store.patch_status(pod, {"phase": dice.choice(["Succeeded", "Failed"])})
            else:
                dice.choice([store.delete, store.delete, store.terminate])(pod)

    def _edit_group(self):
        dice, cluster = self.dice, self.store.cluster
        groups = cluster.all(f"PodGroup.{COSCHEDULING}") + cluster.all(f"PodGroup.{VOLCANO}")
        for group in dice.one(groups[-4:]):
            edits = [{"minMember": dice.randint(0, 4)}, {"minResources": None}]
            if dice.chance(0.3):
                self.store.delete(group)
            else:
                self.store.patch(group, {"spec": dice.choice(edits)})

    def _add_node(self):
        dice = self.dice
        if len(self.store.cluster.all("Node")) < 7:
            labels = {RACK: dice.choice("abc")} if dice.chance(0.9) else {}
            self.store.create(builders.node(dice.name("n"), dice.choice("2346"), labels=labels))

    def _remove_node(self):
        for node in self.dice.one(self.store.cluster.all("Node")[2:]):
            self.store.delete(node)

    def _cordon(self):
        for node in self.dice.one(self.store.cluster.all("Node")):
            self.store.patch(node, {"spec": {"unschedulable": self.dice.chance(0.4)}})
