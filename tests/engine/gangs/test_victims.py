"""A running gang as the victim."""

import random
from dataclasses import replace

import pytest

from scheduler.engine.actions import Bind, Evict, Report
from scheduler.engine.events import Done, Refused
from scheduler.engine.extender.verdicts import NoVerdictError
from scheduler.framework.extenders import Approved, Endpoint, Question, Victims
from scheduler.plugins.preemption.gangs import choosing
from tests.builders import configuration, enabling, node, pod
from tests.gang_builders import (
    RACK,
    VOLCANO,
    annotated,
    gang,
    in_group,
    member,
    pod_group,
    racks,
    slots,
)
from tests.support.extender_rig import ExtenderRig
from tests.support.gangs import bound, started
from tests.support.objects import budget
from tests.support.rig import Rig, settings_of
from tests.support.watches import parse

WEB = {"app": "web"}


@pytest.fixture(params=["DefaultPreemption", "FewestVictims"])
def config(request):
    return enabling("FewestVictims") if request.param == "FewestVictims" else None


def low(name, on, cpu="1", **fields):
    return started(pod(name, cpu, **fields), on)


def job(name, size, on, cpu="1", *, led=False, **fields):
    """A member on each of these nodes. The first is the leader, and the youngest."""
    members = gang(name, size, cpu, count=len(on), **fields)
    if led:
        annotated(members[0], gang_leader="true")
    return [started(each, on[n], 100 - n) for n, each in enumerate(members)]


def urgent(name="urgent", cpu="1", on=None, **fields):
    wanted = {"nodeSelector": {"kubernetes.io/hostname": on}} if on else {}
    made = pod(name, cpu, priority=9, **fields)
    made["spec"].update(wanted)
    return made


def evicted(rig):
    return sorted(rig.names(Evict))


def refuse_evictions(rig, *pod_names):
    def answer(write):
        is_refused = isinstance(write, Evict) and write.pod.name in pod_names
        return Refused(write, 403, "denied") if is_refused else rig.server.perform(write)

    rig.answer_to = answer


def test_a_gang_without_spares_goes_whole_and_its_leader_last(config):
    rig = Rig(*slots(*"abc"), *job("g", 3, "abc", led=True), config=config)
    rig.stalls = lambda write: isinstance(write, Evict)
    rig.add(urgent(on="a"))
    assert evicted(rig) == ["g-1", "g-2"]
    rig.stalls = lambda write: False
    rig.settle()
    rig.finish_terminating()
    assert (rig.names(Evict)[2:], rig.node_of("urgent")) == (["g-0"], "a")


@pytest.mark.parametrize(("size", "victims"), [(3, ["p", "q"]), (2, ["g-0"])])
def test_nodes_are_compared_by_all_that_goes(config, size, victims):
    plain = [low("p", "d"), low("q", "d")]
    rig = Rig(*slots(*"abcd", cpu="2"), *job("g", size, "abc", "2"), *plain, config=config)
    rig.add(urgent(cpu="2"))
    assert evicted(rig) == victims


def test_on_a_node_an_older_plain_pod_goes_rather_than_a_gang(config):
    objects = [node("a", "2"), node("b", "1"), low("old", "a"), *job("g", 2, "ab")]
    assert evicted(Rig(*objects, urgent(), config=config)) == ["old"]


def test_the_room_of_a_broken_gangs_spares_saves_other_pods(config):
    objects = [node("a", "4"), low("plain", "a"), *job("g", 2, "aaa")]
    assert evicted(Rig(*objects, urgent(cpu="3"), config=config)) == ["g-0", "g-1", "g-2"]


def test_the_spare_is_the_member_that_makes_room(config):
    members = [started(member("big", "g", 1, "3"), "a"), started(member("small", "g", 1), "a", 9)]
    assert evicted(Rig(node("a", "4"), *members, urgent(cpu="3"), config=config)) == ["big"]


def test_a_leader_costs_its_job_though_the_minimum_would_be_met(config):
    objects = [*slots(*"abc"), *job("g", 1, "abc", led=True)]
    assert evicted(Rig(*objects, urgent(), config=config)) == ["g-1"]
    assert len(evicted(Rig(*objects, urgent(on="a"), config=config))) == 3


