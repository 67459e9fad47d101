import json
import random
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

from scheduler.framework.decider import Fits
from scheduler.framework.plugin import Reads
from scheduler.framework.shards import Shards
from scheduler.model.cel import CelError, Program
from scheduler.model.errors import BerthError
from scheduler.model.pod import parse_pod
from scheduler.plugins.expression import Expression, formula
from scheduler.plugins.expression.rules import Filter, Score
from scheduler.state.cluster import Cluster
from scheduler.state.rows import Rows
from tests.builders import HOSTNAME, enabling, node, pod
from tests.docs.manual import blocks
from tests.support.command_line import berth
from tests.support.explaining import explained, world_of
from tests.support.extender_rig import ExtenderRig
from tests.support.rig import Rig, settings_of
from tests.support.watches import parse

ROOT = Path(__file__).parents[2]
GPU = "nvidia.com/gpu"
BLOCKS = [block.text for block in blocks("docs/expressions.md", "yaml")]


def filtering(*expressions, **fields):
    return enabling("Expression", filters=[{"expression": e, **fields} for e in expressions])


def cluster_of(*nodes):
    cluster = Cluster()
    for each in map(parse, nodes):
        cluster.set_node(cluster.row_for(each.name), each)
    return cluster


def points(scores, *labels):
    cluster = cluster_of(*(node(f"n{at}", labels=each) for at, each in enumerate(labels)))
    plugin = Expression(scores=scores)
    key = plugin.key(parse(pod("p")), cluster, 0)
    return plugin.normalise(key, plugin.score(key, Rows(cluster))[: len(labels)]).tolist()


def imaged(subject, image):
    subject["spec"]["containers"][0]["image"] = image
    return subject


def annotated(subject, **annotations):
    subject["metadata"]["annotations"] = annotations
    return subject


@pytest.fixture
def evaluations(monkeypatch):
    calls, evaluate = [], Program.evaluate
    monkeypatch.setattr(Program, "evaluate", lambda *given: calls.append(1) or evaluate(*given))
    return calls


def crowd(count):
    return [pod(f"old-{n}", "1m", nodeName="big") for n in range(count)]


NEEDS, FLAVORS = "needs.example.com/cores", "example.com/flavors"
# By the rule's name: the objects, of which the default profile puts `p` on `big`.
CASES = {
    "headroom": [node("big", "64", "1Gi"), node("small", "2", "3Gi"), pod("p", "2")],
    "newest": [node("big", "9"), node("small", labels={"example.com/generation": "7"}), pod("p")],
    "json": [
        node("big", "64"),
        node("small"),
        *crowd(30),
        pod("p", "3", labels={"class": "batch"}),
    ],
    "capabilities": [
        node("big", "64", labels={NEEDS: "9"}),
        node("small", labels={NEEDS: "10"}),
        pod("p", labels={NEEDS: "10", "app": "web"}),
    ],
    "isolated": [
        node("big", "64"),
        node("small", labels={"example.com/isolated": ""}),
        imaged(pod("p"), "registry.example.com/secret/app"),
    ],
    "flavor": [
        node("big", "64", labels={FLAVORS: "large"}),
        node("small", labels={FLAVORS: "tiny_medium"}),
        pod("p", labels={"example.com/flavor": "medium"}),
    ],
    "pci": [node("big", "64", extra={GPU: "8"}), node("small"), pod("p")],
    "instances": [node("big", "64"), node("small"), pod("old", nodeName="small"), pod("p")],
}


def documented_rules():
    whole, *others = map(yaml.safe_load, BLOCKS)
    for args in (whole["profiles"][0]["pluginConfig"][0]["args"], *others):
        yield from ((kind, rule) for kind, rules in args.items() for rule in rules)


@pytest.mark.parametrize(("kind", "rule"), list(documented_rules()))
def test_each_documented_rule_alone_changes_the_node(kind, rule):
    objects = CASES[rule["name"]]
    assert Rig(*objects, config=enabling("Expression")).node_of("p") == "big"
    assert Rig(*objects, config=enabling("Expression", **{kind: [rule]})).node_of("p") == "small"


def test_the_example_is_the_documented_one_and_valid():
    example = ROOT / "examples/expressions.yaml"
    assert BLOCKS[0] in example.read_text()
    assert berth("config", "check", example) == 0


