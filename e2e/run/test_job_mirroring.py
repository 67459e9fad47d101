"""The API server validates a mirrored status as it does its own Job controller's."""

import pytest

from e2e.support.api import RequestError
from scheduler.analysis.federation.copies import amendment, copy_of
from scheduler.analysis.federation.mirroring import concluded, mirrored, outcome_of, without_copy
from tests.support.federation import job

pytestmark = pytest.mark.newest  # `managedBy` needs 1.32

EARLY, START, LATE = (f"2026-01-01T00:0{minute}:00Z" for minute in range(3))
TIMES = {"lastProbeTime": START, "lastTransitionTime": START}
NOW = 1.8e9
INDEXED = {"completionMode": "Indexed", "completions": 3, "parallelism": 3}
RUNNING = {"startTime": START, "active": 2, "ready": 1, "succeeded": 1, "failed": 1}
PER_INDEX = {"completedIndexes": "0,2", "failedIndexes": "1", "succeeded": 2, "failed": 1}
GONE, LOST = "gone", "lost"


def status(*true, **fields):
    conditions = [{"type": name, "status": "True", "reason": "Why", **TIMES} for name in true]
    return {"startTime": START, "conditions": conditions, **fields}


def complete(**fields):
    return status("SuccessCriteriaMet", "Complete", **{"completionTime": LATE} | fields)


def suspend(value):
    return {"spec": {"suspend": value}}


RESUMED = {"startTime": LATE, "conditions": [{"type": "Suspended", "status": "False", **TIMES}]}
OLD_COMPLETE = status("Complete", completionTime=LATE, succeeded=2, active=1)
LIVES = {
    "complete": ({}, [RUNNING, status("SuccessCriteriaMet"), complete()], "Complete"),
    "failed": ({}, [RUNNING, status("FailureTarget"), status("FailureTarget", "Failed")], "Failed"),
    "older-complete": ({}, [RUNNING, OLD_COMPLETE], "Complete"),
    "older-failed": ({}, [status("Failed", active=1, terminating=1)], "Failed"),
    "indexed": (INDEXED | {"backoffLimitPerIndex": 0}, [status("Failed", **PER_INDEX)], "Failed"),
    "shrunk": (
        INDEXED,
        [
            status(succeeded=2, completedIndexes="0,1"),
            {"spec": {"completions": 1, "parallelism": 1}},
            complete(succeeded=1, completedIndexes="0"),
        ],
        "Complete",
    ),
    "resumed": (
        {},
        [RUNNING, suspend(True), status("Suspended"), suspend(False), RESUMED, complete()],
        "Complete",
    ),
    "held": ({"suspend": True}, [GONE, suspend(False), GONE, RUNNING, complete()], "Complete"),
    "moved-to-a-slow-clock": (
        INDEXED,
        [
            RUNNING | {"completedIndexes": "2"},
            GONE,
            {"startTime": EARLY, "active": 3},
            complete(completionTime=EARLY, succeeded=3, completedIndexes="0-2"),
        ],
        "Complete",
    ),
    "lost": ({}, [RUNNING, LOST], "Failed"),
    "lost-unseen": ({}, [LOST], "Failed"),
    "lost-failing": ({}, [status("FailureTarget", terminating=1), LOST], "Failed"),
    "lost-succeeding": ({}, [status("SuccessCriteriaMet", terminating=1), LOST], "Complete"),
}


def put(cluster, found, new):
    path = cluster.path("jobs", found["metadata"]["name"], "default", "status")
    return cluster.request("PUT", path, found | {"status": new})


def status_after(event, found):
    if event == LOST:
        return concluded(found, "CopyDeleted", "gone", NOW)
    return without_copy(found, NOW) if event == GONE else mirrored(found, event, NOW)


def test_every_life_is_accepted_and_each_status_is_written_once(cluster):
    for name, (spec, events, end) in LIVES.items():
        found = cluster.create(job(name, **spec))
        for event in events:
            if "spec" in event:
                found = cluster.patch("jobs", name, event)
                continue
            found = put(cluster, found, status_after(event, found))
            assert event == LOST or status_after(event, found) == found["status"], name
        assert outcome_of(found) == found["status"]["conditions"][-1]["type"] == end, name


def test_an_older_members_status_would_be_refused_as_it_is(cluster):
    with pytest.raises(RequestError, match="SuccessCriteriaMet"):
        put(cluster, cluster.create(job()), OLD_COMPLETE)


@pytest.mark.parametrize("manual", [False, True])
def test_a_copy_is_accepted_and_has_nothing_of_the_hubs(cluster, manual):
    made = job(ttlSecondsAfterFinished=0)
    made["metadata"]["finalizers"] = ["example.com/mine"]
    made["spec"]["template"]["metadata"] = {"labels": {"app": "x"}}
    if manual:
        made["spec"] |= {"manualSelector": True, "selector": {"matchLabels": {"app": "x"}}}
    original = cluster.create(made)
    copy = copy_of(original, "hub", "1")
    copy["metadata"]["name"] = "copy"
    copy = cluster.create(copy)
    assert not copy["spec"].keys() & {"managedBy", "ttlSecondsAfterFinished"}
    assert "finalizers" not in copy["metadata"]
    labels = copy["spec"]["template"]["metadata"]["labels"]
    of_the_hub = [key for key, value in labels.items() if value == original["metadata"]["uid"]]
    assert of_the_hub == ["berth.dev/origin-uid"]
    assert amendment(original, copy) == {"suspend": False}
