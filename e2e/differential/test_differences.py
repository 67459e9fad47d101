"""Each decision in docs/differences.md, as the real kube-scheduler and as Berth make it."""

import pytest

from e2e.differential.cases import (
    WEB,
    ask_both,
    both,
    nominee,
    panel_for,
    plain,
    priority,
    spread,
    store_with,
)
from e2e.support.api import wait_until
from e2e.support.berth import run_berth
from tests.builders import anti_affinity, node, pod
from tests.reference.cluster import condition

pytestmark = pytest.mark.newest

MANY = [f"node-{index}" for index in range(130)]  # kube-scheduler samples only above 100
TRIES = 100  # to see kube-scheduler roll its dice another way


def test_a_negative_namespace_selector_leaves_out_the_namespaces_it_names(cluster):
    not_in_lab = {"matchExpressions": [{"key": "stage", "operator": "NotIn", "values": ["lab"]}]}
    objects = [
        node("a"),
        plain("Namespace", "lab", labels={"stage": "lab"}),
        pod("web", labels=WEB, namespace="lab", nodeName="a"),
    ]
    incoming = pod("incoming", affinity=anti_affinity(WEB, namespaceSelector=not_in_lab))

    theirs, ours = ask_both(cluster, objects, incoming)

    assert "didn't match pod anti-affinity rules" in theirs.refusal
    assert ours.node == "a"


def test_evicting_a_terminating_pod_does_not_lower_a_spread_count(cluster):
    store = store_with(cluster, node("a"), node("b", unschedulable=True))
    store.create(pod("staying", labels=WEB, nodeName="a", **priority(1000)))
    store.terminate(store.create(pod("leaving", labels=WEB, nodeName="a")))
    incoming = pod("incoming", labels=WEB, topologySpreadConstraints=[spread()], **priority(100))

    with panel_for(store) as panel:
        theirs, ours = both(panel, incoming)
        store.delete(store.cluster.get("Pod", "default/leaving"))
        afterwards, _ = both(panel, incoming)

    assert theirs.victims == {"default/leaving"}
    assert afterwards.refusal == theirs.refusal  # the eviction gained it nothing
    assert (ours.refusal, ours.victims) == (theirs.refusal, set())


def test_a_nominated_pods_anti_affinity_always_counts(cluster):
    objects = [node("a"), nominee("loner", "a", affinity=anti_affinity(WEB))]

    theirs, ours = ask_both(cluster, objects, pod("incoming", labels=WEB))

    assert theirs.node == "a"
    assert "didn't satisfy existing pods anti-affinity rules" in ours.refusal


def test_another_schedulers_nomination_holds_room(cluster):
    foreign = nominee("foreign", "a", cpu="4")
    foreign["spec"]["schedulerName"] = "someone-else"

    theirs, ours = ask_both(cluster, [node("a"), foreign], pod("incoming"))

    assert theirs.node == "a"
    assert "Insufficient cpu" in ours.refusal


def test_an_empty_spread_selector_counts_no_nominated_pods(cluster):
    objects = [node("a"), node("b", unschedulable=True), nominee("nominee", "a")]
    incoming = pod("incoming", topologySpreadConstraints=[spread(selector={})])

    theirs, ours = ask_both(cluster, objects, incoming)

    assert "didn't match pod topology spread constraints" in theirs.refusal
    assert ours.node == "a"