def test_a_role_at_its_minimum_has_no_spares(config):
    group = pod_group("g", VOLCANO, minMember=2, minTaskMember={"ps": 1})
    roles = {"a": "ps", "b": "worker", "c": "worker"}
    members = [started(in_group(n, "g", api=VOLCANO, role=r), n) for n, r in roles.items()]
    objects = [*slots(*"abc"), group, *members]
    assert evicted(Rig(*objects, urgent(on="b"), config=config)) == ["b"]
    assert evicted(Rig(*objects, urgent(on="a"), config=config)) == ["a", "b", "c"]


@pytest.mark.parametrize(("size", "victims"), [(2, []), (1, ["weak"])])
def test_one_member_of_high_priority_shields_all_but_the_spares(config, size, victims):
    weak, strong = member("weak", "g", size), member("strong", "g", size, priority=9)
    objects = [*slots("a", "b"), started(weak, "a"), started(strong, "b")]
    assert evicted(Rig(*objects, urgent(), config=config)) == victims


def test_a_budget_counts_members_on_other_nodes(config):
    objects = [*slots(*"abc"), *job("g", 2, "ab", labels=WEB), low("dear", "c", priority=5)]
    assert evicted(Rig(*objects, budget(WEB, allowed=1), urgent(), config=config)) == ["dear"]
    assert len(evicted(Rig(*objects, budget(WEB, allowed=2), urgent(), config=config))) == 2


def test_a_gang_is_not_broken_if_the_pod_needs_its_member_on_another_node(config):
    weak = started(member("weak", "g", 2), "a0")
    needed = started(member("needed", "g", 2, labels=WEB), "a1")
    term = {"labelSelector": {"matchLabels": WEB}, "topologyKey": RACK}
    affinity = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    objects = [*racks(a=[2, 1]), weak, needed, low("dear", "a0", priority=5)]
    assert evicted(Rig(*objects, urgent(on="a0", affinity=affinity), config=config)) == ["dear"]


def test_a_member_never_evicts_its_own_gang(config):
    objects = [*slots("a", "b"), *job("g", 1, "ab"), member("late", "g", 1, priority=9)]
    assert evicted(Rig(*objects, config=config)) == []


def test_without_its_group_a_gang_is_plain_pods_whose_leader_goes_last(config):
    driver = started(in_group("driver", "g", labels={"spark-role": "driver"}), "a", 9)
    objects = [*slots("a", "b"), driver, started(in_group("executor", "g"), "b")]
    assert evicted(Rig(*objects, urgent(), config=config)) == ["executor"]
    assert evicted(Rig(*objects, urgent(on="a"), config=config)) == ["driver"]


def test_a_group_that_comes_later_is_heeded(config):
    members = [started(in_group(f"g-{n}", "g"), n) for n in "ab"]
    rig = Rig(*slots("a", "b"), *members, urgent("huge", "9"), config=config)
    rig.add(pod_group("g", minMember=2))
    rig.add(urgent())
    assert evicted(rig) == ["g-a", "g-b"]


def test_a_gang_below_its_minimum_is_no_dearer_than_plain_pods(config):
    assert len(evicted(Rig(*slots("a", "b"), *job("g", 3, "ab"), urgent(), config=config))) == 1


def test_a_profile_without_gangs_takes_members_one_by_one():
    off = {"multiPoint": {"disabled": [{"name": "Gangs"}, {"name": "Reservations"}]}}
    config = configuration(profiles=[{"schedulerName": "berth", "plugins": off}])
    assert len(evicted(Rig(*slots("a", "b"), *job("g", 2, "ab"), urgent(), config=config))) == 1


def test_only_one_preemptor_gets_the_last_spare(config):
    rig = Rig(*slots(*"abcd"), *job("g", 2, "abc"), low("dear", "d", priority=1), config=config)
    rig.stalls = lambda write: isinstance(write, Evict)
    rig.add(urgent("first", on="a"), urgent("second", on="b"))
    assert evicted(rig) == ["g-0", "g-1", "g-2"]


@pytest.mark.parametrize(("spares", "leaver"), [(0, "first"), (1, "first"), (1, "second")])
def test_a_preemptor_that_leaves_early_causes_no_half_gang(spares, leaver):
    rig = Rig(*slots(*"abc"), *job("g", 3 - spares, "abc"))
    rig.stalls = lambda write: isinstance(write, Report)
    rig.add(urgent("first", on="a"), urgent("second", on="b"))
    rig.delete(pod(leaver))
    rig.stalls = lambda write: False
    rig.wait(30)
    assert len(bound(rig, "g")) == (2 if leaver == "second" else 0)


