"""The real API server lets in as many pods as Berth's quotas do."""

import pytest

from e2e.support.api import RequestError, wait_until
from tests.analysis.workloads.quota_cases import CASES, MOST, quota, spec
from tests.builders import priority_class


def is_created(cluster, namespace, pod_spec, query=""):
    body = {"apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": "p"}, "spec": pod_spec}
    try:
        cluster.request("POST", cluster.path("pods", "", namespace) + query, body)
    except RequestError as error:
        if "quota: q" not in str(error):
            raise
        return False
    return True


@pytest.mark.newest
def test_each_quota_lets_in_the_expected_number(cluster):
    cluster.create(priority_class("high", 1))
    quotas = {name: case[0] for name, case in CASES.items()} | {"last": quota({"pods": "0"})}
    for name, each in quotas.items():
        cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        cluster.create(each | {"metadata": {"name": "q", "namespace": name}})
        hard = each["spec"]["hard"]
        status = {"hard": hard, "used": dict.fromkeys(hard, "0")}  # as its controller would
        cluster.patch("resourcequotas", "q", {"status": status}, name, subresource="status")
    wait_until(lambda: not is_created(cluster, "last", spec(), "?dryRun=All"), "the last quota")
    created = {
        name: sum(is_created(cluster, name, pod_spec) for _ in range(MOST))
        for name, (_, pod_spec, _) in CASES.items()
    }
    assert created == {name: expected for name, (_, _, expected) in CASES.items()}
