"""Files that the commands read: each goes through a whole command, in this process."""

import io
import json
import re
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import typer
import yaml

from scheduler.analysis.simulation.sheets import parse_nodes, parse_trace
from scheduler.model.errors import BerthError
from scheduler.model.kinds import NODE
from tests.fuzz import cluster, mutating
from tests.fuzz.target import RAISED, RefusedError, Target
from tests.fuzz.targets.values import texts
from tests.support.command_line import berth

EXAMPLES = Path(__file__).parents[3] / "examples"

_TRACES = (
    (EXAMPLES / "simulate/gangs.csv").read_text(),
    "Pod;Namespace;Arrival;End;CPU (m);Memory (MiB);Priority;Labels;Node selector;GPU model\n"
    "a;ns;13/04/2025 09:30;Sunday, 13 April 2025 1:00 PM;1.500;1 024,5;-3;a=b c=d;x=y;T4|A10\n"
    "b;ns;2025-04-03T09:30:00+02:00;2025-04-04;250;2Gi;7;;;\n",
    "sep=|\nname|arrival (ms)|duration|cpu|hugepages-2Mi|gang|gang size\n"
    '"a"|5|01:30:00|1|4Mi|g|2\n',
)
_NODE_SHEETS = (
    (EXAMPLES / "simulate/nodes.csv").read_text(),
    "Nodes\n\nnode\tvCPUs\tRAM (GB)\tpods\tlabels\tmodel\texample.com/fpga\n"
    "a\t2,5\t8\t30\ta=b\tT4\t1\n",
)
_ON_A_DUMP = (
    "explain -A",
    "explain -A -o json",
    "explain -A --preset nova",
    "capacity --preset pack --trials 1",
    "queues",
    "simulate --drain n1",
    "snapshot -",
)
_ON_MANIFESTS = ("explain", "capacity --max 5", "simulate", "simulate -o json")
_CONTROL = re.compile(r"[\0-\x08\x0b-\x1f\x80-\x9f]")
_built_once = cache(typer.main.get_command)  # it takes longer than most inputs


def _run(words, **files):
    """Each keyword is a flag, with the bytes of its file."""
    printed = io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace", newline="\n")
    with TemporaryDirectory() as folder, redirect_stdout(printed), redirect_stderr(printed):
        for flag, data in files.items():
            Path(folder, flag).write_bytes(data)
        with mock.patch.object(typer.main, "get_command", _built_once):
            status = berth(*words.split(), *(f"--{flag}={folder}/{flag}" for flag in files))
    printed.flush()
    text = printed.buffer.getvalue().decode()
    assert not (found := _CONTROL.search(text)), ascii(text[: found.end()][-200:])
    assert not RAISED.search(text), text[-500:]
    assert status != 2, text
    if "error: " in text:
        raise RefusedError(text)


def _as_stored(obj, number):
    metadata = {"uid": f"uid-{number}", "resourceVersion": "1"} | obj["metadata"]
    return obj | {"metadata": metadata}


def _written(dice, objects):
    """As JSON or YAML, with a change to one object or to the text."""
    objects = [each | {"kind": each["kind"].partition(".")[0]} for each in objects]
    if dice.random() < 0.5:
        objects = [_as_stored(each, number) for number, each in enumerate(objects)]
    if dice.random() < 0.8:
        at = dice.randrange(len(objects))
        objects[at] = mutating.fields(dice, objects[at], keeps_types=dice.random() < 0.3)
        return json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}).encode()
    if dice.random() < 0.6:
        return mutating.text(dice, [yaml.dump_all(objects, Dumper=yaml.CSafeDumper)]).encode()
    header = {"apiVersion": "berth.dev/v1alpha1", "kind": "Snapshot", "count": 1}
    header |= {"takenAt": "2025-01-01T00:00:00Z", "missing": {"Job": "no"}, "unserved": ["Lease"]}
    return mutating.json_bytes(dice, header)[:-1] + b',"items":%b}' % json.dumps(objects).encode()


def _scene(dice):
    return dice.choice(cluster.scenes() + cluster.workloads())


def _dump(dice):
    return f"{dice.choice(_ON_A_DUMP)}\n".encode() + _written(dice, cluster.base() + _scene(dice))


def dump(data):
    words, _, file = data.partition(b"\n")
    _run(words.decode(), **{"from": file})


def _manifests(dice):
    return f"{dice.choice(_ON_MANIFESTS)}\n".encode() + _written(dice, _scene(dice))


def manifests(data):
    words, _, file = data.partition(b"\n")
    _run(words.decode(), filename=file, **{"from": json.dumps(cluster.base()).encode()})


def trace(data):
    arrivals, _ = parse_trace(data.decode(), "trace.csv", "default")
    times = [each.at for each in arrivals]
    assert times == sorted(times)
    assert times[0] == 0
    assert all(0 <= (each.duration or 0) < 1e12 for each in arrivals)
    assert not any(each.shape.problem for each in arrivals)


def node_sheet(data):
    snapshot, _ = parse_nodes(data.decode(), "nodes.csv")
    for name, stored in snapshot.of("Node").items():
        assert NODE.parse(stored).name == name


def _sheets(dice):
    traces, nodes = (dice.choice(seeds) for seeds in (_TRACES, _NODE_SHEETS))
    if dice.random() < 0.6:
        return json.dumps([mutating.text(dice, [traces]), nodes]).encode()
    return json.dumps([traces, mutating.text(dice, [nodes])]).encode()


def replay(data):
    traces, nodes = (each.encode() for each in json.loads(data))
    _run("simulate", trace=traces, nodes=nodes)


TARGETS = {
    "trace": Target(texts(*_TRACES), trace, (BerthError,), 200),
    "node-sheet": Target(texts(*_NODE_SHEETS), node_sheet, (BerthError,), 200),
    "replay": Target(_sheets, replay, (RefusedError,), 10),
    "dump": Target(_dump, dump, (RefusedError,), 25),
    "manifests": Target(_manifests, manifests, (RefusedError,), 25),
}
