import os
import re
from pathlib import Path

import pytest

from tests.docs.manual import PAGES, ROOT, anchors, blocks, code_spans, links

FOLDERS = "benchmarks|charts|docs|e2e|examples|manifests|release|scheduler|tests"


def targets(page):
    """Each link within the repository, as a path from its root and an anchor."""
    for link in links(page):
        path, _, anchor = link.partition("#")
        if not link.startswith("https://"):
            yield os.path.normpath(Path(page).parent / path) if path else page, anchor


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_a_file_and_a_heading(page):
    assert [path for path, _ in targets(page) if not (ROOT / path).exists()] == []
    assert [
        (path, name) for path, name in targets(page) if name and name not in anchors(path)
    ] == []


@pytest.mark.parametrize("page", PAGES)
def test_the_files_that_a_page_names_exist(page):
    text = "\n".join([*code_spans(page), *(each.text for each in blocks(page, "sh", "console"))])
    named = re.findall(rf"(?<![\w/.-])(?:{FOLDERS})/[\w/.-]*", text)
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) - {path for path, _ in targets("README.md")} == set()


def test_some_page_names_each_example():
    text = "".join((ROOT / page).read_text() for page in PAGES)
    text += (ROOT / "examples/plugins/all.yaml").read_text()
    files = (each for end in ("yaml", "csv", "py") for each in ROOT.glob(f"examples/**/*.{end}"))
    assert [each for each in files if each.name not in text] == []
