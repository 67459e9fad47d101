from prometheus_client.parser import text_string_to_metric_families

from scheduler.analysis.queues.report import QueueReport
from scheduler.model.queue import QueueSpec
from scheduler.server import queue_metrics


def series(*reports):
    families = text_string_to_metric_families(queue_metrics.render_queues(reports).decode())
    return {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}


def test_cpu_is_in_cores_and_what_is_capped_has_a_use():
    spec = QueueSpec("a", "", "", guaranteed=(("cpu", 2500),), max=(("memory", 1024),))
    assert series(QueueReport(spec, 0, {"cpu": 500, "pods": 1}, 0.25, 3)) == {
        ("berth_queue_ready", "a"): 1,
        ("berth_queue_overpromised", "a"): 0,
        ("berth_queue_share", "a"): 0.25,
        ("berth_queue_pending_pods", "a"): 3,
        ("berth_queue_used", "a", "cpu"): 0.5,
        ("berth_queue_used", "a", "memory"): 0,
        ("berth_queue_used", "a", "pods"): 1,
        ("berth_queue_guaranteed", "a", "cpu"): 2.5,
        ("berth_queue_max", "a", "memory"): 1024,
        ("berth_queues_omitted",): 0,
    }


def test_past_the_limit_the_deepest_queues_are_left_out(monkeypatch):
    monkeypatch.setattr(queue_metrics, "MAX_SERIES", 10)
    depths = {"a": 0, "child": 1, "b": 0}
    found = series(*(QueueReport(QueueSpec(q, "", ""), n, {}, 0, 0) for q, n in depths.items()))
    assert found.pop(("berth_queues_omitted",)) == 1
    assert {key[1] for key in found} == {"a", "b"}
