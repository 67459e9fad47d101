"""python -m tests.fuzz: see docs/testing.md."""

import argparse
import sys
import tempfile
from pathlib import Path

from tests.fuzz.running import run
from tests.fuzz.targets import TARGETS


def main():
    parser = argparse.ArgumentParser(prog="make fuzz", description="Fuzzes Berth's parsers.")
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=30, help="of CPU, for each target")
    parser.add_argument("--short", action="store_true", help="the few inputs that pytest runs")
    parser.add_argument("--replay", type=Path, metavar="FILE", help="a saved input, with no caps")
    given = parser.parse_args()
    if unknown := set(given.targets) - set(TARGETS):
        parser.error(f"there is no target {min(unknown)}; there are {', '.join(TARGETS)}")
    if given.replay:
        TARGETS[given.replay.name.partition(".")[0]].check(given.replay.read_bytes())
        return 0
    failures = [_fuzz(name, given) for name in given.targets or TARGETS]
    return int(any(failures))


def _fuzz(name, given):
    target = TARGETS[name]
    length = (target.inputs,) if given.short else (sys.maxsize, given.seconds)
    outcome = run(target, given.seed, *length)
    counts = (f"{outcome.counts[each]:>9,} {each}" for each in ("taken", "refused", "failed"))
    print(f"{name:<18}", *counts, flush=True)
    for data, trace in outcome.findings.values():
        with tempfile.NamedTemporaryFile(prefix=f"{name}.", delete=False) as file:
            file.write(data)
        print(f'{trace}\nmake fuzz ARGS="--replay {file.name}"\n', flush=True)
    return bool(outcome.findings) or not outcome.counts["taken"]


sys.exit(main())
