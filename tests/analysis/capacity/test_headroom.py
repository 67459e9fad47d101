import importlib
from collections import Counter

import pytest

from scheduler.analysis.capacity import headroom
from scheduler.analysis.capacity.subject import subject_of
from scheduler.analysis.workloads import workload_of_pod
from scheduler.analysis.world import World
from scheduler.model.errors import BerthError
from scheduler.model.snapshot import Manifest
from tests.analysis.capacity.worlds import Drawn
from tests.analysis.workloads.manifests import controller, snapshot_of
from tests.builders import anti_affinity, node, pod
from tests.claim_builders import (
    CSI,
    NO_PROVISIONER,
    bound_pair,
    claim_template,
    claiming,
    csi_node,
    device_class,
    mounting,
    resource_claim,
    resource_slice,
    storage_class,
    volume,
    volume_claim,
)
from tests.gang_builders import annotated
from tests.generate.dice import Dice
from tests.properties.seeds import seeds

counting = importlib.import_module("scheduler.analysis.capacity.headroom")

ZONE = "topology.kubernetes.io/zone"
NODES = node("a", "4", labels={ZONE: "east"}), node("b", "2", labels={ZONE: "west"})
SPREAD = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"}
SPREAD |= {"labelSelector": {"matchLabels": {"app": "web"}}}
DATA = {"metadata": {"name": "data"}, "spec": volume_claim("data")["spec"]}


def room_for(subject, *documents, most=None):
    """`subject` is a manifest, or a name in the cluster."""
    snapshot = snapshot_of(*NODES, *documents)
    words, manifests = (
        ([subject], None) if isinstance(subject, str) else ([], [Manifest("", subject)])
    )
    workload = subject_of(snapshot, words, manifests, "default").workload
    return headroom(World(snapshot), workload, most)


def limits(room):
    return [(each.reason, each.nodes, each.nodes_with_copies) for each in room.limits]


def test_what_runs_out_comes_before_what_never_fitted():
    cordoned = [node(name, unschedulable=True) for name in "cde"]
    room = room_for(controller(), *cordoned, pod("low", priority=-1, nodeName="a"), pod("waiting"))
    assert (room.copies, room.is_cut_short) == (5, False)
    assert (room.by_node, room.by_zone) == ({"a": 3, "b": 2}, {"east": 3, "west": 2})
    assert limits(room) == [("Insufficient cpu", 2, 2), ("node(s) were unschedulable", 3, 0)]
    assert room.caveats == ["No room is set aside for the 1 pod pending now."]


def test_the_room_of_a_nominated_pod_is_not_counted():
    nominee = pod("nominee", "4") | {"status": {"nominatedNodeName": "a"}}
    assert room_for(controller(), nominee).by_node == {"b": 2}


