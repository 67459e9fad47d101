import pytest

from e2e.support.proxy import FaultProxy


@pytest.fixture
def proxy(cluster):
    with FaultProxy(cluster.plane) as running:
        yield running
