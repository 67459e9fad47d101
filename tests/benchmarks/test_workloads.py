"""The benchmarks' checks of a result. The races themselves stay out of the tests."""

import copy

import pytest

from benchmarks.workloads import WORKLOADS


def all_on_one_node(workload):
    pods = copy.deepcopy(workload.backlog)
    for each in pods:
        each["spec"]["nodeName"] = "node-0"
    return pods


@pytest.mark.parametrize("name", ["anti", "preferred", "spread", "preempt", "volumes", "devices"])
def test_a_wrong_result_is_caught(name):
    workload = WORKLOADS[name](200)
    assert list(workload.faults(all_on_one_node(workload), []))