def test_copies_count_against_each_other():
    ported = pod("web", "1m")
    ported["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    assert room_for(ported).copies == 2
    assert room_for(controller(pods={"affinity": anti_affinity({"app": "web"})})).copies == 2
    spread = controller(pods={"topologySpreadConstraints": [SPREAD]})
    assert room_for(spread).by_zone == {"east": 3, "west": 2}


def test_a_placed_pods_copies_go_anywhere_and_count_it():
    placed = pod("web", labels={"app": "web"}, nodeName="a", affinity=anti_affinity({"app": "web"}))
    assert room_for("web", placed).by_node == {"b": 1}
    assert room_for("web", pod("web", nodeName="a")).by_node == {"a": 3, "b": 2}


@pytest.mark.parametrize("waits", [True, False])
def test_volumes_run_out(waits):
    disks = [volume(f"disk-{index}", on=on) for index, on in enumerate("aabbb")]
    local = storage_class(provisioner=NO_PROVISIONER, waits=waits)
    room = room_for(controller("StatefulSet", volumeClaimTemplates=[DATA]), local, *disks)
    assert room.by_node == {"a": 2, "b": 2}
    assert ("node(s) didn't find available persistent volumes to bind", 1, 1) in limits(room)
    assert len(room.caveats) == (not waits)


def test_attachments_run_out():
    stateful = controller("StatefulSet", volumeClaimTemplates=[DATA])
    assert room_for(stateful, storage_class(), csi_node("a", {CSI: 1})).by_node == {"b": 2, "a": 1}


def test_a_claim_that_only_one_node_can_mount_is_pointed_out():
    room = room_for(controller(pods={"volumes": mounting("data")}), *bound_pair("data"))
    assert (room.copies, "ReadWriteOnce" in room.caveats[0]) == (6, True)


def test_devices_run_out_unless_they_are_shared():
    gpus = device_class(), resource_slice("a", "a", 3), claim_template("gpu"), resource_claim("one")
    own = [{"name": "gpu", "resourceClaimTemplateName": "gpu"}]
    assert room_for(controller(pods={"resourceClaims": own}), *gpus).by_node == {"a": 3}
    assert room_for(controller(pods={"resourceClaims": claiming("one")}), *gpus).by_node == {"a": 4}


def test_a_pod_that_is_held_gives_that_reason():
    room = room_for(controller(pods={"volumes": mounting("absent")}))
    assert (room.copies, limits(room)) == (0, [('persistentvolumeclaim "absent" not found', 2, 0)])


def test_the_count_says_when_it_was_cut_short(monkeypatch):
    spread = controller(pods={"topologySpreadConstraints": [SPREAD]})
    monkeypatch.setattr(counting, "MAX_DECIDED", 3)
    rooms = [room_for(controller(), most=most) for most in (5, 6, None)]
    rooms += [room_for(spread, most=most) for most in (None, 4, 5)]
    assert [(each.copies, each.is_cut_short) for each in rooms] == [
        *((5, True), (6, False), (6, False)),
        *((3, True), (4, True), (5, False)),
    ]


def test_of_several_manifests_one_must_be_named():
    bodies = controller(), controller("Job", "batch"), controller("DaemonSet", "agent")
    manifests = [Manifest("", each) for each in bodies]
    with pytest.raises(BerthError, match=r"name one of them: deployment/web, job/batch$"):
        subject_of(snapshot_of(), [], manifests, "default")
    assert subject_of(snapshot_of(), ["batch"], manifests, "default").workload.kind == "Job"
    with pytest.raises(BerthError, match="one pod on each node"):
        room_for(bodies[2])


@pytest.mark.parametrize("seed", seeds(6))
def test_filling_in_rounds_ends_as_deciding_one_by_one_does(seed, monkeypatch):
    drawn, ways, fill = Drawn(Dice(seed)), Counter(), counting.fill

    def noted(*arguments):
        ways["rounds"] += 1
        return fill(*arguments)

    def count(document):
        world = drawn.world()
        return headroom(world, workload_of_pod(document, world.snapshot))

    rules = {}, {"affinity": anti_affinity({"app": "web"})}, {"topologySpreadConstraints": [SPREAD]}
    plain = [
        pod("plain", "300m", labels={"app": app}, tolerations=[{"operator": "Exists"}], **rule)
        for rule in rules
        for app in ("web", "other")
    ]
    for document in [*plain, *(drawn.history.next_pod() for _ in range(15))]:
        with monkeypatch.context() as patch:
            patch.setattr(counting, "fill", noted)
            before, fast = ways["rounds"], count(document)
            patch.setattr(counting, "is_order_free", lambda *_: False)
            if ways["rounds"] > before:
                assert fast == count(document)
    assert ways["rounds"]


def test_copies_of_a_member_count_as_single_pods_in_any_domain():
    web = controller()
    annotated(web["spec"]["template"], gang_size=4, required_topology=ZONE)
    room = room_for(web)
    assert room.by_zone == {"east": 4, "west": 2}
    assert "counted as single pods" in room.caveats[0]
