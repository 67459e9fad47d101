"""Traces and lists of nodes."""

from math import inf

from scheduler.analysis.simulation.sheets import parse_nodes, parse_trace
from scheduler.model.selector_text import parse_selector
from tests.compatibility import SAMPLES

MI, GI = 2**20, 2**30
GPU, FPGA, MODEL = "nvidia.com/gpu", "example.com/fpga", "nvidia.com/gpu.product"
ZONE = "topology.kubernetes.io/zone"


def trace(name):
    arrivals, notes = parse_trace((SAMPLES / name).read_text(), name, "default")
    assert notes == []
    return arrivals


def times_and_requests(arrivals):
    return [
        (each.name, each.at, each.duration, dict(each.shape.requests.amounts)) for each in arrivals
    ]


def models(pod):
    if (required := pod.affinity.node.required) is None:
        return None
    [term] = required.node_selector_terms
    [wanted] = term.match_expressions
    assert (wanted.key, wanted.operator) == (MODEL, "In")
    return set(wanted.values)


def test_a_trace():
    arrivals = trace("trace.csv")
    rare = {"ephemeral-storage": 10**10, "hugepages-2Mi": 4 * MI, GPU: 1, FPGA: 2}
    assert times_and_requests(arrivals) == [
        ("train-0", 0, 5400, {"cpu": 1500, "memory": 4 * GI, **rare}),
        ("train-1", 50, 60, {"cpu": 500, "memory": 512 * MI}),
        ("pod-3", 110, None, {"cpu": 2000, "memory": GI}),
    ]
    pods = [each.shape for each in arrivals]
    assert [(p.namespace, p.priority, p.labels, p.scheduler_name, p.duration) for p in pods] == [
        ("lab", 100, {"app": "train", "team": "red"}, "berth", 7200),
        ("lab", 0, {}, "berth", inf),
        ("default", -5, {}, "default-scheduler", inf),
    ]
    gangs = [p.gang and (str(p.gang.gang), p.gang.size) for p in pods]
    assert gangs == [("lab/train", 2), ("lab/train", 2), None]
    assert [models(each) for each in pods] == [{"T4", "V100"}, None, None]
    assert pods[0].node_selector == parse_selector("disk=ssd", "")


def test_a_trace_from_a_spreadsheet():
    arrivals = trace("trace-from-a-spreadsheet.csv")
    assert times_and_requests(arrivals) == [
        ("first", 0, 90, {"cpu": 250, "memory": 128 * MI, GPU: 1}),
        ("second", 30, 600, {"cpu": 4000, "memory": 2 * GI}),
    ]
    assert [models(each.shape) for each in arrivals] == [{"A10"}, None]


def test_a_list_of_nodes():
    snapshot, notes = parse_nodes((SAMPLES / "nodes.csv").read_text(), "nodes.csv")
    read = {}
    for name in snapshot.of("Node"):
        node = snapshot.get("Node", name)
        labels = node["metadata"]["labels"]
        assert labels.pop("kubernetes.io/hostname") == name
        assert labels.pop("kubernetes.io/os") == "linux"
        read[name] = labels, node["status"]["allocatable"]
    rare = {"ephemeral-storage": "100Gi", "hugepages-2Mi": "1Gi", GPU: "4", FPGA: "2"}
    big = (
        {"disk": "ssd", "pool": "new", ZONE: "east", MODEL: "T4"},
        {"cpu": "32", "memory": "128Gi", "pods": "60", **rare},
    )
    small = {}, {"cpu": "500m", "memory": "2Gi", "pods": "110"}
    assert (read, notes) == ({"big-1": big, "big-2": big, "small": small}, [])
