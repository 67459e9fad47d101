"""The README and the docs, taken apart."""

import re
import subprocess
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(f"docs/{each.name}" for each in (ROOT / "docs").glob("*.md"))]
SHELLS = ("sh", "console")


class Block(NamedTuple):
    language: str
    text: str


class Command(NamedTuple):
    """One statement of the shell, and what the page shows as its output."""

    text: str
    shown: str = ""

    @property
    def status(self):
        stated = re.search(r"#.*\bexits with (\d+)$", self.text)
        return int(stated[1]) if stated else 0


@cache
def _tokens(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text())


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or ()]


def blocks(page, *languages):
    fences = (each for each in _tokens(page) if each.type in ("fence", "code_block"))
    found = [Block(each.info, each.content) for each in fences]
    return [each for each in found if not languages or each.language in languages]


def is_object(document):
    """Whether the API server would take it."""
    return document.get("kind") not in (None, "KubeSchedulerConfiguration")


def code_spans(page):
    return [each.content for each in _inline(page) if each.type == "code_inline"]


def links(page):
    found = (each for each in _inline(page) if each.type in ("link_open", "image"))
    return [each.attrGet("href") or each.attrGet("src") for each in found]


def anchors(page):
    """As GitHub makes them."""
    found = []
    for opening, heading in pairwise(_tokens(page)):
        if opening.type == "heading_open":
            title = "".join(each.content for each in heading.children)
            found.append(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-"))
    repeats = (found[:at].count(name) for at, name in enumerate(found))
    return [f"{name}-{n}" if n else name for name, n in zip(found, repeats, strict=True)]


@cache
def commands(block):
    if block.language == "sh":
        return [Command(each) for each in statements(block.text)]
    start, *prompts = re.split(r"^\$ ", block.text, flags=re.MULTILINE)
    assert not start, f"a console block starts with a prompt, unlike {start!r}"
    return [Command(*each.split("\n", 1)) for each in prompts]


def statements(script):
    found, lines = [], []
    for line in script.splitlines():
        if lines or line.partition("#")[0].strip():
            lines.append(line)
        if lines and not line.endswith("\\") and _is_whole("\n".join(lines)):
            found.append("\n".join(lines).strip())
            lines = []
    assert not lines, f"bash cannot read {lines}"
    return found


def _is_whole(text):
    """An unfinished here-document gets only a warning."""
    parsed = subprocess.run(["bash", "-n"], input=text.encode(), capture_output=True, check=False)
    return not parsed.returncode and not parsed.stderr
