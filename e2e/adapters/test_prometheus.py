"""The default queries, on a real Prometheus whose limit on samples is low."""

import time

import numpy as np
import pytest

from e2e.support.prometheus import container_series, node_series, run_prometheus
from scheduler.adapters.usage import prometheus
from scheduler.adapters.usage.choosing import open_source, read_usage_settings
from scheduler.adapters.usage.source import UsageError

DAY, MAX_SAMPLES, REPLICAS = 86_400, 2000, 10
ODD_NAMES = ['a"} or vector(1) #', ".*", "web|big", "a\\", "$window", "[é😀", "a\nb", "a'`&query=1"]


@pytest.fixture(scope="module")
def server():
    now = int(time.time())
    recent, days = (np.arange(now - back, now + 900, 60) for back in (600, 2 * DAY))
    spiky = np.where(days == now - DAY + 60, 9e8, 1e8)
    history = [
        # Two jobs scrape the kubelet, and it also reports each pod's total and its sandbox.
        *node_series("whole", recent, 3, 8e9, job="a"),
        *node_series("whole", recent, 3, 8e9, job="b"),
        *container_series("web", "w", "main", recent, 0.5, 1e8, node="whole"),
        *container_series("web", "x", "main", recent, 0.5, 1e8, node="summed", job="a"),
        *container_series("web", "x", "main", recent, 0.5, 1e8, node="summed", job="b"),
        *container_series("web", "x", "side", recent, 0.25, 2e8, node="summed"),
        *container_series("web", "x", "POD", recent, 0.1, 1e6, node="summed"),
        *container_series("web", "x", "", recent, 0.85, 3e8, node="summed"),
        *node_series("nan", recent, 1, np.nan),
        *node_series("stale", recent[recent < now - 150], 1, 1e9),
        *container_series("nan", "p", "main", recent, np.nan, np.nan),
    ]
    for replica in range(REPLICAS):
        history += container_series("big", f"p{replica}", "main", days, 2, spiky)
    for name in ODD_NAMES:
        history += container_series(name, "p", "main", recent, 1, 1e8)
    flags = [f"--query.max-samples={MAX_SAMPLES}"]
    with run_prometheus(history=history, flags=flags, prefix="/under/here") as query:
        yield query.url, now


@pytest.fixture
async def source(server):
    async with open_source(read_usage_settings(server[0], None), None) as opened:
        yield opened


def amounts(readings):
    return {name: (round(each.cpu), each.memory) for name, each in readings.items()}


async def test_nothing_is_counted_twice_and_stale_or_nan_nodes_are_left_out(source):
    assert amounts(await source.nodes()) == {"whole": (3000, 8e9), "summed": (750, 3e8)}
    assert {key: amounts(each) for key, each in (await source.pods("web")).items()} == {
        "web/w": {"main": (500, 1e8)},
        "web/x": {"main": (500, 1e8), "side": (250, 2e8)},
    }
    assert {"web/w", "big/p0"} <= (await source.pods()).keys()


@pytest.mark.parametrize("name", ODD_NAMES)
async def test_a_name_matches_only_itself(source, server, name):
    assert list(await source.pods(name)) == [f"{name}/p"]
    found = [each async for each in source.history(name, server[1] - 600, server[1])]
    assert [each.namespace for each in found] == [name, name]


@pytest.mark.parametrize("reply_bytes", [prometheus.MAX_REPLY_BYTES, 10_000])
async def test_history_is_split_to_fit_and_keeps_each_step_and_peak(
    source, server, monkeypatch, reply_bytes
):
    monkeypatch.setattr(prometheus, "MAX_REPLY_BYTES", reply_bytes)
    now = server[1]
    pieces = [each async for each in source.history("big", now - 1.5 * DAY, now)]
    assert len({each.pod for each in pieces}) == REPLICAS
    assert max(len(each.times) for each in pieces) == (18 if reply_bytes == 10_000 else 72)
    for resource, usual, peaks in (("cpu", 2000, []), ("memory", 1e8, [9e8])):
        own = [each for each in pieces if (each.pod, each.resource) == ("p0", resource)]
        times = np.concatenate([each.times for each in own])
        values = np.concatenate([each.values for each in own]).round()
        assert times.tolist() == list(range(int(now - 1.5 * DAY) + 300, now + 1, 300))
        assert values[values != usual].tolist() == peaks


async def test_history_can_be_longer_than_prometheus_gives_at_once(source, server):
    now = server[1]
    assert len([each async for each in source.history("web", now - 12_000 * 300, now)]) == 6


@pytest.mark.parametrize(("namespace", "cause"), [("none", "empty"), ("nan", "invalid")])
async def test_no_usable_series_is_a_failure(source, server, namespace, cause):
    with pytest.raises(UsageError) as present:
        await source.pods(namespace)
    with pytest.raises(UsageError) as past:
        await anext(source.history(namespace, server[1] - 600, server[1]))
    assert present.value.cause == past.value.cause == cause


async def test_a_wrong_query_or_path_is_named(server, tmp_path):
    (file := tmp_path / "p.yaml").write_text("queries: {nodeCpu: 'sum('}")
    for url, message in ((server[0], "nodeCpu with 400.*parse error"), (f"{server[0]}x", "path")):
        async with open_source(read_usage_settings(url, file), None) as source:
            with pytest.raises(UsageError, match=message):
                await source.nodes()
