"""The mixed and the full-size cluster: their plans, their judge, and a tiny run of each."""

from collections import Counter
from contextlib import closing
from types import SimpleNamespace

import pytest
import uvloop

from benchmarks import full, mixed
from benchmarks.contestants import BERTH
from benchmarks.etcd import Entry, open_etcd
from benchmarks.production.apps import GENERAL, App
from benchmarks.production.churn import Churn
from benchmarks.production.cluster import Cluster, Loaded, load, plan
from benchmarks.production.stencils import Stencil
from benchmarks.stored import reopened, storing
from scheduler.model.errors import BerthError

TINY = plan(nodes=40, pods_per_node=4, stuck_pods=8)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    data = tmp_path_factory.mktemp("stored") / "etcd"
    with storing(data) as plane:
        loaded = uvloop.run(load(plane, TINY))
    with reopened(data) as plane:
        yield plane, loaded


@pytest.mark.newest
def test_a_stored_cluster_serves_its_copies_and_can_be_raced(stored):
    plane, loaded = stored
    with closing(plane.client()) as api:
        pods = api.request("GET", "/api/v1/pods")["items"]
        running = [each for each in pods if each["status"]["phase"] == "Running"]
        assert len({each["metadata"]["uid"] for each in pods}) == len(pods) == 168
        assert len({each["status"]["podIP"] for each in running}) == len(running) == 160
        assert {each["metadata"]["name"]: each["spec"]["nodeName"] for each in running} == {
            f"{app.name}-{serial:07}": f"node-{node:05}"
            for serial, (app, node) in enumerate(TINY.residents())
        }
        assert all(len(each["metadata"]["managedFields"]) == 2 for each in running)

        start = full.start(
            BERTH, plane, Cluster(TINY.nodes, TINY.cores, TINY.apps[:2], []), full.IN_USE
        )
        assert start.peak_bytes > 2**20
        assert len(api.request("GET", "/api/v1/pods")["items"]) == 168
        for each in pods:  # as before a scheduler saw them
            if each not in running:
                path = "/api/v1/namespaces/{namespace}/pods/{name}/status".format(
                    **each["metadata"]
                )
                reset = {"status": {"conditions": None}}
                api.request("PATCH", path, reset, content_type="application/merge-patch+json")

        pace = mixed.Pace(rate=100, steady_pods=10, surge_pods=20, rest_seconds=0)
        assert uvloop.run(mixed.race(BERTH, plane, TINY, loaded, pace)).faults == []
        placed = Counter(
            each["metadata"]["name"].partition("-")[0]
            for each in api.request("GET", "/api/v1/pods?fieldSelector=spec.nodeName=")["items"]
        )
        assert placed == {"stuck": 8}


@pytest.mark.newest
def test_a_write_that_etcd_refuses_is_an_error(stored):
    async def put_without_a_key():
        async with open_etcd(stored[0]) as etcd:
            await etcd.put(Entry(b"", b"value"))

    with pytest.raises(BerthError, match="Put failed"):
        uvloop.run(put_without_a_key())


def test_the_mixed_cluster_has_the_stated_size():
    cluster, pace = mixed.scaled(5000)
    assert (cluster.running_pods, cluster.stuck_pods, pace.rate) == (10_000, 2000, 100)
    assert len(cluster.apps) > 200
    assert not any(
        app.may_use(node) and app.millicores <= cluster.cores * 1000
        for app in cluster.stuck
        for node in range(cluster.nodes)
    )


def churn_of(app):
    stuck = App("stuck", "team", 1, 9000, 1)
    stencils = {
        each.name: Stencil(f"{each.name}-qqqqqqq".encode(), b"uid", 0, b"pending", b"running")
        for each in (app, stuck)
    }
    etcd = SimpleNamespace(delete=lambda key: None)
    tasks = SimpleNamespace(create_task=lambda write: None)
    return Churn(Cluster(30, 4, [app], [stuck]), Loaded(stencils, 0), etcd, tasks)


def home_of(app):
    return next(Cluster(30, 4, [app], []).residents())[1]


@pytest.mark.parametrize(
    ("app", "fault"),
    [
        (App("large", "team", 1, 2001, 1), "too little room: cpu"),
        (App("heavy", "team", 1, 1, 9000), "too little room: memory"),
        (App("lone", "team", 1, 1, 1, apart="required"), "another replica"),
    ],
)
@pytest.mark.parametrize("has_ended", [False, True])
def test_a_bind_beside_its_predecessor_is_a_fault_until_that_is_gone(app, fault, has_ended):
    churn = churn_of(app)
    churn.surge(1)
    churn.end_one()
    if has_ended:
        churn.observe(Entry(f"{app.name}-0000000".encode(), b""))
    churn.observe(Entry(*churn.pending, b"node-%05d" % home_of(app)))
    assert (len(churn.waits), churn.pending) == (1, {})
    assert [fault in each for each in churn.faults] == [True] * (not has_ended)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (Entry(b"app-0000002", b"node-00001"), "wrong pool"),
        (Entry(b"app-0000000", b""), "was evicted"),
        (Entry(b"stuck-0000001", b"node-00002"), "fits nowhere"),
    ],
)
def test_other_faults_are_named(change, fault):
    churn = churn_of(App("app", "team", 1, 1, 1, pool=GENERAL))
    churn.surge(1)
    churn.observe(change)
    assert [fault in each for each in churn.faults] == [True]
