"""docs/differences.md and its tests keep in step."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
BOTH_SIDES = "e2e/differential/test_differences.py"


def cited():
    page = (ROOT / "docs/differences.md").read_text()
    citations = re.findall(r"`(?:([\w/.]+)::)?(test_\w+)`", page)
    return {(path or BOTH_SIDES, name) for path, name in citations}


def defined(path):
    return {(path, name) for name in re.findall(r"def (test_\w+)", (ROOT / path).read_text())}


def test_every_cited_test_exists():
    assert [(path, name) for path, name in cited() if (path, name) not in defined(path)] == []


def test_every_tested_difference_is_listed():
    assert defined(BOTH_SIDES) - cited() == set()
