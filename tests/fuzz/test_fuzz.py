"""The short pass, and that the caps catch what they should."""

import subprocess
import sys
from pathlib import Path

from tests.fuzz.targets import TARGETS

ROOT = Path(__file__).parents[2]

_BROKEN_TARGET = """
import itertools, os
from tests.fuzz.running import input_of, run
from tests.fuzz.target import Target

faults = [
    lambda: None,
    lambda: int("refused"),
    lambda: {}["other"],
    lambda: bytearray(3 << 30),
    lambda: [None for _ in itertools.count() if False],
    lambda: os.abort(),
    lambda: None,
]
target = Target(lambda dice: dice.random(), lambda data: fault_of[data](), (ValueError,), 0)
fault_of = {input_of(target, 1, index): fault for index, fault in enumerate(faults)}
outcome = run(target, 1, len(faults), each=0.2)
print(sorted(outcome.counts.items()), [place.partition(" at ")[0] for place in outcome.findings])
"""


def _python(*words):
    """A fresh process, since pytest's has threads and may be past the cap on memory."""
    return subprocess.run(
        [sys.executable, *words], cwd=ROOT, capture_output=True, text=True, check=False
    )


def test_every_parser_gives_a_result_or_its_own_error():
    ran = _python("-m", "tests.fuzz", "--short")
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert [line.split()[0] for line in ran.stdout.splitlines()] == list(TARGETS)


def test_another_error_a_blow_up_a_hang_and_a_crash_are_findings():
    ran = _python("-c", _BROKEN_TARGET)
    counts = [("failed", 4), ("refused", 1), ("taken", 2)]
    found = ["KeyError", "MemoryError", "_TooSlow", "the process ended with -6"]
    assert ran.stdout.strip() == f"{counts} {found}", ran.stderr
