"""The order of writes, what is in them, and what the operator costs without queues."""

import subprocess
import sys

from scheduler.analysis.queues.report import QueueReport
from scheduler.model.queue import QueueSpec
from scheduler.operators.queues.backlog import Backlog
from scheduler.operators.queues.status import patch_between, status_of
from scheduler.state.queues.tree import Fault

REPORT = QueueReport(QueueSpec("a", "", ""), 0, {"cpu": 1500, "pods": 1}, 1 / 3, 0)


def test_conditions_go_first_and_starve_nobody():
    backlog = Backlog()
    for name in "abUVWXYa":
        backlog.add(name, is_urgent=name.isupper())
    assert "".join(backlog.pop() for _ in range(7)) == "UVWaXYb"
    assert not backlog


def test_only_what_changed_is_written():
    old = status_of(REPORT, 1, {}, 0)
    assert not patch_between(old, status_of(REPORT, 1, old, 60))
    idle = status_of(REPORT._replace(used={}), 1, old, 60)
    assert patch_between(old, idle) == {"used": {"cpu": None, "pods": "0"}}


def test_a_transition_is_a_change_of_status_and_others_conditions_stay():
    foreign = {"type": "Audited", "status": "True"}
    status, times = {"conditions": [foreign]}, []
    for now, fault in enumerate([None, Fault("TooDeep", ""), Fault("ParentCycle", ""), None]):
        status = status_of(REPORT._replace(fault=fault), 1, status, now)
        times.append(status["conditions"][1]["lastTransitionTime"][-3:])
    assert times == ["00Z", "01Z", "01Z", "03Z"]
    assert status["conditions"][0] == foreign


def test_kopf_is_not_imported_before_there_is_a_queue():
    code = "import sys, scheduler.operators.queues.duty; print('kopf' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
