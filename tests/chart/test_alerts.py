"""promtool runs the rendered rules: each must fire in its case, and none on a healthy Berth."""

import re
import subprocess

import pytest
import yaml

from e2e.support.promtool import find_promtool
from release.helm import ROOT
from tests.support.rendering import rendered

JOB = {"job": "berth", "namespace": "berth-system"}
ATTEMPTS, CALLS = (
    "scheduler_schedule_attempts_total",
    "berth_extender_request_duration_seconds_count",
)
ACTIVE = 'scheduler_pending_pods{queue="active"}'

# One sample a minute. Pod a leads, and b stands by with a long queue.
HEALTHY = {
    **{(pod, "up{}"): "1x99" for pod in "ab"},
    **{(pod, "process_start_time_seconds{}"): "7x80 9x18" for pod in "ab"},
    ("a", "leader_election_master_status{}"): "1x99",
    ("b", "leader_election_master_status{}"): "0x99",
    ("a", ACTIVE): "0x99",
    ("b", ACTIVE): "9x99",
    ("a", ATTEMPTS + '{profile="berth", result="scheduled"}'): "0+100x70 7000x28",
    ("a", ATTEMPTS + '{profile="berth", result="error"}'): "0+1x70 70x28",
    ("a", 'berth_watch_up{resource="pods"}'): "1x86 0 1x11",
    ("a", "berth_binds_in_doubt{}"): "0x87 1 1 1",
    ("a", 'berth_kubelet_rejections_total{reason="OutOfcpu"}'): "4x99",
    ("a", "berth_api_server_newer{}"): "0x99",
    ("a", 'berth_usage_up{reader="nodes"}'): "1x83 0x4 1x10",
    ("hub", "leader_election_master_status{}"): "1x99",
    ("hub", 'berth_federation_member_ready{member="east"}'): "1x87 0 0 0",
    ("a", CALLS + '{code="200"}'): "0+100x99",
    ("a", CALLS + '{code="503"}'): "0+1x99",
}
CASES = [
    (None, {}),
    (None, {("b", "up{}"): "0x99"}),
    (None, {("a", 'berth_kubelet_rejections_total{reason="OutOfcpu"}'): "4x74 stale 4x20"}),
    (None, {("c", 'berth_watch_up{resource="pods"}'): "_x88 0 1 1"}),
    (None, {("c", 'berth_watch_up{resource="pods"}'): "_x87 0 stale"}),
    (
        None,
        {
            ("a", ACTIVE): "9x99",
            ("a", ATTEMPTS + '{profile="berth", result="scheduled"}'): "0+100x99",
        },
    ),
    ("BerthDown", {(pod, "up{}"): "1x80 0x18" for pod in "ab"}),
    ("BerthDown", {(pod, "up{}"): "1x70" for pod in "ab"}),
    ("BerthRestarting", {("a", "process_start_time_seconds{}"): "1x70 2x4 3x4 4x18"}),
    ("BerthWatchDown", {("a", 'berth_watch_up{resource="pods"}'): "1x79 0 0 0 1 0 0 0 1 0 0 0"}),
    ("BerthBindsInDoubt", {("a", "berth_binds_in_doubt{}"): "0x80 2x18"}),
    (
        "BerthPodsRejected",
        {("a", 'berth_kubelet_rejections_total{reason="OutOfcpu"}'): "4x85 5x13"},
    ),
    ("BerthPodsRejected", {("a", 'berth_kubelet_rejections_total{reason="New"}'): "_x85 1x13"}),
    ("BerthUsageUnread", {("a", 'berth_usage_up{reader="nodes"}'): "1x70 0x10 1 0x16"}),
    ("BerthOlderThanCluster", {("a", "berth_api_server_newer{}"): "1x99"}),
    ("BerthNoLeader", {("a", "leader_election_master_status{}"): "1x80 0x18"}),
    ("BerthQueueStalled", {("a", ACTIVE): "9x99"}),
    ("BerthSchedulingErrors", {("a", ATTEMPTS + '{profile="berth", result="error"}'): "0+50x99"}),
    ("BerthExtenderErrors", {("a", CALLS + '{code="503"}'): "0+50x99"}),
    ("BerthFederationNoLeader", {("hub", "leader_election_master_status{}"): "1x80 0x18"}),
    ("BerthFederationNoLeader", {("hub", "leader_election_master_status{}"): "1x70"}),
    ("BerthMemberNotReady", {("hub", 'berth_federation_member_ready{member="east"}'): "1x80 0x18"}),
]


def rules_of(mode):
    values = {"mode": mode, "metrics": {"enabled": True, "alerts": True}}
    return rendered(values | {"federation": {"enabled": True}}).one("PrometheusRule")["spec"]


def case(alert, changes):
    def selector(pod, series):
        own = {"pod": pod, "instance": pod} | ({"job": "berth-federation"} if pod == "hub" else {})
        labels = ", ".join(f'{k}="{v}"' for k, v in (JOB | own).items())
        return series.replace("{", f"{{{labels}, ")

    series = [{"series": selector(*k), "values": v} for k, v in (HEALTHY | changes).items()]
    firing = [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else []
    query = 'count by (alertname) (ALERTS{alertstate="firing"})'
    checks = [{"expr": query, "eval_time": "90m", "exp_samples": firing}]
    return {"interval": "1m", "input_series": series, "promql_expr_test": checks}


@pytest.mark.parametrize("mode", ["scheduler", "extender"])
def test_each_alert_fires_alone_in_its_case(tmp_path, mode):
    rules = rules_of(mode)
    names = {rule["alert"] for rule in rules["groups"][0]["rules"]}
    assert names <= {alert for alert, _ in CASES}
    tests = [case(alert if alert in names else None, changes) for alert, changes in CASES]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules))
    suite = {"rule_files": ["rules.yaml"], "evaluation_interval": "1m", "tests": tests}
    (tmp_path / "suite.yaml").write_text(yaml.safe_dump(suite))
    subprocess.run([find_promtool(), "test", "rules", tmp_path / "suite.yaml"], check=True)


def test_every_alert_has_advice_and_reads_documented_metrics():
    rules = [
        *rules_of("scheduler")["groups"][0]["rules"],
        *rules_of("extender")["groups"][0]["rules"],
    ]
    advice, metrics = ((ROOT / "docs" / n).read_text() for n in ("operating.md", "monitoring.md"))
    assert set(re.findall(r"^\| (Berth[A-Z]\w+)", advice, re.MULTILINE)) == {
        r["alert"] for r in rules
    }
    read = {name for rule in rules for name in re.findall(r"(\w+?)(?:_count)?\{", rule["expr"])}
    assert {name for name in read if f"`{name}`" not in metrics} == {
        "up",
        "process_start_time_seconds",
    }
