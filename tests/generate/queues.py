"""Trees of queues, and workloads whose controllers keep their pods in being."""

from tests.builders import node, pod
from tests.gang_builders import annotated
from tests.queue_builders import GPU, LABEL, queue
from tests.reference.cluster import is_terminating, labels
from tests.reference.queues import KIND
from tests.support.objects import budget, namespace

NAMESPACES = ("default", "team")
GUARDED = {"app": "db"}
_NAMES = ("a", "b", "c", "d", "e", "default")
_MAX_PODS = 28


class Tenants:
    def __init__(self, dice, store, *, gangs_have_gpus):
        self._gangs_have_gpus = gangs_have_gpus
        self._dice, self._store = dice, store
        self._names = _NAMES[: dice.randint(2, len(_NAMES))]
        self._workloads = {}  # a template and a count of replicas, by name
        self.min_available = dice.randint(0, 5)
        for _ in range(dice.randint(1, 4)):
            self.add_node()
        rooms = [each["status"]["allocatable"] for each in store.cluster.all("Node")]
        unpromised = {None: sum(int(each["cpu"]) for each in rooms)}
        is_careful = dice.chance(0.7)  # else most guarantees could not be kept, and would be idle
        for at, each in enumerate(self._names):
            spec = self._spec(self._names[:at])
            if is_careful:
                unpromised[each] = dice.randint(0, unpromised[spec.get("parent")])
                unpromised[spec.get("parent")] -= unpromised[each]
                spec["guaranteed"] = spec.get("guaranteed", {}) | {"cpu": str(unpromised[each])}
            store.create(queue(each, **spec))
        for each in NAMESPACES:
            store.create(namespace(each, **dice.maybe(0.3, **{LABEL: dice.choice(self._names)})))
        self._budget = store.create(budget(GUARDED, 0))

    def add_node(self):
        dice = self._dice
        gpus = dice.maybe(0.6, **{GPU: str(dice.randint(1, 3))})
        self._store.create(node(dice.name("node"), str(dice.randint(2, 6)), extra=gpus))

    def _amounts(self, cpus, gpus):
        dice = self._dice
        return dice.maybe(0.8, cpu=str(dice.randint(0, cpus))) | dice.maybe(
            0.3, **{GPU: str(dice.randint(0, gpus))}
        )

    def _spec(self, parents):
        dice = self._dice
        return {
            "weight": dice.randint(1, 4),
            **dice.maybe(0.4 * bool(parents), parent=dice.choice(parents or [""])),
            **dice.maybe(0.7, guaranteed=self._amounts(4, 2)),
            **dice.maybe(0.4, max=self._amounts(9, 3)),
            **dice.maybe(0.3, order=dice.choice(["FIFO", "FAIR"])),
            **dice.maybe(0.07, namespaces=dice.some(NAMESPACES, 0, 1)),
        }

    def any_label(self):
        return self._dice.choice([*self._names * 4, None, None, "unknown"])

    def edit(self):
        """Of a Queue or a Namespace. Some are mistakes."""
        dice, store = self._dice, self._store
        if dice.chance(0.25):
            label = {LABEL: dice.choice([self.any_label(), None])}
            store.patch(namespace(dice.choice(NAMESPACES)), {"metadata": {"labels": label}})
        elif not (old := store.cluster.get(KIND, chosen := dice.choice(self._names))):
            store.create(queue(chosen, **self._spec(self._names)))
        elif dice.chance(0.2):
            store.delete(old)
        else:
            store.patch(old, {"spec": dict.fromkeys(old["spec"]) | self._spec(self._names)})

    def submit(self):
        dice, called = self._dice, self._dice.name("job")
        if sum(count for _, count in self._workloads.values()) > _MAX_PODS:
            return self.finish()
        own = {"job": called, LABEL: self.any_label(), **dice.maybe(0.35, **GUARDED)}
        gpus = dice.maybe(0.25, **{GPU: "1"})
        template = pod(
            called,
            str(dice.choice([1, 1, 1, 2, 3])),
            labels={label: value for label, value in own.items() if value},
            namespace="default" if "app" in own else dice.choice(NAMESPACES),
            extra=gpus,
            priority=dice.choice([0, 0, 0, 5, 9]),
            **dice.maybe(0.07, preemptionPolicy="Never"),
        )
        count = dice.randint(1, 4)
        if count > 1 and dice.chance(0.3) and (self._gangs_have_gpus or not gpus):
            annotated(template, gang=called, gang_size=count)
        self._workloads[called] = template, count
        return self.reconcile()

    def finish(self):
        """The budget shows it at once: only what Berth does is reported late."""
        for called in self._dice.one(self._workloads):
            del self._workloads[called]
            for each in self._pods_of(called):
                self._store.delete(each)
            self.report_budget()

    def reconcile(self):
        for called, (template, count) in self._workloads.items():
            for _ in range(count - sum(not is_terminating(p) for p in self._pods_of(called))):
                metadata = template["metadata"] | {"name": self._dice.name(called)}
                self._store.create(template | {"metadata": metadata})

    def healthy(self):
        placed = (each for each, _ in self._store.cluster.placed())
        return [each for each in placed if "app" in labels(each) and not is_terminating(each)]

    def report_budget(self):
        allowed = max(0, len(self.healthy()) - self.min_available)
        self._store.patch_status(self._budget, {"disruptionsAllowed": allowed})

    def _pods_of(self, called):
        return [each for each in self._store.cluster.all("Pod") if labels(each)["job"] == called]