def test_every_field_has_its_documented_value():
    host = annotated(node("a", taints=[{"key": "k", "effect": "PreferNoSchedule"}]), rack="r1")
    host["status"]["images"] = [{"names": ["app:1"], "sizeBytes": 5}]
    subject = annotated(pod("p", "250m", labels={"app": "web"}, priority=7), tier="gold")
    subject["metadata"]["ownerReferences"] = [{"kind": "Job", "name": "j", "controller": True}]
    config = filtering(
        '[pod.name, pod.namespace, pod.owner.kind, pod.owner.name] == ["p", "default", "Job", "j"]',
        'pod.labels == {"app": "web"} && pod.annotations == {"tier": "gold"}',
        'pod.priority == 7 && pod.images == ["app"] && pod.requests == {"cpu": 250}',
        f'pod.requests["{GPU}"] == 0 && node.free["{GPU}"] == 0',
        f'node.name == node.labels["{HOSTNAME}"] && node.annotations.rack == "r1"',
        'node.taints == [{"key": "k", "value": "", "effect": "PreferNoSchedule"}]',
        'node.images == {"app:1": 5} && node.podCount == 1',
        "[node.allocatable.cpu, node.requested.cpu, node.free.cpu] == [4000, 1000, 3000]",
        'pod.requests.all(r, r == "cpu" && node.free[r] == 12 * pod.requests[r])',
    )
    world = world_of(host, pod("old", nodeName="a"), subject, config=config)
    pending = world.pending["default/p"]
    decision = world.decider_for(pending).decide(pending, 0)
    assert isinstance(decision, Fits), decision.message


DOUBLING = "cel.bind(a, pod.name + pod.name, " + "cel.bind(a, a + a + a + a, " * 9 + "a" + ")" * 10


@pytest.mark.parametrize(
    ("expression", "complaint"),
    [
        ("true &&\n  * 2", "line 2, column 3: Syntax error"),
        ('pod.name.indexOf("a") > 0 && pdo.name == ""', "column 30: pdo.name is no known"),
        ('pod.lables.a == ""', "column 1: pod.lables.a is not a field; pod has name, namespace"),
        ('node.taints.exists(t, t.efect == "")', "column 25: efect is not a field; a taint has"),
        ("node.free.memroy > 0", "column 11: 'memroy' is not a resource"),
        ("has(node.free.cpu)", "compare its amount with 0"),
        ("pod.requests.all(r, r in node.free)", "compare its amount with 0"),
        ("node.free.all(r, true)", "needs a resource that is written out"),
        ("node.free.cpu > 0.5", r"column 15: .*convert with double\(\)"),
        ("pod.labels.a == 1", "no matching overload"),
        ("node.podCount", "its result must be bool, not int"),
        ('pod.name.matches("(")', "column 17: invalid regular expression"),
        ('pod.name.find("(a*)*b") == ""', "do not take the pattern"),
        ("node.name.matches(pod.labels.a)", "must be written out"),
        ("true" + " " * 2048, "longer than 2048"),
        ("(" * 40 + "true" + ")" * 40, "nested more than 32 deep"),
        (DOUBLING + ' == ""', r"column \d+: .*over 128 MiB"),
        (DOUBLING.replace("pod.name", "pod.images") + " == []", "over 128 MiB"),
        ('cel.bind(a, pod.annotations.a, a.replace("", a).replace("", a)) == ""', "over 128 MiB"),
        ("pod.images.map(a, pod.images.map(b, pod.annotations)).size() > 0", "over 128 MiB"),
        ("lists.range(9000).map(a, a).size() > 0", "over 128 MiB"),
        ("lists.range(pod.priority).distinct().size() > 0", "over 128 MiB"),
        (r'pod.labels.all(k, k.matches("\\pL{500}"))', "over 128 MiB"),
    ],
    ids=lambda text: text[:30],
)
def test_a_wrong_expression_is_refused_by_its_path(expression, complaint):
    with pytest.raises(BerthError, match=rf"args\.filters\[1\]\.expression: .*{complaint}"):
        settings_of(filtering("true", expression))


