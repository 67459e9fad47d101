"""What docs/architecture.md says of the code is so."""

import ast
import re
from pathlib import Path

from scheduler.config.registry import DEFAULTS, OPTIONAL

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "scheduler"
PAGE = (ROOT / "docs" / "architecture.md").read_text()
PATH = re.compile(r"`([\w/]+(?:/|\.py))`")
METHOD = re.compile(r"`([A-Z]\w+)\.(\w+)`")


def methods_in(path):
    tree = ast.parse((PACKAGE / path).read_text())
    classes = [each for each in tree.body if isinstance(each, ast.ClassDef)]
    return {(owner.name, getattr(each, "name", "")) for owner in classes for each in owner.body}


def words_in_code(source):
    """Of names and strings. A comment or a docstring may give a plugin as an example."""
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {each.value for each in nodes if isinstance(each, ast.Expr)}
    values = (value for each in nodes if each not in docstrings for value in vars(each).values())
    return set(re.findall(r"\w+", " ".join(each for each in values if isinstance(each, str))))


def test_every_path_that_it_names_exists():
    paths = set(PATH.findall(PAGE))
    assert {"engine/", "engine/cycle.py"} <= paths
    assert [
        each for each in paths if not ((PACKAGE / each).exists() or (ROOT / each).exists())
    ] == []


def test_every_method_of_a_walk_is_in_a_file_of_its_step():
    steps = [line for line in PAGE.splitlines() if METHOD.search(line)]
    assert steps
    for step in steps:
        files = [each for each in PATH.findall(step) if each.endswith(".py")]
        assert set(METHOD.findall(step)) <= set().union(*map(methods_in, files)), step


def test_the_engine_and_the_framework_name_no_plugin():
    # DefaultBinder has no code. It is only what kube-scheduler's messages call the bind.
    plugins = {name for name, each in {**DEFAULTS, **OPTIONAL}.items() if each.implementation}
    assert words_in_code((PACKAGE / "config" / "registry.py").read_text()) >= plugins
    files = [*(PACKAGE / "engine").rglob("*.py"), *(PACKAGE / "framework").rglob("*.py")]
    named = {each: words_in_code(each.read_text()) & plugins for each in files}
    assert {each: names for each, names in named.items() if names} == {}
