"""Gangs that each need most of a cluster, and the controller that keeps their pods."""

from tests.gang_builders import RACK, member, racks
from tests.generate.gangs import TIMEOUT
from tests.reference.cluster import is_terminating, key, name


class Jobs:
    def __init__(self, dice, store):
        self._dice, self._store = dice, store
        sizes = {rack: dice.several(lambda d: d.randint(2, 4), 1, 3) for rack in "ab"}
        for node in racks(**sizes):
            store.create(node)
        self.jobs = {f"job{n}": self._job(f"job{n}", sizes) for n in range(dice.randint(2, 5))}
        self.to_come = [pod for pods in self.jobs.values() for pod in pods]
        dice.shuffle(self.to_come)

    def _job(self, called, sizes):
        """Nodes are cut into its members, so it fits when it is alone."""
        dice, says = self._dice, {"gang_timeout": TIMEOUT}
        rooms = [*sizes["a"], *sizes["b"]]
        if dice.chance(0.4):
            rooms, says["required_topology"] = sizes[dice.choice("ab")], RACK
        cpus = []
        for room in dice.some(rooms, len(rooms) // 2 + 1, len(rooms)):
            cut = dice.randint(1, room)
            cpus += filter(None, [cut, room - cut])
        priority = dice.choice([0, 0, 10])
        return [
            member(f"{called}-{n}", called, len(cpus), str(cpu), says=says, priority=priority)
            for n, cpu in enumerate(cpus)
        ]

    def submit(self):
        if self.to_come:
            self._store.create(self.to_come.pop())

    def change(self):
        self.reconcile()

    def reconcile(self):
        store, unsubmitted = self._store, set(map(name, self.to_come))
        for pod in list(filter(is_terminating, store.cluster.all("Pod"))):
            store.delete(pod)
        for called, pods in list(self.jobs.items()):
            stored = [store.cluster.get("Pod", key(pod)) for pod in pods]
            if all(each and each["spec"].get("nodeName") for each in stored):
                del self.jobs[called]
                for each in stored:
                    store.patch_status(each, {"phase": "Succeeded"})
            for pod, each in zip(pods, stored, strict=True):
                if each is None and name(pod) not in unsubmitted:
                    store.create(pod)
