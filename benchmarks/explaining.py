"""How long the commands that ask take, from start to exit, on the files of a large cluster."""

import json
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import msgspec

from benchmarks.objects import HOST, ZONE, Json, node
from benchmarks.report import table
from scheduler.model.errors import BerthError

PODS_PER_NODE = 30
REPLICAS = 50
PENDING = 1000
_TIME = "2026-01-01T00:00:00Z"
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def measure(size: int, repeats: int) -> str:
    with TemporaryDirectory() as directory:
        dump, snapshot, saving = _save(size, directory)
        rows = [["snapshot --from the dump", _megabytes(dump), f"{saving:.1f}"]]
        for file in (snapshot, dump):
            for question in (("pending-0", "-n", "team-0"), ()):
                flags = (*question, "--from", str(file), "-o", "json")
                runs = [_run("explain", *flags) for _ in range(repeats)]
                _check(json.loads(runs[0][1]))
                name = f"explain {'a pod' if question else 'all'} --from the {file.stem}"
                rows.append([name, _megabytes(file), f"{median(t for t, _ in runs):.1f}"])
    return table(["berth", "MB", "Seconds"], rows)


def measure_capacity(size: int, repeats: int) -> str:
    with TemporaryDirectory() as directory:
        _, snapshot, _ = _save(size, directory)
        questions = {
            "capacity, of a small pod": ("-f", _manifest(directory, 1)),
            "capacity, with anti-affinity": ("-f", _manifest(directory, 4)),
            "capacity, with zone spread": ("-f", _manifest(directory, 3)),
            "capacity, of nodes": ("--trials", "1"),
        }
        rows = []
        for name, flags in questions.items():
            runs = [_run("capacity", *flags, "--from", str(snapshot)) for _ in range(repeats)]
            answer = runs[0][1].partition("\n")[0]
            rows.append([name, answer, f"{median(seconds for seconds, _ in runs):.0f}"])
    return table(["berth", "Answer", "Seconds"], rows)


def _save(size: int, directory: str) -> tuple[Path, Path, float]:
    """A dump, its snapshot, and how long that took to make."""
    dump, snapshot = Path(directory, "dump.json"), Path(directory, "snapshot.json")
    items = [msgspec.Raw(msgspec.json.encode(each)) for each in cluster(size)]
    dump.write_bytes(msgspec.json.encode({"apiVersion": "v1", "kind": "List", "items": items}))
    return dump, snapshot, _run("snapshot", str(snapshot), "--from", str(dump))[0]


def _manifest(directory: str, app: int) -> str:
    made, path = _pod("more", app, 100, 128), Path(directory, f"{app}.json")
    del made["spec"]["priority"]
    path.write_text(json.dumps(made))
    return str(path)


