"""Races Berth, kube-scheduler and a blind client, then runs the other measurements."""

import argparse
import compileall
import sys
from pathlib import Path

import scheduler
from benchmarks import (
    backfill,
    explaining,
    extensions,
    failover,
    federation,
    gangs,
    load,
    locality,
    memory,
    packing,
    queues,
    replay,
    report,
    rightsizing,
    threads,
    victims,
)
from benchmarks.contestants import BERTH, CONTESTANTS
from benchmarks.race import Result, races
from benchmarks.workloads import WORKLOADS
from scheduler.model.errors import BerthError

_THREADS, _REPLAY, _PACKING = "threads", "replay", "packing"
_OTHERS = {
    **extensions.PARTS,
    "failover": failover.measure,
    "memory": memory.measure,
    "explain": explaining.measure,
    "victims": victims.measure,
    "gangs": gangs.measure,
    "backfill": backfill.measure,
    "locality": locality.measure,
    "queues": queues.measure,
    "load": load.measure,
    "federation": federation.measure,
    "rightsizing": rightsizing.measure,
    "capacity": explaining.measure_capacity,
}


def main() -> None:
    parts = [*WORKLOADS, *_OTHERS, _PACKING, _REPLAY, _THREADS]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--contestants", nargs="+", choices=CONTESTANTS, default=CONTESTANTS)
    parser.add_argument("--size", type=int, default=5000, help="nodes, and pods; at least 200")
    parser.add_argument("--repeats", type=int, default=1, help="the report gives medians")
    parser.add_argument("--openb", type=Path, metavar="FOLDER", help="traces to replay and pack")
    parser.add_argument("--seed", type=int, default=0, help="shuffles the pods of `packing`")
    options = parser.parse_args()
    if options.only is not parts and _REPLAY in options.only and options.openb is None:
        parser.error("replay needs --openb")
    if options.size < 200 or options.repeats < 1:
        parser.error("--size must be at least 200, and --repeats at least 1")

    # As pip would, so that Berth is not timed while it compiles itself.
    compileall.compile_dir(scheduler.__path__[0], quiet=1)
    results: dict[str, dict[str, list[Result]]] = {}
    for name in (each for each in options.only if each in WORKLOADS):
        workload = WORKLOADS[name](options.size)
        for contestant, result in races([*options.contestants] * options.repeats, workload):
            results.setdefault(name, {}).setdefault(contestant, []).append(result)
            print(f"{name}, {contestant}: {result.pods_per_second:,.0f} pods/s", file=sys.stderr)
    if results:
        print(report.figures(results), report.faults(results), sep="\n\n", end="\n\n", flush=True)
    if results and set(options.contestants) == set(CONTESTANTS):
        print(report.ratios(results), end="\n\n", flush=True)
    for name in (each for each in options.only if each in _OTHERS):
        print(_OTHERS[name](options.size, options.repeats), end="\n\n", flush=True)
    if _PACKING in options.only:
        if options.openb is not None:
            print(packing.idle_gpus(options.openb, options.seed), end="\n\n", flush=True)
        compared = packing.nodes_used(options.size, options.repeats, options.seed)
        print(compared, end="\n\n", flush=True)
    if _REPLAY in options.only and options.openb is not None:
        print(replay.measure(options.openb, options.repeats), end="\n\n", flush=True)
    if _THREADS in options.only:
        print(report.threads(threads.compare()))
    if any(run.faults for runs in results.values() for run in runs.get(BERTH, ())):
        raise BerthError("Berth's result was wrong")


if __name__ == "__main__":
    try:
        main()
    except BerthError as error:
        sys.exit(f"error: {error}")
