"""Which member gets a Job."""

import copy

import pytest

from benchmarks.federation import at_once
from scheduler.analysis.federation.choosing import Strategy, choose_in_steps
from scheduler.analysis.federation.site import Site
from scheduler.model.federation.member import Member
from scheduler.model.federation.wishes import ORIGIN, parse_wishes
from tests.builders import anti_affinity, node, pod
from tests.claim_builders import claim_template, device, device_class, request, resource_slice
from tests.generate.dice import Dice
from tests.properties.seeds import seeds
from tests.support.explaining import world_of
from tests.support.objects import namespace


def site(name, *cpus, others=(), **member):
    nodes = [node(f"n{n}", str(cpu)) for n, cpu in enumerate(cpus)]
    return Site(Member(name, **member), world_of(namespace("default"), *nodes, *others))


def job(count, cpu, name="train", **fields):
    template = pod("", str(cpu), labels={"app": name}, restartPolicy="Never", **fields)
    template = {"metadata": {"labels": {"app": name}}, "spec": template["spec"]}
    del template["spec"]["schedulerName"]
    metadata = {"name": name, "namespace": "default", "uid": name}
    spec = {"parallelism": count, "template": template}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec}


def chosen(made, *sites, strategy=Strategy.SPREAD, **annotations):
    wishes = parse_wishes({f"berth.dev/cluster-{k}": v for k, v in annotations.items()})
    choice = at_once(choose_in_steps(made, wishes, sites, strategy))
    if choice.site is None:
        return choice.refusals
    choice.site.expect(made["metadata"]["uid"], choice.seats)
    return choice.site.member.key


def test_nodes_decide_where_totals_would_mislead():
    made = job(2, 3)
    before = copy.deepcopy(made)
    assert chosen(made, site("crumbs", *[2] * 20), site("whole", 3, 3)) == "whole"
    assert made == before


def test_each_member_gives_its_reason():
    silent = site("silent", 9)
    silent.obstacle = "it does not answer"
    eu = {"labels": {"region": "eu"}}
    silent.member = Member("silent", **eu)
    bare = Site(Member("bare", **eu), world_of(node("n", "9")))
    sites = (
        site("far", 9),
        site("closed", 9, namespaces=frozenset(), **eu),
        site("drained", 9, unschedulable=True, **eu),
        site("small", 1, 1, **eu),
        site("short", 2, 1, **eu),
    )
    assert chosen(job(2, 2), silent, bare, *sites, selector="region=eu") == {
        "silent": "it does not answer",
        "bare": "it has no namespace default",
        "far": "its labels do not match the Job's berth.dev/cluster-selector",
        "closed": "it does not admit the namespace default",
        "drained": "it is marked unschedulable",
        "small": "0/2 nodes are available: 2 Insufficient cpu.",
        "short": "its nodes have room for at most 1 of the 2 pods",
    }


def test_jobs_just_sent_count_until_their_pods_do():
    member = site("a", 4)
    assert chosen(job(2, 1), member) == "a"
    assert chosen(job(3, 1, "next"), member) != "a"
    member.world.add(pod("real", "1", labels={ORIGIN: "train"}, nodeName="n0"))
    assert chosen(job(3, 1, "next"), member) != "a"
    assert chosen(job(2, 1, "next"), member) == "a"
    member.forget("next")
    member.forget("train")
    assert member.totals("cpu") == (1000, 4000)


def test_jobs_just_sent_count_against_a_quota():
    metadata = {"name": "x", "namespace": "default"}
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata}
    near = site("near", 9, others=[quota | {"spec": {"hard": {"pods": "3"}}}], labels={"a": "b"})
    sites = near, site("far", 9)
    taken = [chosen(job(2, 1, name), *sites, preference="a") for name in ("first", "second")]
    assert taken == ["near", "far"]


