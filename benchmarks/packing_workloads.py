"""What is packed: Alibaba's openb lists, in a folder that is given, and generated mixes."""

import csv
from collections.abc import Iterator
from pathlib import Path
from random import Random

from benchmarks.contestants import GPU
from benchmarks.objects import Json, Workload, node, pod
from scheduler.analysis.simulation.sheets.columns import GPU_MODEL
from scheduler.model.errors import BerthError

_NODE_LIST, _POD_LIST = "openb_node_list_gpu_node.csv", "openb_pod_list_"
_NODE_COLUMNS = ("cpu_milli", "memory_mib", "gpu", "model")
_POD_COLUMNS = ("cpu_milli", "memory_mib", "num_gpu")
_NODE_SIZES = ((16, 128), (32, 64), (32, 128), (64, 256))  # cores and GiB


def openb(folder: Path, seed: int) -> dict[str, Workload]:
    """Each pod list, shuffled and cut or topped up to ask for as many GPUs as there are."""
    rows = _read(folder / _NODE_LIST, _NODE_COLUMNS)
    nodes = [
        _node(n, f"{row['cpu_milli']}m", f"{row['memory_mib']}Mi", row["gpu"], row["model"])
        for n, row in enumerate(rows)
    ]
    files = sorted(folder.glob(f"{_POD_LIST}*.csv"))
    if not files:
        raise BerthError(f"{folder} has no {_POD_LIST}*.csv")
    gpus = sum(int(row["gpu"]) for row in rows)
    return {
        file.stem.removeprefix(_POD_LIST): Workload(nodes, list(_draw(file, gpus, Random(seed))))
        for file in files
    }


def generated(size: int, seed: int) -> dict[str, Workload]:
    """Pods that ask for CPU and memory only, and leave most nodes free."""
    random = Random(seed)
    equal = [_node(n, "32", "128Gi") for n in range(size)]
    sizes = random.choices(_NODE_SIZES, k=size)
    unequal = [_node(n, str(cores), f"{gib}Gi") for n, (cores, gib) in enumerate(sizes)]
    common = [
        pod(_name(n), {}, 1000 * random.choice((1, 2, 4, 8, 12)), 1024 << random.randrange(6))
        for n in range(size)
    ]
    unique = [
        pod(_name(n), {}, random.randint(100, 8000), random.randint(128, 32_000))
        for n in range(size)
    ]
    return {
        "30 shapes, equal nodes": Workload(equal, common),
        "30 shapes, unequal nodes": Workload(unequal, common),
        "a shape each, equal nodes": Workload(equal, unique),
    }


def gpus_of(manifest: Json) -> int:
    return int(manifest["spec"]["containers"][0]["resources"]["requests"].get(GPU, 0))


def _draw(file: Path, gpus: int, random: Random) -> Iterator[Json]:
    rows = _read(file, _POD_COLUMNS)
    if not any(int(row["num_gpu"]) for row in rows):
        raise BerthError(f"no pod of {file} asks for a GPU")
    random.shuffle(rows)
    number = 0
    while gpus > 0:
        row = rows[number] if number < len(rows) else random.choice(rows)
        yield _pod(number, row)
        number, gpus = number + 1, gpus - int(row["num_gpu"])


def _pod(number: int, row: dict[str, str]) -> Json:
    made = pod(_name(number), {}, int(row["cpu_milli"]), int(row["memory_mib"]))
    if int(row["num_gpu"]):
        resources = made["spec"]["containers"][0]["resources"]
        resources["limits"] = {GPU: row["num_gpu"]}
        resources["requests"] |= resources["limits"]
    if models := row.get("gpu_spec"):
        accepted = {"key": GPU_MODEL, "operator": "In", "values": models.split("|")}
        terms = {"nodeSelectorTerms": [{"matchExpressions": [accepted]}]}
        required = {"requiredDuringSchedulingIgnoredDuringExecution": terms}
        made["spec"]["affinity"] = {"nodeAffinity": required}
    return made


def _node(number: int, cpu: str, memory: str, gpus: str = "", model: str = "") -> Json:
    made = node(number)
    room = made["status"]["allocatable"] | {"cpu": cpu, "memory": memory}
    if gpus:
        room[GPU], made["metadata"]["labels"][GPU_MODEL] = gpus, model
    return made | {"status": {"capacity": room, "allocatable": room}}


def _name(number: int) -> str:
    """Padded, so that a list of pods is in the order of their arrival."""
    return f"pod-{number:06}"


def _read(file: Path, columns: tuple[str, ...]) -> list[dict[str, str]]:
    try:
        rows = list(csv.DictReader(file.read_text().splitlines(), restval=""))
    except (OSError, UnicodeError, csv.Error) as error:
        raise BerthError(f"cannot read {file}: {error}") from error
    for line, row in enumerate(rows, 2):
        for column in columns:
            if column not in row:
                raise BerthError(f"{file} has no column {column}")
            if column != "model" and not row[column].isdecimal():
                raise BerthError(f"{file}, line {line}: {column} is not a whole number")
    return rows
