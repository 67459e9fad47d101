import tomllib

import yaml

from e2e.installed.kind import KUBERNETES
from release.helm import CHART, ROOT
from scheduler.sandbox.binaries import DEFAULT_VERSION


def read(path):
    return yaml.safe_load((ROOT / path).read_text())


def test_every_file_names_the_same_version_of_berth():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    chart = read(CHART / "Chart.yaml")
    [container] = read("examples/static-pod/berth.yaml")["spec"]["containers"]
    assert chart["version"] == version
    assert chart["appVersion"] == version
    assert container["image"].rpartition(":")[2] == version


def test_the_workflows_run_everything_on_the_default_kubernetes():
    matrix = read(".github/workflows/test.yml")["jobs"]["test"]["strategy"]["matrix"]
    assert {"kubernetes": DEFAULT_VERSION, "tests": ""} in matrix["include"]
    assert KUBERNETES == DEFAULT_VERSION
