"""The files of `-f`."""

from pathlib import Path

import pytest

from scheduler.adapters.objects import manifests
from scheduler.cli.sources import read_manifests
from scheduler.model.errors import BerthError

CHART = """---
# Source: shop/templates/empty.yaml
---
# Source: shop/templates/web.yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
---
apiVersion: v1
kind: PodList
items:
- metadata: &same {name: a}
- metadata: *same
---
apiVersion: serving.knative.dev/v1
kind: Service
"""


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(text):
        Path("a.yaml").write_text(text)
        return read_manifests([Path("a.yaml")])

    return read


def test_each_object_knows_its_line_and_kind(read):
    found = read(CHART)
    assert [(origin, body["apiVersion"], body["kind"]) for origin, body in found] == [
        ("a.yaml, line 5", "apps/v1", "Deployment"),
        ("a.yaml, line 12", "v1", "Pod"),
        ("a.yaml, line 13", "v1", "Pod"),
        ("a.yaml, line 15", "serving.knative.dev/v1", "Service.serving.knative.dev"),
    ]
    assert found[1].body["metadata"] == found[2].body["metadata"]
    assert found[1].body["metadata"] is not found[2].body["metadata"]


def test_equal_objects_in_json_have_their_own_lines(read):
    text = '{"items": [\n{"kind": "A"},\n\n{"kind": "A"}]}\n{"kind": "A"}'
    assert [origin for origin, _ in read(text)] == [f"a.yaml, line {n}" for n in (2, 4, 5)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing", "there is no object in a.yaml"),
        ("\nimage: nginx", "a.yaml, line 2: it has no kind"),
        ("kind: {a: b}", "line 1: kind must be text"),
        (
            "apiVersion: extensions/v1beta1\nkind: Deployment",
            "this Deployment is given as extensions/v1beta1, and Berth reads only apps/v1",
        ),
        ("apiVersion: berth.dev/v1alpha1\nkind: Snapshot\nitems: []", "pass it with --from"),
    ],
)
def test_a_wrong_manifest(read, text, message):
    with pytest.raises(BerthError, match=message):
        read(text)


def test_subfolders_are_left_with_a_note(tmp_path, capsys):
    (tmp_path / "overlay").mkdir()
    (tmp_path / "overlay" / "b.yaml").write_text("kind: B")
    with pytest.raises(BerthError, match=r"holds no \.yaml, .* subfolders are not read"):
        read_manifests([tmp_path])
    (tmp_path / "a.yaml").write_text("kind: A")
    assert [body["kind"] for _, body in read_manifests([tmp_path])] == ["A"]
    assert f"add -f {tmp_path / 'overlay'}" in capsys.readouterr().err
    assert len(read_manifests([tmp_path, tmp_path / "overlay"])) == 2
    assert capsys.readouterr().err == ""


def test_the_limits_count_all_files_together(tmp_path, monkeypatch):
    for name in ("a.yaml", "b.yaml"):
        (tmp_path / name).write_text("kind: A")
    monkeypatch.setattr(manifests, "MAX_MANIFESTS", 1)
    with pytest.raises(BerthError, match=r"b\.yaml takes the manifests past 1 objects"):
        read_manifests([tmp_path])
    monkeypatch.setattr(manifests, "MAX_MANIFEST_BYTES", 10)
    with pytest.raises(BerthError, match=r"b\.yaml takes the manifests past 10 bytes"):
        read_manifests([tmp_path])
