import pytest

from scheduler.analysis.explain import explain_pod
from scheduler.engine.actions import Announce, Evict
from tests.builders import node, pod
from tests.support.explaining import explained, fix_texts, world_of
from tests.support.extender_rig import ExtenderRig
from tests.support.nova import POOL, annotated, pooled, rules_of, tenant, using
from tests.support.objects import namespace, running
from tests.support.rig import Rig
from tests.support.simulation import of, placed, rehearse, settings_of, workload

CONFIG = using("TenantPools")
NODES = pooled("small", "blue", "2"), pooled("large", "green", "16"), node("loose", "8")


def test_a_tenant_is_confined_to_its_pools():
    objects = *NODES, tenant("default", " red, blue ,"), pod("p")
    assert Rig(*objects).node_of("p") == "large"
    assert Rig(*objects, config=CONFIG).node_of("p") == "small"


def test_nothing_that_a_pod_says_lifts_it():
    claims = {POOL: "green", "kubernetes.io/metadata.name": "kube-system"}
    plain = pod("p", "3", labels=claims, tolerations=[{"operator": "Exists"}], priority=2 * 10**9)
    bold = of("DaemonSet", "agent", annotated(plain, "pools", "green"))
    rig = Rig(*NODES, tenant("default", "blue"), running("low", "large", "16"), bold, config=CONFIG)
    assert "1 node(s) were outside the pools" in rig.message_of("p")
    assert not rig.sent(Evict)


def test_a_reserved_pool_takes_only_its_tenants_and_exempt_namespaces():
    rig = Rig(
        *(*NODES, tenant("ours", "green"), namespace("default")),
        *(pod("a"), pod("b", namespace="ours"), pod("c", "10", namespace="kube-system")),
        config=using("TenantPools", reservedPools=["green"]),
    )
    assert [rig.node_of(each) for each in "abc"] == ["loose", "large", "large"]


@pytest.mark.parametrize(
    ("before", "cause"),
    [
        (None, "has not seen the namespace default"),
        (namespace("default"), "needs a pool"),
        (tenant("default", " , "), "names no pool"),
        (tenant("default", "blue;green"), "'blue;green' is not a label value"),
        (tenant("default", "x" * 5000), "is not a label value"),
        (tenant("default", ",".join(f"p{n}" for n in range(300))), "limit of 256"),
    ],
)
def test_it_fails_closed_for_one_namespace_until_that_is_mended(before, cause):
    config = using("TenantPools", requirePool=True)
    others = tenant("other", "green"), pod("bystander", namespace="other")
    rig = Rig(*NODES, *filter(None, [before]), *others, pod("p"), config=config)
    assert (rig.node_of("p"), rig.node_of("bystander")) == (None, "large")
    assert rig.reason_of("p") == "SchedulerError"
    assert any(cause in str(each) for each in rig.sent(Announce) if each.pod.name == "p")
    assert len(rig.message_of("p")) < 300
    attempts = rig.attempts
    rig.add(namespace("unrelated"))
    assert rig.attempts == attempts
    mended = tenant("default", "blue")
    rig.patch(before, metadata=mended["metadata"]) if before else rig.add(mended)
    assert rig.node_of("p") == "small"


@pytest.mark.parametrize(
    ("changed", "metadata"),
    [
        (namespace("default"), {"annotations": {"berth.dev/pools": "blue,green"}}),
        (namespace("default"), {"annotations": None}),
        (NODES[1], {"labels": {POOL: "blue"}}),
    ],
)
def test_a_wider_pool_wakes_its_pods(changed, metadata):
    rig = Rig(*NODES, tenant("default", "blue"), pod("p", "5"), pod("q", "9"), config=CONFIG)
    assert rig.reason_of("p") == "Unschedulable"
    rig.patch(changed, metadata=metadata)
    assert rig.node_of("p")
    assert rig.node_of("q") == "large"


def test_the_extender_confines_too():
    rig = ExtenderRig(*NODES, tenant("default", "blue"), pod("p"), config=CONFIG)
    assert rig.passing("p", "small", "large", "loose") == ["small"]
    assert rig.bind("p", "large") != [""]
    assert rig.node_of("p") is None


def test_explain_names_the_pools_and_proves_a_fix():
    found = explained(*NODES, tenant("default", "blue"), pod("p", "3"), config=CONFIG)
    detail = "berth.dev/pool is green and none, and default has blue"
    assert ("outside its namespace's pools", detail) in rules_of(found)
    found = explained(NODES[1], tenant("default", "blue"), pod("p"), config=CONFIG)
    assert fix_texts(found) == ["annotate the namespace default with berth.dev/pools=blue,green"]
    [change] = found.fixes[0].changes
    assert (change.action, change.kind, len(change.body)) == ("patch", "Namespace", 1)
    found = explained(NODES[2], tenant("default", "blue"), pod("p"), config=CONFIG)
    assert fix_texts(found)[0] == "label loose with berth.dev/pool=blue"


def test_files_need_not_give_a_namespace_unless_the_real_ones_were_unreadable():
    assert explained(*NODES, pod("p"), config=CONFIG).state == "fits"
    web = workload("Deployment", "web", 2)
    assert len(placed(rehearse(*NODES, apply=[web], settings=settings_of(CONFIG)))) == 2
    world = world_of(*NODES, pod("p"), config=CONFIG)
    world.snapshot.missing["Namespace"] = "forbidden"
    assert "has not seen the namespace" in explain_pod(world, "default/p").verdict[0]
