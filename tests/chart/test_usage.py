import pytest
import yaml

from scheduler.model.errors import BerthError
from tests.support.rendering import rendered

URL = {"url": "http://prometheus:9090"}
ENABLED = {"schedulerName": "berth", "plugins": {"score": {"enabled": [{"name": "LoadAware"}]}}}


@pytest.mark.parametrize(
    ("values", "reads"),
    [
        ({}, False),
        ({"preset": "load", "mode": "extender"}, True),
        ({"config": {"profiles": [ENABLED]}}, True),
        ({"preset": "load", "prometheus": URL}, False),
    ],
)
def test_the_metrics_api_may_be_read_only_if_it_will_be(values, reads):
    rules = rendered(values | {"resizing": {"enabled": False}}).one("ClusterRole")["rules"]
    assert any("metrics.k8s.io" in rule["apiGroups"] for rule in rules) == reads


def test_a_changed_query_rolls_the_pods_and_a_rollback_drops_it():
    def volumes(query, **more):
        values = {"prometheus": URL | {"secret": "s", "queries": {"nodeCpu": query}}, **more}
        return yaml.safe_dump(rendered(values).pod["spec"]["volumes"])

    assert volumes("a") != volumes("b")
    assert "prometheus" not in volumes("a", rollback=True)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"secret": "s"}, "prometheus.url is needed"),
        (URL | {"bearerTokenFile": "token"}, "set prometheus.secret"),
        (URL | {"queries": {"nodeCPU": "up"}}, "nodeCPU"),
        ({"url": "http://me:secret@prometheus"}, "url"),
    ],
)
def test_a_mistake_stops_the_install(given, message):
    with pytest.raises(BerthError, match=message):
        rendered({"prometheus": given})
