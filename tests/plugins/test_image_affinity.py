import pytest

from scheduler.engine.actions import Announce
from scheduler.model import images as image_names
from tests.builders import enabling, node, pod
from tests.support.rig import Rig

CONFIG = enabling("ImageAffinity")
DIGEST = "sha256:" + "ab12" * 16
NGINX = "docker.io/library/nginx"


def images(*names):
    return {"images": [{"names": list(names), "sizeBytes": 1}]}


def having(name, *names, cpu="4"):
    built = node(name, cpu)
    built["status"] |= images(*names)
    return built


def wanting(name="new", cpu="1", **annotations):
    built = pod(name, cpu)
    built["metadata"]["annotations"] = {f"berth.dev/{k}-images": v for k, v in annotations.items()}
    return built


@pytest.mark.parametrize(
    ("written", "listed", "matches"),
    [
        ("nginx", f"{NGINX}:latest", True),
        ("nginx", f"{NGINX}:1.27", False),
        ("nginx", "example.com/nginx:latest", False),
        (" NGINX:1.27 ,", f"{NGINX}:1.27", True),
        ("nginx:RC", f"{NGINX}:rc", False),
        ("docker.io/nginx:1", f"{NGINX}:1", True),
        ("index.docker.io/library/nginx:1", "nginx:1", True),
        ("team/app", "docker.io/team/app:latest", True),
        ("localhost/app", "docker.io/localhost/app:latest", False),
        ("docker.io/localhost/app", "localhost/app:latest", False),
        ("registry:5000/app", "registry:5000/app:latest", True),
        (f"nginx@{DIGEST}", f"{NGINX}@{DIGEST}", True),
        (f"nginx:1.27@{DIGEST}", f"{NGINX}@{DIGEST}", True),
        (f"nginx:1.27@{DIGEST}", f"{NGINX}:1.27", False),
        (DIGEST, f"example.com/app@{DIGEST}", True),
        ("nginx@sha256:ab12*", f"{NGINX}@{DIGEST}", True),
        ("nginx:1.*", f"{NGINX}:1.27", True),
        ("nginx:1.*", "nginx:1.27", True),
        ("nginx:1.*", f"{NGINX}:127", False),
        ("nginx:*", f"{NGINX}-debug:1", False),
        ("nginx*", f"{NGINX}-debug:1", True),
        ("ng*x", f"{NGINX}:1", False),
        ("*/app:2", "example.com/team/app:2", True),
        ("example.com*", "example.com/team/app:2", True),
        ("example.com/*", "other.com/app:2", False),
        ("docker.io/*", "other.com/app:2", False),
        ("docker.io/*", "docker.io/team/app:2", True),
    ],
)
def test_names_match_as_people_write_them(written, listed, matches):
    rig = Rig(having("a", listed), wanting(required=written), config=CONFIG)
    assert rig.node_of("new") == ("a" if matches else None)
    assert matches or "didn't have the required image" in rig.message_of("new")


@pytest.mark.parametrize("kind", ["required", "preferred"])
def test_the_annotation_alone_changes_the_node(kind):
    objects = [having("roomy", cpu="16"), having("warm", "model:1"), wanting(**{kind: "model:1"})]
    assert Rig(*objects).node_of("new") == "roomy"
    assert Rig(*objects, config=CONFIG).node_of("new") == "warm"


def test_all_required_images_must_be_there_and_more_preferred_ones_score_more():
    nodes = [having("one", "x:1"), having("both", "x:1", "y:1"), having("none")]
    rig = Rig(*nodes, config=CONFIG)
    scores = rig.preview(wanting(preferred="x:1, y:1")).scores["ImageAffinity"]
    assert scores == {"none": 0, "one": 50, "both": 100}
    rig.add(wanting("first", "4", required="x:1 y:1"), wanting("second", required="x:1 y:1"))
    assert (rig.node_of("first"), rig.node_of("second")) == ("both", None)


def test_a_preference_that_no_feasible_node_meets_is_dropped():
    nodes = [having("full", "x:1", cpu="500m"), having("small"), having("roomy", cpu="16")]
    assert Rig(*nodes, wanting(preferred="x:1"), config=CONFIG).node_of("new") == "roomy"


def test_nobody_is_evicted_from_a_node_without_the_image():
    urgent = wanting(required="x:1")
    urgent["spec"]["priority"] = 10
    rig = Rig(having("a"), pod("old", "4", nodeName="a"), urgent, config=CONFIG)
    assert not rig.nomination_of("new")
    rig.add(having("b", "x:1"))
    rig.wait(10)
    assert rig.node_of("new") == "b"


@pytest.mark.parametrize(
    ("kind", "text", "problem"),
    [
        ("required", "image==nginx", "'image==nginx', which is not an image name"),
        ("preferred", "https://example.com/app", "which is not an image name"),
        ("required", "nginx:", "which is not an image name"),
        ("required", "x" * 513, "longer than the limit of 512"),
        ("preferred", ",".join("abcdefghijklmnopq"), "more than the limit of 16"),
    ],
    ids=range(5),
)
def test_a_malformed_annotation_holds_only_its_pod_until_it_is_mended(kind, text, problem):
    faulty = wanting(**{kind: text})
    rig = Rig(having("a", "x:1"), faulty, pod("other"), config=CONFIG)
    assert (rig.node_of("new"), rig.node_of("other")) == (None, "a")
    assert f"berth.dev/{kind}-images" in rig.message_of("new")
    assert any(problem in str(each) for each in rig.sent(Announce))
    rig.patch(faulty, metadata={"annotations": {f"berth.dev/{kind}-images": "x:1"}})
    rig.wait(10)
    assert rig.node_of("new") == "a"


def test_a_pulled_image_wakes_only_those_that_wait_for_one():
    target = having("a")
    rig = Rig(target, wanting(required="x:1"), pod("too-big", "64"), config=CONFIG)
    rig.wait(20)
    rig.tried.clear()
    rig.patch(target, status=images("x:1"))
    assert (rig.node_of("new"), set(rig.tried)) == ("a", {"default/new"})


def test_a_wildcard_meets_each_name_once_and_still_finds_later_ones(monkeypatch):
    rig = Rig(*(having(f"n{n}", "x:1", "y:1") for n in range(30)), config=CONFIG)
    met, full_name = [], image_names.full_name
    monkeypatch.setattr(image_names, "full_name", lambda name: met.append(name) or full_name(name))
    rig.add(wanting(required="z:*"))
    assert (met.count("x:1"), met.count("y:1"), rig.node_of("new")) == (1, 1, None)
    rig.patch(node("n7"), status=images("z:2"))
    assert rig.node_of("new") == "n7"


def test_a_pod_that_first_lacked_room_is_woken_by_the_image_later():
    target, old = having("a"), pod("old", "4", nodeName="a")
    rig = Rig(target, old, wanting(required="x:1"), config=CONFIG)
    rig.delete(old)
    rig.wait(20)
    assert rig.node_of("new") is None
    rig.patch(target, status=images("x:1"))
    assert rig.node_of("new") == "a"
