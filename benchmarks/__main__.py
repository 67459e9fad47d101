"""Races Berth, kube-scheduler and a blind client, then runs the other measurements."""

import argparse
import compileall
import sys
from pathlib import Path

import scheduler
from benchmarks import (
    backfill,
    engine,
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
    unfriendly,
    victims,
)
from benchmarks.contestants import BERTH, CONTESTANTS
from benchmarks.full import cluster_size
from benchmarks.plot import plot
from benchmarks.results import Results, read_results
from benchmarks.series import RACES, Series
from benchmarks.standings import standings
from scheduler.model.errors import BerthError

_THREADS, _REPLAY, _PACKING = "threads", "replay", "packing"
_OTHERS = {
    "engine": engine.measure,
    "growth": engine.measure_growth,
    "unfriendly": unfriendly.measure,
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
    options = _parse_arguments()
    if options.report:
        _present(read_results(options.report), options.plot)
        return
    # As pip would, so that Berth is not timed while it compiles itself.
    compileall.compile_dir(scheduler.__path__[0], quiet=1)
    series = Series(options.size, options.contestants, options.repeats, options.save, options.keep)
    results = series.run(each for each in options.only if each in RACES)
    _present(results, options.plot)
    _measure_others(options)
    if any(run.faults for _, runs in results.races() for run in runs.get(BERTH, ())):
        raise BerthError("Berth's result was wrong")


def _parse_arguments() -> argparse.Namespace:
    parts = [*RACES, *_OTHERS, _PACKING, _REPLAY, _THREADS]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--contestants", nargs="+", choices=CONTESTANTS, default=CONTESTANTS)
    parser.add_argument("--size", type=cluster_size, default=5000, help="nodes, and pods")
    parser.add_argument("--repeats", type=int, default=3, help="the report gives medians")
    parser.add_argument("--openb", type=Path, metavar="FOLDER", help="traces to replay and pack")
    parser.add_argument("--seed", type=int, default=0, help="shuffles the pods of `packing`")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keeps what `full` loads")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="the races' rates, as SVG")
    files = parser.add_mutually_exclusive_group()
    files.add_argument("--save", type=Path, metavar="FILE", help="the races' results, as JSON")
    files.add_argument(
        "--report", type=Path, nargs="+", metavar="FILE", help="run nothing: show saved results"
    )
    options = parser.parse_args()
    if options.only is not parts and _REPLAY in options.only and options.openb is None:
        parser.error("replay needs --openb")
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    for file in filter(None, (options.save, options.plot)):
        if not file.parent.is_dir():
            parser.error(f"{file.parent} is not a folder")
    return options


def _present(results: Results, picture: Path | None) -> None:
    for part in standings(results):
        print(part, end="\n\n", flush=True)
    if picture:
        if not (rates := results.rates()):
            raise BerthError("--plot needs a race that has a rate")
        picture.write_text(plot(rates))


def _measure_others(options: argparse.Namespace) -> None:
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


if __name__ == "__main__":
    try:
        main()
    except (BerthError, OSError) as error:
        sys.exit(f"error: {error}")
