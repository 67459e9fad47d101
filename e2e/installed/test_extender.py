"""The chart's extender, wired into the cluster's own kube-scheduler as the docs say."""

import base64

import pytest

from e2e.support.chart import HOST
from e2e.support.extender import EXAMPLES
from e2e.support.pods import condition
from tests.builders import HOSTNAME, enabling


def test_kube_scheduler_obeys_a_plugin_from_a_config_map(site, workloads, tmp_path):
    if site.rewire is None:
        pytest.skip("the tests cannot change this cluster's kube-scheduler")
    plugins = {"files": {"team_cap.py": (EXAMPLES / "team_cap.py").read_text()}}
    values = {"mode": "extender", "plugins": plugins, "config": enabling("TeamCap", limit=1)}
    site.install(values, "--wait")
    secret = site.own("secret", "berth-tls")["data"]
    for name in ("ca.crt", "client.crt", "client.key"):
        (tmp_path / name).write_bytes(base64.b64decode(secret[name]))
    config = site.own("configmap", "berth-kube-scheduler")["data"]["config.yaml"]
    address = site.own("service", "berth")["spec"]["clusterIP"]
    (tmp_path / "config.yaml").write_text(config.replace(f"//{HOST}", f"//{address}"))

    red = {"labels": {"team": "red"}, "schedulerName": None}
    with site.rewire(tmp_path):
        site.create(workloads.pod("first", **red))
        node = workloads.wait("first", lambda pod: pod["spec"].get("nodeName"))
        beside = {HOSTNAME: site.get("node", node)["metadata"]["labels"][HOSTNAME]}
        site.create(workloads.pod("second", nodeSelector=beside, **red))
        workloads.wait("second", lambda pod: "team's limit" in str(condition(pod, "PodScheduled")))
        workloads.kubectl("delete", "pod/first")
        workloads.wait("second", lambda pod: pod["status"]["phase"] == "Running")
