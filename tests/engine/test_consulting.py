"""Attempts that ask extenders. The wire is tested with a real one, in e2e."""

from dataclasses import replace

import pytest

from scheduler.engine.actions import Bind, Evict
from scheduler.engine.consulting.dialogue import PLANS_PER_QUESTION
from scheduler.engine.events import Done, Refused, Unsure
from scheduler.framework.extenders import Approved, Endpoint, Question, Scored, Screened, Victims
from tests.builders import configuration, node, pod
from tests.support.objects import running
from tests.support.rig import Rig, settings_of

GPU = "example.com/gpu"
MANAGED = {"managed_resources": frozenset([GPU])}


def extender(name="vendor", **fields):
    return Endpoint(name, "", **fields)


def gpu_node(name, cpu="4"):
    return node(name, cpu, extra={GPU: "99"})


def gpu_pod(name, cpu="1", **fields):
    return pod(name, cpu, extra={GPU: "1"}, **fields)


def rig_with(*extenders, reply=lambda question: Screened(question.nodes, {}), config=None, **more):
    """`reply` gives a Question's reply, or the text of a failure."""
    rig = Rig(settings=replace(settings_of(config), extenders=extenders), **more)

    def answer(write):
        if not isinstance(write, Question):
            return rig.server.perform(write)
        given = reply(write)
        return Unsure(write, given) if isinstance(given, str) else Done(write, reply=given)

    rig.answer_to = answer
    return rig


def stall_questions(rig):
    rig.stalls = lambda write: isinstance(write, Question)


def go_on(rig):
    rig.stalls = lambda write: False
    rig.settle()


def only(accepted):
    def reply(question):
        refused = {name: "no licence" for name in question.nodes if name not in accepted}
        return Screened([name for name in question.nodes if name in accepted], refused)

    return reply


def test_each_filter_is_asked_about_what_the_last_one_passed():
    first, second = extender("first", filter_verb="f"), extender("second", filter_verb="f")
    rig = rig_with(first, second, reply=lambda q: Screened(q.nodes[1:], {}))
    rig.add(node("a"), node("b"), node("c"), node("small", "0"), pod("web"))
    assert [each.nodes for each in rig.sent(Question)] == [["a", "b", "c"], ["b", "c"]]
    assert rig.node_of("web") == "c"


@pytest.mark.parametrize(
    ("score", "weight", "winner"), [(1, 1, "idle"), (1, 9, "busy"), (2**62, 2**31, "busy")]
)
def test_a_score_counts_ten_points_times_the_weight(score, weight, winner):
    scorer = extender(prioritize_verb="p", weight=weight)
    rig = rig_with(scorer, reply=lambda _: Scored({"busy": score, "unknown": 9}))
    rig.add(node("idle"), node("busy"), running("old", "busy", "3"), pod("web"))
    assert rig.node_of("web") == winner


def test_pods_wait_their_turn_by_priority_and_others_go_past():
    rig = rig_with(extender(filter_verb="f", **MANAGED))
    stall_questions(rig)
    rig.add(gpu_node("a"), gpu_pod("first"), gpu_pod("low"))
    rig.add(gpu_pod("high", priority=9), pod("plain"))
    assert (rig.names(Question), rig.names(Bind)) == (["first"], ["plain"])
    go_on(rig)
    assert rig.names(Bind) == ["plain", "first", "high", "low"]


def test_room_that_went_during_the_question_is_not_given_twice():
    rig = rig_with(extender(filter_verb="f", **MANAGED))
    stall_questions(rig)
    rig.add(gpu_node("a", "1"), gpu_pod("asking"), pod("plain"), gpu_node("b", "1"))
    rig.add(gpu_node("later", "1"), pod("another"), pod("third"))
    go_on(rig)
    assert sorted(each.node for each in rig.sent(Bind)) == ["a", "b", "later"]
    assert "3 Insufficient cpu" in rig.message_of("asking")


def test_lower_pods_that_go_past_leave_room_for_those_in_line():
    rig = rig_with(extender(filter_verb="f", **MANAGED))
    stall_questions(rig)
    rig.add(*(gpu_node(name, "1") for name in "abc"))
    rig.add(
        *(gpu_pod(f"high-{n}", priority=9) for n in (0, 1)), *(pod(f"low-{n}") for n in range(3))
    )
    go_on(rig)
    assert (rig.names(Bind), rig.sent(Evict)) == (["low-0", "high-0", "high-1"], [])
    assert not rig.engine.cluster.holds.by_key


@pytest.mark.parametrize("ignorable", [False, True])
def test_a_failure_is_the_pods_cause_unless_it_may_be_ignored(ignorable):
    rig = rig_with(extender(filter_verb="f", ignorable=ignorable), reply=lambda _: "no answer")
    rig.add(node("a"), pod("web"))
    assert rig.node_of("web") == ("a" if ignorable else None)
    assert ignorable or rig.message_of("web").endswith("no answer")


