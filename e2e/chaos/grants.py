"""Judges who was given which volume and device. It shares no code with any scheduler."""

GIVEN_TWICE, UNPREPARED = "volume or device given twice", "pod without its volume or device"
HOARDED = "device held by a pod that waits"
VOLUMES, VOLUME_CLAIMS = "persistentvolumes", "persistentvolumeclaims"
DEVICE_CLAIMS = "resourceclaims"


def _node_of(thing):
    return thing.rpartition("-")[0]


class Grants:
    """The state after a history of changes, each a resource, a name and an object or None."""

    def __init__(self, changes):
        self.faults = []
        self._owners = {}  # of each volume
        self._volumes = {}  # of each bound claim
        self._pools = {}  # of each allocated claim; a pool has one device
        self._served = {"volumes": set(), "resourceClaims": set()}
        self._reserved, self._members, self._pods = set(), set(), {}
        for resource, name, stored in changes:
            if resource == VOLUMES:
                self._see_volume(name, stored)
            elif resource == VOLUME_CLAIMS:
                self._give(self._volumes, name, stored and stored["spec"].get("volumeName"))
            elif resource == DEVICE_CLAIMS:
                self._see_device_claim(name, stored)
            elif resource == "pods":
                self._pods[name] = stored
            self._check_pod(name)

    def served(self):
        """How many bound pods had a volume, how many a device, and how many were in a gang too."""
        counts = {what: len(names) for what, names in self._served.items()}
        return counts | {"members with claims": len(self._members)}

    def hoarded(self):
        """What may not be so at rest."""
        holders = ((name, self._pods.get(name)) for name in self._pools)
        return [(HOARDED, name) for name, pod in holders if pod and "nodeName" not in pod["spec"]]

    def allows(self, pod_name, node, beside=()):
        """Whether a waiting pod could have what it claims on this node, `beside` such others."""
        spec, thing = self._pods[pod_name]["spec"], f"{node}-0"
        wanted = self._served.keys() & spec.keys()
        if any(wanted & self._pods[other]["spec"].keys() for other in beside):
            return False
        is_free = self._owners.get(thing) is None and pod_name not in self._volumes
        has_volume = is_free or self._volumes.get(pod_name) == thing
        has_device = all(p != thing or claim == pod_name for claim, p in self._pools.items())
        return (has_volume or "volumes" not in spec) and (
            has_device or "resourceClaims" not in spec
        )

    def _see_volume(self, name, stored):
        owner = stored["spec"].get("claimRef", {}).get("name")
        if owner and self._owners.get(name) not in (None, owner):
            self.faults.append((GIVEN_TWICE, f"{name} to {self._owners[name]} and {owner}"))
        self._owners[name] = owner

    def _see_device_claim(self, name, stored):
        status = stored.get("status", {}) if stored else {}
        results = status.get("allocation", {}).get("devices", {}).get("results", [])
        self._give(self._pools, name, results[0]["pool"] if results else None)
        self._reserved.discard(name)
        self._reserved.update(each["name"] for each in status.get("reservedFor", []))

    def _give(self, given, claim, thing):
        if given.pop(claim, None) != thing and thing in given.values():
            self.faults.append((GIVEN_TWICE, f"{thing} to {claim} too"))
        if thing:
            given[claim] = thing

    def _check_pod(self, name):
        spec = (self._pods.get(name) or {}).get("spec", {})
        if not (node := spec.get("nodeName")):
            return
        for what in self._served.keys() & spec.keys():
            self._served[what].add(name)
            if "berth.dev/gang" in self._pods[name]["metadata"].get("annotations", {}):
                self._members.add(name)
        if "volumes" in spec and _node_of(self._volumes.get(name, "")) != node:
            self.faults.append((UNPREPARED, f"{name} on {node}: volume"))
        pool = self._pools.get(name, "") if name in self._reserved else ""
        if "resourceClaims" in spec and _node_of(pool) != node:
            self.faults.append((UNPREPARED, f"{name} on {node}: device"))
