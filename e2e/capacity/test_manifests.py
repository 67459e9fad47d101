"""The pods that Berth makes of manifests, against those of the real server and controllers."""

import re
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import msgspec
import pytest
import yaml
from msgspec.structs import asdict

from e2e.support.api import Api, RequestError, wait_until
from release.helm import helm
from scheduler.analysis.workloads import admit, shapes, workload_in, workload_of_pod
from scheduler.analysis.workloads.fields import FieldError, Record, checked
from scheduler.cli.sources import read_cluster, read_manifests
from scheduler.model.node import parse_node
from scheduler.model.pod import parse_pod
from scheduler.model.snapshot import (
    DECIDING,
    KINDS,
    POD_GROUP_KINDS,
    QUEUE_KIND,
    Manifest,
    Snapshot,
    key_of,
)
from scheduler.sandbox.control_plane import ControlPlane
from tests.analysis.workloads.manifests import VARIED
from tests.analysis.workloads.mistakes import MISTAKES, pod_with

pytestmark = pytest.mark.newest

CHART = Path(__file__).parent / "chart"
CLAIMS = {"PersistentVolumeClaim": "claimed_volumes", "ResourceClaim": "device_claims"}
HASHES = ("pod-template-hash", "controller-revision-hash", "controller-uid")


@pytest.fixture(scope="module")
def applied(tmp_path_factory):
    """A server that has had the manifests and the chart, and what Berth makes of the same."""
    directory = tmp_path_factory.mktemp("manifests")
    rendered = directory / "rendered.yaml"
    rendered.write_text(helm("template", "shop", CHART))
    admitted = admit(read_manifests([VARIED, rendered]), Snapshot(0), "default")
    # With no kubelets, the controller of nodes would taint them and evict their pods.
    flags = ["--controllers=*,-node-lifecycle-controller,-taint-eviction-controller"]
    with (
        ControlPlane(directory, controllers=True, controller_flags=flags, pinned=True) as plane,
        closing(Api(plane)) as api,
    ):
        for body in yaml.safe_load_all(VARIED.read_text()):
            if body["kind"] == "Deployment":
                wait_until(lambda: admission_has_caught_up(api), "admission to see the classes")
            api.create(body)
        helm("install", "shop", CHART, f"--kubeconfig={plane.kubeconfig}")
        pods = [replica for each in admitted.workloads for replica in replicas(each, admitted)]
        claims = sum(len(replica.claims) for replica in pods)
        wait_until(lambda: len(api.list("pods")) >= len(pods), "the pods")
        wait_until(lambda: sum(len(api.list(kind)) for kind in CLAIMS) >= claims, "their claims")
        wait_until(lambda: all(map(knows_its_claims, api.list("pods"))), "their statuses")
        yield api, admitted


def admission_has_caught_up(api):
    probe = pod_with({"runtimeClassName": "boxed", "priorityClassName": "patient"})
    try:
        for namespace in ("default", "limited"):
            made = api.request("POST", f"{api.path('pods', '', namespace)}?dryRun=All", probe)
    except RequestError:
        return False
    return made["spec"]["containers"][0]["resources"]


def knows_its_claims(pod):
    return "resourceClaims" not in pod["spec"] or pod["status"].get("resourceClaimStatuses")


def replicas(workload, admitted):
    if workload.kind != "DaemonSet":
        return [workload.replica(index) for index in range(workload.count)]
    nodes = [parse_node(msgspec.json.encode(o)) for o in admitted.objects if o["kind"] == "Node"]
    return list(filter(None, map(workload.replica_for, nodes)))


def real_pods(api, workload):
    namespace, name = workload.key.split("/")
    found = api.list("pods", namespace)
    return [pod for pod in found if re.fullmatch(f"{name}(-.*)?", pod["metadata"]["name"])]


def essence(document, claims):
    """All that scheduling reads, but for what is random: hashes, UIDs and generated names."""
    text = msgspec.json.encode(document).decode()
    for label in HASHES:
        if value := document["metadata"].get("labels", {}).get(label):
            text = text.replace(value, label)
    pod = parse_pod(text.encode())
    fields = asdict(pod) | {
        "labels": dict(pod.labels),
        "tolerations": set(pod.tolerations),
        "owner": pod.owner and (pod.owner.api_version, pod.owner.kind, pod.owner.name),
    }
    as_named = parse_pod(msgspec.json.encode(document))
    for kind, field in CLAIMS.items():
        uses = getattr(as_named, field)
        fields[field] = sorted((claim_essence(kind, u, as_named, claims) for u in uses), key=repr)
    is_named = pod.owner is None or pod.owner.kind == "StatefulSet"
    for field in ("version", "uid", "created", "generation", "unscheduled"):
        del fields[field]
    return fields if is_named else fields | {"key": "", "name": ""}


