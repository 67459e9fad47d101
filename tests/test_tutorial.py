import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_tutorial_quotes_the_examples_as_they_are():
    examples = [file.read_text() for file in (ROOT / "examples" / "plugins").glob("*.*")]
    tutorial = (ROOT / "docs" / "tutorial.md").read_text()
    quoted = re.findall(r"```(?:python|yaml)\n(.*?)```", tutorial, re.DOTALL)
    assert len(quoted) == 3
    assert [block for block in quoted if not any(block in each for each in examples)] == []
