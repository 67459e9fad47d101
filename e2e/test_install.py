"""Berth installed away from the checkout, with only the dependencies that it declares."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from e2e.support.berth import installed_command, running
from e2e.support.pods import wait_for_node
from tests.builders import node, pod

ROOT = Path(__file__).parents[1]
PACKAGED = ["pyproject.toml", "README.md", "LICENSE"]


def run(*command, cwd=None):
    subprocess.run(command, cwd=cwd, check=True)


def wheel(directory):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", directory, cwd=ROOT)
    return next(directory.glob("*.whl"))


def git_url(directory):
    """A repository of the work tree, so that changes count before they are committed."""
    shutil.copytree(ROOT / "scheduler", directory / "scheduler")
    for name in [*PACKAGED, ".gitignore"]:
        shutil.copy(ROOT / name, directory)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    run("git", "init", "--quiet", cwd=directory)
    run("git", "add", ".", cwd=directory)
    run("git", *identity, "commit", "--quiet", "--no-gpg-sign", "-m", "Test", cwd=directory)
    return f"git+{directory.as_uri()}"


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """Shared, so that the dependencies are installed once."""
    made = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", made)
    return made


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_berth_schedules_pods(cluster, environment, tmp_path, monkeypatch, source):
    pip = environment / "bin" / "pip"
    run(pip, "uninstall", "--quiet", "--yes", "berth-scheduler", cwd=tmp_path)
    assert not (environment / "bin" / "berth").exists()
    run(pip, "install", "--quiet", "--no-compile", source(tmp_path / "source"))
    monkeypatch.chdir(tmp_path)
    cluster.create(node("a"))
    cluster.create(pod("web"))
    berth = [environment / "bin" / "berth"]
    with installed_command(cluster, berth=berth) as command, running(command):
        assert wait_for_node(cluster, "web") == "a"
