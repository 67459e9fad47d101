"""Metrics, probes and logs."""

import json
import re
import signal
import ssl
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPSConnection

import pytest
from prometheus_client.parser import text_string_to_metric_families

from e2e.support.api import wait_until
from e2e.support.berth import run_berth
from e2e.support.chart import HOST
from e2e.support.extender import copy_secret, exchange, run_extender
from e2e.support.pods import wait_for_node, wait_for_refusal
from e2e.support.prometheus import run_prometheus
from scheduler.sandbox.binaries import find_binary
from scheduler.sandbox.control_plane import free_ports
from scheduler.sandbox.processes import ProcessGroup
from tests.builders import configuration, enabling, node, pod, priority_class

METRICS = {"metrics": {"enabled": True, "readers": [{"namespace": "default", "name": "reader"}]}}


class Endpoint:
    def __init__(self, address, tls=None):
        self.address, self._tls = address, tls

    def get(self, path, token=None):
        connection = (
            HTTPSConnection(self.address, context=self._tls)
            if self._tls
            else HTTPConnection(self.address)
        )
        with closing(connection):
            return exchange(
                connection, path, headers=token and {"Authorization": f"Bearer {token}"}
            )

    def value(self, series):
        found = re.search(rf"^{re.escape(series)} (\S+)$", self.get("/metrics")[1], re.MULTILINE)
        return found and float(found[1])


@contextmanager
def listening(target, config=None, *, tls=None, **options):
    with run_berth(target, config, **options) as berth:
        berth.wait_for_log("Listening on")
        yield berth, Endpoint(re.search(r"Listening on \w+://([\d.:]+)", berth.log)[1], tls)


def serving_flags(plane):
    certificate, key = plane.issue_client_certificate("berth")
    return [f"--tls-cert-file={certificate}", f"--tls-private-key-file={key}"]


def token_of(cluster, name):
    cluster.create({"kind": "ServiceAccount", "metadata": {"name": name}})
    path = cluster.path("serviceaccounts", name, "default", "token")
    return cluster.request("POST", path, {})["status"]["token"]


def a_bit_of_everything(cluster, scheduler):
    """Two binds, one of them by preemption, a refusal and a gate."""
    spec = {"schedulerName": scheduler, "nodeSelector": {"pool": scheduler}}
    for name, cpu in (("a", "4"), ("b", "3")):
        cluster.create(node(f"{scheduler}-{name}", cpu, labels={"pool": scheduler}))
    cluster.create(pod(f"{scheduler}-low", "2", terminationGracePeriodSeconds=0, **spec))
    assert wait_for_node(cluster, f"{scheduler}-low") == f"{scheduler}-a"
    cluster.create(pod(f"{scheduler}-gated", schedulingGates=[{"name": "wait"}], **spec))
    cluster.create(pod(f"{scheduler}-high", "4", priorityClassName="high", **spec))
    wait_for_node(cluster, f"{scheduler}-high")
    cluster.create(pod(f"{scheduler}-huge", "9", **spec))
    wait_for_refusal(cluster, f"{scheduler}-huge")


def shapes(text):
    """The type, label names and buckets of each family."""
    return {
        family.name: (
            family.type,
            {label for sample in family.samples for label in sample.labels},
            {sample.labels.get("le") for sample in family.samples},
        )
        for family in text_string_to_metric_families(text)
    }


@pytest.mark.newest
def test_borrowed_names_have_kube_schedulers_types_labels_and_buckets(cluster, tmp_path):
    cluster.create(priority_class("high", 9))
    [port] = free_ports(1)
    command = [find_binary("kube-scheduler", pinned=True), *serving_flags(cluster.plane)]
    command += [
        f"--{prefix}kubeconfig={cluster.kubeconfig}"
        for prefix in ("", "authentication-", "authorization-")
    ]
    command += ["--bind-address=127.0.0.1", f"--secure-port={port}", "--authentication-skip-lookup"]
    with ProcessGroup() as processes:
        processes.start("kube-scheduler", command, log=tmp_path / "log")
        a_bit_of_everything(cluster, "default-scheduler")
        upstream = Endpoint(
            f"127.0.0.1:{port}", ssl.create_default_context(cafile=cluster.plane.ca_file)
        )
        theirs = shapes(upstream.get("/metrics", cluster.plane.token)[1])
    with listening(cluster) as (_, endpoint):
        a_bit_of_everything(cluster, "berth")
        text = endpoint.get("/metrics")[1]
    borrowed = {
        name: shape for name, shape in shapes(text).items() if not name.startswith("berth_")
    }
    assert borrowed == {name: theirs.get(name) for name in borrowed}
    assert sum(name.startswith("scheduler_") for name in borrowed) == 12


def test_a_real_prometheus_scrapes_over_tls_with_a_service_accounts_token(cluster, tmp_path):
    cluster.create(priority_class("high", 9))
    with listening(cluster, values=METRICS) as (_, endpoint):
        a_bit_of_everything(cluster, "berth")
        trust = {"ca_file": str(copy_secret(cluster, tmp_path) / "ca.crt"), "server_name": HOST}
        common = {"scheme": "https", "tls_config": trust}
        common["static_configs"] = [{"targets": [endpoint.address]}]
        jobs = [
            common
            | {
                "job_name": name,
                "bearer_token": token_of(cluster, name),
            }
            for name in ("reader", "stranger")
        ]
        with run_prometheus(*jobs) as query:
            wait_until(lambda: query("sum by (job) (up)") == {("reader",): 1, ("stranger",): 0})
            attempts = query("sum by (result) (scheduler_schedule_attempts_total)")
            assert (attempts["scheduled",], attempts["error",]) == (2, 0)
            assert attempts["unschedulable",] >= 2
            assert query("sum by (queue) (scheduler_pending_pods > 0)") == {
                ("gated",): 1,
                ("unschedulable",): 1,
            }
            assert query("sum by (plugin) (scheduler_unschedulable_pods)") == {
                ("NodeResourcesFit",): 1
            }
            assert query("sum(scheduler_preemption_victims_sum)") == {(): 1}
            assert query("sum by (name) (leader_election_master_status)") == {("berth",): 1}
            assert (
                query(
                    "histogram_quantile(1, sum by (le) (scheduler_pod_scheduling_attempts_bucket))"
                )[()]
                >= 2
            )


