"""Manifests as plain dicts, and the way from those to pods."""

from pathlib import Path

import msgspec

from scheduler.analysis.workloads import admit
from scheduler.model.pod import parse_pod
from scheduler.model.snapshot import KINDS, Manifest, Snapshot
from tests.builders import pod

VARIED = Path(__file__).parent / "varied.yaml"


def manifest(kind, name="web", **fields):
    head = {"apiVersion": KINDS[kind].api_version, "kind": kind}
    return head | {"metadata": {"name": name}, **fields}


def controller(kind="Deployment", name="web", *, cpu="1", pods=None, **spec):
    """`pods` goes into the spec of its pods, and keywords into its own."""
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": pod(name, cpu, **(pods or {}))["spec"]}
    selectors = {"ReplicationController": labels, "Job": None, "CronJob": None}
    own = {"selector": selectors.get(kind, {"matchLabels": labels}), "template": template}
    if kind == "CronJob":
        own = {"jobTemplate": {"spec": own}}
    return manifest(kind, name, spec=own | spec)


def snapshot_of(*documents, **fields):
    snapshot = Snapshot(1_700_000_000, **fields)
    for document in documents:
        snapshot.put(document)
    return snapshot


def admitted(*bodies, into=None):
    manifests = [Manifest(f"app.yaml, line {n}", body) for n, body in enumerate(bodies, 1)]
    return admit(manifests, into or snapshot_of(), "default")


def workload_of(*bodies, into=None):
    [workload] = admitted(*bodies, into=into).workloads
    return workload


def parsed(replica):
    return parse_pod(msgspec.json.encode(replica.pod))
