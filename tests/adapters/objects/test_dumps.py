"""The files of `--from`."""

import gzip
import io
import json
from pathlib import Path

import pytest
import yaml

from scheduler.adapters import files
from scheduler.adapters.objects import dumps, identity, splitting, yaml_batches
from scheduler.adapters.objects.dumps import Dump
from scheduler.model.errors import BerthError
from scheduler.model.snapshot import decode
from tests import builders, claim_builders


def zipped(data, level=9):
    """With no time in it, or the workers would collect tests of different names."""
    return gzip.compress(data, level, mtime=0)


def stored(obj, **metadata):
    return obj | {"metadata": {"uid": "u", "resourceVersion": "7", **obj["metadata"], **metadata}}


def other(kind, api_version, name, namespace="default", **fields):
    metadata = {"name": name, "namespace": namespace}
    return stored({"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields})


NODE = stored(builders.node("n1"))
POD = stored(builders.pod("web"), annotations={"by": "Zoë 🚢", "spec": '"spec":'})
LEASE = other("Lease", "coordination.k8s.io/v1", "berth", "kube-system")


def listed(*objects):
    return {"apiVersion": "v1", "items": list(objects), "kind": "List"}


def typed(obj, **metadata):
    item = {name: value for name, value in obj.items() if name not in ("kind", "apiVersion")}
    head = {"kind": obj["kind"] + "List", "apiVersion": obj["apiVersion"], "metadata": metadata}
    return head | {"items": [item]}


def as_json(value):
    return json.dumps(value, indent=4, ensure_ascii=False) + "\n"


def as_yaml(*values):
    return yaml.safe_dump_all(json.loads(json.dumps(values)), allow_unicode=True)


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(*contents, namespace="default"):
        paths = [Path(name) for name in "abc"[: len(contents)]]
        for path, content in zip(paths, contents, strict=True):
            text = as_json(content) if isinstance(content, dict) else content
            path.write_bytes(text.encode() if isinstance(text, str) else text)
        return Dump(paths, namespace)

    return read


def objects_of(dump):
    return [decode(json) for of_kind in dump.snapshot.objects.values() for json in of_kind.values()]


LOGS = (
    "==== START logs for container a of pod b/c ====\n{ x: [\n==== END logs for container a ====\n"
)
KNATIVE = other("Service", "serving.knative.dev/v1", "web")
FORMS = {
    "a JSON List": as_json(listed(NODE, POD)),
    "a YAML List": as_yaml(listed(NODE, POD)),
    "YAML documents": "# a\n---\n---\n" + as_yaml(NODE, None, {}, POD) + "---\n# b\n",
    "concatenated JSON": as_json(NODE) + as_json(POD),
    "JSON lines": f"{json.dumps(NODE)}\n{json.dumps(POD)}",
    "JSON between dashes": f"{as_json(NODE)}---\n{as_json(POD)}",
    "JSON under a comment": "# saved today\n" + as_json(listed(NODE, POD)),
    "the kind last": as_json(listed(*(dict(reversed(each.items())) for each in (NODE, POD)))),
    "typed lists": as_json(typed(NODE)) + as_json(typed(POD)),
    "typed lists in YAML": as_yaml(typed(NODE), typed(POD)),
    "cluster-info dump": as_json(typed(NODE)) + LOGS + as_json(typed(POD)) + LOGS,
    "cluster-info dump in YAML": as_yaml(typed(NODE), typed(POD)) + LOGS,
    "a bare array": as_json([NODE, POD]),
    "a bare sequence": as_yaml([NODE, POD]),
    "empty lists": as_yaml(listed(), NODE, listed() | {"items": None}, POD),
    "unrelated kinds": as_yaml(
        NODE,
        KNATIVE,
        other("Job", "batch.volcano.sh/v1alpha1", "a"),
        {"kind": "Widget", "metadata": 5, "items": [1]},
        other("Nodes", "example.com/v1", "a"),
        *(other(kind, "v1", "a") for kind in ("Secret", "ServiceAccount", "Endpoints")),
        other("VolumeAttributesClass", "storage.k8s.io/v1", "a"),
        POD,
    ),
}
SAVED = {
    "plain": str.encode,
    "PowerShell 5": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "Notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "gzip": lambda text: zipped(text.encode("utf-16")),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_objects(read, form, saved):
    assert objects_of(read(SAVED[saved](FORMS[form]))) == [NODE, POD]


def test_a_character_may_straddle_the_pieces_that_are_checked(read, monkeypatch):
    monkeypatch.setattr(files, "_CHUNK_BYTES", 5)
    assert objects_of(read(listed(NODE, POD))) == [NODE, POD]
    with pytest.raises(BerthError, match="a, line 3: not UTF-8"):
        read("# 🚢\n# 🚢\n".encode() + b"# \xe9\n")


def test_yaml_is_read_as_kubernetes_reads_it(read):
    text = """
        kind: Node
        metadata:
          name: n1
          creationTimestamp: 2025-01-02T03:04:05Z
          labels: &labels {on: "a", 1: "b", x: &v c, x: &v c, at: 10:30}
          annotations: {<<: *labels, x: d}
    """
    [node] = objects_of(read(text))
    assert node["metadata"]["labels"] == {"on": "a", "1": "b", "x": "c", "at": "10:30"}
    assert node["metadata"]["annotations"] == node["metadata"]["labels"] | {"x": "d"}
    assert node["metadata"]["creationTimestamp"] == "2025-01-02T03:04:05Z"


def test_a_folder_gives_its_files_in_order_with_those_of_subfolders(tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / ".git").mkdir()
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "1.YML").write_text(as_yaml(stored(builders.node("n1", "1"))))
    (tmp_path / "2.json.gz").write_bytes(zipped(as_json(NODE).encode()))
    (tmp_path / "shop" / "pods.json").write_bytes(as_json(typed(POD)).encode())
    for name in ("shop/logs.txt", "._1.yaml", ".git/a.json"):
        (tmp_path / name).write_text("{{")
    dump = Dump([tmp_path], "default")
    assert (objects_of(dump), dump.replaced) == ([NODE, POD], ["Node n1"])


def test_the_same_object_twice_is_no_news(read):
    assert read(NODE, NODE).replaced == []


def test_standard_input_is_read_once(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(as_json(NODE).encode())))
    assert objects_of(Dump([Path("-")], "default")) == [NODE]
    with pytest.raises(BerthError, match="only once"):
        Dump([Path("-")], "default")


def test_handwritten_objects_get_what_the_server_would_add(read):
    text = """
kind: Node
metadata: {name: n1, namespace: nonsense}
status: {capacity: {cpu: 4}}
---
kind: Pod
metadata: {name: web}
"""
    dump = read(text, namespace="shop")
    node, pod = dump.snapshot.get("Node", "n1"), dump.snapshot.get("Pod", "shop/web")
    assert node["status"]["allocatable"] == {"cpu": 4}
    assert "namespace" not in node["metadata"]
    assert (pod["apiVersion"], pod["metadata"]["resourceVersion"]) == ("v1", "1")
    assert node["metadata"]["uid"] != pod["metadata"]["uid"]
    assert dump.handwritten == {("Node", "n1"): "a, line 2", ("Pod", "shop/web"): "a, line 6"}
    assert objects_of(read(text, namespace="shop")) == [node, pod]


def test_heartbeats_and_idle_events_tell_the_time_and_are_dropped(read):
    def event(name, reason, source):
        return other("Event", "v1", name, reason=reason, source={"component": source})

    beat = other("Lease", LEASE["apiVersion"], "n1", "kube-node-lease")
    beat["spec"] = {"renewTime": "1970-01-01T01:00:10.500000+01:00"}
    early = stored(POD, creationTimestamp="1970-01-01T00:00:05Z")
    events = [event("a", "FailedScheduling", "karpenter"), event("b", "FailedCreate", "job")]
    idle = [event("c", "FailedScheduling", "default-scheduler"), event("d", "Pulled", "kubelet")]
    dump = read(listed(early, beat, *events, *idle))
    assert objects_of(dump) == [early, *events]
    assert dump.snapshot.taken_at == 10.5
    assert read(listed(early)).snapshot.taken_at == 5
    assert read(listed(POD)).snapshot.taken_at == 0


@pytest.mark.parametrize("text", ["!!seq {kind: Pod}", "kind: List\nitems: !!map []", "!!map []"])
def test_a_tag_must_suit_a_document_and_its_items(read, text):
    with pytest.raises(BerthError, match="cannot have the tag"):
        read(text)


def waiting(**spec):
    return stored(builders.pod("waiting", **spec))


BASE = [NODE, POD, LEASE]
MOUNTING = claim_builders.mounting("data")
BOUND = list(map(stored, claim_builders.bound_pair("data")))
REAL_NODE = NODE | {"status": NODE["status"] | {"nodeInfo": {"osImage": "Debian"}}}


@pytest.mark.parametrize(
    ("objects", "missing"),
    [
        (BASE, ""),
        ([NODE], "Pod Lease"),
        ([POD, LEASE], "Node"),
        ([NODE, LEASE, typed(POD) | {"items": []}], ""),
        ([NODE, LEASE, typed(POD, **{"continue": "x"})], "Pod"),
        ([NODE, LEASE, typed(POD, **{"continue": "x"}), typed(waiting())], ""),
        ([*BASE, waiting(volumes=MOUNTING)], "PersistentVolumeClaim PersistentVolume StorageClass"),
        ([*BASE, waiting(volumes=MOUNTING), *BOUND], "StorageClass CSINode"),
        ([*BASE, waiting(volumes=MOUNTING, nodeName="n1")], ""),
        (
            [*BASE, waiting(resourceClaims=claim_builders.claiming("gpu"))],
            "ResourceClaim ResourceSlice DeviceClass",
        ),
        ([*BASE, waiting(priorityClassName="high")], "PriorityClass PodDisruptionBudget"),
        ([*BASE, waiting(affinity=builders.anti_affinity({}, namespaceSelector={}))], "Namespace"),
        ([*BASE, waiting() | {"status": {"conditions": [{"reason": "Unschedulable"}]}}], "Event"),
        ([REAL_NODE, POD, LEASE], "Pod"),
        ([REAL_NODE, POD, LEASE, stored(builders.pod("dns", namespace="kube-system"))], ""),
    ],
)
def test_only_an_absence_that_could_matter_is_named(read, objects, missing):
    assert set(read("".join(map(as_json, objects))).snapshot.missing) == set(missing.split())


def test_another_version_of_a_kind_is_missing_by_name(read):
    dump = read(listed(*BASE, other("ResourceSlice", "resource.k8s.io/v1beta1", "a")))
    assert dump.snapshot.missing == {
        "ResourceSlice": "given as resource.k8s.io/v1beta1, and Berth reads only resource.k8s.io/v1"
    }


def laughs(levels):
    lines = [f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]" for n in range(1, levels)]
    return "\n".join(["a0: &a0 x", *lines])


WRONG_POD = stored(builders.pod("bad", priority="high"))
THREE = listed(NODE, POD, WRONG_POD)
WHOLE = as_json(listed(NODE, POD))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "a is empty"),
        ("# nothing\n---\n", "there are no nodes or pods in a; give"),
        (KNATIVE, "no nodes or pods in a, only Service.serving.knative.dev;"),
        ("NAME   READY   STATUS\nweb    0/1     Pending\n", "a is the table that `kubectl get`"),
        ("NAMESPACE   NAME\nshop   web\n".encode("utf-16"), "a is the table"),
        ("Name:             web\nNamespace:        shop\n", "a is what `kubectl describe`"),
        ("No resources found", "a, line 1: not a Kubernetes object"),
        ("\nreplicas: 3", "a, line 2: it has no kind"),
        ("kind: node\nmetadata: {name: a}", "'node' is not a kind; did you mean Node?"),
        ("kind: LIST\nitems: []", "'LIST' is not a kind; did you mean List?"),
        ("kind: podlist\nitems: []", "'podlist' is not a kind; did you mean PodList?"),
        ("kind: Pods", "'Pods' is not a kind; did you mean Pod?"),
        ('kind: "\uff30od "', "is not a kind; did you mean Pod?"),
        ("kind:\u00a0Node", "line 1: a no-break space"),
        ('// mine\n{"kind":"Node"}', "line 1: a comment in the style of C"),
        ("kind: [Node]", "line 1: kind: expected `str | null`, got `array`"),
        ("kind: Node", "line 1: this Node has no metadata.name"),
        ("kind: Node\nmetadata: {name: 7}", "metadata.name: expected `str | null`, got `int`"),
        ("kind: ResourceSlice\nmetadata: {name: a}\nspec: {devices: [1]}", "[0]: expected `obj"),
        ("kind: List\nitems:\n- kind: Node\n  metadata: {name: a}\n- 5", "a, line 5: not a Kub"),
        ("kind: List\nitems: 5", "a list's items must be a sequence"),
        (listed(listed(NODE)), "line 4: a list's items must be a sequence of objects, and not of"),
        ("kind: Node\nkind: Pod", "line 2: duplicate key, first given on line 1"),
        ("kind: Node\nmetadata:\n\tname: a", "line 3: not valid YAML: it has a tab"),
        ("kind: Node\nmetadata: {name: a\nspec: {}", "line 3: not valid YAML or JSON"),
        ("```yaml\nkind: Node\n```", "line 1: a Markdown code fence"),
        ("kind: Node\nname: {{ .Values.name }}", "line 2: a template that is not filled in"),
        ("{{- if .Values.on }}\nkind: Node", "line 1: a template that is not filled in"),
        ("kind: Node\nx: \x01", "line 2: a control character"),
        ('{"kind": "Node",\n"a": 1\n"b": 2}', "line 3: not valid YAML or JSON: expected a comma"),
        (as_yaml(listed(NODE, POD)).split("  spec:")[0], "this list has no kind, so the file may"),
        (WHOLE[:-40], "the JSON ends early"),
        (zipped(WHOLE.encode())[:-20], "a is cut short"),
        (b"\x1f\x8b" + b"x" * 50, "a is a damaged gzip file"),
        (zipped(b" " * (9 << 20)), "a, unzipped, is larger than the limit of 8,388,608"),
        (laughs(40), "aliases expand to more than 1,000,000 values"),
        (f"a: &a {'x' * 100_000}\nb: [{'*a,' * 1000}]", "line 2: aliases expand"),
        ("a: &x [*x]", "refers to the value that contains it"),
        ("a:\n b: " + "[" * 100_000, "line 2: nested more than 100 levels"),
        ("- " * 100_000, "nested more than 100 levels"),
        ('{"a":\n' + "[" * 100_000, "nested more than 100 levels"),
        ('{"a":' * 200 + "1" + "}" * 200, "nested more than 100 levels"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_wrong_file_is_named_with_its_cause(read, content, message):
    with pytest.raises(BerthError) as caught:
        read(content)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("text", "first_line"),
    [
        (as_json(THREE), "        {"),
        (as_json(listed(NODE)) + as_json(THREE), "        {"),
        (as_json(NODE) + LOGS + as_json(WRONG_POD), "{"),
        (as_yaml(THREE), "- apiVersion: v1"),
        (as_yaml(NODE, POD, WRONG_POD), "apiVersion: v1"),
    ],
    ids=range(5),
)
def test_a_wrong_object_is_named_with_its_line_and_field(read, text, first_line):
    line = max(n for n, content in enumerate(text.split("\n"), 1) if content == first_line)
    with pytest.raises(BerthError, match=f"^a, line {line}: Pod default/bad: spec.priority: exp"):
        read(text)