def test_a_host_port_stays_taken_until_its_last_holder_leaves(cluster):
    def listening(name, **spec):
        made = pod(name, **spec)
        made["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
        return made

    store = store_with(cluster, node("a"), listening("staying", nodeName="a"))
    leaving = store.create(listening("leaving", nodeName="a"))

    with panel_for(store) as panel:
        before, _ = both(panel, listening("incoming"))
        store.delete(leaving)
        theirs, ours = both(panel, listening("incoming"))

    assert "didn't have free ports" in before.refusal
    assert theirs.node == "a"
    assert ours.refusal == before.refusal


def test_an_images_spread_is_always_current(cluster):
    def with_image(name):
        made = node(name)
        made["status"]["images"] = [{"names": ["app:latest"], "sizeBytes": 900 * 2**20}]
        return made

    # Until the last question nothing fits, since a bind makes kube-scheduler recount on its node.
    store = store_with(cluster, with_image("a"), node("tiny", cpu="1m"))
    with panel_for(store) as panel:
        both(panel, pod("too-large", cpu="100"))
        store.create(with_image("b"))
        wait_until(lambda: both(panel, pod("too-large", cpu="100"))[0].refusal.startswith("0/3"))
        theirs, ours = both(panel, pod("incoming"))

    stale, current = theirs.scores["ImageLocality"], ours.scores["ImageLocality"]
    assert stale["a"] < stale["b"] == current["a"] == current["b"]


def test_a_new_node_wakes_a_pod_that_only_other_pods_anti_affinity_blocks(cluster):
    guard = pod("guard", labels={"app": "guard"}, nodeName="a", affinity=anti_affinity(WEB))
    store = store_with(cluster, node("a"), guard)
    blocked = pod("blocked", labels=WEB)
    with_own_term = pod("control", affinity=anti_affinity({"app": "guard"}))

    with (
        panel_for(store) as panel,
        run_berth(cluster),
        panel.twin(blocked) as their_blocked,
        panel.twin(with_own_term) as their_control,
    ):
        for twin in (their_blocked, their_control):
            assert "anti-affinity" in panel.oracle.verdict(twin, store.cluster).message
        cluster.create(blocked)
        wait_until(lambda: condition(cluster.get("Pod", "blocked"), "PodScheduled"))

        store.create(node("b"))

        assert wait_until(lambda: cluster.get("Pod", "blocked")["spec"].get("nodeName")) == "b"
        # It is younger, so it comes second if both are woken.
        wait_until(lambda: panel.oracle.has_tried_to_bind(their_control))
        assert both(panel, pod("sibling", labels=WEB))[0].node == "b"
        assert not panel.oracle.has_tried_to_bind(their_blocked)


def test_every_node_is_scored_by_default(cluster):
    with panel_for(store_with(cluster, *map(node, MANY)), percentageOfNodesToScore=0) as panel:
        theirs, ours = both(panel, pod("incoming"))

    assert len(theirs.feasible) == 100
    assert ours.feasible == set(MANY)


def test_a_sample_of_nodes_depends_only_on_the_names(cluster):
    with panel_for(store_with(cluster, *map(node, MANY)), percentageOfNodesToScore=80) as panel:
        theirs, ours = both(panel, pod("incoming"))
        theirs_again, ours_again = both(panel, pod("incoming"))
        _, ours_for_another = both(panel, pod("another"))

    assert len(theirs.feasible) == len(ours.feasible) == 104
    assert theirs.feasible != theirs_again.feasible
    assert ours.feasible == ours_again.feasible != ours_for_another.feasible


def test_every_node_is_considered_for_preemption(cluster):
    cheapest = MANY[-1]
    victims = [
        pod(f"on-{name}", cpu="4", nodeName=name, **priority(0 if name == cheapest else 5))
        for name in MANY
    ]

    with panel_for(store_with(cluster, *map(node, MANY), *victims)) as panel:
        for attempt in range(TRIES):
            theirs, ours = both(panel, pod(f"incoming-{attempt}", **priority(100)))
            assert ours.evict_on == cheapest
            if theirs.evict_on != cheapest:
                break

    assert theirs.evict_on in MANY[:-1]


def test_equal_nodes_are_chosen_by_a_hash_of_the_names(cluster):
    with panel_for(store_with(cluster, node("a"), node("b"))) as panel:
        repeats = [both(panel, pod("incoming")) for _ in range(30)]
        others = {panel.mirror.answer(pod(f"pod-{index}")).node for index in range(30)}

    assert {theirs.node for theirs, _ in repeats} == {"a", "b"}
    assert len({ours.node for _, ours in repeats}) == 1
    assert others == {"a", "b"}


def test_of_equally_important_victims_the_first_by_name_is_spared(cluster):
    started = {"status": {"phase": "Running", "startTime": "2025-01-01T00:00:00Z"}}
    store = store_with(cluster, node("a", cpu="2"), pod("z-came-first", nodeName="a") | started)

    with panel_for(store) as panel:
        both(panel, pod("too-large", cpu="100"))  # so that it has listed the first alone
        store.create(pod("a-came-last", nodeName="a") | started)
        theirs, ours = both(panel, pod("incoming", **priority(100)))

    assert theirs.victims == {"default/a-came-last"}
    assert ours.victims == {"default/z-came-first"}


def test_a_nomination_that_cannot_come_true_is_cleared(cluster):
    incoming = pod("incoming", **priority(100, "Never"))

    with panel_for(store_with(cluster, node("a", unschedulable=True))) as panel:
        verdict, stored = panel.ask(incoming, nominated_to="a")
        (report,) = panel.mirror.writes(stored)
        may_preempt, _ = panel.ask(pod("control", **priority(100)), nominated_to="a")

    assert may_preempt.clears_nomination
    assert not verdict.clears_nomination
    assert (report.pod.nominated_node, report.nominated_node) == ("a", "")


@pytest.mark.parametrize(
    ("field", "spec"),
    [
        ("newRule", {"affinity": {"newRule": {}}}),
        ("newRule", {"tolerations": [{"operator": "Exists", "newRule": True}]}),
        ("workloadRef", {"workloadRef": {"name": "job", "podGroup": "workers"}}),
    ],
)
def test_a_pod_with_an_unknown_or_gang_field_is_held(cluster, field, spec):
    """This API server drops the field, so Berth is handed the pod as a newer one would send it."""
    with panel_for(store_with(cluster, node("a"))) as panel:
        verdict, stored = panel.ask(pod("incoming", **spec))
        (report,) = panel.mirror.writes(stored | {"spec": stored["spec"] | spec})

    assert verdict.answer.node == "a"
    assert report.reason == "SchedulerError"
    assert field in report.message


def test_only_the_first_sentence_of_a_refusal_is_the_same(cluster):
    objects = [node("a"), pod("high", cpu="3", nodeName="a", **priority(1000))]
    store = store_with(cluster, *objects, pod("low", nodeName="a"))

    with panel_for(store) as panel:
        verdict, stored = panel.ask(pod("incoming", cpu="2", **priority(100)))
        ours = panel.mirror.preview(stored).message

    first = "0/1 nodes are available: 1 Insufficient cpu."
    assert verdict.message == f"{first} no new claims to deallocate, preemption: {first}"
    assert ours == (
        f"{first} preemption: 0/1 nodes are available: "
        "1 node(s) would not fit the pod even without their lower-priority pods."
    )


def test_nodes_that_a_pod_does_not_name_are_put_down_to_node_affinity_alone(cluster):
    only_a = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [only_a]}}
    incoming = pod("incoming", cpu="5", affinity={"nodeAffinity": required})

    with panel_for(store_with(cluster, node("a"), node("b", cpu="8"))) as panel:
        verdict, stored = panel.ask(incoming, nominated_to="a")
        ours = panel.mirror.answer(stored)

    opening = "0/2 nodes are available: 1 Insufficient cpu, 1 node(s) didn't satisfy plugin(s)"
    assert verdict.answer.refusal == f"{opening} [NodeAffinity NodeResourcesFit]"
    assert ours.refusal == f"{opening} [NodeAffinity]"


def test_a_node_offers_less_than_32_pebibytes(cluster):
    with panel_for(store_with(cluster, node("a", memory="64Pi"))) as panel:
        below = both(panel, pod("below", extra={"memory": str(2**55 - 1)}))
        theirs, ours = both(panel, pod("at", extra={"memory": str(2**55)}))

    assert [answer.node for answer in below] == ["a", "a"]
    assert theirs.node == "a"
    assert "Insufficient memory" in ours.refusal
