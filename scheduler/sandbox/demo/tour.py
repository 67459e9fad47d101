"""Sets the stage, plays the scenes and takes it all down again."""

from contextlib import closing

from rich.console import Console

from scheduler.sandbox.cluster import python_module, simulated_cluster
from scheduler.sandbox.demo.cluster import DemoCluster
from scheduler.sandbox.demo.scenes import NODES, SCENES
from scheduler.sandbox.demo.screen import Screen
from scheduler.sandbox.simulation.nodes import SIZE


def give_tour(console: Console) -> None:
    screen = Screen(console)
    screen.heading("Berth, on a real Kubernetes control plane with simulated nodes")
    screen.say("Starting etcd, kube-apiserver, kube-controller-manager and `berth run`...")
    with simulated_cluster(None, NODES) as plane, closing(plane.client()) as client:
        plane.processes.start(
            "berth run",
            python_module("scheduler", "run", "--kubeconfig", plane.kubeconfig),
            log=plane.directory / "berth.log",
        )
        screen.say(
            f"{NODES} nodes have {SIZE['cpu']} CPUs each. Below, [ ] is a pod and . is a free CPU."
        )
        cluster = DemoCluster(client, plane.processes.check)
        for scene in SCENES:
            scene(cluster, screen)
    screen.heading("Done, and everything is stopped and removed")
    screen.say("For a cluster to try your own workloads on, run `berth sandbox up`.")
