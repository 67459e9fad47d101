"""The command of each contestant. Both schedulers get the same configuration file."""

import json
import re
import sys
from pathlib import Path

from benchmarks.objects import SCHEDULER_NAME, Json
from benchmarks.workloads import TEAM_LIMIT
from scheduler.config.extending import upstream_configuration
from scheduler.config.load import load_config
from scheduler.sandbox.binaries import find_binary
from scheduler.sandbox.control_plane import ControlPlane

BERTH, UPSTREAM, CEILING = CONTESTANTS = ("berth", "kube-scheduler", "ceiling")
WITH_PLUGIN, WITH_LOOP = "berth with TeamCap", "berth with TeamCap as a loop"
ALL_NODES = "kube-scheduler, scoring all nodes"
PACK, MOST_ALLOCATED = "berth --preset pack", "kube-scheduler, MostAllocated"
GPU = "nvidia.com/gpu"
ADDED, REPLACING = "with the extender added", "with the extender's scores alone"

_QPS = 5000  # kube-scheduler's default of 50 would decide the race
_PLUGINS = {
    WITH_PLUGIN: Path(__file__).parents[1] / "examples" / "plugins" / "team_cap.py",
    WITH_LOOP: Path(__file__).with_name("team_loop.py"),
}


def command(contestant: str, plane: ControlPlane) -> list[str | Path]:
    """If the contestant needs an extender, this starts it."""
    if contestant == CEILING:
        return [sys.executable, "-m", "benchmarks.ceiling", plane.kubeconfig]
    if contestant in (BERTH, *_PLUGINS):
        return _berth("run", contestant, plane)
    if contestant == PACK:
        return [*_berth("run", contestant, plane), "--preset=pack"]
    configuration = _configuration(plane)
    if contestant in (ALL_NODES, MOST_ALLOCATED):
        configuration["percentageOfNodesToScore"] = 100
    if contestant == MOST_ALLOCATED:
        resources = [{"name": name, "weight": 1} for name in ("cpu", "memory", GPU)]
        args = {"scoringStrategy": {"type": "MostAllocated", "resources": resources}}
        configuration["profiles"][0]["pluginConfig"] = [{"name": "NodeResourcesFit", "args": args}]
    elif contestant in (ADDED, REPLACING):
        connection = {"urlPrefix": f"http://{start_extender(WITH_PLUGIN, plane)}"}
        configuration = upstream_configuration(
            load_config(json.dumps(configuration)),
            connection,
            str(plane.kubeconfig),
            replace_scores=contestant == REPLACING,
        )
    file = _write(plane.directory / "upstream.json", configuration)
    return [find_binary(UPSTREAM, pinned=True), "--config", file, "--secure-port=0"]


def start_extender(contestant: str, plane: ControlPlane) -> str:
    """Returns its address, once it is ready."""
    arguments = [*_berth("extender", contestant, plane), "--listen=127.0.0.1:0"]
    log = plane.directory / "extender.log"
    child = plane.processes.start("berth extender", arguments, log=log)
    plane.processes.wait_until_ready(child, lambda: "Answering for" in log.read_text())
    address: str = re.findall(r"Listening on http://(\S+)", log.read_text())[0]
    return address


def _berth(verb: str, contestant: str, plane: ControlPlane) -> list[str | Path]:
    configuration, flags = _configuration(plane), []
    if contestant in _PLUGINS:
        flags = [f"--plugin={_PLUGINS[contestant]}"]
        configuration["profiles"][0] |= {
            "plugins": {"multiPoint": {"enabled": [{"name": "TeamCap"}]}},
            "pluginConfig": [{"name": "TeamCap", "args": {"limit": TEAM_LIMIT}}],
        }
    file = _write(plane.directory / "berth.json", configuration)
    return [sys.executable, "-m", "scheduler", verb, "--config", file, *flags]


def _configuration(plane: ControlPlane) -> Json:
    return {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": str(plane.kubeconfig), "qps": _QPS, "burst": _QPS},
        "profiles": [{"schedulerName": SCHEDULER_NAME}],
    }


def _write(file: Path, configuration: Json) -> Path:
    file.write_text(json.dumps(configuration))
    return file