def test_a_refused_eviction_is_tried_again():
    rig = Rig(*slots(*"abc"), *job("g", 3, "abc"))
    refuse_evictions(rig, "g-2")
    rig.add(urgent(on="a"))
    assert list(bound(rig, "g")) == ["g-2"]
    refuse_evictions(rig)
    rig.wait(30)
    assert bound(rig, "g") == {}


def test_the_leader_stays_if_no_other_member_can_be_evicted():
    rig = Rig(*slots(*"abc"), *job("g", 3, "abc", led=True))
    refuse_evictions(rig, "g-1", "g-2")
    rig.add(urgent(on="a"))
    rig.wait(30)
    assert len(bound(rig, "g")) == 3


@pytest.mark.parametrize("done", ["g-1", "g-2"])
def test_a_restart_finishes_breaking_the_gang(config, done):
    rig = Rig(*slots(*"abc"), *job("g", 3, "abc", led=True), config=config)
    rig.stalls = lambda write: isinstance(write, Evict) and write.pod.name != done
    rig.add(urgent(on="b"))
    rig.stalls = lambda write: False
    rig.restart()
    rig.wait(30)
    assert bound(rig, "g") == {}


def test_a_member_whose_bind_is_under_way_follows_even_after_the_preemptor_has_bound():
    rig = Rig(*slots("a", "b"), *job("g", 2, "a"))
    rig.stalls = lambda write: isinstance(write, Bind) and write.pod.name == "late"
    rig.add(member("late", "g", 2))
    rig.add(urgent(on="a"))
    rig.finish_terminating()
    assert rig.node_of("urgent") == "a"
    rig.stalls = lambda write: False
    rig.settle()
    assert evicted(rig) == ["g-0", "late"]


@pytest.mark.parametrize(("size", "victims"), [(2, 0), (1, 1)])
def test_no_gang_is_broken_by_choice(size, victims):
    config = enabling("EvictionCost")
    config["profiles"][0]["pluginConfig"] = [
        {"name": "EvictionCost", "args": {"pointsPerVictim": 1}}
    ]
    term = {"matchExpressions": [{"key": RACK, "operator": "In", "values": ["a"]}]}
    wish = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 9, "preference": term}]}
    objects = [*racks(a=[1, 1], b=[1]), *job("g", size, ["a0", "a1"])]
    rig = Rig(*objects, urgent(affinity={"nodeAffinity": wish}), config=config)
    assert len(evicted(rig)) == victims


@pytest.mark.parametrize(("kept", "victims"), [(0, ["g-0", "g-1", "g-2"]), (1, [])])
def test_an_extender_judges_one_node_and_the_whole_gang_goes(kept, victims):
    judge = Endpoint("judge", "", preempt_verb="preempt")
    rig = Rig(settings=replace(settings_of(), extenders=(judge,)))

    def answer(write):
        if not isinstance(write, Question):
            return rig.server.perform(write)
        [plan] = write.plans
        assert {each.node_name for each in plan.victims} == {"a"}
        uids = tuple(each.uid for each in plan.victims[kept:])
        return Done(write, reply=Approved({"a": Victims(uids, 0)}))

    rig.answer_to = answer
    rig.add(node("a", "2"), node("b", "1"), *job("g", 3, "aab"), urgent(on="a"))
    assert evicted(rig) == victims


def test_a_gang_takes_no_more_spares_than_there_are(config):
    objects = [*slots(*"abcd"), *job("g", 3, "abcd"), *gang("h", 2, priority=9)]
    assert len(evicted(Rig(*objects, config=config))) == 4


def test_a_gang_takes_the_rack_whose_true_cost_is_least(config):
    plain = [low(f"p-{n}", "b0") for n in range(2)]
    objects = [*racks(a=[2], b=[2], c=[1, 1]), *job("g", 3, ["a0", "c0", "c1"]), *plain]
    rig = Rig(*objects, *gang("h", 2, priority=9, says={"required_topology": RACK}), config=config)
    assert evicted(rig) == ["p-0", "p-1"]