@pytest.mark.parametrize(
    "expression",
    [
        'pod.images.all(image, image.matches("@sha256:[0-9a-f]{64}$"))',
        "pod.images.all(mine, node.images.exists(its, its.startsWith(mine)))",
        'node.name in pod.annotations.nodes.split(",").map(name, name.trim())',
        'pod.annotations.all(key, pod.annotations[key].matches("^[a-z]+$"))',
    ],
)
def test_usual_loops_are_within_the_limit(expression):
    assert settings_of(filtering(expression)).profiles


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        ({"scores": [{"expression": "pod.name"}]}, r"scores\[0\].expression: .*not string"),
        ({"scores": [{"expression": "1", "weight": 0}]}, r"scores\[0\].weight"),
        ({"scores": [{"expression": "1", "name": "a"}] * 2}, r"scores\[1\].name: a is the name"),
        ({"scores": [{"expression": "1"}] * 17}, "scores: may have at most 16"),
        ({"filters": [{"expression": "true", "name": "a b"}]}, r"filters\[0\].name"),
        ({"filters": [{"expression": "true", "message": "a" * 201}]}, r"filters\[0\].message"),
        ({"filters": [{"message": "m"}]}, r"filters\[0\].expression: is required"),
    ],
)
def test_wrong_args_are_refused_by_name(args, complaint):
    with pytest.raises(BerthError, match=complaint):
        settings_of(enabling("Expression", **args))


