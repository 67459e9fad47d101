"""`berth queues`, from files."""

import json

import pytest

from tests.builders import node, pod
from tests.queue_builders import GPU, LABEL, into, queued, real_queue
from tests.support.command_line import berth
from tests.support.ui import write_list

VOLCANOS = real_queue("theirs", weight=0) | {"apiVersion": "scheduling.volcano.sh/v1beta1"}
CLUSTER = [
    node("n1", "16", extra={GPU: "8"}),
    {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "lab", "labels": {LABEL: "ml"}}},
    real_queue("research", weight=2, guaranteed={"cpu": 8}),
    real_queue("ml", parent="research", guaranteed={"cpu": 4}, max={GPU: 4}),
    real_queue("web", namespaces=["shop"]),
    real_queue("lost", parent="gone"),
    VOLCANOS,
    pod("train", "2500m", namespace="lab", nodeName="n1", extra={GPU: "4"}),
    *queued("ml", 2, extra={GPU: "1"}),
    into("ml", pod("gated", schedulingGates=[{"name": "later"}])),
    *queued("web", 1),
    *queued("typo", 2),
]
TABLE = """\
QUEUE     WEIGHT  SHARE  PENDING  RESOURCE        USED  GUARANTEED  MAX
research  2       50%    2        cpu             2.5   8           -
                                  nvidia.com/gpu  4     -           -
  ml      1       50%    2        cpu             2.5   4           -
                                  nvidia.com/gpu  4     -           4
web       1       0%     0        -               -     -           -
lost      -       -      0        -               -     -           -

QUEUE  PROBLEM         CAUSE
lost   ParentNotFound  its parent gone does not exist

PODS  OLDEST          PENDING BECAUSE
2     default/typo-0  queue typo does not exist
1     default/web-0   queue web is forbidden: default is not among its namespaces
"""


@pytest.fixture
def queues(tmp_path, capsys):
    def run(objects, *flags, code=0):
        assert berth("queues", "--from", write_list(tmp_path / "c.json", objects), *flags) == code
        out, err = capsys.readouterr()
        return err if code else json.loads(out) if "json" in flags else out

    return run


def test_the_table(queues):
    assert queues(CLUSTER) == TABLE


def test_json(queues):
    found = queues(CLUSTER, "-o", "json")
    assert found["queues"][1] == {
        "name": "ml",
        "parent": "research",
        "depth": 1,
        "weight": 1,
        "used": {"cpu": "2500m", GPU: "4", "pods": "1"},
        "guaranteed": {"cpu": "4"},
        "max": {GPU: "4"},
        "share": 0.5,
        "pending": 2,
        "isUsable": True,
        "problems": [],
    }
    pods = ["default/typo-0", "default/typo-1"]
    assert found["refused"][0] == {
        "cause": "queue typo does not exist",
        "podCount": 2,
        "pods": pods,
    }
    assert found["caveats"] == []


def test_a_snapshot_gives_the_same(tmp_path, capsys):
    saved = tmp_path / "snapshot.json"
    assert not berth("snapshot", "--from", write_list(tmp_path / "c.json", CLUSTER), saved)
    capsys.readouterr()
    assert not berth("queues", "--from", saved)
    assert capsys.readouterr().out == TABLE
    assert "theirs" not in saved.read_text()


def test_pods_of_another_scheduler_use_a_queue_but_do_not_wait_in_it(queues):
    theirs = {"schedulerName": "default-scheduler"}
    pods = [*queued("a", 1, nodeName="n1", **theirs), *queued("a", 1, prefix="new", **theirs)]
    objects = [node("n1"), real_queue("a"), *pods]
    found = queues(objects, "-o", "json")
    assert (found["queues"][0]["used"]["cpu"], found["queues"][0]["pending"]) == ("1", 0)
    assert 'the pods of "default-scheduler"' in found["caveats"][0]
    assert queues(objects, "-o", "json", "--preset", "default")["queues"][0]["pending"] == 1


def test_queues_alone_are_checked_against_each_other_and_not_against_no_nodes(queues):
    children = [real_queue(name, parent="org", guaranteed={"cpu": 3}) for name in "ab"]
    found = queues([real_queue("org", guaranteed={"cpu": 4}), *children], "-o", "json")["queues"]
    assert [[p["reason"] for p in each["problems"]] for each in found] == [
        [],
        *[["AboveParent"]] * 2,
    ]
    assert {each["share"] for each in found} == {None}


def test_with_no_queue_it_says_so(queues):
    assert queues([node("n1"), VOLCANOS]).startswith("There is no Queue of berth.dev/v1alpha1.")
    assert queues(queued("a", 1)).startswith("The queues are not known (none in the files)")


@pytest.mark.parametrize(
    "header",
    [{"kind": "queue"}, {"kind": "Queues"}, {"apiVersion": "v1"}, {"apiVersion": "berth.dev/v1"}],
)
def test_a_mistyped_queue_is_not_passed_over(queues, header):
    assert "berth.dev/v1alpha1" in queues([node("n1"), real_queue("a") | header], code=1)
