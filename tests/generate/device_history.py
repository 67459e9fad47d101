"""The devices of a cluster: publishes them, keeps changing them, and gives pods claims."""

from tests import claim_builders as build
from tests.generate import devices, objects
from tests.generate.edits import replace
from tests.reference import allocator, device_claims
from tests.reference.cluster import is_terminating, name, namespace

SHARED_POOLS = ("fabric-a", "fabric-b")
MAX_CLAIMS = 14
STRANGER = {"metadata": {"name": "stranger", "uid": "of-a-stranger"}}


class DeviceHistory:
    """With `settled`, no claim can be released and none comes from a template. `for_upstream`
    gives no pod a missing or terminating claim, for which kube-scheduler makes no attempt.
    """

    def __init__(self, dice, store, node_names, *, settled, for_upstream):
        self.dice, self.store, self.cluster = dice, store, store.cluster
        self._node_names, self._settled, self._for_upstream = node_names, settled, for_upstream
        self._generation = 0

    def begin(self):
        dice = self.dice
        for class_name in devices.CLASSES:
            self.store.create(devices.device_class(dice, class_name))
        for pool in [*self._node_names, *SHARED_POOLS]:
            if dice.chance(0.75):
                self._publish(pool)
        for step in [self.add_claim] * 6 + [self.add_allocated_claim] * 4:
            step()

    def change(self):
        weights = {
            self.add_claim: 5,
            self.add_allocated_claim: 3,
            self.change_claim: 2,
            self.delete_claim: 2,
            self.republish: 3,
            self.change_slice: 1,
            self.delete_slice: 1,
            self.change_class: 1,
        }
        self.dice.choices(list(weights), list(weights.values()))[0]()

    def claims_for(self, pod):
        """A pod's `resourceClaims`."""
        dice, claims = self.dice, self.cluster.all("ResourceClaim")
        there = [
            name(claim)
            for claim in claims
            if namespace(claim) == namespace(pod)
            and "ownerReferences" not in claim["metadata"]
            and not (self._for_upstream and is_terminating(claim))
        ]
        if not self._for_upstream and dice.chance(0.04):
            there = ["missing"]
        if self._settled or dice.chance(0.65):
            return build.claiming(*dice.some(there, 1, dice.choice([1, 2])))
        template = self._claim("template", namespace(pod))
        template |= {"kind": "ResourceClaimTemplate", "spec": {"spec": template["spec"]}}
        own = {"name": "own", "resourceClaimTemplateName": name(self.store.create(template))}
        return [own, *build.claiming(*dice.some(there, 0, 1))]

    def add_claim(self):
        dice = self.dice
        if len(self.cluster.all("ResourceClaim")) >= MAX_CLAIMS:
            self.delete_claim()
        self.store.create(self._claim("claim", objects.namespace_name(dice)))

    def add_allocated_claim(self):
        dice, held = self.dice, allocator.held_devices(self.cluster)
        for spec in (each["spec"] for each in dice.one(self.cluster.all("ResourceSlice"))):
            driver, pool = spec["driver"], spec["pool"]["name"]
            free = [d["name"] for d in spec["devices"] if (driver, pool, d["name"]) not in held]
            if not (taken := dice.some(free)):
                return
            admin = dice.maybe(0.15, adminAccess=True)
            asked = build.request(of_class="any", count=len(taken), **admin)
            made = build.resource_claim(
                dice.name("claim"), asked, namespace=objects.namespace_name(dice)
            )
            users = [STRANGER] if self._settled or dice.chance(0.4) else []
            made = build.allocated(
                made, pool, *taken, on=spec.get("nodeName"), reserved_for=users, driver=driver
            )
            allocation = made["status"]["allocation"]
            allocation |= {field: spec[field] for field in ["nodeSelector"] if field in spec}
            for result in allocation["devices"]["results"]:
                result.update(admin)
            self.store.create(made)

    def change_claim(self):
        """As the claim controller would once its pods have gone, or as a user who deletes it."""
        dice, claims = self.dice, self.cluster.all("ResourceClaim")
        for claim in dice.one([each for each in claims if device_claims.allocation(each)]):
            if dice.chance(0.15):
                self.store.terminate(claim)
            else:
                freed = dice.maybe(0.5, allocation=None)
                self.store.patch_status(claim, {"reservedFor": None, **freed})

    def delete_claim(self):
        for claim in self.dice.one(self.cluster.all("ResourceClaim")):
            self.store.delete(claim)

    def republish(self):
        """One slice of the old generation may linger."""
        pool = self.dice.choice([*self._node_names, *SHARED_POOLS])
        old = [s for s in self.cluster.all("ResourceSlice") if s["spec"]["pool"]["name"] == pool]
        self._publish(pool)
        for each in old[self.dice.chance(0.4) :]:
            self.store.delete(each)

    def change_slice(self):
        local = [each for each in self.cluster.all("ResourceSlice") if "nodeName" in each["spec"]]
        for each in self.dice.one(local):
            prefix = each["spec"]["devices"][0]["name"].partition("-")[0]
            self.store.patch(each, {"spec": {"devices": devices.gpus(self.dice, prefix)}})

    def delete_slice(self):
        for each in self.dice.one(self.cluster.all("ResourceSlice")):
            self.store.delete(each)

    def change_class(self):
        made = devices.device_class(self.dice, self.dice.choice(devices.CLASSES))
        if (old := self.cluster.get("DeviceClass", name(made))) and self.dice.chance(0.6):
            self.store.patch(old, {"spec": made["spec"]})
        elif old and name(old) != "gpu" and self.dice.chance(0.3):
            self.store.delete(old)
        else:
            replace(self.store, made)

    def _claim(self, prefix, in_namespace):
        called = self.dice.name(prefix)
        return devices.claim(self.dice, called, in_namespace, for_upstream=self._for_upstream)

    def _publish(self, pool):
        self._generation += 1
        if pool in SHARED_POOLS:
            self.store.create(devices.shared_slice(self.dice, pool, self._generation))
        else:
            for each in devices.local_slices(self.dice, pool, self._generation):
                self.store.create(each)
