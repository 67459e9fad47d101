"""The inputs of the packing measure, and its arithmetic."""

import copy

import pytest

from benchmarks.packing import leftovers
from benchmarks.packing_workloads import gpus_of, openb
from scheduler.model.errors import BerthError

NODES = "sn,cpu_milli,memory_mib,gpu,model\na,64000,65536,8,X\nb,64000,65536,2,Y\n"
PODS = "name,cpu_milli,memory_mib,num_gpu,gpu_spec\np,1000,10,1,X|Y\nq,2000,10,0,\nr,3000,10,2,\n"


def folder_with(path, pods=PODS):
    (path / "openb_node_list_gpu_node.csv").write_text(NODES)
    (path / "openb_pod_list_small.csv").write_text(pods)
    return path


def test_a_list_is_topped_up_until_it_asks_for_every_gpu(tmp_path):
    first, again, other = (openb(folder_with(tmp_path), seed)["small"] for seed in (0, 0, 1))
    asked = [gpus_of(each) for each in first.backlog]
    assert sum(asked[:-1]) < 10 <= sum(asked)
    assert [("affinity" in each["spec"]) for each in first.backlog] == [n == 1 for n in asked]
    assert first.backlog == again.backlog != other.backlog


def test_idle_gpus_and_pending_pods_are_counted_and_an_overfilled_node_is_caught(tmp_path):
    workload = openb(folder_with(tmp_path), 0)["small"]
    pods = copy.deepcopy(workload.backlog)
    next(each for each in pods if gpus_of(each) == 2)["spec"]["nodeName"] = "node-1"
    small = sum(gpus_of(each) < 2 for each in pods)
    assert leftovers(workload, pods) == (8, len(pods) - 1, small)
    for each in pods:
        each["spec"]["nodeName"] = "node-1"
    with pytest.raises(BerthError, match="node-1 is over its nvidia"):
        leftovers(workload, pods)


@pytest.mark.parametrize(
    ("pods", "problem"),
    [
        ("name,cpu_milli\np,1\n", "has no column memory_mib"),
        ("cpu_milli,memory_mib,num_gpu\n1,1\n", "line 2: num_gpu is not a whole number"),
        ("cpu_milli,memory_mib,num_gpu\n1,1,0\n", "asks for a GPU"),
    ],
)
def test_a_bad_list_is_named(tmp_path, pods, problem):
    with pytest.raises(BerthError, match=problem):
        openb(folder_with(tmp_path, pods), 0)