def test_a_refused_pod_is_asked_about_again_after_any_change_but_not_before_its_backoff():
    accepted = []
    rig = rig_with(extender(filter_verb="f", **MANAGED), reply=only(accepted))
    rig.add(gpu_node("a"), gpu_pod("job"))
    assert rig.message_of("job").startswith("0/1 nodes are available: 1 no licence.")
    accepted.append("a")
    rig.add(pod("unrelated"))
    assert rig.names(Question) == ["job"]
    rig.wait(1)
    assert rig.node_of("job") == "a"


def test_a_change_during_the_question_is_not_missed():
    rig = rig_with(extender(filter_verb="f", **MANAGED), reply=only([]))
    stall_questions(rig)
    rig.add(gpu_node("a"), old := running("old", "a"), gpu_pod("job"))
    rig.delete(old)
    go_on(rig)
    rig.wait(60)
    assert rig.names(Question) == ["job", "job"]


def test_nodes_outside_a_refused_sample_are_offered_next():
    config = configuration(percentageOfNodesToScore=1)
    rig = rig_with(extender(filter_verb="f"), config=config)
    rig.add(*(node(f"n{n}") for n in range(150)))
    outside = min({f"n{n}" for n in range(150)} - set(rig.preview(pod("web")).feasible))
    rig.answer_to = lambda w: (
        Done(w, reply=only([outside])(w)) if isinstance(w, Question) else rig.server.perform(w)
    )
    rig.add(pod("web"))
    assert rig.node_of("web") == outside


def test_a_pod_that_is_deleted_while_it_is_asked_about_frees_the_lane():
    rig = rig_with(extender(filter_verb="f"))
    stall_questions(rig)
    rig.add(node("a"), pod("gone"), pod("next"))
    rig.delete(pod("gone"))
    go_on(rig)
    assert rig.names(Bind) == ["next"]


def approving(rig, **victims_by_node):
    def reply(question):
        offered = {plan.node for plan in question.plans} & victims_by_node.keys()
        uids = {n: [rig.pod(v)["metadata"]["uid"] for v in victims_by_node[n]] for n in offered}
        return Approved({name: Victims(tuple(found), 0) for name, found in uids.items()})

    return lambda w: Done(w, reply=reply(w)) if isinstance(w, Question) else rig.server.perform(w)


@pytest.mark.parametrize(
    ("approved", "evicted"),
    [
        ({"a": ["cheap"], "b": ["dear"]}, ["cheap"]),
        ({"b": ["dear", "tiny"]}, ["dear", "tiny"]),
        ({"a": ["cheap", "peer"]}, []),
        ({"b": ["tiny"]}, []),
        ({}, []),
    ],
    ids=["the cheapest", "a further victim", "a victim as important", "too few", "no node"],
)
def test_an_extender_chooses_victims_within_the_rules(approved, evicted):
    rig = rig_with(extender(preempt_verb="p"))
    rig.answer_to = approving(rig, **approved)
    rig.add(node("a", "1"), running("cheap", "a"), running("peer", "a", "0", priority=9))
    rig.add(node("b", "1"), running("dear", "b", priority=5), running("tiny", "b", "0"))
    rig.add(pod("urgent", priority=9))
    assert rig.names(Evict) == evicted
    assert evicted or rig.message_of("urgent").endswith("no candidate node for preemption.")


def test_dearer_nodes_are_offered_when_all_the_cheapest_are_dropped():
    rig = rig_with(extender(preempt_verb="p"))
    rig.answer_to = approving(rig, last=["dear"])
    for n in range(PLANS_PER_QUESTION):
        rig.server.create(node(f"n{n}", "1"))
        rig.server.create(running(f"cheap-{n}", f"n{n}"))
    rig.add(node("last", "1"), running("dear", "last", priority=5), pod("urgent", priority=9))
    assert [len(each.plans) for each in rig.sent(Question)] == [PLANS_PER_QUESTION, 1]
    assert rig.names(Evict) == ["dear"]


def test_nothing_is_evicted_if_room_came_free_during_the_question():
    rig = rig_with(extender(preempt_verb="p"))
    rig.answer_to = approving(rig, a=["old"])
    stall_questions(rig)
    rig.add(node("a", "1"), running("old", "a"), pod("urgent", priority=9))
    rig.add(node("b"))
    go_on(rig)
    assert (rig.node_of("urgent"), rig.sent(Evict)) == ("b", [])


def test_an_extender_that_writes_to_the_pod_is_asked_once():
    def annotate(question):
        rig.server.patch(rig.pod("web"), {"metadata": {"annotations": {"card": "3"}}})
        return Screened(question.nodes, {})

    rig = rig_with(extender(filter_verb="f"), reply=annotate)
    rig.stalls = lambda write: isinstance(write, Question)
    rig.add(node("a"), pod("web"))
    rig.answer(*rig.unanswered)
    rig.step()  # before the watch has shown the annotation
    go_on(rig)
    assert (rig.node_of("web"), len(rig.sent(Question))) == ("a", 1)


