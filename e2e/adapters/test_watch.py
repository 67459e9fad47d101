import asyncio
import json
import logging
from urllib.parse import parse_qs, urlsplit

import pytest

from e2e.adapters.helpers import PODS, connect, pod, running, until, user_who_may
from scheduler.adapters.kube import outage, paging, transport, watch
from scheduler.adapters.kube.errors import OutcomeUnknown, Refused
from scheduler.adapters.kube.watch import follow
from scheduler.model.kind import Kind
from scheduler.model.kinds import POD


class Mirror:
    """A sink that keeps the objects, and the names of the calls that are not about one."""

    def __init__(self):
        self.objects = {}
        self.bad = set()
        self.calls = []

    @property
    def names(self):
        return {key.removeprefix("default/") for key in self.objects}

    def listing(self, kind):
        self.calls.append("listing")
        self._unseen = set(self.objects)

    def seen(self, kind, obj):
        self._unseen.discard(obj.key)
        self.objects[obj.key] = obj

    def listed(self, kind):
        self.calls.append("listed")
        for key in self._unseen:
            del self.objects[key]

    def gone(self, kind, obj):
        assert self.objects.pop(obj.key).uid == obj.uid

    def unreadable(self, kind, key, error):
        self.bad.add(key)

    def interrupted(self, kind):
        self.calls.append("interrupted")

    def resumed(self, kind):
        self.calls.append("resumed")


@pytest.fixture
def mirror():
    return Mirror()


def watched_versions(proxy):
    requests = [request for request in proxy.requests("GET", "watch=true") if request.status]
    return [parse_qs(urlsplit(request.path).query)["resourceVersion"][0] for request in requests]


async def test_lists_in_pages_then_follows_changes(cluster, proxy, mirror, monkeypatch):
    monkeypatch.setattr(paging, "PAGE_SIZE", 2)
    for name in "abcde":
        cluster.create(pod(name))
    async with connect(proxy.kubeconfig) as client, running(follow(client, POD, mirror)):
        await until(lambda: "listed" in mirror.calls)
        assert mirror.names == set("abcde")
        cluster.delete("pods", "a")
        changed = cluster.patch("pods", "b", {"metadata": {"labels": {"x": "y"}}})
        cluster.create(pod("f", annotations={"large": "x" * 200_000}))
        await until(lambda: mirror.names == set("bcdef"))
    assert mirror.objects["default/b"].version == changed["metadata"]["resourceVersion"]
    assert mirror.calls == ["listing", "listed"]
    assert len(proxy.requests("GET", "limit=2")) == 3
    assert not proxy.requests("GET", "limit=.*resourceVersion")


async def test_resumes_from_a_bookmark(cluster, proxy, mirror, monkeypatch):
    monkeypatch.setattr(watch, "WATCH_SECONDS", (3, 3))
    kind = Kind("v1", "namespaces/default/pods", POD.parse)
    async with connect(proxy.kubeconfig) as client, running(follow(client, kind, mirror)):
        await until(lambda: watched_versions(proxy))
        # This watch is not shown the pod, so only a bookmark can move its version.
        elsewhere = cluster.create(pod("a", namespace="kube-public"))
        version = int(elsewhere["metadata"]["resourceVersion"])
        await until(lambda: int(watched_versions(proxy)[-1]) >= version)
    assert (mirror.calls, mirror.names) == (["listing", "listed"], set())


async def test_an_outage_is_bridged_without_a_list_and_logged_once(cluster, proxy, mirror, caplog):
    caplog.set_level(logging.INFO, "scheduler")
    async with connect(proxy.kubeconfig) as client, running(follow(client, POD, mirror)):
        await until(lambda: "listed" in mirror.calls)
        version = cluster.create(pod("a"))["metadata"]["resourceVersion"]
        await until(lambda: mirror.names == {"a"})
        down = proxy.answer("GET", "watch=true", 503, times=None)
        assert proxy.cut_watches() == 1
        await until(lambda: len(down.hits) >= 3)
        cluster.delete("pods", "a")
        cluster.create(pod("b"))
        down.clear()
        await until(lambda: "resumed" in mirror.calls and mirror.names == {"b"})
    assert mirror.calls == ["listing", "listed", "interrupted", "resumed"]
    assert watched_versions(proxy)[-1] == version
    assert [record.levelname for record in caplog.records] == ["WARNING", "INFO"]