def test_the_extender_refuses_berths_own_gangs_and_no_others():
    pods = member("own", "g", 2), member("lone", "h", 1), in_group("grouped", "i")
    rig = ExtenderRig(node("a"), *pods)
    with pytest.raises(NoVerdictError, match="schedule it with `berth run`"):
        rig.screen("own", "a")
    assert all(rig.screen(name, "a").passing.all() for name in ("lone", "grouped"))


def test_the_extender_adds_victims_on_the_one_node_only():
    objects = [node("a", "2"), node("b", "1"), low("plain", "a"), *job("g", 2, "ab")]
    rig = ExtenderRig(*objects, urgent(cpu="2"))
    uid = {name: rig.pod(name)["metadata"]["uid"] for name in ("plain", "g-0")}
    answer = rig.engine.preempt(parse(rig.pod("urgent")), {"a": Victims((uid["plain"],), 0)}, 0)
    assert set(answer["a"].uids) == set(uid.values())


def crowded(rng):
    """Full nodes, and each gang's minimum and whether it has a leader."""
    names, objects, gangs = "abcde", [], {}
    used = dict.fromkeys(names, 0)
    for name in "ghijk":
        count, is_led = rng.randint(1, 5), rng.random() < 0.5
        gangs[name] = rng.randint(1, count), is_led
        labels = WEB if rng.random() < 0.2 else {}
        for n in range(count):
            on, cpu = rng.choice(names), rng.choice([1, 1, 2])
            fields = {"priority": rng.choice([0, 0, 0, 1, 1, 6]), "labels": labels}
            made = pod(f"p{name}{n}", str(cpu), **fields)
            if name != "k":
                says = {"gang_leader": is_led and n == 0}
                made = member(f"{name}-{n}", name, gangs[name][0], str(cpu), says=says, **fields)
            objects.append(started(made, on, rng.randrange(999)))
            used[on] += cpu
    del gangs["k"]
    nodes = [node(name, str(cpu)) for name, cpu in used.items()]
    return [*nodes, *objects, budget(WEB, allowed=rng.randint(0, 2))], gangs


@pytest.mark.parametrize("seed", range(25))
def test_every_gang_is_left_able_to_run_or_wholly_evicted(config, seed):
    rng = random.Random(seed)
    objects, gangs = crowded(rng)
    rig = Rig(*objects, config=config)
    for turn in range(4):
        size, cpu, priority = rng.randint(1, 3), str(rng.randint(1, 3)), rng.choice([5, 9])
        strangers = [pod(f"x{turn}{n}", cpu, priority=priority) for n in range(size)]
        rig.add(*rng.choice([strangers, gang(f"y{turn}", size, cpu, priority=priority)]))
        for name, (minimum, is_led) in gangs.items():
            left = bound(rig, f"{name}-")
            assert not left or (len(left) >= minimum and (not is_led or f"{name}-0" in left))
        if rng.random() < 0.5:
            rig.finish_terminating()
    assert rig.names(Evict)


@pytest.mark.parametrize("seed", range(25))
def test_the_bounds_lead_to_the_node_that_a_trial_of_every_node_finds(seed):
    rng = random.Random(seed)
    rig = Rig(*crowded(rng)[0])
    [decider] = rig.engine.deciders.values()
    evicting = next(each for each in decider.profile.post_filters if each.evicts)
    for turn in range(5):
        new = pod(f"x{turn}", str(rng.randint(1, 4)), priority=rng.choice([5, 9]))
        with decider.attempting(parse(new), 0) as attempt:
            rows = rig.engine.cluster.nodes.row_of.values()
            every = filter(None, (evicting.make_room_on(attempt, row, set()) for row in rows))
            least = sorted(plan.cost()[:4] for plan in every)[:1]
            assert [plan.cost()[:4] for plan in evicting.plans(attempt, 1, set())] == least
        rig.add(new)


def test_many_gangs_take_few_trials(monkeypatch):
    names = [f"n{n}" for n in range(60)]
    jobs = [job(f"g{n}", 3 + n % 2, (names * 2)[n : n + 3 + n % 2]) for n in range(60)]
    nodes = [node(name, str(3 + n % 2)) for n, name in enumerate(names)]
    rig, trials, find = Rig(*nodes, *(p for j in jobs for p in j)), [], choosing.find_among_gangs
    monkeypatch.setattr(choosing, "find_among_gangs", lambda *a: trials.append(a) or find(*a))
    rig.add(urgent(cpu="3"))
    assert rig.names(Evict)
    assert len(trials) == 1
