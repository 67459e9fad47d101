"""Internal: the process that owns a background sandbox. It inherits the directory's lock."""

import sys
import time
from contextlib import ExitStack
from pathlib import Path

from scheduler.model.errors import BerthError
from scheduler.sandbox.cluster import simulated_cluster
from scheduler.sandbox.directory import SandboxDirectory
from scheduler.sandbox.federation import (
    member_cluster,
    member_names,
    register_members,
    write_contexts,
)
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


def serve(directory: SandboxDirectory, nodes: int, member_count: int) -> None:
    with ExitStack() as stack:
        hub = stack.enter_context(simulated_cluster(directory.control_plane, nodes))
        config = directory.scheduler_config
        config.write_text(_SCHEDULER_CONFIG)
        members = {
            name: stack.enter_context(member_cluster(directory.control_plane / name, nodes, config))
            for name in member_names(member_count)
        }
        if members:
            register_members(hub, members)
            write_contexts(directory.kubeconfig, {"hub": hub, **members})
        else:
            hub.write_kubeconfig(directory.kubeconfig, {"token": hub.token})
        unfinished = directory.ready.with_suffix(".tmp")
        unfinished.write_text(f"{nodes} {member_count}")
        unfinished.rename(directory.ready)
        # Without its directory nothing could stop it.
        while directory.lock.exists() and not directory.stop.exists():
            for plane in (hub, *members.values()):
                plane.processes.check()
            time.sleep(0.1)


if __name__ == "__main__":
    unwind_on_signals()
    try:
        serve(SandboxDirectory(Path(sys.argv[1])), int(sys.argv[2]), int(sys.argv[3]))
    except BerthError as error:
        sys.exit(str(error))
