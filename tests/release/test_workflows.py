import os
import subprocess
import sys
import tomllib

import pytest
import yaml

from release.helm import ROOT
from scheduler.sandbox.binaries import Bundle, installed

WORKFLOWS = ROOT / ".github" / "workflows"
LINTERS = Bundle(
    "actionlint-1.7.12",
    "actionlint",
    ("actionlint ==1.7.12", "shellcheck ==0.11.0"),
    ("actionlint", "shellcheck"),
)
SETTINGS = {"REGISTRY": "registry.example.com", "REGISTRY_USER": "a", "REGISTRY_PASSWORD": "b"}


def run(*command, **options):
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False, **options)


def actionlint(*files):
    programs = installed(LINTERS) / "bin"
    return run(programs / "actionlint", f"-shellcheck={programs}/shellcheck", "-pyflakes=", *files)


def run_step(name, **environment):
    steps = yaml.safe_load((WORKFLOWS / "release.yml").read_text())["jobs"]["build"]["steps"]
    [script] = [step["run"] for step in steps if step.get("name") == name]
    script = script.replace(".venv/bin/python", '"$PYTHON"')
    return run("bash", "-ec", script, env=os.environ | {"PYTHON": sys.executable} | environment)


def test_the_workflows_pass_actionlint():
    files = sorted(WORKFLOWS.iterdir())
    assert files
    result = actionlint(*files)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ("make test ARGS=$TESTS", "SC2086"),
        ("echo ${{ github.event.pull_request.title }}", "untrusted"),
        ("echo ${{ matrix.absent }}", '"absent" is not defined'),
    ],
)
def test_actionlint_rejects_a_broken_workflow(tmp_path, script, complaint):
    broken = tmp_path / "test.yml"
    text = (WORKFLOWS / "test.yml").read_text()
    broken.write_text(text.replace('make test ARGS="$TESTS"', script))
    result = actionlint(broken)
    assert result.returncode == 1
    assert complaint in result.stdout


def test_only_the_tag_of_this_version_is_released():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert run_step("Check the tag", GITHUB_REF_NAME=f"v{version}").returncode == 0
    refused = run_step("Check the tag", GITHUB_REF_NAME=f"v{version}1")
    assert refused.returncode == 1
    assert f"pyproject.toml's version is {version}" in refused.stderr


@pytest.mark.parametrize("unset", SETTINGS)
def test_a_release_names_the_setting_that_it_lacks(unset):
    step = "Check the registry's settings"
    assert run_step(step, **SETTINGS).returncode == 0
    refused = run_step(step, **SETTINGS | {unset: ""})
    assert refused.returncode != 0
    assert f"{unset}: set this repository" in refused.stderr