@pytest.mark.parametrize("text", [WHOLE, as_yaml(listed(NODE, POD))], ids=["json", "yaml"])
@pytest.mark.parametrize(
    ("modules", "limit", "value", "message"),
    [
        ([dumps], "MAX_DUMP_BYTES", 99, "a is larger than the limit of 99 bytes"),
        ([dumps, yaml_batches], "MAX_OBJECTS", 1, "1 objects"),
        ([identity], "MAX_OBJECT_BYTES", 99, "an object is larger than the limit of 99 bytes"),
    ],
)
def test_limits(read, monkeypatch, text, modules, limit, value, message):
    for module in modules:
        monkeypatch.setattr(module, limit, value)
    with pytest.raises(BerthError, match=message):
        read(text)


def test_an_endless_object_is_refused_before_it_is_built(read, monkeypatch):
    monkeypatch.setattr(yaml_batches, "MAX_OBJECT_BYTES", 50_000)
    assert objects_of(read(as_yaml(listed(*[NODE] * 300)))) == [NODE]
    with pytest.raises(BerthError, match="line 2: an object is larger than the limit"):
        read("items:\n- a: [" + "1, " * 100_000 + "\x01")


def test_large_json_that_is_malformed_is_placed_too(read, monkeypatch):
    monkeypatch.setattr(splitting, "_RETRIED_AS_YAML_BYTES", 0)
    with pytest.raises(BerthError, match="a, line 3: not valid JSON: expected ','"):
        read('{"kind": "Node",\n"a": 1\n"b": 2}')