def claim_essence(kind, use, pod, claims):
    if (kind, use.claim) not in claims:
        return use
    claim = DECIDING[kind].parse(msgspec.json.encode(claims[kind, use.claim]))
    is_owned = claim.owner_uid == pod.uid
    if kind == "ResourceClaim":
        return use.name, is_owned, claim.spec
    return use, is_owned, claim.storage_class, claim.size, claim.format, claim.selector


def stored_claims(api):
    return {(kind, key_of(each)): each for kind in CLAIMS for each in api.list(kind)}


def same(ours, theirs, claims):
    made = {(c["kind"], key_of(c)): c for replica in ours for c in replica.claims}
    left = [essence(pod, claims) for pod in theirs]
    assert len(ours) == len(left)
    for mine in (essence(replica.pod, claims | made) for replica in ours):
        nearest = max(left, key=lambda other: sum(other[name] == mine[name] for name in mine))
        assert mine == nearest
        left.remove(nearest)


def test_manifests_become_the_pods_and_claims_that_the_cluster_makes(applied):
    api, admitted = applied
    for workload in admitted.workloads:
        same(replicas(workload, admitted), real_pods(api, workload), stored_claims(api))
    assert len(api.list("pods")) == 15
    assert admitted.ignored == {"ConfigMap": 1, "Helm hook": 1}


def test_a_stored_workload_gives_more_of_its_own_pods(applied):
    api, admitted = applied
    snapshot, _ = read_cluster(None, api.kubeconfig, None, None)
    for known in admitted.workloads:
        workload, theirs = workload_in(snapshot, known.kind, known.key), real_pods(api, known)
        if known.kind == "Pod":  # whose copies have other names
            continue
        ours = replicas(workload, admitted)
        same(ours, theirs, stored_claims(api))
        if known.kind != "DaemonSet":
            assert labels_of(replica.pod for replica in ours) == labels_of(theirs)
        successors = [workload_of_pod(pod, snapshot).replica(0) for pod in theirs]
        same(successors, theirs, stored_claims(api))


def labels_of(pods):
    return {frozenset(pod["metadata"]["labels"].items()) for pod in pods}


def test_the_server_refuses_each_pod_that_berth_refuses(applied):
    api, _ = applied
    path = f"{api.path('pods', '', 'default')}?dryRun=All&fieldValidation=Strict"

    def is_accepted(spec):
        try:
            return bool(api.request("POST", path, pod_with(spec)))
        except RequestError as error:
            assert error.status in (400, 403, 422)
            return False

    assert is_accepted({})
    assert admit([Manifest("", pod_with({}))], Snapshot(0), "default").workloads
    assert [spec for spec, _ in MISTAKES if is_accepted(spec)] == []


def disagreements(shape, schema, definitions, path):
    """The fields that only Berth has, and the server's that Berth would take for mistakes."""
    schema = definitions.get(schema.get("$ref", "").rpartition("/")[2], schema)
    if isinstance(shape, list):
        yield from disagreements(shape[0], schema["items"], definitions, path)
    if not isinstance(shape, Record):
        return
    yield from (f"{path}.{name} is not real" for name in shape.fields.keys() - schema["properties"])
    for name, inner in schema["properties"].items():
        try:
            checked({name: None}, replace(shape, required=()), path)
        except FieldError as error:
            yield str(error)
        yield from disagreements(shape.fields.get(name), inner, definitions, f"{path}.{name}")


def test_the_shapes_agree_with_the_servers_schema(applied):
    definitions = applied[0].request("GET", "/openapi/v2")["definitions"]
    schemas = {
        (f"{named['group']}/{named['version']}".lstrip("/"), named["kind"]): schema
        for schema in definitions.values()
        for named in schema.get("x-kubernetes-group-version-kind", ())
    }
    found = [
        problem
        for name, kind in KINDS.items()
        if name not in (*POD_GROUP_KINDS.values(), QUEUE_KIND)
        for problem in disagreements(
            shapes.shape_of(name), schemas[kind.api_version, name], definitions, name
        )
    ]
    assert found == []