async def test_a_silent_connection_is_replaced(cluster, proxy, mirror, monkeypatch):
    monkeypatch.setattr(watch, "WATCH_SECONDS", (1, 1))
    monkeypatch.setattr(watch, "SILENCE_GRACE_SECONDS", 0.5)
    async with connect(proxy.kubeconfig) as client, running(follow(client, POD, mirror)):
        await until(proxy.stall_watches)
        cluster.create(pod("a"))
        await until(lambda: mirror.names == {"a"})
    assert mirror.calls[:3] == ["listing", "listed", "interrupted"]


async def test_a_watch_that_only_ever_falls_silent_stays_down(cluster, proxy, mirror, monkeypatch):
    monkeypatch.setattr(watch, "WATCH_SECONDS", (1, 1))
    monkeypatch.setattr(watch, "SILENCE_GRACE_SECONDS", 0.3)
    muted = proxy.mute("GET", "watch=true")
    async with connect(proxy.kubeconfig) as client, running(follow(client, POD, mirror)):
        await until(lambda: len(muted.hits) == 3)
        assert mirror.calls == ["listing", "listed", "interrupted"]
        muted.clear()
        await until(lambda: "resumed" in mirror.calls)


async def test_a_restart_expires_the_version_and_missed_changes_surface(
    cluster, proxy, mirror, caplog, monkeypatch
):
    caplog.set_level(logging.INFO, "scheduler")
    monkeypatch.setattr(watch, "CATCH_UP_SECONDS", 30)
    for name in ("kept", "deleted", "replaced"):
        cluster.create(pod(name))
    direct = Mirror()
    async with (
        connect(proxy.kubeconfig) as client,
        connect(cluster.kubeconfig) as direct_client,
        running(follow(client, POD, mirror)),
        running(follow(direct_client, POD, direct)),
    ):
        await until(proxy.stall_watches)
        cut_off = proxy.answer("GET", "", 503, times=None)
        cluster.delete("pods", "deleted")
        cluster.delete("pods", "replaced")
        uid = cluster.create(pod("replaced"))["metadata"]["uid"]
        cluster.plane.stop_api_server()
        await until(lambda: "interrupted" in direct.calls)
        await asyncio.to_thread(cluster.plane.start_api_server)
        proxy.cut_watches()
        cut_off.clear()
        await until(lambda: "resumed" in mirror.calls)
        assert mirror.names == {"kept", "replaced"}
        cluster.create(pod("new"))
        await until(lambda: mirror.names == direct.names == {"kept", "replaced", "new"})
    assert "too old resource version" in caplog.text
    assert mirror.objects["default/replaced"].uid == uid
    assert mirror.calls == ["listing", "listed", "interrupted", "listing", "listed", "resumed"]


@pytest.mark.parametrize(
    ("status", "message"),
    [(410, "Gone"), (504, "Timeout: Too large resource version: 9, current: 1")],
)
async def test_a_version_refused_by_status_brings_a_new_list(proxy, mirror, status, message):
    proxy.answer("GET", "watch=true", status, message=message)
    async with connect(proxy.kubeconfig) as client, running(follow(client, POD, mirror)):
        await until(lambda: "resumed" in mirror.calls)
    assert mirror.calls == ["listing", "listed", "interrupted", "listing", "listed", "resumed"]


async def test_an_expired_page_token_restarts_the_list(cluster, proxy, mirror, monkeypatch):
    monkeypatch.setattr(paging, "PAGE_SIZE", 1)
    for name in "abc":
        cluster.create(pod(name))
    proxy.answer("GET", "continue=", 410)
    async with connect(proxy.kubeconfig) as client, running(follow(client, POD, mirror)):
        await until(lambda: "listed" in mirror.calls)
    assert (mirror.calls, mirror.names) == (["listing", "listing", "listed"], set("abc"))


