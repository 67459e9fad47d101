"""What the page makes of a cluster that changes under it."""

import asyncio
import json
from types import SimpleNamespace

from aiohttp.test_utils import make_mocked_request
from msgspec import Raw

from scheduler.analysis.explain import overview
from scheduler.analysis.world import World
from scheduler.live.onlooker import Onlooker
from scheduler.model.snapshot import KINDS, Snapshot
from scheduler.server.page import site
from scheduler.server.page.pods import pending_pods
from scheduler.server.page.subject import Subject
from tests.builders import node, pod

SERVER_TIME = 1234.5
LEASE = {"kind": "Lease", "metadata": {"name": "berth", "namespace": "kube-system"}}


def following():
    subject = Subject(World(Snapshot(0.0)), "a cluster")
    client = SimpleNamespace(now=lambda: SERVER_TIME)
    subject.onlooker = Onlooker(client, subject.world, "default", subject.changed)
    return subject, {each.kind: each for each in subject.onlooker.mirrors}


def finish_loading(subject):
    for mirror in subject.onlooker.mirrors:
        mirror.listed(None)


def show(mirror, document):
    raw = Raw(json.dumps(document).encode())
    parsed = KINDS[mirror.kind].parse(raw)
    mirror.keep_json(parsed, raw)
    mirror.seen(None, parsed)


async def get(subject, path):
    request = make_mocked_request("GET", path, headers={"Host": "localhost"})
    reply = await site.Site(subject, None).handle(request)
    return reply.status, json.loads(reply.body)


async def test_half_of_a_cluster_is_not_shown():
    subject, mirrors = following()
    show(mirrors["Node"], node("n1"))
    assert subject.state() == ("loading", "Reading the cluster: 1 node and 0 pods so far.")
    assert await get(subject, "/internal/map") == (200, None)
    finish_loading(subject)
    assert (await get(subject, "/internal/map"))[1]["zones"][0]["nodes"][0][0] == "n1"


async def test_a_view_that_fails_names_the_cause(monkeypatch):
    monkeypatch.setattr(site, "node_map", lambda *_: 1 / 0)
    status, body = await get(Subject(World(Snapshot(0.0)), "a file"), "/internal/map")
    assert status == 500 and "ZeroDivisionError" in body["Error"]


def test_an_unreadable_node_offers_nothing_and_an_unreadable_pod_keeps_its_room():
    subject, mirrors = following()
    show(mirrors["Node"], node("n1"))
    show(mirrors["Pod"], pod("web", nodeName="n1"))
    for kind, key in (("Node", "n1"), ("Pod", "default/web")):
        mirrors[kind].listing(None)
        mirrors[kind].unreadable(None, key, ValueError("odd"))
        mirrors[kind].listed(None)
    cluster = subject.world.cluster
    assert (cluster.node("n1"), list(cluster.pods.by_key)) == (None, ["default/web"])
    assert subject.notices() == [
        "Cannot read the Node n1: odd",
        "Cannot read the Pod default/web: odd",
    ]
    show(mirrors["Node"], node("n1"))
    mirrors["Pod"].listing(None)
    mirrors["Pod"].listed(None)
    assert (subject.notices(), cluster.pods.by_key) == ([], {})


def test_a_renewal_is_kept_as_a_copy_but_is_no_change():
    subject, mirrors = following()
    show(mirrors["Lease"], LEASE)
    before = subject.revision()
    show(mirrors["Lease"], LEASE | {"spec": {"holderIdentity": "new"}})
    kept = subject.world.snapshot.of("Lease")["kube-system/berth"]
    assert subject.revision() == before
    assert isinstance(kept, bytes) and b"new" in kept


async def test_time_stands_still_while_leases_are_not_heard_of():
    subject, mirrors = following()

    async def now():
        ticking = asyncio.create_task(subject.onlooker._keep_time())
        await asyncio.sleep(0)
        ticking.cancel()
        return subject.world.now

    mirrors["Lease"].interrupted(None)
    assert await now() == 0
    mirrors["Lease"].resumed(None)
    assert await now() == SERVER_TIME


def test_slices_add_up_to_the_overview_though_pods_leave_between_them():
    world = World(Snapshot(0.0, missing={"Lease": "not given"}))
    world.add(node("n1"))
    for at in range(90):
        world.add(pod(f"p{at:02}", str(1 + at % 6)))
    slices = pending_pods(world, None)
    next(slices)
    world.remove("Pod", "default/p89")  # it asks for the most, and so comes last
    try:
        while True:
            next(slices)
    except StopIteration as end:
        causes = end.value["causes"]
    expected = [(each.cause, each.pods) for each in overview(world).causes]
    assert len(expected) == 2
    assert [(each["cause"], [key for key, _ in each["pods"]]) for each in causes] == expected
