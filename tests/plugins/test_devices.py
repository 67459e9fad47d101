"""Resource claims, from the decision to the bind."""

import pytest

from scheduler.engine.actions import Bind, Evict, Patch
from scheduler.engine.events import Refused, Served
from scheduler.model.kinds import RESOURCE_CLAIM
from tests.builders import HOSTNAME, node, pod
from tests.claim_builders import (
    CLAIM_FINALIZER,
    allocated,
    device,
    device_class,
    node_named,
    nodes_with,
    owned_by,
    request,
    resource_claim,
    resource_slice,
)
from tests.support.devices import (
    allocation_of,
    claim_of,
    consumers_of,
    devices_of,
    user_of,
    with_claim,
)
from tests.support.rig import Rig

OTHER = {"apiGroup": "example.com", "resource": "jobs", "name": "other", "uid": "other"}


def rig_with(*objects, gpus=1):
    return Rig(node("a"), node("b"), device_class(), resource_slice("s", "b", gpus), *objects)


def reserved_by(claim, *consumers):
    return claim | {"status": claim["status"] | {"reservedFor": list(consumers)}}


def is_patch(write):
    return isinstance(write, Patch)


def refusing(rig, is_refused):
    def answer(write):
        return Refused(write, 403, "no") if is_refused(write) else rig.server.perform(write)

    rig.answer_to = answer


def test_the_finalizer_and_the_allocation_are_written_before_the_bind():
    claim, user = with_claim("p")
    claim["metadata"]["finalizers"] = ["example.com/mine"]
    rig = rig_with(claim, user)
    writes = [each for each in rig.actions if isinstance(each, Patch | Bind)]
    assert [list(w.change.body) if is_patch(w) else w.node for w in writes] == [
        ["metadata"],
        ["status"],
        "b",
    ]
    assert claim_of(rig, "p")["metadata"]["finalizers"] == ["example.com/mine", CLAIM_FINALIZER]
    assert allocation_of(rig, "p")["nodeSelector"] == node_named("b")
    assert (devices_of(rig, "p"), consumers_of(rig, "p")) == (["gpu-0"], ["p"])


def test_a_device_is_taken_while_its_write_is_under_way_and_free_once_that_is_refused():
    rig = rig_with()
    rig.stalls = is_patch
    rig.add(*with_claim("first"), *with_claim("second"), pod("plain"))
    assert "2 cannot allocate all claims" in rig.message_of("second")
    assert rig.node_of("plain")
    rig.stalls = lambda write: False
    refusing(rig, lambda write: is_patch(write) and write.key == "default/first")
    rig.wait(5)
    assert (rig.node_of("first"), rig.node_of("second")) == (None, "b")


def test_pods_that_share_a_claim_follow_it_and_keep_other_consumers():
    claim = reserved_by(allocated(resource_claim("c"), "s", "gpu-0", on="b"), OTHER)
    rig = rig_with(claim, user_of("c", name="one"), user_of("c", "c", name="two"))
    assert (rig.node_of("one"), rig.node_of("two")) == ("b", "b")
    assert consumers_of(rig, "c") == ["other", "one", "two"]
    assert claim_of(rig, "c")["status"]["reservedFor"][0] == OTHER


def test_a_claim_that_is_reserved_for_the_pod_needs_no_write():
    rig = rig_with(user_of("c"))
    rig.add(allocated(resource_claim("c"), "s", "gpu-0", on="b", reserved_for=[rig.pod("c")]))
    assert (rig.node_of("c"), rig.sent(Patch)) == ("b", [])


def test_a_freed_device_costs_one_or_two_attempts_however_many_wait():
    rig = rig_with(*(each for n in range(30) for each in with_claim(f"p{n}")))
    rig.wait(20)
    before = rig.attempts
    rig.add(resource_claim("unrelated"), pod("plain"))
    rig.patch(node("a"), metadata={"labels": {"new": "label"}})
    assert rig.attempts == before + 1
    rig.delete(rig.pod("p0"), claim_of(rig, "p0"))
    assert devices_of(rig, "p1") == ["gpu-0"]
    assert set(rig.tried[before + 1 :]) <= {"default/p1", "default/p2"}


def test_new_slices_and_new_labels_wake_a_pod():
    rig = rig_with(*with_claim("one"), *with_claim("two"), gpus=0)
    rig.add(resource_slice("local", "a", 1), resource_slice("rack", nodes_with("rack", "1"), 1))
    rig.wait(20)
    assert (rig.node_of("one"), rig.node_of("two")) == ("a", None)
    rig.patch(node("b"), metadata={"labels": {"rack": "1"}})
    assert rig.node_of("two") == "b"
    assert allocation_of(rig, "two")["nodeSelector"] == nodes_with("rack", "1")


