"""The long run: python -m e2e.differential --decisions 5000 --seed 1"""

import argparse
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from e2e.differential.contestants import RUNNING
from e2e.differential.coverage import Coverage
from e2e.differential.rounds import play_round
from e2e.support.api import Api
from scheduler.sandbox.control_plane import ControlPlane

DECISIONS_PER_ROUND = 100
REQUIRED_PER_PLUGIN = 20


def main():
    parser = argparse.ArgumentParser(prog="python -m e2e.differential")
    parser.add_argument("--decisions", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--live", choices=RUNNING, help="ask this command, not the engine")
    options = parser.parse_args()

    coverage = Coverage()
    with (
        tempfile.TemporaryDirectory() as directory,
        ControlPlane(Path(directory), controllers=False, pinned=True) as plane,
        closing(Api(plane)) as api,
    ):
        for number, done in enumerate(range(0, options.decisions, DECISIONS_PER_ROUND)):
            count = min(DECISIONS_PER_ROUND, options.decisions - done)
            known = len(coverage.disagreements)
            play_round(api, f"{options.seed}/{number}", count, coverage, live=options.live)
            progress = f"{done + count} decisions, {len(coverage.disagreements)} disagreements"
            print(*coverage.disagreements[known:], progress, sep="\n", file=sys.stderr)

    failures = coverage.disagreements + coverage.shortfalls(
        REQUIRED_PER_PLUGIN, claims=not options.live
    )
    if not options.live:
        failures += coverage.unmet()
    print(coverage.table(), *failures, sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
