"""Gangs in manifests, in the cluster and in traces."""

import pytest

from scheduler.analysis.simulation import Scenario, run, simulate
from scheduler.analysis.simulation.sheets import parse_trace
from scheduler.model.errors import BerthError
from tests.builders import node, pod
from tests.gang_builders import (
    COSCHEDULING,
    VOLCANO,
    annotated,
    gang,
    in_group,
    real_pod_group,
    slots,
)
from tests.support.objects import running
from tests.support.rig import settings_of
from tests.support.simulation import evicted, of, pending, placed, rehearse, snapshot_of

HEADER = "name,arrival,duration,cpu,gang,time_limit,priority\n"


def job(name, size, **says):
    template = annotated(pod(name, restartPolicy="Never"), **{"gang_size": size} | says)
    template["metadata"] = {"annotations": template["metadata"]["annotations"]}
    spec = {"parallelism": size, "template": {k: template[k] for k in ("metadata", "spec")}}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}


def at_work(name, node_name, size=2):
    return of("Job", "g", annotated(running(name, node_name, "1"), gang="g", gang_size=size))


def starts(result):
    return [(each.pod[8:], each.started) for each in result.placements]


def reasons(result):
    return [group.reason for group in result.pending]


def test_a_job_starts_whole_or_not_at_all():
    assert len(placed(rehearse(*slots("a", "b", "c"), apply=[job("train", 3)]))) == 3
    result = rehearse(*slots("a", "b"), apply=[job("train", 3)])
    assert (placed(result), len(pending(result)), result.ok, result.seconds) == ({}, 3, False, 0)
    [reason] = reasons(result)
    assert reason.startswith("gang default/train cannot start: 2 of its 3 members fit.")


def test_too_few_members_is_the_reason_though_each_would_fit():
    result = rehearse(node("a"), apply=[job("train", 2, gang_size=3)])
    assert reasons(result) == ["gang default/train has 2 of its 3 members"]


def test_a_pending_gang_starts_on_added_nodes():
    result = rehearse(*slots("a"), *gang("g", 3), add=["a=2"])
    assert placed(result).keys() == {"g-0", "g-1", "g-2"}


@pytest.mark.parametrize("api", [COSCHEDULING, VOLCANO])
@pytest.mark.parametrize(("nodes", "count"), [("ab", 0), ("abc", 3)])
def test_a_pod_group_of_a_manifest_holds_its_members_together(api, nodes, count):
    members = [in_group(f"m{n}", "g", api=api) | {"apiVersion": "v1"} for n in range(3)]
    result = rehearse(*slots(*nodes), apply=[*members, real_pod_group("g", api, minMember=3)])
    assert len(placed(result)) == count


def test_pod_groups_that_could_not_be_read_are_named():
    snapshot = snapshot_of(node("a"), in_group("m", "g"))
    snapshot.missing[f"PodGroup.{COSCHEDULING}"] = "forbidden"
    [note] = simulate(snapshot, Scenario(), settings_of()).notes
    assert note.startswith(f"Missing podgroups of {COSCHEDULING} (forbidden)")


def test_the_rest_of_a_gang_is_released_when_a_drained_member_finds_no_room():
    result = rehearse(*slots("a", "b"), at_work("g-0", "a"), at_work("g-1", "b"), drain=["a"])
    assert evicted(result) == [("g-0", "drained", False), ("g-1", "released", False)]
    assert (result.evictions[1].at, result.evictions[1].by) == (600, None)
    assert (placed(result), len(pending(result))) == ({}, 2)
    assert "1 of its 2 members fit" in reasons(result)[0]


def test_gangs_that_reserve_by_turns_come_to_rest():
    stuck = [*slots("a", "b", "c"), running("for-ever", "a", "1")]
    result = rehearse(*stuck, trace=HEADER + rows("g", 3) + rows("h", 3) + "s,40,,1")
    assert list(placed(result)) == ["s"]
    assert result.seconds == 3630  # when the first reservation expires


def rows(name, size, arrival=0, duration=100, priority=0):
    return "".join(f"{name}{n},{arrival},{duration},1,{name},,{priority}\n" for n in range(size))


def test_the_members_of_a_trace_wait_for_the_last():
    result = rehearse(node("a"), trace=HEADER + "x,0,10,1,g\ny,50,10,1,g")
    assert starts(result) == [("x", 50), ("y", 50)]


@pytest.mark.parametrize(("limit", "start"), [("50", 40), ("70", 110), ("", 110)])
def test_backfill_goes_by_the_limit_and_never_by_the_duration(limit, start):
    trace = HEADER + "long,0,100,1,,100\n" + rows("g", 2, duration=10) + f"s,40,5,1,,{limit}"
    assert dict(starts(rehearse(*slots("a", "b"), trace=trace)))["s"] == start


def test_a_preemption_breaks_the_whole_gang_and_it_starts_again():
    result = rehearse(*slots("a", "b"), trace=HEADER + rows("g", 2) + "high,10,20,1,,,5")
    assert sorted(evicted(result)) == [("g0", "preempted", False), ("g1", "preempted", False)]
    assert sorted(starts(result)[2:]) == [("g0", 60), ("g1", 60), ("high", 40)]


def test_a_member_that_has_succeeded_counts_for_one_that_comes_back():
    trace = HEADER + "quick,0,5,1,g\nslow,0,100,1,g\nhigh,10,20,2,,,5"
    result = rehearse(node("a", "2"), trace=trace)
    assert (starts(result)[-1], result.ok) == (("slow", 60), True)


def test_a_gang_that_is_released_too_often_is_given_up(monkeypatch):
    monkeypatch.setattr(run, "MAX_RELEASES", 1)
    result = rehearse(*slots("a", "b"), at_work("g-0", "a"), at_work("g-1", "b"), drain=["a"])
    assert "Not created: given up after its gang was released 1 times." in reasons(result)


def test_a_size_holds_for_its_gang_and_is_else_its_number_of_rows():
    text = "namespace,cpu,Gang,Gang size,time limit (min)\n,1,g,,2\n,1,g,1\nx,1,g\nx,1,g\n,1"
    shapes = [each.shape for each in parse_trace(text, "t.csv", "default")[0]]
    assert [each.gang and each.gang.size for each in shapes] == [1, 1, 2, 2, None]
    assert shapes[0].duration == 120


@pytest.mark.parametrize(
    ("cells", "error"),
    [
        ("1,a b", "line 3, column 2 .* is not a name"),
        ("1,h,0", "line 3, column 3 .* is not a whole number from 1 to 5,000"),
        ("1,g,3", "line 3, column 3 .* line 2 gives this gang the size 2"),
        ("1,,3", "line 3, column 3 .* a size, and no gang"),
        ("1,,,soon", "line 3, column 4 .* is not a duration"),
        ("1,,,0", "line 3, column 4 .* is not a time limit"),
        ("1,h\n" * 5001, "line 3, column 2 .* more than the limit of 5,000 members"),
    ],
    ids=range(7),
)
def test_a_malformed_cell_is_named(cells, error):
    with pytest.raises(BerthError, match=error):
        parse_trace(f"cpu,gang,gang_size,time_limit\n1,g,2\n{cells}", "t.csv", "default")
