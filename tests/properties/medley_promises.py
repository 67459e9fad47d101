"""What Berth promises when features meet, judged on the server's objects."""

import json
from dataclasses import dataclass

from tests.builders import ZONE
from tests.generate.medley import LOCALITY_WAIT
from tests.properties.queue_promises import Scene, gang_of, may_preempt, together, without
from tests.reference import device_claims, supplies
from tests.reference.cluster import (
    annotations,
    is_terminating,
    key,
    labels,
    namespace,
    nominated_node,
    priority,
)
from tests.reference.supplies import Supplies

LEVELS = ("pods", "nodes", "rack", "anywhere")


@dataclass
class EquippedScene(Scene):
    """It also knows volumes, devices, zones and gangs of unlike members."""

    supplies: Supplies

    def has_room(self, node, newcomers, others):
        seats = [(pod, node) for pod in newcomers]
        return super().has_room(node, newcomers, others) and self.supplies.suffice(seats)

    def could_start(self, members, others):
        return not self.queues.exceeded(members, others) and self._seats([], members, others)

    def _seats(self, seats, left, others):
        if not left:
            return True
        pod, *rest = left
        is_confined = seats and "berth.dev/required-topology" in annotations(pod)
        return any(
            self._seats([*seats, (pod, node)], rest, others)
            for node in self.nodes
            if not is_confined or self.zone(node) == self.zone(seats[0][1])
            if self.has_room(node, [pod, *(mate for mate, at in seats if at == node)], others)
            if self.supplies.suffice([*seats, (pod, node)])
        )

    def zone(self, node):
        return labels(self.nodes[node])[ZONE]


def scene_of(queues, cluster, *, is_room_kept=False):
    placed = [pod for pod, _ in cluster.placed()]
    nodes = {key(node): node for node in cluster.all("Node")}
    node_of = {key(pod): pod["spec"]["nodeName"] for pod in placed}
    leaving = list(filter(is_terminating, placed))
    return EquippedScene(
        queues, nodes, placed, [], node_of, leaving, is_room_kept, Supplies(cluster)
    )


def check_has_its_claims(cluster, pod):
    for claim in supplies.claims_of(cluster, pod):
        is_near = supplies.home_of(cluster, claim) in (pod["spec"]["nodeName"], supplies.ANYWHERE)
        assert is_near, f"{key(pod)} is bound away from its claim {key(claim)}"


def check_holds_nothing(cluster, waiting):
    """A volume is never taken back, so `check_took_no_volume` has those."""
    for pod in waiting:
        assert not nominated_node(pod), f"{key(pod)} waits, but holds a nomination"
        for claim in device_claims.claims(cluster, pod):
            users = device_claims.consumers(claim)
            is_held = pod["metadata"]["uid"] in users or (
                device_claims.allocation(claim) and not users
            )
            assert not is_held, f"{key(pod)} waits, but holds a device"


def tied_claims(cluster):
    """The uids of the volume claims that have a volume or a node."""
    claims = cluster.all("PersistentVolumeClaim")
    return {each["metadata"]["uid"] for each in claims if supplies.home_of(cluster, each)}


def check_took_no_volume(cluster, tied_before):
    used = {
        claim["metadata"]["uid"]
        for pod, _ in cluster.placed()
        for claim in supplies.claims_of(cluster, pod)
    }
    assert tied_claims(cluster) <= tied_before | used, "a volume is taken by a pod that waits"


def check_gangs_are_whole(scene, gangs):
    for members in together(without(scene.placed, scene.leaving)):
        says = annotations(members[0])
        if gang_of(members[0]) in gangs:
            assert len(members) == int(says["berth.dev/gang-size"]), "part of a gang is bound"


def check_gangs_keep_their_zone(scene):
    for members in together(scene.placed):
        if "berth.dev/required-topology" in annotations(members[0]):
            zones = {scene.zone(scene.node_of[key(pod)]) for pod in members}
            assert len(zones) == 1, f"gang {gang_of(members[0])} is in several zones"


def check_evictions_are_needed(scene, seats, victims):
    """For a plan that is made while nothing is under way, and no room is kept or held."""
    preemptors, first = [pod for pod, _ in seats], key(seats[0][0])
    assert not scene.could_start(preemptors, scene.placed), f"{first} evicts, but fits as it is"
    assert scene.supplies.suffice(seats), f"{first} evicts, but lacks volumes or devices there"
    for spared in together(without(victims, scene.leaving)):
        left = without(scene.placed, without(victims, spared))
        fits = all(
            scene.has_room(node, [pod for pod, at in seats if at == node], left)
            for _, node in seats
        )
        assert not fits or scene.queues.exceeded(preemptors, left), f"{first} evicts too many"


def check_no_gang_could_evict(scene, waiting):
    """Among pods in no queue. The search for members that differ may miss."""
    for members in together(waiting):
        first, size = members[0], annotations(members[0]).get("berth.dev/gang-size")
        is_plain = len({json.dumps(each["spec"]) for each in members}) == 1
        if size == str(len(members)) and is_plain and may_preempt(first):
            staying = [each for each in scene.placed if priority(each) >= priority(first)]
            assert not scene.could_start(members, staying), f"{key(first)} could evict for its gang"


def levels_of(scene, pod):
    """For each node, an index into LEVELS."""
    says = annotations(pod)
    job = says.get("berth.dev/near-pods", "").removeprefix("job=")
    hosts = {
        scene.node_of[key(each)]
        for each in without(scene.placed, scene.leaving)
        if (labels(each)["job"], namespace(each)) == (job, namespace(pod))
    }
    named = set(says.get("berth.dev/near-nodes", "").split(",")) & scene.nodes.keys()
    zones = set(map(scene.zone, hosts | named))
    return {
        node: [node in hosts, node in named, scene.zone(node) in zones, True].index(True)
        for node in scene.nodes
    }


def check_is_nearest(scene, pod, node, shown, waited):
    """For a pod with a hint and no claim, about to be bound alone, and not where it evicted."""
    levels = levels_of(scene, pod)
    with_room = [levels[each] for each in scene.nodes if scene.has_room(each, [pod], scene.placed)]
    assert levels[node] == min(with_room), f"{key(pod)} passes over nearer room"
    assert shown == LEVELS[levels[node]], f"{key(pod)} shows a wrong level"
    nearer = {levels[each] for each in scene.nodes if scene.has_room(each, [pod], [])}
    due = LOCALITY_WAIT * sum(level < levels[node] for level in nearer)
    assert waited >= due - 0.01, f"{key(pod)} does not wait for nearer room"