def test_preemption_frees_no_device():
    rig = rig_with(*with_claim("low"))
    rig.add(resource_claim("high"), user_of("high", priority=100))
    assert "Preemption is not helpful" in rig.message_of("high")
    assert rig.sent(Evict) == []


def test_a_missing_claim_and_then_a_missing_class_are_named():
    rig = rig_with(user_of("c"))
    assert rig.message_of("c") is None
    rig.wait(6)
    assert (rig.reason_of("c"), rig.message_of("c")) == (
        "SchedulerError",
        'resourceclaim "c" not found',
    )
    rig.add(resource_claim("c", request(of_class="late")))
    rig.wait(20)
    assert rig.reason_of("c") == "Unschedulable"
    assert "request gpu: device class late does not exist" in rig.message_of("c")
    rig.add(device_class("late"))
    assert rig.node_of("c") == "b"


def test_a_claim_from_a_template_must_be_the_pods_own():
    user = pod("p", resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": "t"}])
    rig = rig_with(user, resource_claim("made"))
    rig.wait(6)
    assert "to be made from its template" in rig.message_of("p")
    rig.patch(
        user, status={"resourceClaimStatuses": [{"name": "gpu", "resourceClaimName": "made"}]}
    )
    rig.wait(20)
    assert "pod is not owner" in rig.message_of("p")
    rig.patch(
        claim_of(rig, "made"), metadata=owned_by(resource_claim("made"), rig.pod("p"))["metadata"]
    )
    assert rig.node_of("p") == "b"


def terminating(claim):
    return claim | {"metadata": claim["metadata"] | {"deletionTimestamp": "2025-01-01T00:00:00Z"}}


def waiting_for_conditions(claim):
    claim["status"]["allocation"]["devices"]["results"][0]["bindingConditions"] = ["Attached"]
    return claim


@pytest.mark.parametrize(
    ("claim", "cause"),
    [
        (terminating(resource_claim("c")), "is being deleted"),
        (resource_claim("c", request(capacity={"requests": {}})), "exactly.capacity"),
        (resource_claim("c", request(tolerations=[{}])), "exactly.tolerations"),
        (resource_claim("c", request(allocationMode="Some")), "allocationMode Some"),
        (resource_claim("c", constraints=[{"distinctAttribute": "a/b"}]), "distinctAttribute"),
        (resource_claim("c", request('ip("::1").family() == 6')), "lacks ip, family"),
        (resource_claim("c", config=[{"opaque": {"parameters": {"a": [{"b": None}]}}}]), "is null"),
        (resource_claim("c", request(of_class="odd")), "spec.novel"),
        (waiting_for_conditions(allocated(resource_claim("c"), "x", "y")), "bindingConditions"),
        (
            reserved_by(allocated(resource_claim("c"), "x", "y"), *[OTHER] * 256),
            "reserved for 256 consumers",
        ),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_claim_that_cannot_be_used_holds_only_its_pod(claim, cause):
    rig = rig_with(device_class("odd", novel=1), claim, user_of("c"), *with_claim("next"))
    assert (rig.reason_of("c"), rig.node_of("next")) == ("SchedulerError", "b")
    assert cause in rig.message_of("c")


@pytest.mark.parametrize(
    ("of_device", "of_slice", "feature"),
    [
        ({"taints": [{"key": "a"}]}, {}, "taints"),
        ({"consumesCounters": [{}]}, {"sharedCounters": [{}]}, "consumesCounters"),
        ({"bindingConditions": ["a"]}, {}, "bindingConditions"),
        ({"allowMultipleAllocations": True}, {}, "allowMultipleAllocations"),
        ({"novel": {"a": 1}}, {}, "novel"),
        ({"attributes": {"a": {"ints": [1]}}}, {}, "an attribute of the type ints"),
        ({"capacity": {"a": {"value": "1", "requestPolicy": {"a": 1}}}}, {}, "requestPolicy"),
        ({"nodeName": "a"}, {"nodeName": None, "perDeviceNodeSelection": True}, "perDevice"),
    ],
)
def test_a_device_with_a_feature_that_berth_lacks_is_never_given(of_device, of_slice, feature):
    odd = resource_slice("odd", "a", [device("odd") | of_device])
    odd["spec"] |= of_slice
    rig = rig_with(
        odd, *with_claim("one"), *with_claim("two"), *with_claim("big", request(count=3))
    )
    assert (devices_of(rig, "one"), rig.node_of("two")) == (["gpu-0"], None)
    assert f"does not hand out devices with {feature}" in rig.message_of("two")
    assert feature not in rig.message_of("big")


def test_a_claim_with_unknown_fields_still_holds_its_device():
    claim = allocated(resource_claim("odd", request(count="many"), novel=1), "s", "gpu-0")
    claim["status"]["allocation"] |= {"nodeSelector": {"novel": 1}, "novel": 1}
    rig = rig_with(claim, *with_claim("p"), gpus=2)
    assert devices_of(rig, "p") == ["gpu-1"]


def test_a_cluster_without_the_api_holds_the_pod_until_it_has_it():
    rig = rig_with()
    rig.handle(Served(RESOURCE_CLAIM, False))
    rig.add(user_of("c"))
    assert "does not serve resource.k8s.io/v1" in rig.message_of("c")
    rig.handle(Served(RESOURCE_CLAIM, True))
    rig.wait(20)
    assert rig.message_of("c") == 'resourceclaim "c" not found'


@pytest.mark.parametrize(("others", "devices_left"), [((), []), ((OTHER,), ["gpu-0"])])
def test_a_refused_bind_gives_back_what_only_the_pod_has(others, devices_left):
    rig = rig_with(reserved_by(allocated(resource_claim("c"), "s", "gpu-0", on="b"), *others))
    refusing(rig, lambda write: isinstance(write, Bind))
    rig.add(user_of("c"))
    assert len(rig.sent(Bind)) == 1
    assert (devices_of(rig, "c"), consumers_of(rig, "c")) == (devices_left, ["other"] * len(others))


def test_a_claim_that_is_lost_before_the_bind_fails_the_pod_and_frees_its_other_claim():
    rig = rig_with(gpus=2)
    rig.stalls = lambda write: is_patch(write) and write.key == "default/slow"
    rig.add(resource_claim("lost"), resource_claim("slow"), user_of("lost", "slow"))
    rig.server.terminate(claim_of(rig, "lost"))
    rig.stalls = lambda write: False
    rig.settle()
    assert "default/lost was deleted before the bind" in rig.message_of("lost")
    assert (rig.sent(Bind), devices_of(rig, "lost"), devices_of(rig, "slow")) == ([], [], [])


def misplaced(*consumers):
    """Allocated on b, for a pod that must go to a."""
    claim = reserved_by(allocated(resource_claim("c"), "s", "gpu-0", on="b"), *consumers)
    return resource_slice("t", "a", 1), claim, user_of("c", nodeSelector={HOSTNAME: "a"})


def test_a_claim_that_blocks_its_pod_is_deallocated_but_keeps_its_device_until_then():
    rig = rig_with()
    rig.stalls = is_patch
    rig.add(*misplaced())
    assert "1 resourceclaim not available on the node" in rig.message_of("c")
    rig.add(resource_claim("next"), user_of("next", nodeSelector={HOSTNAME: "b"}))
    assert "cannot allocate all claims" in rig.message_of("next")
    rig.stalls = lambda write: False
    rig.wait(20)
    assert (rig.node_of("c"), rig.node_of("next")) == ("a", "b")


def test_a_claim_that_another_has_is_not_deallocated():
    rig = rig_with(*misplaced(OTHER))
    rig.wait(20)
    assert (rig.node_of("c"), rig.sent(Patch)) == (None, [])


def test_a_claim_is_not_deallocated_if_no_node_has_devices_for_the_other_one():
    slice_on_a, claim, _ = misplaced()
    rig = rig_with(slice_on_a, claim, resource_claim("big", request(count=2)), user_of("c", "big"))
    assert "0/2 nodes are available: 2 cannot allocate all claims." in rig.message_of("c")
    assert rig.sent(Patch) == []


def test_a_new_leader_fences_the_claims_that_a_late_write_could_hit():
    rig = rig_with(*with_claim("bound"), resource_claim("fresh"), pod("waiting", "99"))
    begun = resource_claim("begun")
    begun["metadata"]["finalizers"] = [CLAIM_FINALIZER]
    rig.add(begun, allocated(resource_claim("kept"), "x", "y", reserved_for=[rig.pod("waiting")]))
    assert [key for _, key in rig.engine.unsettled()] == ["default/begun", "default/kept"]
