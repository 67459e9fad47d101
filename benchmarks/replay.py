"""Times the whole of `berth simulate` on Alibaba's openb traces, in a folder that is given."""

import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from benchmarks.report import table
from scheduler.model.errors import BerthError

# The first has times. The pods of the second never end, and thousands find no room.
_CASES = (
    ("openb_pod_list_default.csv", "openb_node_list_all_node.csv"),
    ("openb_pod_list_multigpu50.csv", "openb_node_list_gpu_node.csv"),
)


def measure(folder: Path, repeats: int) -> str:
    rows = []
    for trace, nodes in _CASES:
        runs = [_replay(folder / trace, folder / nodes) for _ in range(repeats)]
        if len({output for _, output in runs}) > 1:
            raise BerthError(f"one seed gave several results for {trace}")
        [result] = json.loads(runs[0][1])["variants"]
        counts = (result["nodes"]["total"], *(result["waits"][n] for n in ("pods", "neverStarted")))
        seconds = median(each for each, _ in runs)
        rows.append([trace, *(f"{count:,}" for count in counts), f"{seconds:.1f}"])
    return table(["Trace", "Nodes", "Pods", "Never started", "Seconds"], rows)


def _replay(trace: Path, nodes: Path) -> tuple[float, str]:
    flags = [f"--trace={trace}", f"--nodes={nodes}", "--output=json"]
    command = [sys.executable, "-m", "scheduler", "simulate", *flags]
    started = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if not done.stdout:
        raise BerthError(done.stderr.strip().removeprefix("error: "))
    return time.perf_counter() - started, done.stdout