def test_jobs_just_sent_hold_their_devices():
    gpu = device_class(), resource_slice("s", "n0", [device("gpu")]), claim_template("t", request())
    sites = site("a", 9, others=gpu, weight=9), site("b", 9, others=gpu)
    claims = [{"name": "gpu", "resourceClaimTemplateName": "t"}]
    jobs = [job(1, 1, f"j{n}", resourceClaims=claims) for n in range(3)]
    assert [chosen(each, *sites) for each in jobs[:2]] == ["a", "b"]
    assert chosen(jobs[2], *sites).keys() == {"a", "b"}
    sites[1].forget("j1")
    assert chosen(jobs[2], *sites) == "b"


def test_a_choice_pauses_after_each_member_that_refuses():
    sites = [site(name, 1) for name in "abc"]
    assert len(list(choose_in_steps(job(1, 2), parse_wishes({}), sites, Strategy.SPREAD))) == 3


def test_spreading_goes_by_weight_and_packing_fills_one_member():
    sites = site("a", 50), site("b", 50, weight=3)
    spread = [chosen(job(1, 1, f"j{n}"), *sites) for n in range(20)]
    assert (spread.count("a"), spread.count("b")) == (5, 15)
    sites = site("a", 5), site("b", 4)
    packed = [chosen(job(1, 1, f"j{n}"), *sites, strategy=Strategy.PACK) for n in range(6)]
    assert packed == [*"bbbbaa"]


def test_a_preference_wins_while_there_is_room():
    sites = site("large", 100), site("near", 1, labels={"data": "yes"})
    taken = [chosen(job(1, 1, name), *sites, preference="data") for name in ("first", "second")]
    assert taken == ["near", "large"]


def test_pods_that_repel_each_other_need_a_node_each():
    made = job(3, 1, affinity=anti_affinity({"app": "train"}))
    assert chosen(made, site("a", 9, 9))["a"].startswith("2 of the 3 pods fit; for the next, 0/2")
    assert chosen(made, site("a", 9, 9), site("b", 1, 1, 1)) == "b"


def test_a_members_own_admission_counts():
    def stored(kind, spec):
        metadata = {"name": "x", "namespace": "default"}
        return {"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": spec}

    member = site("a", 9)
    assert "no PriorityClass" in chosen(job(1, 1, priorityClassName="gold"), member)["a"]
    member.world.add(stored("ResourceQuota", {"hard": {"pods": "2"}}))
    assert "ResourceQuota default/x limits pods to 2" in chosen(job(3, 1), member)["a"]
    member.world.add(stored("LimitRange", {"limits": [{"type": "Container", "max": {"cpu": "1"}}]}))
    assert "above the limit of 1" in chosen(job(1, 2), member)["a"]


@pytest.mark.parametrize("seed", seeds(30))
def test_a_job_is_sent_exactly_when_a_plain_count_says_that_it_fits(seed):
    dice = Dice(seed)
    cpus = [dice.randint(1, 9) for _ in range(dice.randint(1, 8))]
    count, cpu, is_repelling = dice.randint(1, 12), dice.randint(1, 4), dice.chance(0.4)
    rules = {"affinity": anti_affinity({"app": "train"})} if is_repelling else {}
    slots = sum(min(each // cpu, 1 if is_repelling else 99) for each in cpus)
    member = site("a", *cpus)
    assert (chosen(job(count, cpu, **rules), member) == "a") == (slots >= count)
    cluster = member.world.cluster
    assert len(cluster.pods.by_key) == (count if slots >= count else 0)
    assert (cluster.requested.columns["cpu"] <= cluster.nodes.allocatable.columns["cpu"]).all()


@pytest.mark.parametrize(
    ("name", "text"),
    [("cluster-selector", "a==="), ("cluster-preference", "a" * 5000), ("move-after", "soon")],
)
def test_a_malformed_annotation_is_named(name, text):
    with pytest.raises(ValueError, match=f"its annotation berth.dev/{name} is"):
        parse_wishes({f"berth.dev/{name}": text})
