"""Volumes, from the decision to the bind. The filters are also held against the reference."""

import pytest

from scheduler.engine.actions import Bind, Evict, Patch, Report
from scheduler.plugins.volumes.binding import MAX_UNBOUND_CLAIMS
from tests.builders import HOSTNAME, ZONE, configuration, node, pod
from tests.claim_builders import (
    CSI,
    NO_PROVISIONER,
    SELECTED_NODE,
    bound_pair,
    claiming,
    csi_driver,
    csi_node,
    device_class,
    ephemeral,
    mounting,
    nodes_with,
    owned_by,
    resource_claim,
    resource_slice,
    storage_capacity,
    storage_class,
    volume,
    volume_attachment,
    volume_claim,
)
from tests.support.objects import running
from tests.support.rig import Rig
from tests.support.volumes import complete_bindings, owners, provision, stored

STATIC = storage_class(provisioner=NO_PROVISIONER)


def user_of(*claims, cpu="1", **fields):
    return pod(claims[0], cpu, volumes=mounting(*claims), **fields)


def with_claim(name, size="1Gi", **fields):
    return volume_claim(name, size), user_of(name, **fields)


def selected_node(rig, claim):
    return stored(rig, "PersistentVolumeClaim", claim)["metadata"]["annotations"].get(SELECTED_NODE)


def test_a_pod_is_bound_only_once_the_smallest_fitting_volume_is():
    sizes = [volume(f"of-{n}", f"{n}Gi", on="b") for n in (9, 1, 3)]
    rig = Rig(node("a"), node("b"), STATIC, *sizes, *with_claim("db", "2Gi"))
    assert (owners(rig), rig.node_of("db")) == ({"of-3": "db"}, None)
    complete_bindings(rig)
    assert rig.node_of("db") == "b"
    assert rig.sent(Report) == []


def test_two_pods_never_get_one_volume_though_no_write_has_landed():
    rig = Rig(node("a"), STATIC, volume("only", on="a"))
    rig.stalls = lambda write: isinstance(write, Patch)
    rig.add(*with_claim("first"), *with_claim("second"))
    assert len(rig.sent(Patch)) == 1
    assert "didn't find available persistent volumes" in rig.message_of("second")
    rig.add(volume("another", on="a"))
    assert [each.key for each in rig.sent(Patch)] == ["only", "another"]


def test_each_claim_of_a_pod_needs_a_volume_of_its_own_on_one_node():
    everywhere = volume("shared", "5Gi", on=nodes_with(HOSTNAME, "a", "b"))
    claims = volume_claim("logs"), volume_claim("data", "4Gi")
    rig = Rig(node("a"), node("b"), STATIC, everywhere, volume("local", on="b"), *claims)
    rig.add(user_of("data", "logs"))
    assert owners(rig) == {"shared": "data", "local": "logs"}


def test_pods_that_share_an_unbound_claim_share_its_volume_and_node():
    rig = Rig(node("a"), node("b"), STATIC, volume("on-a", on="a"), volume("on-b", on="b"))
    rig.add(volume_claim("data"), *(pod(n, volumes=mounting("data")) for n in ("one", "two")))
    complete_bindings(rig)
    assert len(rig.sent(Patch)) == 1
    assert rig.node_of("one") == rig.node_of("two") == next(iter(owners(rig)))[-1]


def test_waiting_for_provisioners_holds_up_no_other_pod():
    rig = Rig(node("a", cpu="20"), storage_class(), window=2)
    rig.add(*(each for n in range(10) for each in with_claim(f"db-{n}")), pod("web"))
    assert rig.names(Bind) == ["web"]
    provision(rig, "db-7", on="a")
    assert rig.names(Bind) == ["web", "db-7"]


def test_a_provisioner_that_never_answers_costs_the_room_only_until_the_timeout():
    args = [{"name": "VolumeBinding", "args": {"bindTimeoutSeconds": 30}}]
    config = configuration(profiles=[{"schedulerName": "berth", "pluginConfig": args}])
    rig = Rig(node("a", cpu="1"), storage_class(), *with_claim("db"), pod("web"), config=config)
    rig.wait(29)
    assert (selected_node(rig, "db"), rig.node_of("web")) == ("a", None)
    rig.wait(1.5)
    assert rig.node_of("web") == "a"
    assert rig.message_of("db") == (
        'running PreBind plugin "VolumeBinding": waited 30 s in vain for the provisioner of the '
        'class "standard" to serve the claim "db"'
    )


def test_a_claim_that_the_provisioner_gives_back_is_tried_on_another_node():
    rig = Rig(node("a"), storage_class(), *with_claim("db"))
    rig.add(node("b"))
    rig.patch(node("a"), spec={"unschedulable": True})
    rig.patch(volume_claim("db"), metadata={"annotations": {SELECTED_NODE: None}})
    assert 'the provisioner gave up on the claim "db" on node a' in rig.message_of("db")
    rig.wait(1)
    assert selected_node(rig, "db") == "b"