def cluster(size: int) -> Iterator[Json]:
    """Nodes that are nearly full, of 30 pods each, and pods that need several fixes to fit."""
    dice = random.Random(0)
    for number in range(size):
        yield _node(number, dice)
    total = size * PODS_PER_NODE
    hosts = dice.sample(range(total), total)
    for app in range(total // REPLICAS):
        cpu, memory = dice.choice((500, 900, 1000, 1100, 1500)), dice.randrange(256, 4096)
        yield _owner(app)
        for at in range(app * REPLICAS, (app + 1) * REPLICAS):
            made = _pod(f"app-{app}-{at}", app, cpu, memory)
            made["spec"]["nodeName"] = f"node-{hosts[at] % size}"
            yield made | {"status": _running(made, at)}
    for at in range(PENDING):
        made = _pod(f"pending-{at}", at // 10, 20_000 + at // 10, 8192)
        made["spec"]["nodeSelector"] = {"pool": f"pool-{at // 10 % 8}"}
        yield made | {"status": {"phase": "Pending"}}


def _node(number: int, dice: random.Random) -> Json:
    made: Json = node(number) | {"apiVersion": "v1", "kind": "Node"}
    made["metadata"]["labels"]["pool"] = f"pool-{number % 8}"
    room = {"cpu": "36", "memory": "128Gi", "pods": "110"}
    images = [
        {"names": [f"registry.example.com/app-{app}:1"], "sizeBytes": 10**8}
        for app in dice.sample(range(3000), 40)
    ]
    taints = [{"key": f"team-{number % 7}", "effect": "NoSchedule"}] * (number % 5 == 0)
    spec = {"taints": taints, "unschedulable": number % 101 == 0}
    return made | {
        "spec": spec,
        "status": {"capacity": room, "allocatable": room, "images": images},
    }


def _owner(app: int) -> Json:
    kind = "StatefulSet" if app % 5 == 0 else "ReplicaSet"
    metadata = {"name": f"app-{app}", "namespace": f"team-{app % 100}", "uid": f"app-{app}"}
    spec = {"replicas": REPLICAS, "selector": {"matchLabels": {"app": f"app-{app}"}}}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": metadata, "spec": spec}


def _pod(name: str, app: int, millicores: int, mebibytes: int) -> Json:
    owner = _owner(app)
    selector = owner["spec"]["selector"]
    labels = selector["matchLabels"] | {"tier": "web", "revision": "5d4f8c7b9"}
    if owner["kind"] == "StatefulSet":
        labels["statefulset.kubernetes.io/pod-name"] = name
    reference = {"apiVersion": "apps/v1", "kind": owner["kind"], "controller": True}
    metadata = {
        "name": name,
        "namespace": owner["metadata"]["namespace"],
        "uid": f"{name:0>36}",
        "labels": labels,
        "creationTimestamp": _TIME,
        "resourceVersion": "1",
        "ownerReferences": [reference | {"name": f"app-{app}", "uid": f"app-{app}"}],
    }
    spec = {
        "schedulerName": "default-scheduler",
        "priority": app % 3 * 100,
        "containers": [
            _container("main", app, millicores - 50, mebibytes),
            _container("proxy", 0, 50, 64),
        ],
        "tolerations": [
            {"key": f"node.kubernetes.io/{each}", "operator": "Exists", "effect": "NoExecute"}
            for each in ("not-ready", "unreachable")
        ],
        "volumes": [{"name": f"token-{name}", "projected": {"sources": []}}],
    }
    if app % 4 == 0:
        terms = [{"labelSelector": selector, "topologyKey": HOST}]
        spec["affinity"] = {"podAntiAffinity": {_REQUIRED: terms}}
    if app % 3 == 0:
        spread = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"}
        spec["topologySpreadConstraints"] = [spread | {"labelSelector": selector}]
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def _container(name: str, app: int, millicores: int, mebibytes: int) -> Json:
    return {
        "name": name,
        "image": f"registry.example.com/app-{app}:1",
        "env": [{"name": f"SETTING_{at}", "value": "a-value-of-usual-length"} for at in range(6)],
        "ports": [{"containerPort": 8080, "protocol": "TCP"}],
        "resources": {"requests": {"cpu": f"{millicores}m", "memory": f"{mebibytes}Mi"}},
    }


def _running(pod: Json, number: int) -> Json:
    kinds = ("Initialized", "Ready", "ContainersReady", "PodScheduled")
    return {
        "phase": "Running",
        "startTime": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1.7e9 + number)),
        "conditions": [{"type": k, "status": "True", "lastTransitionTime": _TIME} for k in kinds],
        "containerStatuses": [
            {
                **{field: each[field] for field in ("name", "image", "resources")},
                "allocatedResources": each["resources"]["requests"],
                "containerID": f"containerd://{number:064x}",
                "state": {"running": {"startedAt": _TIME}},
            }
            for each in pod["spec"]["containers"]
        ],
    }


def _run(*arguments: str) -> tuple[float, str]:
    started = time.perf_counter()
    command = [sys.executable, "-m", "scheduler", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise BerthError(f"berth {arguments[0]} failed: {result.stderr}")
    return time.perf_counter() - started, result.stdout


def _check(answer: Json) -> None:
    causes = answer.get("causes")
    if not (sum(each["podCount"] for each in causes) == PENDING if causes else answer["fixes"]):
        raise BerthError("the explanation is not whole")


def _megabytes(file: Path) -> str:
    return f"{file.stat().st_size / 1e6:,.0f}"
