"""A made-up cluster of 60 nodes. `make picture` draws docs/images/ui.png from it."""

import random
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.builders import ZONE, anti_affinity, node, pod
from tests.support.browser import Chromium
from tests.support.ui import serving, write_list

NOW = datetime(2026, 3, 9, 14, 30, tzinfo=UTC)
GPU = "nvidia.com/gpu"
FEATURED = "analytics/report-builder-0"
APPS = ("shop/web", "shop/cart", "shop/checkout", "search/indexer", "media/encoder", "auth/api")


def replica(key, cpu, memory, minutes=600, gpus=0, **spec):
    namespace, name = key.split("/")
    extra = {"memory": memory} | ({GPU: str(gpus)} if gpus else {})
    made = pod(
        name, cpu, namespace=namespace, extra=extra, schedulerName="default-scheduler", **spec
    )
    made["metadata"]["creationTimestamp"] = f"{NOW - timedelta(minutes=minutes):%FT%TZ}"
    return made


def suffix(draw):
    return "".join(draw.choices("bcdfghjklmnpqrstvwxz2456789", k=5))


def general_node(name, zone, draw):
    marks = {
        "node-b07": {"unschedulable": True},
        "node-c12": {"taints": [{"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}]},
    }
    yield node(name, "16", "64Gi", labels={ZONE: zone, "pool": "general"}, **marks.get(name, {}))
    left = 2000 if name in marks else draw.choice([7, 9, 11, 12, 13, 13, 14, 15, 15, 16]) * 990
    while left >= 250:
        cpu = min(left, draw.choice([250, 500, 1000, 2000])) // 50 * 50
        key, left = f"{draw.choice(APPS)}-{suffix(draw)}", left - cpu
        yield replica(key, f"{cpu}m", f"{cpu * draw.choice([2, 3, 4])}Mi", nodeName=name)


def gpu_node(name, zone, draw):
    taints = [{"key": GPU, "value": "present", "effect": "NoSchedule"}]
    labels = {ZONE: zone, "pool": "gpu"}
    yield node(name, "32", "128Gi", labels=labels, extra={GPU: "4"}, taints=taints)
    cpu = str(draw.choice([6, 10, 14]))
    yield replica(f"ml/trainer-{suffix(draw)}", cpu, "96Gi", gpus=4, nodeName=name)


def waiting(draw):
    yield replica(FEATURED, "12", "24Gi", 47)
    for index in (1, 2):
        yield replica(f"analytics/report-builder-{index}", "12", "24Gi", 47 - index)
    on_gpus = {"nodeSelector": {"pool": "gpu"}, "tolerations": [{"key": GPU, "operator": "Exists"}]}
    for minutes in range(190, 10, -25):
        yield replica(f"ml/finetune-{suffix(draw)}", "4", "16Gi", minutes, gpus=2, **on_gpus)
    database = {"labels": {"app": "postgres"}, "affinity": anti_affinity({"app": "postgres"}, ZONE)}
    for index, zone in enumerate("abc"):
        placed = {"nodeName": f"node-{zone}01"}
        yield replica(f"shop/postgres-{index}", "100m", "1Gi", **placed, **database)
    yield replica("shop/postgres-3", "100m", "1Gi", 12, **database)
    gates = [{"name": "example.com/quota"}]
    yield replica(f"media/transcode-{suffix(draw)}", "2", "4Gi", 3, schedulingGates=gates)


def sample_cluster():
    draw = random.Random(4)
    for letter in "abc":
        for index in range(1, 19):
            yield from general_node(f"node-{letter}{index:02}", f"eu-west-1{letter}", draw)
        for index in (1, 2):
            yield from gpu_node(f"gpu-{letter}{index}", f"eu-west-1{letter}", draw)
    yield from waiting(draw)
    yield {
        "apiVersion": "coordination.k8s.io/v1",
        "kind": "Lease",
        "metadata": {"name": "kube-scheduler", "namespace": "kube-system"},
        "spec": {
            "holderIdentity": "control-plane-1",
            "leaseDurationSeconds": 15,
            "renewTime": f"{NOW:%FT%T.%fZ}",
        },
    }


def main():
    chromium, size = Chromium(), {"width": 1360, "height": 716}
    with (
        tempfile.TemporaryDirectory() as folder,
        serving("--from", write_list(Path(folder, "cluster.json"), sample_cluster())) as ui,
        chromium.open_page(viewport=size) as page,
    ):
        page.goto(f"{ui.url}#pod={FEATURED}")
        for part in (".cell", ".cause", ".verdict"):
            page.wait_for_selector(part)
        page.screenshot(path=Path(__file__).parents[2] / "docs" / "images" / "ui.png")
    chromium.close()


if __name__ == "__main__":
    main()
