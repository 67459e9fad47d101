"""`kubectl berth`, as the real kubectl finds and completes it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from scheduler.sandbox.binaries import find_binary
from tests import builders


@pytest.fixture
def kubectl(cluster):
    cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}})
    cluster.create(builders.node("n1"))
    cluster.create(builders.pod("web-1", namespace="shop", nodeName="n1"))
    cluster.create(builders.pod("web-2", "9", namespace="shop"))
    cluster.create(builders.pod("web-3"))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "KUBECONFIG": str(cluster.kubeconfig)}

    def run(line):
        command = [find_binary("kubectl"), *line.split(" ")]
        return subprocess.run(command, env=env, capture_output=True, text=True, check=False)

    return run


def test_kubectl_runs_it(kubectl):
    answer = kubectl("berth -n shop --context=berth-sandbox explain web-2 -o=json")
    assert json.loads(answer.stdout)["state"] == "blocked", answer.stderr
    assert "Usage: kubectl berth explain" in kubectl("berth explain -h").stdout
    refused = kubectl("berth explain web-3 --as ada")
    assert (refused.returncode, refused.stdout) == (2, "")


def test_kubectl_completes_it(kubectl):
    def offered(line):
        lines = kubectl(f"__complete berth {line}").stdout.splitlines()
        return [each.partition("\t")[0] for each in lines]

    assert offered("sn") == ["snapshot", ":4"]
    assert offered("explain --con") == ["--config", "--context", ":4"]
    assert offered("explain -n s") == ["shop", ":4"]
    assert offered("explain -n shop ") == ["web-2", ":4"]
    assert offered("explain ") == ["web-3", ":4"]
    assert offered("explain --node=") == ["n1", ":4"]
    assert offered("explain --from ") == [":0"]