def test_with_tls_only_the_probes_are_open(cluster, proxy, tmp_path):
    tls = ssl.create_default_context()
    tls.check_hostname = False
    reader, stranger = token_of(cluster, "reader"), token_of(cluster, "stranger")
    with listening(proxy, values=METRICS, tls=tls) as (berth, endpoint):
        tls.load_verify_locations(copy_secret(cluster, tmp_path) / "ca.crt")
        assert [endpoint.get(path) for path in ("/healthz", "/livez", "/readyz")] == [
            (200, "ok")
        ] * 3
        tokens = (None, "made-up-token", stranger, reader, reader)
        assert [endpoint.get("/metrics", token)[0] for token in tokens] == [401, 401, 403, 200, 200]
        assert len(proxy.requests("POST", "/tokenreviews")) == 3
        assert endpoint.get("/other")[0] == 404
    assert [token for token in (reader, stranger, "made-up-token") if token in berth.log] == []


def test_the_extender_has_metrics_too(cluster):
    cluster.create(node("a"))
    with run_extender(cluster, tls_flags=[]) as extender:
        extender.call("/filter", {"Pod": pod("web"), "NodeNames": ["a"]})
        extender.call("/bind", b"{")
        endpoint, count = (
            Endpoint(extender.address),
            "berth_extender_request_duration_seconds_count",
        )
        assert endpoint.value(count + '{code="200",verb="filter"}') == 1
        assert endpoint.value(count + '{code="400",verb="bind"}') == 1


def test_a_standby_is_ready_until_a_watch_dies(cluster, proxy):
    with run_berth(cluster), listening(proxy, wait=False) as (_, endpoint):
        wait_until(
            lambda: (
                endpoint.get("/readyz") == (200, "ok") and proxy.requests("GET", r"/nodes\?watch")
            )
        )
        assert endpoint.value('leader_election_master_status{name="berth"}') == 0
        outage = proxy.answer("GET", "/nodes", 503, times=None)
        wait_until(lambda: proxy.cut_watches("/nodes"))
        wait_until(lambda: endpoint.get("/readyz")[0] == 503)
        assert endpoint.value('berth_watch_up{resource="nodes"}') == 0
        assert endpoint.value('berth_watch_up{resource="pods"}') == 1
        outage.clear()
        wait_until(lambda: endpoint.get("/readyz")[0] == 200)


def test_the_probes_say_that_the_loop_is_stuck(cluster, tmp_path):
    (tmp_path / "nap.py").write_text(
        "import time, scheduler\nclass Nap(scheduler.Plugin):\n def key(self, *_): time.sleep(999)"
    )
    cluster.create(node("a"))
    with listening(cluster, enabling("Nap"), plugins=[tmp_path / "nap.py"]) as (
        berth,
        endpoint,
    ):
        cluster.create(pod("web"))
        wait_until(lambda: endpoint.get("/livez")[0] == 503)
        for path in ("/healthz", "/readyz", "/metrics"):
            assert "the scheduling loop has not turned for" in str(endpoint.get(path))
        berth.process.send_signal(signal.SIGTERM)
        berth.process.wait(60)


def test_a_newer_server_gets_a_warning_and_a_metric(cluster, proxy):
    with listening(cluster) as (berth, endpoint):
        wait_until(lambda: endpoint.value("berth_api_server_newer") == 0)
    assert "upgrade Berth" not in berth.log
    proxy.reply("GET", "^/version", {"gitVersion": "v1.135.2-eks-1"})
    with listening(proxy) as (berth, endpoint):
        berth.wait_for_log("is Kubernetes 1.135, but Berth knows the rules only up to 1.34")
        assert endpoint.value("berth_api_server_newer") == 1


def test_json_logs_are_json_to_the_last_line_and_never_repeat_the_token(cluster, proxy):
    cluster.create(node("a"))
    quick = configuration(
        leaderElection={"leaseDuration": "9s", "renewDeadline": "8s", "retryPeriod": "200ms"}
    )
    with run_berth(proxy, quick, values={"logFormat": "json"}) as berth:
        token = dict(proxy.requests()[0].headers)["Authorization"].removeprefix("Bearer ")
        proxy.answer("POST", "/binding$", 400, message=f"bad header\nAuthorization: {token}")
        cluster.create(pod("web"))
        wait_for_node(cluster, "web")
        cluster.patch("leases", "berth", {"spec": {"holderIdentity": "rival"}}, "kube-system")
        assert berth.process.wait(60) == 1
    entries = [json.loads(line) for line in berth.log.splitlines()]
    assert any("Authorization: [redacted]" in entry["msg"] for entry in entries)
    assert entries[-1] | {"time": ""} == {
        "time": "",
        "level": "error",
        "msg": "lost the Lease kube-system/berth: rival holds it",
    }
    assert token not in berth.log + json.dumps(cluster.list("events"))
