"""What `berth run` prints when it cannot get started."""

import json
import socket
import subprocess
import sys

import pytest


def run(kubeconfig):
    command = [sys.executable, "-m", "scheduler", "run", "--kubeconfig", kubeconfig]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    [line] = result.stderr.splitlines()
    return line


def test_a_kubeconfig_that_is_something_else(tmp_path):
    (tmp_path / "pod.yaml").write_text("kind: Pod")
    assert run(tmp_path / "pod.yaml").endswith("is not a kubeconfig: its kind is 'Pod', not Config")


@pytest.mark.parametrize(
    ("user", "message"),
    [
        ({"token": "t"}, "connection refused; check that it is running"),
        (
            {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "./absent"}},
            "was not found: install it",
        ),
    ],
)
def test_a_server_that_cannot_be_reached(tmp_path, user, message):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        cluster = {"server": f"https://127.0.0.1:{not_listening.getsockname()[1]}"}
        config = {
            "current-context": "a",
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "clusters": [{"name": "a", "cluster": cluster}],
            "users": [{"name": "a", "user": user}],
        }
        (tmp_path / "config").write_text(json.dumps(config))
        line = run(tmp_path / "config")
    assert line.startswith("error: ")
    assert message in line


def test_sigterm_is_handled_before_the_loop_runs(tmp_path):
    (tmp_path / "slow.py").write_text("import time\nprint(flush=True)\ntime.sleep(99)")
    command = [sys.executable, "-m", "scheduler", "run", "--plugin", tmp_path / "slow.py"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait(60) == 0