def test_cel_is_loaded_only_for_a_rule_and_its_absence_is_explained():
    script = """
import sys
from tests.builders import enabling, node, pod
from tests.support.rig import Rig
print(Rig(node("a"), pod("p"), config=enabling("Expression")).node_of("p"))
assert "cel_expr_python" not in sys.modules
sys.modules["cel_expr_python"] = None
Rig(config=enabling("Expression", filters=[{"expression": "true"}]))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert done.stdout == b"a\n"
    assert re.search(rb"filters\[0\].expression: .*Install berth-scheduler\[cel\]", done.stderr)


@pytest.mark.parametrize(
    ("expression", "error"),
    [
        ('node.labels.absent == ""', 'Key not found in map : "absent"'),
        ("1 / node.podCount > 0", "divide by zero"),
        ("dyn(node.name)", "neither true nor false"),
        ("dyn(optional.of(true))", ""),
        ("lists.range(200).all(a, lists.range(200).all(b, true))", "10,000 turns"),
        ('pod.labels.long.endsWith("a")', 'pod.labels["long"] has a text of over 512 bytes'),
    ],
)
def test_a_filter_that_fails_refuses_and_says_why(expression, error):
    subject = pod("p", labels={"long": "a" * 513})
    rig = Rig(node("a"), subject, config=filtering(expression, name="mine"))
    assert rig.node_of("p") is None
    assert "1 node(s) couldn't be judged by the rule mine (" in rig.message_of("p")
    assert error in rig.message_of("p")


@pytest.mark.parametrize(
    ("expression", "annotations", "result"),
    [
        ('pod.annotations.a.endsWith("é")', {"a": "é" * 1024}, "True"),
        ('pod.annotations.a.endsWith("é")', {"a": "é" * 1025}, "over 2048 bytes"),
        ('has(pod.annotations.a) && pod.annotations.b < "c"', {"a": "a" * 9999, "b": ""}, "True"),
        ("pod.annotations.size() > 0", dict.fromkeys(map(str, range(513)), ""), "512 entries"),
        ("pod.annotations.size() > 0", dict.fromkeys(map(str, range(40)), "a" * 2000), "65536"),
    ],
)
def test_a_large_input_fails_only_a_rule_that_needs_it(expression, annotations, result):
    subject = parse_pod(json.dumps(annotated(pod("p"), **annotations)).encode(), annotated=True)
    rule = Filter(expression).formula
    [found], _ = rule.over(rule.key(subject), Rows.one(cluster_of(node("a")), 0))
    assert result in str(found)


def test_an_error_refuses_only_its_node_and_many_errors_make_a_short_message():
    broken = [node(f"n{n}") for n in range(20)]
    rig = Rig(*broken, pod("p"), config=filtering('node.labels[node.name] == "yes"'))
    assert "17 node(s) couldn't be judged by the rule filters[0] (other" in rig.message_of("p")
    rig.add(node("a", labels={"a": "yes"}))
    assert rig.node_of("p") == "a"


def test_a_rule_that_is_slow_over_all_nodes_is_given_up(monkeypatch, evaluations):
    monkeypatch.setattr(formula, "MAX_SECONDS", -1)
    rig = Rig(node("a"), node("b"), pod("p"), config=filtering("node.name.size() > 0"))
    assert "2 node(s) couldn't be judged by the rule filters[0] (it ran too" in rig.message_of("p")
    assert not evaluations


def test_scores_are_stretched_one_by_one_and_weighed():
    scores = (Score("int(node.labels.a)", weight=3), Score("int(node.labels.b)", weight=-1))
    labels = {"a": "0", "b": "9000"}, {"a": "1", "b": "1000"}, {"a": "5", "b": "5000"}
    assert points(scores, *labels) == [0, 40, 88]


@pytest.mark.parametrize("weight", [1, -1])
@pytest.mark.parametrize("bad", ["x", "NaN", "Inf"])
def test_a_failing_score_costs_that_node_its_points_and_is_logged(bad, weight, caplog):
    scores = (Score("double(node.labels.a)", "mine", weight), Score("1"))
    labels = {"a": bad}, {"a": "0"}, {"a": str(weight)}, {"a": str(2 * weight)}
    assert points(scores, *labels) == [50, 50, 75, 100]
    assert "the score mine gives no points" in caplog.text


@pytest.mark.parametrize(
    ("expression", "reads", "annotations"),
    [
        ("node.allocatable.cpu > pod.requests.cpu", Reads.NODE, False),
        ('"berth.dev/a" in pod.annotations', Reads.NODE, False),
        ("node.podCount < 3 && has(pod.annotations.a)", Reads.AMOUNTS, True),
        ("pod.requests.all(r, node.free[r] > 0)", Reads.AMOUNTS, False),
        ('node.annotations[pod.name] == ""', Reads.NODE, True),
    ],
)
def test_it_declares_no_more_than_it_reads(expression, reads, annotations):
    plugin = Expression((Filter(expression),))
    assert (plugin.reads, plugin.reads_annotations) == (reads, annotations)


@pytest.mark.parametrize(
    ("expression", "count"),
    [
        ("node.labels.zone == pod.labels.zone", 3),
        ('node.name != "n1" || pod.name != "p1"', 4),
        ("pod.images.all(image, !(image in node.images))", 1),
        ('node.labels[pod.labels.key].startsWith("z")', 3),
        ("node.podCount < 1", 2),
    ],
)
def test_it_runs_once_for_pods_and_nodes_that_it_cannot_tell_apart(expression, count, evaluations):
    nodes = [node(f"n{n}", labels={"zone": f"z{n % 3}"}) for n in range(30)]
    pods = [pod(f"p{n}", labels={"zone": "z0", "key": "zone", "id": str(n)}) for n in range(5)]
    rig = Rig(*nodes, *pods, config=filtering(expression))
    assert all(rig.node_of(f"p{n}") for n in range(5))
    assert len(evaluations) == count


SHORTCUTS = [
    'node.labels.a == "a" || pod.labels.b != "b"',
    'has(node.labels.a) && "b" in pod.labels && node.name in ["n1", "n2"]',
    'node.labels.a != "a?" && node.labels.a != "a" && node.labels[pod.labels.a] == "b"',
    'node.labels.a == "c" || node.labels[pod.labels.a] < "c"',
    "pod.labels.all(k, k in node.labels && node.labels[k] == pod.labels[k])",
    "pod.labels.exists(k, pod.labels[k] in node.labels)",
    "node.labels.exists(k, k in pod.labels && node.labels[k] == pod.labels.a)",
    'cel.bind(l, node.labels, cel.bind(k, pod.labels.b, l[?k].orValue("a") == "a"))',
    'pod.labels.exists(k, ["a"].exists(k, node.labels[k] == "b"))',
    '(has(pod.labels.a) ? node.labels : pod.labels).b == "a"',
    'pod.labels[?"a"].optMap(k, k in node.labels).orValue(false)',
    "node.taints.exists(t, pod.labels.a in t || t.key == pod.labels.b)",
    'node.taints[pod.priority].key == "a"',
]


@pytest.mark.parametrize("expression", SHORTCUTS)
def test_shortcuts_and_shards_agree_with_evaluating_everything(expression):
    draw = random.Random(expression)

    def labels():
        return {key: draw.choice(["a", "b", "c", "a?"]) for key in "abc" if draw.random() < 0.7}

    taints = [[{"key": key, "value": "", "effect": "NoSchedule"}] for key in "ab"]
    nodes = [node(f"n{n}", labels=labels(), taints=draw.choice([[], *taints])) for n in range(40)]
    cluster, rule, shards = cluster_of(*nodes), Filter(expression), Shards(3, min_rows=10)
    whole = Program(expression, ("pod", "node"))

    def plainly(subject, host):
        data = {
            "pod": {"priority": 0, **subject["metadata"]},
            "node": host["metadata"] | host["spec"],
        }
        try:
            return str(whole.holds(data))
        except CelError as error:
            return str(formula.Failure(str(error)))

    for subject in (pod("p", labels=labels()) for _ in range(12)):

        def verdicts(rows, key=rule.formula.key(parse(subject))):  # noqa: B008
            results, places = rule.formula.over(key, rows)
            return np.array(list(map(str, results)))[places]

        found = shards.map(cluster, verdicts)[: len(nodes)].tolist()
        assert found == [plainly(subject, host) for host in nodes]


def test_a_pod_wakes_when_a_label_changes_or_a_pod_leaves_and_not_in_vain():
    host, old = node("a"), [pod(f"old-{n}", "1m", nodeName="a") for n in range(3)]
    rig = Rig(host, *old, pod("p"), config=filtering("node.podCount < 2", "has(node.labels.ok)"))
    rig.patch(host, metadata={"labels": {"ok": ""}})
    rig.wait(20)
    before = rig.attempts
    rig.delete(old[0])
    rig.wait(20)
    assert (rig.node_of("p"), rig.attempts) == (None, before)
    rig.delete(old[1])
    rig.wait(20)
    assert rig.node_of("p") == "a"


def test_a_pod_wakes_when_another_comes():
    rig = Rig(node("a"), pod("p"), config=filtering("node.podCount > 0"))
    assert rig.node_of("p") is None
    rig.add(pod("first", nodeName="a"))
    rig.wait(20)
    assert rig.node_of("p") == "a"


@pytest.mark.parametrize("expression", ["node.podCount < 2", "node.free.cpu >= 3000"])
def test_it_preempts_no_more_than_it_must(expression):
    old = [pod(f"old-{n}", nodeName="a", priority=n) for n in range(2)]
    rig = Rig(node("a"), *old, config=filtering(expression))
    rig.add(pod("p", priority=9))
    assert rig.nomination_of("p") == "a"
    ending = [p for p in rig.server.cluster.all("Pod") if "deletionTimestamp" in p["metadata"]]
    assert [each["metadata"]["name"] for each in ending] == ["old-0"]
    rig.finish_terminating()
    rig.wait(20)
    assert rig.node_of("p") == "a"


def test_room_for_which_another_pod_is_nominated_counts():
    nominee = pod("nominee", priority=5, schedulerName="other") | {
        "status": {"nominatedNodeName": "a"}
    }
    rig = Rig(node("a"), nominee, pod("p"), config=filtering("node.podCount < 1"))
    assert "1 node(s) didn't satisfy the rule filters[0]" in rig.message_of("p")
    rig.delete(nominee)
    rig.wait(20)
    assert rig.node_of("p") == "a"


@pytest.mark.parametrize("other", ["has(node.labels.ok)", "node.podCount == int(node.labels.ok)"])
def test_nothing_is_evicted_where_another_rule_would_still_refuse(other):
    objects = node("a"), pod("old", nodeName="a"), pod("p", priority=9)
    rig = Rig(*objects, config=filtering("node.podCount < 1", other))
    assert not rig.nomination_of("p")
    assert "deletionTimestamp" not in rig.pod("old")["metadata"]


def test_it_filters_and_scores_under_the_extender():
    config = enabling(
        "Expression",
        filters=[{"expression": 'node.name != "a"'}],
        scores=[{"expression": 'node.name == "c" ? 1 : 0'}],
    )
    rig = ExtenderRig(*map(node, "abc"), pod("p", schedulerName="berth"), config=config)
    assert rig.passing("p", *"abc") == ["b", "c"]
    second, third = rig.grades("p", *"bc")
    assert second < third


def test_explain_gives_its_message():
    config = filtering("node.annotations.tier == pod.annotations.tier", message="node(s) differ")
    objects = annotated(node("a"), tier="x"), annotated(pod("p"), tier="y")
    assert "differ" in repr(explained(*objects, config=config))


def test_an_image_pull_wakes_a_pod_whose_rule_reads_images():
    rig = Rig(node("a"), pod("p"), config=filtering("size(node.images) > 0"))
    assert rig.node_of("p") is None
    rig.patch(node("a"), status={"images": [{"names": ["app:1"], "sizeBytes": 1}]})
    assert rig.node_of("p") == "a"