async def test_pages_shrink_to_fit_the_limit(cluster, mirror, monkeypatch):
    monkeypatch.setattr(transport, "MAX_REPLY_BYTES", 150_000)
    for name in "abc":
        cluster.create(pod(name, annotations={"large": "x" * 100_000}))
    async with connect(cluster.kubeconfig) as client, running(follow(client, POD, mirror)):
        await until(lambda: "listed" in mirror.calls)
    assert mirror.names == set("abc")


async def test_an_unreadable_object_harms_no_other_and_can_still_go(cluster, mirror):
    def picky(raw):
        if b"poison" in bytes(raw):
            raise ValueError("poisoned")
        return POD.parse(raw)

    kind = Kind("v1", "pods", picky)
    cluster.create(pod("bad", labels={"poison": "yes"}))
    cluster.create(pod("spoiled"))
    async with connect(cluster.kubeconfig) as client, running(follow(client, kind, mirror)):
        await until(lambda: "listed" in mirror.calls)
        cluster.patch("pods", "spoiled", {"metadata": {"labels": {"poison": "yes"}}})
        cluster.delete("pods", "spoiled")
        cluster.create(pod("good"))
        await until(lambda: "good" in mirror.names)
    assert (mirror.names, mirror.bad) == ({"good"}, {"default/bad", "default/spoiled"})
    assert mirror.calls == ["listing", "listed"]


async def test_a_pod_nested_too_deep_for_python_is_still_followed(cluster, mirror):
    async def create_deep(name):
        entry = {"manager": "m", "operation": "Update", "apiVersion": "v1"}
        fields = [{**entry, "fieldsType": "FieldsV1", "fieldsV1": "NESTED"}]
        nested = '{"f:a":' * 2000 + "{}" + "}" * 2000
        body = json.dumps(pod(name, managedFields=fields)).replace('"NESTED"', nested)
        assert nested.encode()[:7000] in await client.request("POST", PODS, body.encode())

    async with connect(cluster.kubeconfig) as client:
        try:
            await create_deep("listed")
            async with running(follow(client, POD, mirror)):
                await until(lambda: "listed" in mirror.calls)
                await create_deep("watched")
                await until(lambda: mirror.names == {"listed", "watched"})
        finally:
            await client.request("DELETE", PODS)
    assert mirror.calls == ["listing", "listed"]


@pytest.mark.parametrize(("granted", "missing"), [("watch", "list"), ("list", "watch")])
async def test_a_missing_permission_is_raised(cluster, mirror, granted, missing):
    async with connect(user_who_may(cluster, f"may-{granted}", [granted], "pods")) as client:
        with pytest.raises(Refused, match=f"grant that user {missing} on pods"):
            await follow(client, POD, mirror)


async def test_a_permission_withdrawn_later_is_only_logged(cluster, proxy, mirror, caplog):
    async with connect(proxy.kubeconfig) as client, running(follow(client, POD, mirror)):
        await until(lambda: watched_versions(proxy))
        cluster.create(pod("a"))
        await until(lambda: mirror.names)
        proxy.answer("GET", "watch=true", 403, message="withdrawn", times=3)
        proxy.cut_watches()
        await until(lambda: "resumed" in mirror.calls)
    assert caplog.text.count("withdrawn") == 1


async def test_a_troubled_server_is_waited_for_at_the_start(proxy, mirror):
    proxy.answer("GET", "", 503, times=3)
    proxy.answer("GET", "", 429, retry_after=0, times=12)
    proxy.lose_reply("GET", "")
    async with connect(proxy.kubeconfig) as client, running(follow(client, POD, mirror)):
        await until(lambda: "listed" in mirror.calls)
    assert "interrupted" not in mirror.calls


async def test_but_not_for_ever(proxy, mirror, monkeypatch):
    monkeypatch.setattr(outage, "PATIENCE_SECONDS", 0.1)
    proxy.answer("GET", "", 500, message="etcd is down", times=None)
    async with connect(proxy.kubeconfig) as client:
        with pytest.raises(OutcomeUnknown, match="etcd is down"):
            await follow(client, POD, mirror)