@pytest.fixture
def binding():
    """An extender has been asked to bind `job` to the only room there is."""
    rig = rig_with(extender(bind_verb="b", **MANAGED))
    rig.stalls = lambda write: isinstance(write, Bind) and write.by is not None
    rig.add(gpu_node("a", "1"), gpu_pod("job"), pod("rival"))
    return rig


def test_the_room_is_kept_while_the_extender_prepares_the_pod(binding):
    binding.patch(pod("job"), metadata={"labels": {"card": "3"}})
    go_on(binding)
    binding.wait(60)
    assert (binding.names(Bind), binding.node_of("job")) == (["job"], "a")


@pytest.mark.parametrize(
    ("answer", "cause"),
    [(Done, "reported a bind that it did not make"), (lambda w: Unsure(w, "late"), "late")],
)
def test_a_bind_that_the_watch_never_shows_gives_its_room_back_later(binding, answer, cause):
    [bind] = binding.unanswered
    binding.answer(bind, answer(bind))
    binding.wait(4.9)
    assert binding.node_of("rival") is None
    binding.wait(0.2)
    assert binding.node_of("rival") == "a"
    assert binding.message_of("job").endswith(cause)


def test_berth_binds_by_itself_when_an_ignorable_extender_fails_to():
    rig = rig_with(extender(bind_verb="b", ignorable=True))
    rig.answer_to = lambda w: Refused(w, 0, "down") if w.by else rig.server.perform(w)
    rig.add(node("a"), pod("web"))
    assert rig.node_of("web") == "a"


def test_slow_binds_are_bounded_and_hold_up_no_other_pod():
    rig = rig_with(extender(bind_verb="b", **MANAGED), window=2)
    rig.stalls = lambda write: isinstance(write, Bind) and write.by is not None
    rig.add(gpu_node("a", "99"), *(gpu_pod(f"job-{n}") for n in range(5)), pod("plain"))
    assert rig.names(Bind) == ["job-0", "job-1", "plain"]


def answer_in_turn(rig, count, seconds=0):
    for _ in range(count):
        rig.wait(seconds)
        if question := next((each for each in rig.unanswered if isinstance(each, Question)), None):
            rig.answer(question)
    rig.settle()


def test_pods_that_keep_failing_do_not_keep_a_new_one_from_its_turn():
    def reply(question):
        return Screened(question.nodes, {}) if question.pod.name == "new" else "no answer"

    rig = rig_with(extender(filter_verb="f"), reply=reply)
    stall_questions(rig)
    rig.add(node("a"), *(pod(f"bad-{n}") for n in range(4)), pod("new"))
    answer_in_turn(rig, 6, seconds=5)
    assert rig.node_of("new") == "a"


def test_a_pod_that_needs_two_extenders_is_not_passed_by_lower_ones():
    nic = "example.com/nic"
    others = extender("other", filter_verb="f", managed_resources=frozenset([nic]))
    rig = rig_with(extender(filter_verb="f", **MANAGED), others)
    stall_questions(rig)
    rig.add(node("a", "99", extra={GPU: "99", nic: "99"}))
    rig.add(*(pod(f"p{n}", extra={(GPU, nic)[n % 2]: "1"}) for n in range(20)))
    rig.add(pod("both", extra={GPU: "1", nic: "1"}, priority=9))
    answer_in_turn(rig, 4)
    assert rig.names(Bind) == ["p0", "p1", "both"]


def test_room_that_is_kept_for_a_pod_in_line_causes_no_eviction():
    rig = rig_with(extender(filter_verb="f", **MANAGED), reply=only([]))
    stall_questions(rig)
    rig.add(gpu_node("a"), running("batch", "a", "2"))
    rig.add(gpu_pod("refused", "2", priority=99, preemptionPolicy="Never"))
    rig.add(pod("web", "2", priority=9))
    go_on(rig)
    rig.wait(2)
    assert (rig.node_of("web"), rig.sent(Evict)) == ("a", [])


def test_a_refused_pod_of_high_priority_rests_in_a_still_cluster():
    rig = rig_with(extender(filter_verb="f", **MANAGED), reply=only([]))
    rig.add(gpu_node("a"), *(gpu_pod(name, priority=9) for name in ("one", "two")))
    rig.wait(200)
    assert len(rig.sent(Question)) <= 4


def test_a_bind_that_landed_though_the_extender_reports_an_error_keeps_its_room(binding):
    [bind] = binding.unanswered
    binding.server.perform(bind)
    binding.answer(bind, Refused(bind, 0, "context deadline exceeded"))
    while binding.step():  # before the watch has shown it
        pass
    binding.wait(60)
    assert binding.names(Bind) == ["job"]
