"""The command of each contestant. Both schedulers get the same configuration file."""

import json
import sys
from pathlib import Path

from benchmarks.workloads import SCHEDULER_NAME
from scheduler.sandbox.binaries import find_binary
from scheduler.sandbox.control_plane import ControlPlane

BERTH, UPSTREAM, CEILING = CONTESTANTS = ("berth", "kube-scheduler", "ceiling")

_QPS = 5000  # kube-scheduler's default of 50 would decide the race


def command(contestant: str, plane: ControlPlane) -> list[str | Path]:
    if contestant == CEILING:
        return [sys.executable, "-m", "benchmarks.ceiling", plane.kubeconfig]
    configuration = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": str(plane.kubeconfig), "qps": _QPS, "burst": _QPS},
        "profiles": [{"schedulerName": SCHEDULER_NAME}],
    }
    file = plane.directory / "scheduler.json"
    file.write_text(json.dumps(configuration))
    if contestant == BERTH:
        return [sys.executable, "-m", "scheduler", "run", "--config", file]
    return [find_binary(UPSTREAM, pinned=True), "--config", file, "--secure-port=0"]