@pytest.mark.parametrize(
    ("made_on", "meanwhile", "cause"),
    [
        ("b", lambda rig: None, "didn't match PersistentVolume's node affinity"),
        ("a", lambda rig: rig.patch(node("a"), spec={"unschedulable": True}), "unschedulable"),
        ("a", lambda rig: rig.add(running("squatter", "a", "4")), "Insufficient cpu"),
        ("a", lambda rig: rig.delete(node("a")), "no nodes available"),
    ],
)
def test_the_filters_run_again_before_the_bind(made_on, meanwhile, cause):
    rig = Rig(node("a"), storage_class(), *with_claim("db"))
    meanwhile(rig)
    provision(rig, "db", on=made_on)
    assert rig.sent(Bind) == []
    assert cause in rig.message_of("db")


def test_a_claim_that_is_deleted_during_the_wait_frees_the_room():
    rig = Rig(node("a", cpu="1"), storage_class(), *with_claim("db"), pod("web"))
    rig.delete(volume_claim("db"))
    assert 'the claim "db" was deleted' in rig.message_of("db")
    assert rig.node_of("web") == "a"


def test_a_lower_pod_that_waits_for_its_volume_gives_way_without_being_deleted():
    rig = Rig(node("a", cpu="1"), storage_class(), *with_claim("db"))
    rig.add(pod("urgent", priority=9))
    assert (rig.node_of("urgent"), rig.sent(Evict)) == ("a", [])
    assert "Insufficient cpu" in rig.message_of("db")


@pytest.mark.parametrize(("of_waiting", "evicted"), [(0, []), (1, ["old"])])
def test_a_waiting_pod_gives_way_before_running_ones_that_are_as_important(of_waiting, evicted):
    rig = Rig(node("a", cpu="2"), node("b", cpu="2"), storage_class(), running("old", "a", "2"))
    for name in ("one", "two"):
        rig.add(*with_claim(name, priority=of_waiting))
    rig.add(pod("urgent", "2", priority=9))
    assert rig.names(Evict) == evicted
    assert rig.node_of("urgent") == (None if evicted else "b")


def test_a_restarted_berth_takes_up_a_half_made_binding():
    rig = Rig(node("a"), node("b"), STATIC, volume("on-a", on="a"), volume("on-b", on="b"))
    rig.add(*with_claim("db"))
    rig.restart()
    rig.settle()
    complete_bindings(rig)
    assert (len(rig.sent(Patch)), rig.node_of("db")) == (1, next(iter(owners(rig)))[-1])


def test_only_the_user_of_a_read_write_once_pod_claim_is_evicted_for_it():
    others = [running(f"on-{n}", n, priority=-5) for n in "ab"]
    rig = Rig(node("a"), node("b"), *bound_pair("data", modes=["ReadWriteOncePod"]), *others)
    rig.add(running("old", "b", volumes=mounting("data")), user_of("data", priority=9))
    assert (rig.names(Evict), rig.node_of("data")) == (["old"], None)
    rig.finish_terminating()
    assert rig.node_of("data") == "b"


def test_a_volume_counts_against_the_limit_until_it_is_detached():
    old, attachment = (
        running("old", "a", volumes=mounting("old")),
        volume_attachment("x", "a", "old"),
    )
    rig = Rig(node("a"), csi_node("a", {CSI: 1}), *bound_pair("old"), *bound_pair("new"))
    rig.add(old, attachment, user_of("new"))
    rig.delete(old)
    assert "exceed max volume count" in rig.message_of("new")
    rig.delete(attachment)
    assert rig.node_of("new") == "a"


def test_more_capacity_wakes_a_pod():
    capacity = storage_capacity("east", "1Gi", {ZONE: "east"})
    rig = Rig(node("a", labels={ZONE: "east"}), node("b"), storage_class(), csi_driver(), capacity)
    rig.add(*with_claim("db", "2Gi"))
    assert "2 node(s) did not have enough free storage" in rig.message_of("db")
    rig.patch(capacity, capacity="2Gi")
    assert selected_node(rig, "db") == "a"


def test_an_ephemeral_claim_must_be_the_pods_own():
    rig = Rig(node("a"), storage_class(), pod("job", volumes=[ephemeral("tmp")]))
    assert "waiting for ephemeral volume controller" in rig.message_of("job")
    rig.add(volume_claim("job-tmp"))
    assert "pod is not owner" in rig.message_of("job")
    rig.patch(volume_claim("job-tmp"), **owned_by(volume_claim("job-tmp"), rig.pod("job")))
    assert selected_node(rig, "job-tmp") == "a"


