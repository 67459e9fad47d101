"""Each scheduler's start on a cluster of the largest size: time to the first bind, and memory."""

import argparse
import shlex
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import uvloop

from benchmarks.contestants import BERTH, UPSTREAM, command
from benchmarks.meter import Meter, Moment
from benchmarks.production import manifests
from benchmarks.production.apps import App
from benchmarks.production.cluster import Cluster, load, plan
from benchmarks.stored import reopened, storing, wait_until_idle
from scheduler.model.errors import BerthError
from scheduler.sandbox.client import Client
from scheduler.sandbox.control_plane import ControlPlane

SCHEDULERS = (BERTH, UPSTREAM)
PODS_PER_NODE = 30
# With an etcd before 3.4.31, only a later write to a pod shows the API server that its cache is
# current. Until then it reads a consistent list from etcd.
STILL, IN_USE = "full, still", "full, in use"

_LATER_PODS = 20
_BYTES_PER_POD = 130_000  # in etcd, the API server and kube-scheduler together
_POLL_SECONDS = 0.05
_PATIENCE_SECONDS = 600
_MERGE_PATCH = "application/merge-patch+json"
_LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"


@dataclass(frozen=True)
class Start:
    first_bind: Moment
    later_seconds: float  # for the pods that follow, each of another workload, one at a time
    peak_bytes: int


def measure(
    size: int, contestants: Sequence[str], keep: Path | None
) -> Iterator[tuple[str, str, Start]]:
    cluster = plan(size, PODS_PER_NODE)
    with _stored(cluster, keep) as data:
        for contestant in (each for each in contestants if each in SCHEDULERS):
            with reopened(data) as plane:
                for state in (STILL, IN_USE):
                    wait_until_idle(plane)
                    yield state, contestant, start(contestant, plane, cluster, state)


def start(contestant: str, plane: ControlPlane, cluster: Cluster, state: str) -> Start:
    """Leaves no process, pod or Lease behind, so it can be run again."""
    first, *later = cluster.apps[: 1 + _LATER_PODS]
    with closing(plane.client()) as api:
        restless = _a_resident(api, first) if state == IN_USE else None
        paths = [_create_pod(api, first)]
        meter = Meter(contestant, command(contestant, plane), plane)
        first_bind = last_bind = _await_bind(api, paths[0], plane, meter, restless)
        for app in later:
            paths.append(_create_pod(api, app))
            last_bind = _await_bind(api, paths[-1], plane, meter, restless)
        result = Start(first_bind, last_bind.seconds - first_bind.seconds, meter.peak_bytes())
        plane.processes.stop(meter.child)
        for path in paths:
            api.request("DELETE", f"{path}?gracePeriodSeconds=0")
        api.request("DELETE", f"{_LEASES}?labelSelector=!apiserver.kubernetes.io/identity")
    return result


@contextmanager
def _stored(cluster: Cluster, keep: Path | None) -> Iterator[Path]:
    needed, free = cluster.running_pods * _BYTES_PER_POD, psutil.virtual_memory().available
    if free < needed:
        raise BerthError(
            f"full needs {needed / 2**30:.1f} GiB of memory, and {free / 2**30:.1f} are free; "
            "lower --size, or leave it out with --only"
        )
    with TemporaryDirectory() as scratch:
        data = (keep or Path(scratch)) / f"full-{cluster.nodes}"
        if not data.exists():
            started, unfinished = time.monotonic(), data.with_suffix(f".{time.time_ns()}")
            with storing(unfinished) as plane:
                uvloop.run(load(plane, cluster))
            unfinished.rename(data)
            print(f"full: loaded in {time.monotonic() - started:.0f} s", file=sys.stderr)
        yield data


def _create_pod(api: Client, app: App) -> str:
    pods, pod = f"/api/v1/namespaces/{app.namespace}/pods", manifests.pod(app, "probe")
    api.request("POST", pods, pod)
    return f"{pods}/{pod['metadata']['name']}"


def _a_resident(api: Client, app: App) -> str:
    pods = f"/api/v1/namespaces/{app.namespace}/pods"
    return f"{pods}/{api.request('GET', f'{pods}?limit=1')['items'][0]['metadata']['name']}"


def _await_bind(
    api: Client, path: str, plane: ControlPlane, meter: Meter, restless: str | None
) -> Moment:
    """The status of the `restless` pod changes at each look."""
    while "nodeName" not in api.request("GET", path)["spec"]:
        if restless:
            change = {"status": {"message": str(time.time())}}
            api.request("PATCH", f"{restless}/status", change, content_type=_MERGE_PATCH)
        plane.processes.check()
        if meter.read().seconds > _PATIENCE_SECONDS:
            raise BerthError(f"{meter.child.name} did not bind {path} in {_PATIENCE_SECONDS} s")
        time.sleep(_POLL_SECONDS)
    return meter.read()


def cluster_size(text: str) -> int:
    if not text.isdecimal() or not 200 <= int(text) <= 50_000:
        raise argparse.ArgumentTypeError("must be from 200 to 50,000")
    return int(text)


def _hold() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.full",
        description="Keeps the full-size cluster running, for profiling. Each line of input that "
        "names a scheduler measures its start. The end of the input stops the cluster.",
    )
    parser.add_argument("--size", type=cluster_size, default=5000, help="nodes")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="of the loaded data")
    options = parser.parse_args()
    cluster = plan(options.size, PODS_PER_NODE)
    with _stored(cluster, options.keep) as data, reopened(data) as plane:
        print(f"export KUBECONFIG={plane.kubeconfig}")
        for contestant in SCHEDULERS:
            print(shlex.join(map(str, command(contestant, plane))), flush=True)
        for contestant in map(str.strip, sys.stdin):
            if contestant in SCHEDULERS:
                wait_until_idle(plane)
                print(contestant, start(contestant, plane, cluster, IN_USE), flush=True)
            else:
                print(f"Name one of: {', '.join(SCHEDULERS)}", flush=True)


if __name__ == "__main__":
    try:
        _hold()
    except BerthError as error:
        sys.exit(f"error: {error}")
