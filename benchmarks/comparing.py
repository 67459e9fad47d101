"""What a feature costs: Berth's rate with it, against its rate on plain pods."""

import sys
from contextlib import ExitStack
from statistics import median

from benchmarks.contestants import BERTH
from benchmarks.objects import Workload
from benchmarks.race import Result, race, stored
from benchmarks.report import table
from scheduler.model.errors import BerthError


def compare_rates(workloads: dict[str, Workload], repeats: int, target: float) -> str:
    """The first workload is the plain one. They take turns, as the machine's speed drifts."""
    plain = next(iter(workloads))
    runs: dict[str, list[Result]] = {name: [] for name in workloads}
    with ExitStack() as stack:
        data = {name: stack.enter_context(stored(each)) for name, each in workloads.items()}
        for name in [*workloads] * repeats:
            runs[name].append(result := race(data[name], BERTH, workloads[name]))
            if result.faults:
                raise BerthError(f"{name}: {result.faults[0]}")
            print(f"{name}: {result.pods_per_second:,.0f} pods/s", file=sys.stderr)
    rates = {name: median(r.pods_per_second for r in each) for name, each in runs.items()}
    # The rate counts from the first bind, which would hide whatever comes before it.
    ends = {name: median(r.last_bind.seconds for r in each) for name, each in runs.items()}
    rows = []
    for name, rate in rates.items():
        share = rate / rates[plain]
        verdict = "" if name == plain else "met" if share >= target else "missed"
        rows.append([name, f"{rate:,.0f}", f"{share:.0%}", f"{ends[name]:.1f}", verdict])
    header = ["Pods", "Pods/s", "Of plain", "Start to last bind, s"]
    return table([*header, f"At least {target:.0%}"], rows)
