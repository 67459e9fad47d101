"""Internal: the process that owns a background sandbox. It inherits the directory's lock."""

import sys
import time
from pathlib import Path

from scheduler.model.errors import BerthError
from scheduler.sandbox.cluster import simulated_cluster
from scheduler.sandbox.directory import SandboxDirectory
from scheduler.sandbox.signals import unwind_on_signals

_SCHEDULER_CONFIG = """\
# Written by `berth sandbox up` and removed by `berth sandbox down`.
# The sandbox has no kube-scheduler, so Berth also serves the pods that name no scheduler.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: berth
  - schedulerName: default-scheduler
"""


def serve(directory: SandboxDirectory, nodes: int) -> None:
    with simulated_cluster(directory.control_plane, nodes) as plane:
        plane.write_kubeconfig(directory.kubeconfig, {"token": plane.token})
        directory.scheduler_config.write_text(_SCHEDULER_CONFIG)
        unfinished = directory.ready.with_suffix(".tmp")
        unfinished.write_text(str(nodes))
        unfinished.rename(directory.ready)
        # Without its directory nothing could stop it.
        while directory.lock.exists() and not directory.stop.exists():
            plane.processes.check()
            time.sleep(0.1)


if __name__ == "__main__":
    unwind_on_signals()
    try:
        serve(SandboxDirectory(Path(sys.argv[1])), int(sys.argv[2]))
    except BerthError as error:
        sys.exit(str(error))
