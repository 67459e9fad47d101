"""CSV as people and spreadsheets write it."""

import pytest

from scheduler.analysis.simulation.sheets import parse_nodes, parse_trace, trace
from scheduler.model.errors import BerthError

CLEAN = "name,arrival,duration,cpu,memory\na,0,90,1.5,1536Mi\nb,1200,,500m,2Gi\n"


def read(text):
    arrivals, _ = parse_trace(text, "t.csv", "default")
    return [(e.name, e.at, e.duration, dict(e.shape.requests.amounts)) for e in arrivals]


def test_a_trace_gives_pods_with_times_and_requests():
    assert read(CLEAN) == [
        ("a", 0, 90, {"cpu": 1500, "memory": 1536 * 2**20}),
        ("b", 1200, None, {"cpu": 500, "memory": 2**31}),
    ]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n,,,,\n\n"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Jobs, by CPU and memory\n\n" + CLEAN + "# the end\n",
        " Name ;ARRIVAL;Duration;CPU;Memory\na;0;90;1,5;1.536 MiB\nb;1.200;;0,5;2 GiB",
        'name,arrival,duration,cpu,memory (MiB)\na,0,90,1.5,"1,536"\nb,"1,200",,.5,2 048',
        "name,creation_time,deletion_time,cpu_milli,memory_mib\nb,1207,,500,2048\na,7,97,1500,1536",
        "name,arrival (min),duration,cpu,memory\na,0,1m30s,1500m,1.5Gi\nb,20,,0.5,2Gi",
        "name,arrival,duration,cpu,memory\na,09:00,0:01:30,1.5,1.5Gi\nb,9:20 AM,,5e-1,2Gi",
    ],
)
def test_other_spellings_give_the_same(text):
    assert read(text) == read(CLEAN)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("2025-04-12T23:00:00Z", "2025-04-13T03:30:00+02:00"),
        ("2025-04-12 23:00", "2025/4/13 1:30"),
        ("12/04/2025 23:00", "13/04/2025 01:30"),
        ("4/12/25 11:00 PM", "4/13/25 1:30 AM"),
        ("02.04.2025 23:00", "03.04.2025 01:30:00"),
        ("12-Apr-25 23:00", '"Sunday, April 13, 2025 01:30"'),
        ("1744498800", "1744507800"),
    ],
)
def test_dates(first, second):
    assert [at for _, at, _, _ in read(f"arrival,cpu\n{first},1\n{second},1")] == [0, 9000]


def test_a_spreadsheets_serial_dates_are_read_once_the_header_says_days():
    assert read("arrival (days),end (days),cpu\n45750.25,45750.5,1")[0][2] == 6 * 3600


def test_the_other_columns_of_a_pod():
    header = (
        "Namespace,priority,num_gpu,gpu_milli,gpu_spec,example.com/fpga,Labels,nodeSelector,qos"
    )
    row = "lab,-5,2,460,T4|V100,1,app=x team=red,disk=ssd,LS"
    [arrival], notes = parse_trace(f"{header}\n{row}", "t.csv", "default")
    pod = arrival.shape
    assert (arrival.name, pod.namespace, pod.priority) == ("pod-1", "lab", -5)
    assert dict(pod.requests.amounts) == {"nvidia.com/gpu": 2, "example.com/fpga": 1}
    assert pod.labels == {"app": "x", "team": "red"}
    assert pod.node_selector.matches({"disk": "ssd"})
    assert not pod.node_selector.matches({})
    [term] = pod.affinity.node.required.node_selector_terms
    assert term.match_expressions[0].values == ("T4", "V100")
    assert notes == ["Columns of t.csv that are not used: gpu_milli, qos."]


def test_a_list_of_nodes():
    text = "sn,count,cpu_milli,memory,gpu,model,zone\nbig,2,8000,32Gi,4,T4,east\nsmall,,500,1G,0,,"
    snapshot, _ = parse_nodes(text, "n.csv")
    assert list(snapshot.of("Node")) == ["big-1", "big-2", "small"]
    big = snapshot.get("Node", "big-2")
    room = {"cpu": "8", "memory": "32Gi", "nvidia.com/gpu": "4", "pods": "110"}
    assert big["status"]["allocatable"] == room
    assert big["metadata"]["labels"] == {
        "kubernetes.io/hostname": "big-2",
        "kubernetes.io/os": "linux",
        "nvidia.com/gpu.product": "T4",
        "topology.kubernetes.io/zone": "east",
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no header"),
        ("name,cpu\n", "has no rows"),
        ("title\n\nname,memory\na,512", "line 4, column 2 (memory): '512' has no unit"),
        ("name,memory\na,512m", "thousandths of a byte"),
        (
            "arrival,cpu\n03/04/2025,1",
            "line 2, column 1 (arrival): '03/04/2025' could be 2025-04-03",
        ),
        ("arrival,cpu\n2025-02-30,1", "not a day of the calendar"),
        ("arrival,cpu\n2025-02-03,1\n5,1", "line 3, column 1 (arrival): some arrivals are dates"),
        ("arrival,cpu\n1,1\n,1", "line 3, column 1 (arrival): it is empty"),
        ("arrival,cpu\n1744498800000,1", "put (ms) in the header"),
        ("arrival,cpu\n45750.4,1\n45752,1", "or a spreadsheet's dates"),
        ("arrival,end,cpu\n5,4,1", "column 2 (end): the pod ends before it arrives"),
        ("duration,cpu\n1:30,1", "could be hours and minutes"),
        ("duration,cpu\n-5,1", "is not a duration"),
        ("name;cpu\na;1.500", "could be 1.5 or 1500"),
        ('name,cpu\na,"1,500"', "could be 1.5 or 1500"),
        ("name,cpu\na,1,5", "line 2: more cells than the header's 2"),
        ("name,cpu\na,NaN", "is not an amount"),
        ("name,cpu\na,1e99", "is too large"),
        ("name,gpu\na,0.5", "is not a whole number"),
        ("name,cpu\na,1\na,1", "line 3: 'default/a' is also on line 2"),
        ("name,cpu\na,1\nTotal,1", "line 3: 'Total' looks like a row of totals"),
        ("name,cpu\na,1\nExported today,", "line 3: no amount of any resource"),
        ('name,cpu\n"a,1\nb,1', "line 2: not CSV"),
        ("cpu,cpu_milli\n1,1", "both give the cpu"),
        ("cpu,labels\n1,ssd", "it has no ="),
        ("cpu" + ",x" * 300 + "\n1", "limit of 256 columns"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(text, message):
    with pytest.raises(BerthError) as raised:
        read(text)
    assert message in str(raised.value)


def test_rows_and_nodes_are_limited(monkeypatch):
    monkeypatch.setattr(trace, "MAX_ROWS", 2)
    assert len(read("cpu\n1\n1")) == 2
    with pytest.raises(BerthError, match="limit of 2 rows"):
        read("cpu\n1\n1\n1")
    with pytest.raises(BerthError, match="limit of 50,000 nodes"):
        parse_nodes("count,cpu\n50000,1\n1,1", "n.csv")


def test_a_carriage_return_alone_ends_a_line():
    snapshot, _ = parse_nodes("name,cpu\ra,1\rb,2\r", "nodes.csv")
    assert list(snapshot.of("Node")) == ["a", "b"]


@pytest.mark.parametrize("name", ["TRAIN", "train."])
def test_a_slip_in_a_gangs_name_does_not_split_it(name):
    with pytest.raises(BerthError, match=r"line 3, column 2 .* looks like the gang 'train'"):
        parse_trace(f"cpu,gang\n1,train\n1,{name}\n", "trace.csv", "default")
