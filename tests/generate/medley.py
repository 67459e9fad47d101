"""Workloads that use several features at once, with the controllers that keep them in being."""

from enum import Flag, auto

from tests import builders, claim_builders
from tests.gang_builders import annotated
from tests.generate import owned_claims
from tests.generate.queues import NAMESPACES, Tenants
from tests.queue_builders import GPU, LABEL
from tests.reference.cluster import dig, is_terminating, labels, name
from tests.reference.queues import KIND
from tests.reference.supplies import LINK, LOCAL, PROVISIONED
from tests.support.gangs import started

LOCALITY_WAIT = 4
_LINK_DRIVER = "link.example.com"
_MAX_PODS, _MAX_NODES = 20, 6


class Features(Flag):
    GANGS = auto()
    CLAIMS = auto()
    QUEUES = auto()
    TIME_LIMITS = auto()
    HINTS = auto()


class Medley(Tenants):
    def __init__(self, dice, store, features, clock):
        self._features, self._clock = features, clock
        self._heads, self._ends = {}, {}  # by workload: its odd member; when its limit is reached
        self._shared = {}
        super().__init__(dice, store, gangs_have_gpus=True)
        self.add_node()
        if Features.QUEUES not in features:
            for each in store.cluster.all(KIND):
                store.delete(each)
        if Features.CLAIMS in features:
            for each in _equipment():
                store.create(each)

    def add_node(self):
        dice, store, called = self._dice, self._store, self._dice.name("node")
        gpus = dice.maybe(0.5, **{GPU: str(dice.randint(1, 3))})
        zone = {builders.ZONE: dice.choice("ab")}
        store.create(builders.node(called, str(dice.randint(2, 6)), labels=zone, extra=gpus))
        if Features.CLAIMS in self._features:
            store.create(claim_builders.resource_slice(called, called, dice.randint(0, 3)))
            for n in range(dice.randint(0, 3)):
                store.create(claim_builders.volume(f"{called}-{n}", of_class=LOCAL, on=called))

    def any_label(self):
        return self._dice.choice([*self._names * 4, None])

    def edit(self):
        if Features.QUEUES in self._features:
            super().edit()

    def submit(self):
        dice, called = self._dice, self._dice.name("job")
        if sum(count for _, count in self._workloads.values()) > _MAX_PODS:
            return self.finish()
        count = dice.randint(1, 4)
        is_gang = count > 1 and self._draws(Features.GANGS, 0.6)
        queue = self.any_label() if Features.QUEUES in self._features else None
        common = {
            "labels": {"job": called, **({LABEL: queue} if queue else {})},
            "namespace": dice.choice(NAMESPACES),
            "priority": dice.choice([0, 0, 0, 5, 9]),
            **dice.maybe(0.1, preemptionPolicy="Never"),
        }
        if self._draws(Features.TIME_LIMITS, 0.4):
            common["activeDeadlineSeconds"] = dice.choice([10, 50])
        says = self._hints() if self._draws(Features.HINTS, 0.7) else {}
        if is_gang:
            says |= {"gang": called, "gang_size": count}
            says |= dice.maybe(0.25, required_topology=builders.ZONE)
        self._shared[called] = []
        self._workloads[called] = self._template(called, common, says), count
        if is_gang and dice.chance(0.3):
            self._heads[called] = self._template(f"{called}-head", common, says)
        return self.reconcile()

    def reconcile(self):
        """A job ends some time after its limit."""
        for called in [each for each, end in self._ends.items() if end <= self._clock()]:
            self._end(called)
        for called, (template, count) in self._workloads.items():
            staying = [each for each in self._pods_of(called) if not is_terminating(each)]
            head = self._heads.get(called)
            is_headless = head and not any(name(p).startswith(name(head)) for p in staying)
            for n in range(count - len(staying)):
                model = head if is_headless and n == 0 else template
                metadata = model["metadata"] | {"name": self._dice.name(name(model))}
                owned_claims.create_with_pod(self._store, model | {"metadata": metadata})

    def finish(self):
        for called in self._dice.one(self._workloads):
            self._end(called)

    def lose_a_pod(self):
        for pod in self._dice.one(self._store.cluster.all("Pod")):
            self._store.delete(pod)

    def grow(self):
        """By a node, a volume or a device."""
        dice, store, nodes = self._dice, self._store, self._store.cluster.all("Node")
        on = name(dice.choice(nodes))
        if self._draws(Features.CLAIMS, 0.35):
            store.create(claim_builders.volume(dice.name("spare"), of_class=LOCAL, on=on))
        elif self._draws(Features.CLAIMS, 0.5):
            pool = store.cluster.get("ResourceSlice", on)
            devices = [*pool["spec"]["devices"], claim_builders.device(dice.name("spare"))]
            store.patch(pool, {"spec": {"devices": devices}})
        elif len(nodes) < _MAX_NODES:
            self.add_node()

    def start(self, pod):
        """As its kubelet would."""
        now, job = self._clock(), labels(pod)["job"]
        running = started({"spec": {}}, pod["spec"]["nodeName"], now)
        self._store.patch_status(pod, running["status"])
        if limit := dig(pod, "spec", "activeDeadlineSeconds"):
            self._ends.setdefault(job, now + limit)

    def _end(self, called):
        del self._workloads[called]
        self._ends.pop(called, None)
        for each in [*self._pods_of(called), *self._shared.pop(called)]:
            self._store.delete(each)

    def _draws(self, feature, probability):
        return feature in self._features and self._dice.chance(probability)

    def _template(self, called, common, says):
        dice = self._dice
        gpus = dice.maybe(0.2, **{GPU: "1"})
        made = builders.pod(called, str(dice.choice([1, 1, 1, 2, 3])), extra=gpus, **common)
        if self._draws(Features.CLAIMS, 0.7):
            for wish in dice.some([self._give_volume, self._give_devices]):
                wish(made)
        return annotated(made, **says)

    def _give_volume(self, made):
        of_class = self._dice.choice([LOCAL, LOCAL, PROVISIONED])
        if self._dice.chance(0.2):
            self._share(made, claim_builders.volume_claim(name(made), of_class=of_class))
            made["spec"]["volumes"] = claim_builders.mounting(name(made))
        else:
            made["spec"]["volumes"] = [claim_builders.ephemeral("scratch", of_class=of_class)]

    def _give_devices(self, made):
        if self._dice.chance(0.25):
            request = claim_builders.request(of_class=self._dice.choice(["gpu", LINK]))
            self._share(made, claim_builders.resource_claim(name(made), request))
            made["spec"]["resourceClaims"] = claim_builders.claiming(name(made))
        else:
            template = self._dice.choice(["gpu-1", "gpu-1", "gpu-2", f"{LINK}-1"])
            made["spec"]["resourceClaims"] = [
                {"name": "own", "resourceClaimTemplateName": template}
            ]

    def _share(self, made, claim):
        claim["metadata"]["namespace"] = made["metadata"]["namespace"]
        self._shared[labels(made)["job"]].append(self._store.create(claim))

    def _hints(self):
        dice, nodes = self._dice, map(name, self._store.cluster.all("Node"))
        hints = [{"near_nodes": ",".join(dice.some(nodes))}]
        hints += [{"near_pods": f"job={job}"} for job in dice.one(self._workloads)]
        chosen = {hint: text for each in dice.some(hints) for hint, text in each.items()}
        return chosen | {"locality_wait": f"{LOCALITY_WAIT}s"}


def _equipment():
    build = claim_builders
    yield build.storage_class(LOCAL, build.NO_PROVISIONER)
    yield build.storage_class(PROVISIONED)
    yield build.device_class()
    yield build.device_class(LINK, f'device.driver == "{_LINK_DRIVER}"')
    yield build.resource_slice(LINK, None, 3, driver=_LINK_DRIVER)
    for namespace in NAMESPACES:
        for of_class, count in (("gpu", 1), ("gpu", 2), (LINK, 1)):
            request = build.request(of_class=of_class, count=count)
            yield build.claim_template(f"{of_class}-{count}", request, namespace=namespace)
