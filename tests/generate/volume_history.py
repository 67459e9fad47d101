"""The storage of a cluster: fills it, keeps changing it, and gives pods volumes."""

from tests import claim_builders as build
from tests.generate import objects, volumes
from tests.generate.edits import relabel, replace
from tests.reference import volume_claims
from tests.reference.cluster import dig, is_terminating, name, namespace

# Few, and the same in each namespace, so that pods share claims and missing ones turn up.
CLAIM_NAMES = tuple(f"data-{index}" for index in range(14))
KEEP = {"finalizers": ["example.com/keep"]}


class VolumeHistory:
    """With `only_bound` it draws nothing that would wait for a controller."""

    def __init__(self, dice, store, node_names, *, only_bound):
        self.dice, self.store, self.cluster = dice, store, store.cluster
        self._node_names, self._only_bound = node_names, only_bound

    def begin(self):
        for class_name in volumes.PROVISIONERS:
            self.store.create(volumes.storage_class(self.dice, class_name))
        self.store.create(build.csi_driver(volumes.SCARCE_DRIVER))
        for node_name in self._node_names:
            if self.dice.chance(0.85):
                self.store.create(volumes.csi_node(self.dice, node_name))
        for step in [self.add_volume] * 8 + [self.add_capacity] * 3 + [self.add_claim] * 14:
            step()
        for step in [self.add_attachment, self.change_claim] * 3:
            step()

    def change(self):
        weights = {
            self.add_volume: 4,
            self.add_claim: 4,
            self.promise_volume: 1,
            self.change_volume: 2,
            self.change_claim: 2,
            self.change_class: 1,
            self.change_csi_node: 2,
            self.change_driver: 0.7,
            self.add_capacity: 1,
            self.add_attachment: 1.5,
            self.delete: 5,
        }
        self.dice.choices(list(weights), list(weights.values()))[0]()

    def volumes_for(self, pod, *, placed=False):
        """A pod's `volumes`. `owned_claims.create` gives meaning to some of the names."""
        dice, made = self.dice, []
        if dice.chance(0.3):
            made += [{"name": f"disk-{i}", **volumes.disk(dice)} for i in range(dice.randint(1, 3))]
        if dice.chance(0.15) and not self._only_bound:
            flawed = [] if placed else ["absent", "foreign"]
            called = dice.choice([*["scratch"] * 8, *flawed])
            made.append(build.ephemeral(called, of_class=volumes.class_name(dice)))
        if not made or dice.chance(0.3):
            made += build.mounting(*self._claim_names(namespace(pod), dice.choice([1, 1, 1, 2, 3])))
        dice.shuffle(made)
        return made

    def add_volume(self):
        made = volumes.volume(
            self.dice, self._node_names, self.dice.choice(["local"] * 4 + ["zonal"])
        )
        self.store.create(made)
        if self.dice.chance(0.25):
            self.store.create(
                made | {"metadata": made["metadata"] | {"name": f"{name(made)}-twin"}}
            )

    def add_claim(self):
        dice = self.dice
        of_class = volumes.class_name(dice)
        made = volumes.claim(dice, dice.choice(CLAIM_NAMES), objects.namespace_name(dice), of_class)
        if self._only_bound or dice.chance(0.5):
            self._add_bound(made)
            return
        if dice.chance(0.1):
            made["metadata"]["annotations"][build.SELECTED_NODE] = dice.choice(self._node_names)
        for volume in dice.one(self._free_volumes()) if dice.chance(0.2) else ():
            made["spec"]["resources"] = {"requests": volume["spec"]["capacity"]}
        replace(self.store, made)

    def promise_volume(self):
        """To a claim that has no such promise yet: of two, kube-scheduler takes either."""
        promised = [dig(each, "spec", "claimRef", "name") for each in self._all("PersistentVolume")]
        claims = [each for each in self._all("PersistentVolumeClaim") if name(each) not in promised]
        for claim in self.dice.one(claims):
            uid = self.dice.choice([None, claim["metadata"]["uid"], "of-an-earlier-claim"])
            reference = {"namespace": namespace(claim), "name": name(claim), "uid": uid}
            for volume in self.dice.one(self._free_volumes()):
                self.store.patch(volume, {"spec": {"claimRef": reference}})

    def change_volume(self):
        dice = self.dice
        for volume in dice.one([v for v in self._all("PersistentVolume") if "csi" in v["spec"]]):
            if name(volume).endswith("-twin") or self._find_twin(volume):
                self.store.patch_status(volume, {"phase": dice.choice(["Available", "Released"])})
            elif dice.chance(0.8):
                relabel(self.store, volume, volumes.volume_labels(dice))
            else:
                self._terminate(volume)

    def change_claim(self):
        dice = self.dice
        for claim in dice.one(self._all("PersistentVolumeClaim")):
            if dice.chance(0.3):
                self._terminate(claim)
            elif volume_claims.is_bound(claim):
                self.store.patch_status(claim, {"phase": dice.choice(["Lost", "Bound"])})
            else:
                selected = {build.SELECTED_NODE: dice.choice([None, dice.choice(self._node_names)])}
                self.store.patch(claim, {"metadata": {"annotations": selected}})

    def change_class(self):
        class_name = self.dice.choice(list(volumes.PROVISIONERS))
        replace(self.store, volumes.storage_class(self.dice, class_name))

    def change_csi_node(self):
        replace(self.store, volumes.csi_node(self.dice, self.dice.choice(self._node_names)))

    def change_driver(self):
        driver, chance = self.dice.choice([(build.CSI, 0.3), (volumes.SCARCE_DRIVER, 0.8)])
        replace(self.store, build.csi_driver(driver, reports_capacity=self.dice.chance(chance)))

    def add_capacity(self):
        self.store.create(volumes.capacity(self.dice))

    def add_attachment(self):
        dice = self.dice
        for volume in dice.one(self._all("PersistentVolume")):
            driver = dig(volume, "spec", "csi", "driver", default=volumes.EBS_DRIVER)
            where = dice.name("attachment"), dice.choice(self._node_names), name(volume), driver
            self.store.create(build.volume_attachment(*where))

    def delete(self):
        kinds = ["PersistentVolume"] * 4 + ["PersistentVolumeClaim", "VolumeAttachment"] * 2
        kind = self.dice.choice([*kinds, "CSIStorageCapacity", "CSINode"])
        for obj in self.dice.one(self._all(kind)):
            self.store.delete(obj)

    def _add_bound(self, claim):
        dice = self.dice
        volume = volumes.volume(dice, self._node_names, volume_claims.class_name(claim))
        volume["spec"]["claimRef"] = {"namespace": namespace(claim), "name": name(claim)}
        volume["spec"]["claimRef"]["uid"] = "bound-already"
        claim["spec"]["volumeName"] = name(volume)
        if dice.chance(0.35):
            claim["spec"]["accessModes"] = ["ReadWriteOncePod"]
        if dice.chance(0.97):
            claim["metadata"]["annotations"][build.BIND_COMPLETED] = "yes"
        if dice.chance(0.96):
            self.store.create(volume | {"status": {"phase": "Bound"}})
        phase = "Lost" if dice.chance(0.06) else "Bound"
        replace(self.store, claim | {"status": {"phase": phase}})

    def _claim_names(self, in_namespace, count):
        claims = self._all("PersistentVolumeClaim")
        there = [name(c) for c in claims if namespace(c) == in_namespace and name(c) in CLAIM_NAMES]
        sound = [name(c) for c in claims if name(c) in there and self._is_sound(c, in_namespace)]
        among = self.dice.choices([sound, there, CLAIM_NAMES], [75, 21, 4])[0]
        return self.dice.some(among, count, count)

    def _is_sound(self, claim, in_namespace):
        """A flaw lasts, and hides all else about the pods that meet it."""
        if namespace(claim) != in_namespace or is_terminating(claim):
            return False
        return claim["status"]["phase"] == "Bound" or volume_claims.is_delayed(self.cluster, claim)

    def _terminate(self, obj):
        if not is_terminating(obj):
            self.store.terminate(self.store.patch(obj, {"metadata": KEEP}))

    def _find_twin(self, volume):
        """Twins must stay alike, or the choice between them could decide where a pod fits."""
        return self.cluster.get("PersistentVolume", f"{name(volume)}-twin")

    def _free_volumes(self):
        return [each for each in self._all("PersistentVolume") if "claimRef" not in each["spec"]]

    def _all(self, kind):
        return self.cluster.all(kind)
