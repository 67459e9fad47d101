import pytest

from benchmarks import engine
from benchmarks.objects import node, pod
from scheduler.model.errors import BerthError


def test_each_workload_gets_a_rate_and_a_verdict():
    rows = [line.split("|")[1:-1] for line in engine.measure(200, 1).splitlines()[2:]]
    assert [row[0].strip() for row in rows] == list(engine.TARGETS)
    assert all(int(row[1].replace(",", "")) >= int(row[2].replace(",", "")) > 0 for row in rows)


def test_a_pod_that_is_not_bound_spoils_the_measurement():
    with pytest.raises(BerthError, match="bound 1 of 2 pods"):
        engine.cost(engine.engine_with([node(0)]), [pod("small", {}), pod("huge", {}, 9000)])
