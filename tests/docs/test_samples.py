"""Each YAML block is taken by what would read it. e2e/docs gives objects to the API server."""

import json

import pytest
import yaml

from release.helm import CHART, template
from scheduler.adapters.usage.prometheus_config import read_prometheus_settings
from tests.builders import configuration, enabling
from tests.docs.manual import PAGES, ROOT, blocks, is_object
from tests.support.command_line import berth

PLUGIN = ROOT / "examples/plugins/team_cap.py"
VALUES = yaml.safe_load((CHART / "values.yaml").read_text())
SPARK_OPERATORS_VALUES = {"webhook", "controller"}
SAMPLES = [
    pytest.param(document, id=f"{page}-{next(iter(document))}")
    for page in PAGES
    for block in blocks(page, "yaml")
    for document in yaml.safe_load_all(block.text)
    if not is_object(document) and set(document) != SPARK_OPERATORS_VALUES
]


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_sample_is_accepted(sample, tmp_path):
    file, fields = tmp_path / "sample.yaml", set(sample)

    def check_config(text):
        file.write_text(text)
        assert berth("config", "check", file, "--plugin", PLUGIN) == 0

    if "profiles" in fields:
        check_config(json.dumps(configuration(**sample)))
    elif fields <= {"filters", "scores"}:
        check_config(json.dumps(enabling("Expression", **sample)))
    elif fields == {"metadata"}:
        source = "".join(each.read_text() for each in ROOT.glob("scheduler/**/*.py"))
        assert [name for name in sample["metadata"]["annotations"] if name not in source] == []
    elif "queries" in fields:
        file.write_text(json.dumps(sample))
        read_prometheus_settings("https://prometheus.example.com", file)
    else:
        assert fields <= set(VALUES), "nothing is known to read this"
        plugins = {"plugins": {"files": {PLUGIN.name: PLUGIN.read_text()}}}
        check_config(template(plugins | sample, "--show-only=templates/config.yaml"))


def test_the_tutorial_quotes_the_examples_as_they_are():
    examples = [file.read_text() for file in ROOT.glob("examples/plugins/*.*")]
    quoted = [block.text for block in blocks("docs/tutorial.md", "python", "yaml")]
    assert len(quoted) == 3
    assert [text for text in quoted if not any(text in each for each in examples)] == []