DELETING = {"name": "db", "namespace": "default", "deletionTimestamp": "2025-01-01T00:00:00Z"}
NEWER = {"nodeSelectorTerms": [{"matchCEL": "true"}]}


@pytest.mark.parametrize(
    ("objects", "reason", "cause"),
    [
        ([], "Unschedulable", 'persistentvolumeclaim "db" not found'),
        ([volume_claim("db") | {"metadata": DELETING}], "Unschedulable", "is being deleted"),
        ([bound_pair("db")[1] | {"status": {"phase": "Lost"}}], "Unschedulable", "non-existent"),
        ([volume_claim("db", of_class="no-such")], "Unschedulable", 'class "no-such" does not'),
        (bound_pair("db", on=NEWER), "SchedulerError", "matchCEL, a field Berth does not know"),
    ],
)
def test_a_bad_claim_leaves_only_its_pod_pending_with_the_cause(objects, reason, cause):
    rig = Rig(node("a"), storage_class(), *objects, user_of("db"), pod("web"))
    assert (rig.names(Bind), rig.reason_of("db")) == (["web"], reason)
    assert cause in rig.message_of("db")


def test_a_pod_with_too_many_unbound_claims_is_refused():
    names = [f"c{n}" for n in range(MAX_UNBOUND_CLAIMS + 1)]
    rig = Rig(node("a"), storage_class(), *map(volume_claim, names), user_of(*names))
    assert f"more than {MAX_UNBOUND_CLAIMS} unbound" in rig.message_of("c0")


def test_a_change_costs_attempts_only_for_the_pods_that_it_can_help():
    rig = Rig(node("a", cpu="99"), STATIC)
    rig.add(*(each for n in range(30) for each in with_claim(f"db-{n}")))
    rig.add(*(user_of(f"unmade-{n}") for n in range(30)))
    before = rig.attempts
    rig.add(volume("one", on="a"))
    rig.add(*bound_pair("unmade-3"), volume_claim("unrelated"))
    assert (owners(rig)["one"], rig.names(Bind)) == ("db-0", ["unmade-3"])
    assert rig.attempts - before <= 4


def test_a_volume_that_is_set_aside_wakes_its_claims_pod_among_others_alike():
    rig = Rig(node("a"), STATIC, *with_claim("first"), *with_claim("second"))
    rig.add(volume("mine", on="a", claimRef={"namespace": "default", "name": "second"}))
    assert [each.key for each in rig.sent(Patch)] == ["mine"]


def test_a_new_zone_does_not_strand_a_pod_whose_volume_is_being_made():
    app = {"app": "db"}
    rule = {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    spread = {"topologySpreadConstraints": [rule | {"labelSelector": {"matchLabels": app}}]}
    rig = Rig(node("a", labels={ZONE: "a"}), storage_class(), running("old", "a", labels=app))
    rig.add(*with_claim("db", labels=app, **spread))
    rig.add(node("b", labels={ZONE: "b"}))
    provision(rig, "db", on="a")
    assert rig.node_of("db") == "a"


@pytest.mark.parametrize(
    "mishap",
    [
        lambda rig: provision(rig, "db", on="elsewhere"),
        lambda rig: (rig.restart(), rig.delete(volume_claim("db"))),
        lambda rig: rig.patch(rig.pod("db"), spec={"nodeSelector": {"no": "such"}}),
    ],
)
def test_a_pod_that_cannot_run_after_all_gives_its_device_back(mishap):
    rig = Rig(node("a"), storage_class(), device_class(), resource_slice("a", "a", 1))
    rig.add(resource_claim("db"), *with_claim("db", resourceClaims=claiming("db")))
    rig.add(resource_claim("next"), pod("next", resourceClaims=claiming("next")))
    assert rig.node_of("next") is None
    mishap(rig)
    assert rig.node_of("next") == "a"


def test_pods_at_a_volume_limit_are_tried_only_for_a_slot_that_is_still_free():
    old = running("old", "a", "0", volumes=mounting("old"))
    rig = Rig(node("a"), csi_node("a", {CSI: 1}), *bound_pair("old"), old)
    rig.add(*(o for n in range(20) for o in (*bound_pair(f"p{n}"), user_of(f"p{n}", cpu="0"))))
    before = rig.attempts
    rig.add(*bound_pair("unrelated"))
    rig.delete(old)
    assert (rig.names(Bind), rig.attempts - before) == (["p0"], 1)


def test_a_volume_that_is_too_small_wakes_nobody():
    rig = Rig(node("a"), STATIC, *with_claim("db", "2Gi"))
    before = rig.attempts
    rig.add(volume("small", on="a"))
    assert rig.attempts == before
