"""What `simulate`, `capacity` and `explain -f` must not pass over in silence."""

import json

import pytest

from tests.analysis.workloads.live import live, only_pods
from tests.analysis.workloads.manifests import controller
from tests.builders import node, pod
from tests.support.command_line import berth

ROLLOUT = controller() | {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout"}
NO_LEASES = {"apiVersion": "coordination.k8s.io/v1", "kind": "LeaseList", "items": []}
CLUSTER = [node("a"), pod("old", nodeName="a")]


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    for name in ("disable", "freeze", "set_threshold"):  # the commands expect a process each
        monkeypatch.setattr(f"gc.{name}", lambda *_: None)

    def run(command, *flags, cluster=CLUSTER, apply=()):
        for flag, documents in (("--from", cluster), ("--filename", apply)):
            if documents:
                path = tmp_path / f"{flag[2:]}.yaml"
                path.write_text("\n---\n".join(map(json.dumps, documents)))
                flags += (flag, path)
        status = berth(command, *flags)
        printed = capsys.readouterr()
        return status or 0, " ".join((printed.out + printed.err).split())

    return run


@pytest.mark.parametrize("command", ["simulate", "capacity", "explain"])
@pytest.mark.parametrize(("beside", "status"), [([pod("p")], 0), ([], 1)])
def test_an_unknown_kind_with_a_pod_template_is_named(run, command, beside, status):
    found, text = run(command, apply=[ROLLOUT, *beside])
    assert (found, "the Rollout web (" in text) == (status, True)


def test_pods_of_a_scheduler_that_is_not_there_stay_pending(run, tmp_path):
    typo = [controller(replicas=2, pods={"schedulerName": "berht"})]
    status, text = run("simulate", cluster=[*CLUSTER, NO_LEASES], apply=typo)
    assert (status, "2 pods left pending." in text) == (3, True)
    assert "No live scheduler serves berht: no Lease has that name" in text
    (tmp_path / "nodes.csv").write_text("cpu\n4")
    assert [
        run("simulate", "--preset=default", cluster=[*CLUSTER, NO_LEASES], apply=typo)[0],
        run("simulate", apply=typo)[0],
        run("simulate", "--nodes", tmp_path / "nodes.csv", cluster=[], apply=typo)[0],
    ] == [0, 0, 0]


@pytest.mark.parametrize("apply", [[], [pod("p")]])
@pytest.mark.parametrize("command", ["simulate", "capacity"])
def test_missing_nodes_are_refused_and_missing_pods_come_first(run, command, apply):
    status, text = run(command, cluster=CLUSTER[1:], apply=apply)
    assert (status, "nodes are missing (none in the files)" in text) == (1, True)
    warning = "This answer may be far too hopeful: pods are missing (none in the files)"
    assert run(command, cluster=CLUSTER[:1], apply=apply)[1].startswith(warning)
    as_json = json.loads(run(command, "-ojson", cluster=CLUSTER[:1], apply=apply)[1])
    assert as_json["caveats"][0].startswith(warning)


@pytest.mark.parametrize(
    ("kind", "plural"), [("Deployment", "replicasets"), ("DaemonSet", "daemonsets")]
)
def test_owners_that_a_dump_lacks_are_named(run, kind, plural):
    whole = live(controller(kind), "a")
    assert f"{plural} (none in the files)" in run("simulate", cluster=CLUSTER + only_pods(whole))[1]
    assert plural not in run("simulate", cluster=CLUSTER + whole)[1]
