"""Running `berth` and stock kube-scheduler against a cluster."""

import subprocess

from e2e.support.containers import BERTH
from e2e.support.extender import run_kube_scheduler
from tests.builders import configuration


def berth(cluster, *arguments):
    command = [*BERTH, *map(str, arguments), "--kubeconfig", cluster.kubeconfig]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout


def stock_scheduler(cluster):
    return run_kube_scheduler(
        configuration(
            profiles=[{"schedulerName": "default-scheduler"}],
            clientConnection={"kubeconfig": str(cluster.kubeconfig), "qps": 1000, "burst": 1000},
        )
    )
