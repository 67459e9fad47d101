"""Situations with one right outcome, which other schedulers have got wrong."""

from scheduler.engine.actions import Evict
from tests.builders import anti_affinity, node, pod
from tests.support.objects import namespace, running
from tests.support.rig import Rig

GPU = "example.com/gpu"


def test_a_sidecar_adds_to_the_containers_beside_it():
    sidecar = {"name": "side", "restartPolicy": "Always", "resources": {"requests": {"cpu": "2"}}}
    rig = Rig(node("three", cpu="3"), pod("web", "2", initContainers=[sidecar]))
    assert rig.node_of("web") is None
    assert rig.message_of("web").startswith("0/1 nodes are available: 1 Insufficient cpu.")
    rig.add(node("four", cpu="4"))
    assert rig.node_of("web") == "four"


def test_a_pod_kept_out_by_the_anti_affinity_of_others_binds_at_once_on_a_new_node():
    loner = running("loner", "old", affinity=anti_affinity({"app": "web"}))
    rig = Rig(node("old"), loner, pod("web", labels={"app": "web"}))
    assert "didn't satisfy existing pods anti-affinity rules" in rig.message_of("web")
    rig.add(node("new"))
    assert (rig.node_of("web"), rig.now) == ("new", 0)


def test_a_namespace_selector_with_only_not_in_excludes_the_listed_namespaces():
    not_lab = {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["lab"]}
    avoids = anti_affinity({"app": "db"}, namespaceSelector={"matchExpressions": [not_lab]})
    rig = Rig(namespace("lab"), namespace("shop"), namespace("default"), node("a"), node("b"))
    rig.add(
        running("db-a", "a", labels={"app": "db"}, namespace="lab"),
        running("db-b", "b", labels={"app": "db"}, namespace="shop"),
    )
    assert rig.preview(pod("web", affinity=avoids)).feasible == ["a"]


def test_the_namespace_selector_of_a_placed_pod_excludes_the_listed_namespaces_too():
    not_lab = {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["lab"]}
    avoids = anti_affinity({"app": "db"}, namespaceSelector={"matchExpressions": [not_lab]})
    rig = Rig(namespace("lab"), namespace("shop"), node("a"), running("web", "a", affinity=avoids))
    rig.add(*(pod(f"db-{n}", labels={"app": "db"}, namespace=n) for n in ("lab", "shop")))
    assert (rig.node_of("db-lab"), rig.node_of("db-shop")) == ("a", None)


def test_one_cpu_on_a_node_of_eleven_small_pods_takes_one_victim():
    rig = Rig(node("a", cpu="11"), *(running(f"low-{i}", "a", started=i) for i in range(11)))
    rig.add(pod("urgent", priority=100))
    rig.wait(600)
    rig.finish_terminating()
    assert rig.names(Evict) == ["low-10"]
    assert rig.node_of("urgent") == "a"


def test_nothing_is_evicted_where_the_lower_pods_would_not_free_enough():
    rig = Rig()
    for name in "abcd":
        rig.add(node(name, cpu="64", extra={GPU: "8"}))
        for index, priority in enumerate([100] * 6 + [0] * 2):
            rig.add(running(f"{name}-{index}", name, extra={GPU: "1"}, priority=priority))
    rig.add(pod("trainer", extra={GPU: "8"}, priority=100))
    rig.wait(600)
    assert rig.names(Evict) == []
    assert (rig.reason_of("trainer"), rig.nomination_of("trainer")) == ("Unschedulable", None)
