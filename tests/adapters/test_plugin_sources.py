import json
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from scheduler.adapters.plugin_sources import MAX_PLUGIN_BYTES, find_plugins
from scheduler.config.listing import list_plugins
from scheduler.config.load import load_config
from scheduler.model.errors import BerthError
from tests.builders import enabling

HEAD = "from dataclasses import dataclass\nfrom scheduler import *\n"
RULE = "class Rule(NodePlugin):\n    def check(self, key, node): ...\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    before = set(sys.modules)
    yield
    for name in set(sys.modules) - before:
        if name.startswith("acme"):
            del sys.modules[name]


def load(body, name="rule.py"):
    Path(name).write_text(HEAD + dedent(body))
    return find_plugins([name])


def install(distribution, *lines):
    info = Path(f"{distribution}-1.dist-info")
    info.mkdir()
    (info / "METADATA").write_text(f"Name: {distribution}\nVersion: 1\n")
    (info / "entry_points.txt").write_text("\n".join(["[berth.plugins]", *lines]))


def filters(catalogue, name="Rule"):
    config = load_config(json.dumps(enabling(name)), catalogue=catalogue)
    return [each.name for each in config.settings.profiles[0].filters]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["json.py", "my rule-1.2.PY"])
def test_a_file_loads_however_it_was_saved_or_named(encoding, name):
    Path(name).write_text(f"# é\n{HEAD}import json\njson.loads\n{RULE}", encoding, newline="\r\n")
    sys.path.pop(0)
    assert filters(find_plugins([name]))[-1] == "Rule"


def test_a_module_loads_with_what_it_exports():
    Path("acme").mkdir()
    Path("acme/rules.py").write_text(HEAD + RULE)
    Path("acme/__init__.py").write_text("from acme.rules import Rule")
    assert filters(find_plugins(["acme", "acme.rules"]))[-1] == "Rule"


def test_bases_and_private_classes_are_left_out():
    body = """
        from team_cap import TeamCap
        class Base(NodePlugin): ...
        class _Draft(TeamCap): ...
        class Rule(Base, TeamCap): ...
    """
    assert list(load(body).loaded) == ["Rule"]


def test_an_entry_point_loads_only_when_named_so_a_broken_one_harms_no_other():
    Path("acme.py").write_text(HEAD + RULE)
    Path("acme_broken.py").write_text("\nimport absent_library")
    install("acme", "Rule = acme:Rule", "Broken = acme_broken:Broken", "Alias = acme:Rule")
    catalogue = find_plugins([])
    assert filters(catalogue)[-1] == "Rule"
    with pytest.raises(BerthError, match=r"'absent_library' at acme_broken\.py:2"):
        filters(catalogue, "Broken")
    listed = {each["name"]: each for each in list_plugins(catalogue)}
    assert listed["Rule"]["source"] == "entry point acme:Rule"
    assert "must be called Rule, not Alias" in listed["Alias"]["error"]
    assert "absent_library" in listed["Broken"]["error"]


def test_two_plugins_of_one_name_are_refused():
    for name in ("one.py", "two.py"):
        Path(name).write_text(HEAD + RULE)
    with pytest.raises(BerthError, match=r"one\.py and two\.py both have a plugin Rule"):
        find_plugins(["one.py", "two.py"])
    install("first", "Rule = one:Rule")
    install("second", "Rule = two:Rule")
    with pytest.raises(BerthError, match="Rule is installed twice"):
        filters(find_plugins([]))


def test_one_file_under_two_spellings_is_loaded_once():
    Path("rule.py").write_text(HEAD + RULE)
    assert list(find_plugins(["rule.py", "./rule.py"]).loaded) == ["Rule"]


DATACLASS = "@dataclass(frozen=True)\n" + RULE


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("def broken(:", r"cannot load rule\.py: .* at rule\.py:3"),
        ("\nraise SystemExit('bye')", r"SystemExit: bye at rule\.py:4"),
        ("x = 1", "has no subclass of NodePlugin, Plugin or QueuePlugin"),
        ("#" * MAX_PLUGIN_BYTES, "larger than the limit"),
        (RULE.replace("Rule", "NodeName"), "the name of one of kube-scheduler's plugins"),
        (RULE.replace("check", "judge"), "Rule does nothing"),
        (RULE.replace("check", "checks") + "    def key(s, p, c, n): ...", "did you mean check"),
        (RULE.replace("NodePlugin", "Plugin"), "has check, which a subclass of Plugin is never"),
        (RULE.replace("key, ", ""), r"must define check as `def check\(self, key, node\)`"),
        (RULE.replace("def", "async def"), "must define check as"),
        (RULE + "    limit: int = 3", r"needs @dataclass\(frozen=True\), which makes limit"),
        (RULE + "    reads = 'pods'", "must set reads to a member of Reads"),
        (RULE + "    def normalize(self, key, raw): ...", "is spelt normalise"),
        (RULE + "    def gate(self, pod): ...", "only Berth's own plugins can"),
        (DATACLASS + "    key: str = 'team'", "has an argument called key"),
        (DATACLASS + "    limit: complex = 1j", "cannot hold a value of type complex"),
        (DATACLASS + "    names: list = None", "cannot hold a value of type list"),
        (DATACLASS + "    limit: 'Missing' = 1", "annotation that cannot be resolved"),
        ("@dataclass\n" + RULE, "cannot inherit non-frozen dataclass from a frozen one"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_is_named(body, message):
    with pytest.raises(BerthError, match=message):
        load(body)


@pytest.mark.parametrize(
    ("source", "message"),
    [("absent.py", "does not exist"), ("absent.rules", "no module"), ("./", "is a directory")],
)
def test_a_missing_source_is_named(source, message):
    with pytest.raises(BerthError, match=message):
        find_plugins([source])
