"""What the commands that ask questions say of a hub's Jobs."""

from pathlib import Path

import pytest
import yaml

from scheduler.adapters.objects.scrubbing import Scrubber
from scheduler.analysis.capacity.subject import subject_of
from scheduler.analysis.explain import overview
from scheduler.analysis.explain.workloads import explain_workload
from scheduler.analysis.workloads import admit
from scheduler.analysis.world import World
from scheduler.cli.explain_output import print_explanations, print_overview
from scheduler.model.errors import BerthError
from scheduler.model.federation.lease import LEASE
from scheduler.model.federation.record import RECORD, VERSION, Record, annotations_of
from scheduler.model.snapshot import Manifest, Snapshot
from scheduler.model.timestamps import timestamp

EXAMPLE = (Path(__file__).parents[2] / "examples/federation/pi.yaml").read_text()
NOW = 1_800_000_000
REASONS = {"west": "it has no namespace shop", "east": "it is marked unschedulable"}


def job(name="pi", *, meta=None, spec=None, ended=None, **record):
    document = yaml.safe_load(EXAMPLE)
    annotations = annotations_of(Record(VERSION, "u", **record)) if record else {}
    own = {"name": name, "namespace": "shop", "uid": "u", "annotations": annotations}
    document["metadata"] = own | (meta or {})
    document["spec"] |= spec or {}
    if ended:
        document["status"] = {"conditions": [{"type": ended, "status": "True", "message": "no"}]}
    return document


def hub(*jobs, renewed_ago=1):
    """As a saved snapshot has it."""
    snapshot = Snapshot(NOW)
    for each in jobs:
        snapshot.put(each)
    if renewed_ago is not None:
        spec = {"holderIdentity": "a", "leaseDurationSeconds": 15}
        spec["renewTime"] = timestamp(NOW - renewed_ago)
        meta = {"name": LEASE, "namespace": "own"}
        snapshot.put({"kind": "Lease", "metadata": meta, "spec": spec})
    Scrubber().scrub_all(snapshot)
    return snapshot


def answer(snapshot, node=None):
    return explain_workload(World(snapshot), "Job", "shop/pi", node)


@pytest.mark.parametrize(
    ("given", "state", "said"),
    [
        (job(), "blocked", "no member has been tried"),
        (job(member="east", meta={"uid": "a clone's"}), "blocked", "no member has been tried"),
        (job(problem="there is no member"), "blocked", "there is no member"),
        (job(member="east"), "placed", "sent to the cluster east, and has not started"),
        (job(member="east", started=True), "placed", "cluster east, and has no ready pod"),
        (job(member="east", started=True) | {"status": {"ready": 1}}, "placed", "It runs on"),
        (job(spec={"parallelism": 0}), "absent", "Its parallelism is 0, so it is sent nowhere"),
        (job(member="east", withdrawing="too slow"), "blocked", "from the cluster east: too slow"),
        (job(member="east", ended="Complete"), "absent", "completed on the cluster east"),
        (job(member="east", ended="Failed"), "absent", 'failed on the cluster east: "no"'),
        (job(reasons=REASONS, spec={"suspend": True}), "absent", "sent nowhere"),
        (job(member="east", meta={"deletionTimestamp": timestamp(NOW)}), "absent", "deleted"),
        (job(meta={"annotations": {RECORD: "{"}}), "unknown", f"{RECORD} cannot be read"),
    ],
)
def test_each_stage_of_a_job(given, state, said):
    found = answer(hub(given))
    assert (found.state, found.refusals, found.caveats) == (state, [], [])
    assert said in " ".join(found.verdict)
    assert found.member == ("east" if "cluster east" in " ".join(found.verdict) else None)


def test_a_waiting_job_has_each_members_reason(capsys):
    print_explanations([answer(hub(job(reasons=REASONS)))], None)
    assert capsys.readouterr().out.splitlines()[-2:] == [
        "  - east: it is marked unschedulable",
        "  - west: it has no namespace shop",
    ]
    with pytest.raises(BerthError, match="leave out --node"):
        answer(hub(job()), "n1")


@pytest.mark.parametrize(
    ("renewed_ago", "is_absent", "is_doubted"),
    [(1, False, False), (30, False, True), (600, True, False), (None, True, False)],
)
def test_the_lease_tells_whether_anything_follows_it(renewed_ago, is_absent, is_doubted):
    found = answer(hub(job(), renewed_ago=renewed_ago))
    assert found.verdict[0].startswith("No `berth federate` is running") == is_absent
    assert bool(found.caveats) == is_doubted


def test_leases_that_may_not_be_read_prove_nothing():
    snapshot = hub(job(), renewed_ago=None)
    snapshot.missing["Lease"] = "you may not list them"
    found = answer(snapshot)
    assert "running" not in found.verdict[0]
    assert "you may not list them" in found.caveats[0]


def test_the_overview_has_only_those_that_wait(capsys):
    snapshot = hub(
        job("new", meta={"creationTimestamp": timestamp(NOW)}),
        job("old", meta={"creationTimestamp": timestamp(NOW - 9)}, reasons=REASONS),
        job("elsewhere", meta={"namespace": "lab"}),
        job("sent", member="east"),
        job("paused", spec={"suspend": True}),
        job("local", spec={"managedBy": "kubernetes.io/job-controller"}),
    )
    found = overview(World(snapshot), "shop")
    assert found.waiting_jobs == ["shop/old", "shop/new"]
    print_overview(found, "shop")
    assert "berth explain job/old -n shop" in capsys.readouterr().out


def test_it_makes_no_pods_on_the_hub():
    cron_job = job("nightly") | {"kind": "CronJob"}
    cron_job["spec"] = {"schedule": "@daily", "jobTemplate": {"spec": cron_job["spec"]}}
    local = job("local", spec={"managedBy": None})
    manifests = [Manifest("a.yaml", each) for each in (job(), cron_job, local)]
    admitted = admit(manifests, Snapshot(NOW), "shop")
    assert [each.key for each in admitted.workloads] == ["shop/local"]
    assert "member cluster: the Job pi (a.yaml), the CronJob nightly" in admitted.caveats[0]
    with pytest.raises(BerthError, match="made on a member cluster"):
        subject_of(hub(job()), ["job/pi"], None, "shop")
