"""The study of backfill and the benchmark of gangs, at small sizes."""

import math

import pytest

from benchmarks import backfill, gangs
from benchmarks.backfill import BACKFILL, NONE, RESERVING, Study

STUDY = Study(nodes=8, gangs=1)


@pytest.mark.parametrize(("seed", "overestimate"), [(0, 1), (1, 3)])
def test_a_gang_starves_unless_it_reserves_and_backfill_wins_back_half(seed, overestimate):
    stream = list(backfill.jobs(STUDY, seed))
    without, reserving, lending = (
        backfill.run(STUDY, stream, policy, overestimate) for policy in (NONE, RESERVING, BACKFILL)
    )
    assert without.waits == [math.inf]
    assert max(*reserving.waits, *lending.waits) <= backfill.bound(overestimate)
    assert reserving.utilisation < without.utilisation
    assert backfill.won_back([without], [reserving], [lending]) >= 0.5


@pytest.mark.parametrize("name", gangs.CASES)
def test_each_case_is_decided_whole(name):
    case = gangs.CASES[name]
    nodes = gangs.decide(case, 100).nodes
    blocks = {int(node.removeprefix("node-")) % 4 for node in nodes}
    assert (len(blocks) == 1) is bool(case.topology)


def test_a_gang_that_is_partly_bound_is_a_fault():
    workload = gangs.in_gangs(25, 10)
    for each in workload.backlog:
        each["spec"]["nodeName"] = "node-0"
    assert not list(workload.faults(workload.backlog, []))
    del workload.backlog[-1]["spec"]["nodeName"]
    assert list(workload.faults(workload.backlog, [])) == ["gang-20 has 4 of its 5 members bound"]
