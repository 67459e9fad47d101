"""docs/differences.md and its tests keep in step."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
BOTH_SIDES = ("e2e/differential/test_differences.py", "e2e/differential/test_claim_differences.py")


def cited():
    page = (ROOT / "docs/differences.md").read_text()
    citations = re.findall(r"`(?:([\w/.]+)::)?(test_\w+)`", page)
    homes = {name: path for each in BOTH_SIDES for path, name in defined(each)}
    return {(path or homes.get(name, BOTH_SIDES[0]), name) for path, name in citations}


def defined(path):
    return {(path, name) for name in re.findall(r"def (test_\w+)", (ROOT / path).read_text())}


def test_every_cited_test_exists():
    assert [(path, name) for path, name in cited() if (path, name) not in defined(path)] == []


def test_every_tested_difference_is_listed():
    assert {test for path in BOTH_SIDES for test in defined(path)} - cited() == set()
