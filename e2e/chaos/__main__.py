"""make chaos ARGS="--runs 20 --seed 1" """

import argparse
import sys
from collections import Counter
from pathlib import Path

from e2e.chaos import gangs
from e2e.chaos.checker import KINDS
from e2e.chaos.grants import GIVEN_TWICE, HOARDED, UNPREPARED
from e2e.chaos.replicas import BERTH, SCHEDULERS
from e2e.chaos.run import play


def main():
    parser = argparse.ArgumentParser(prog="python -m e2e.chaos")
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1, help="of the first run; it counts up")
    parser.add_argument("--scheduler", choices=SCHEDULERS, default=BERTH)
    parser.add_argument("--logs", type=Path, help="a folder in which to keep each run's logs")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")

    kinds = (*KINDS, *gangs.KINDS, GIVEN_TWICE, UNPREPARED, HOARDED)
    totals, failed = Counter(dict.fromkeys(kinds, 0)), 0
    for seed in range(options.seed, options.seed + options.runs):
        folder = options.logs and options.logs / f"{options.scheduler}-{seed}"
        violations, counts, faults = play(options.scheduler, seed, directory=folder)
        totals.update(counts)
        totals.update(each.kind for each in violations)
        failed += bool(violations or counts["crashes"] or not counts["binds"])
        print(f"seed {seed}: {dict(counts)} under {', '.join(faults)}", flush=True)
        for kind, detail in violations:
            print(f"  {kind}: {detail}", flush=True)
    print(f"\n{options.scheduler}: {failed} of {options.runs} runs failed")
    for name, count in totals.items():
        print(f"{count:>8,}  {name}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
