import asyncio
import json

import pytest

from e2e.adapters.helpers import PODS, connect, encode, pod, until, user_who_may
from scheduler.adapters.kube import client as client_module
from scheduler.adapters.kube import transport
from scheduler.adapters.kube.errors import OutcomeUnknown, Refused

BINDING = encode({"metadata": {"name": "web"}, "target": {"name": "a"}})


async def test_concurrent_requests_get_their_own_replies(cluster):
    async def lane(number):
        names = [f"pod-{number}-{turn}" for turn in range(4)]
        replies = [await client.request("POST", PODS, encode(pod(name))) for name in names]
        assert [json.loads(reply)["metadata"]["name"] for reply in replies] == names

    async with connect(cluster.kubeconfig) as client:
        await asyncio.gather(*map(lane, range(16)))
    assert len(cluster.list("pods")) == 64


async def test_a_refusal_carries_the_servers_words(cluster):
    cluster.create(pod("web"))
    cluster.bind("web", "b")
    async with connect(cluster.kubeconfig) as client:
        with pytest.raises(Refused) as caught:
            await client.request("POST", f"{PODS}/web/binding", BINDING)
    assert (caught.value.code, caught.value.reason) == (409, "Conflict")
    assert 'pod web is already assigned to node "b"' in caught.value.message


async def test_a_missing_permission_says_what_to_grant(cluster):
    async with connect(user_who_may(cluster, "reader", ["get"], "pods")) as client:
        with pytest.raises(Refused, match="grant that user create on pods/binding with a Role in"):
            await client.request("POST", f"{PODS}/web/binding", BINDING)
        with pytest.raises(Refused, match=r"list on replicasets \(apps\) with a ClusterRole$"):
            await client.request("GET", "/apis/apps/v1/replicasets")


async def test_a_name_stays_in_the_path(cluster):
    async with connect(cluster.kubeconfig) as client:
        with pytest.raises(Refused) as caught:
            await client.request("GET", f"{PODS}/é b\r\nc")
    assert caught.value.code == 404
    assert caught.value.message.startswith('pods "é b')


async def test_a_429_is_repeated(cluster, proxy):
    proxy.answer("POST", PODS, 429, retry_after=0, times=3)
    async with connect(proxy.kubeconfig) as client:
        await client.request("POST", PODS, encode(pod("web")))
    assert [request.status for request in proxy.requests()] == [None, None, None, 201]


async def test_an_endless_429_ends_as_a_refusal(proxy):
    proxy.answer("POST", PODS, 429, retry_after=0, times=None)
    async with connect(proxy.kubeconfig) as client:
        with pytest.raises(Refused) as caught:
            await client.request("POST", PODS, encode(pod("web")))
    assert caught.value.code == 429
    assert len(proxy.requests()) == 1 + client_module.MAX_REPEATS


@pytest.mark.parametrize("status", [None, 500, 504])
@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE"])
async def test_a_write_whose_reply_is_lost_is_sent_once(cluster, proxy, method, status):
    existing = cluster.create(pod("web"))
    path, body, media = {
        "POST": (f"{PODS}/web/binding", BINDING, "application/json"),
        "PUT": (f"{PODS}/web", encode(existing), "application/json"),
        "PATCH": (f"{PODS}/web", b"{}", "application/merge-patch+json"),
        "DELETE": (f"{PODS}/web", None, "application/json"),
    }[method]
    proxy.lose_reply(method, PODS, status=status)
    async with connect(proxy.kubeconfig) as client:
        await client.request(
            "GET", "/version"
        )  # HTTP clients like to retry on a reused connection.
        with pytest.raises(OutcomeUnknown) as caught:
            await client.request(method, path, body, content_type=media)
        await client.request("GET", "/version")
    assert caught.value.code == status
    assert [request.status // 100 for request in proxy.requests(method)] == [2]


async def test_a_bind_that_timed_out_can_still_land(cluster, proxy, monkeypatch):
    monkeypatch.setattr(transport, "REPLY_SECONDS", 0.1)
    cluster.create(pod("web"))
    held = proxy.hold("POST", "/binding$", drop_client=False)
    async with connect(proxy.kubeconfig) as client:
        with pytest.raises(OutcomeUnknown, match="fell silent"):
            await client.request("POST", f"{PODS}/web/binding", BINDING)
    held.wait()
    assert "nodeName" not in cluster.get("pods", "web")["spec"]
    assert held.deliver() == [201]
    assert cluster.get("pods", "web")["spec"]["nodeName"] == "a"


async def test_the_connection_of_a_cancelled_request_is_not_reused(proxy):
    held = proxy.hold("GET", "/version", drop_client=False)
    async with connect(proxy.kubeconfig) as client:
        waiting = asyncio.create_task(client.request("GET", "/version"))
        await until(lambda: held.hits)
        waiting.cancel()
        await asyncio.wait([waiting])
        assert await client.request("GET", "/livez") == b"ok"


async def test_only_throttled_requests_wait_for_the_bucket(proxy):
    async with connect(proxy.kubeconfig, qps=0.001, burst=2) as client:
        await client.request("GET", "/version")
        await client.request("GET", "/version")
        third = asyncio.create_task(client.request("GET", "/version"))
        assert await client.request("GET", "/livez", throttled=False) == b"ok"
        async with client.stream(f"{PODS}?watch=true", silence=60):
            assert len(proxy.requests("GET", "/version")) == 2
        assert third.cancel()


async def test_a_leaders_write_is_not_repeated_once_it_no_longer_leads(proxy):
    busy = proxy.answer("DELETE", "/victim", 429, retry_after=0, times=None)
    async with connect(proxy.kubeconfig) as client:
        client.leads = lambda: len(busy.hits) < 2
        with pytest.raises(OutcomeUnknown, match="the Lease may have expired"):
            await client.request("DELETE", "/api/v1/namespaces/default/pods/victim", as_leader=True)
    assert len(busy.hits) == 2
