"""Finds devices for claims on one node, by trying every way in turn."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain, permutations, product

from tests.reference import matching
from tests.reference.cluster import dig, name
from tests.reference.device_selectors import MEANINGS, Device


class AllocationError(Exception):
    """Not a lack of devices: the whole attempt ends."""


@dataclass(frozen=True)
class Pick:
    claim: dict
    request: str
    device: Device
    is_admin: bool


def alternatives(request):
    """{the name in an allocation: what is asked for}"""
    if "exactly" in request:
        return {request["name"]: request["exactly"]}
    return {f"{request['name']}/{each['name']}": each for each in request["firstAvailable"]}


def requests_of(claim):
    return dig(claim, "spec", "devices", "requests", default=[])


def held_devices(cluster):
    """(driver, pool, name) for each time that a claim holds a device."""
    return [
        (result["driver"], result["pool"], result["device"])
        for claim in cluster.all("ResourceClaim")
        for result in dig(claim, "status", "allocation", "devices", "results", default=[])
        if not result.get("adminAccess")
    ]


def allocations(cluster, claims, node):
    """The picks, or None, for each order of pools and slices: kube-scheduler's order is random."""
    pools = _pools(cluster, node)
    for order in permutations(pools):
        for slices in product(*map(permutations, order)):
            devices = [
                Device(spec["driver"], spec["pool"]["name"], listed, spec)
                for spec in chain(*slices)
                for listed in spec.get("devices", [])
            ]
            yield _Search(cluster, pools, devices).first(claims)


def _pools(cluster, node):
    """Lists of the specs of slices."""
    pools = defaultdict(list)
    for spec in (each["spec"] for each in cluster.all("ResourceSlice")):
        selector = spec.get("nodeSelector")
        is_local = spec.get("nodeName") == name(node)
        if is_local or spec.get("allNodes") or (selector and matching.selects_node(selector, node)):
            pools[spec["driver"], spec["pool"]["name"]].append(spec)

    def newest(specs):
        generation = max(spec["pool"]["generation"] for spec in specs)
        return [spec for spec in specs if spec["pool"]["generation"] == generation]

    return list(map(newest, pools.values()))


class _Search:
    def __init__(self, cluster, pools, devices):
        self._cluster, self._pools, self._devices = cluster, pools, devices
        self._held = set(held_devices(cluster))

    def first(self, claims):
        requests = [(claim, request) for claim in claims for request in requests_of(claim)]
        for _, request in requests:
            for asked in alternatives(request).values():
                if asked["allocationMode"] == "All":
                    self._all(asked)  # its errors come before any search
        return next(self._fill([], requests), None)

    def _fill(self, picks, requests):
        if not requests:
            yield picks
            return
        (claim, request), *rest = requests
        for called, asked in alternatives(request).items():
            options = [
                Pick(claim, called, d, asked.get("adminAccess", False)) for d in self._devices
            ]
            if asked["allocationMode"] == "All":
                ways = self._take_all(picks, options, asked)
            else:
                ways = self._take(picks, options, asked, asked["count"])
            for more in ways:
                yield from self._fill(more, rest)

    def _take(self, picks, options, asked, count):
        if count == 0:
            yield picks
            return
        for index, pick in enumerate(options):
            if self._is_free(pick, picks) and self._selects(asked, pick.device):
                more = [*picks, pick]
                if _meets_constraints(pick.claim, more):
                    yield from self._take(more, options[index + 1 :], asked, count - 1)

    def _take_all(self, picks, options, asked):
        wanted = self._all(asked)
        for pick in (each for each in options if each.device in wanted):
            if not self._is_free(pick, picks):
                return
            picks = [*picks, pick]
            if not _meets_constraints(pick.claim, picks):
                raise AllocationError("all devices are wanted, but they do not match")
        if wanted:
            yield picks

    def _all(self, asked):
        if any(len(specs) != specs[0]["pool"]["resourceSliceCount"] for specs in self._pools):
            raise AllocationError("all devices are wanted, but a pool is incomplete")
        return [device for device in self._devices if self._selects(asked, device)]

    def _is_free(self, pick, picks):
        rivals = [each for each in picks if each.device is pick.device]
        if pick.is_admin:
            return all(each.claim is not pick.claim for each in rivals)
        return not rivals and pick.device.identity not in self._held

    def _selects(self, asked, device):
        of_class = self._cluster.get("DeviceClass", asked["deviceClassName"])["spec"]
        selectors = of_class.get("selectors", []) + asked.get("selectors", [])
        try:
            return all(MEANINGS[each["cel"]["expression"]](device) for each in selectors)
        except LookupError as error:
            raise AllocationError("a selector failed") from error


def _meets_constraints(claim, picks):
    for constraint in dig(claim, "spec", "devices", "constraints", default=[]):
        named = constraint.get("requests")
        values = [
            pick.device.typed(constraint["matchAttribute"])
            for pick in picks
            if pick.claim is claim
            and (not named or pick.request in named or pick.request.partition("/")[0] in named)
        ]
        if any(value is None or value != values[0] for value in values):
            return False
    return True
