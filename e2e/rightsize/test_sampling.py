"""`berth rightsize --sample`, with only the metrics API."""

import json

from e2e.support.api import wait_until
from e2e.support.usage import METRICS, USE, measured_cluster
from tests.support.command_line import berth
from tests.support.workloads_to_size import MI, workload


def test_sampling_gives_a_recommendation_of_low_confidence(capsys):
    with measured_cluster(nodes=1) as api:
        web = workload("Deployment", "web", nodeName=api.list("nodes")[0]["metadata"]["name"])
        web["spec"]["template"]["metadata"]["annotations"] = {USE: "cpu=300m,memory=200Mi"}
        api.create(web)
        wait_until(lambda: api.request("GET", f"{METRICS}/namespaces/default/pods")["items"])
        flags = "--sample", "3s", "-o", "json", "--kubeconfig", api.kubeconfig
        assert berth("rightsize", *flags) == 0
    report = json.loads(capsys.readouterr().out)
    (main,) = report["workloads"][0]["containers"]
    assert main["cpu"]["recommended"] == {"request": 300, "limit": None}
    assert main["memory"]["recommended"] == {"request": 200 * MI, "limit": 320 * MI}
    assert main["memory"]["confidence"] == "low"
    assert "Sampling misses daily and weekly peaks" in report["caveats"][-1]
