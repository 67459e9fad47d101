"""Prints what `berth ui` costs at full size: `python -m tests.support.ui_load`.

The API server is a stand-in on loopback, whose watch of pods reports changes at a steady rate.
"""

import asyncio
import json
import tempfile
import threading
import time
from pathlib import Path
from urllib.request import urlopen

import psutil
from aiohttp import web

from tests.builders import ZONE, node, pod
from tests.support.browser import Chromium
from tests.support.ui import serving

NODES, PLACED, PENDING, SHAPES, CHANGES_PER_SECOND = 5000, 150_000, 5000, 500, 100
VIEWS = ("map", "pending", "pod?name=default/job-1", "search?text=app-12")


def node_name(at):
    return f"ip-10-{at // 250}-{at % 250}-17.eu-west-1.compute.internal"


def placed(at, cpu=None):
    cpu = cpu or f"{200 + at % NODES * 37 % 850}m"
    return pod(f"app-{at}", cpu, extra={"memory": "2Gi"}, nodeName=node_name(at % NODES))


def listed(plural, at):
    if plural == "nodes":
        return node(node_name(at), "32", "128Gi", labels={ZONE: f"zone-{at % 3}"})
    if at < PLACED:
        return placed(at)
    cpu = f"{27_000 + at % SHAPES}m"
    return pod(f"job-{at - PLACED}", cpu, schedulerName="default-scheduler")


async def answer(request, churning):
    plural = request.path.rpartition("/")[2]
    if "watch" in request.query:
        await (stream := web.StreamResponse()).prepare(request)
        for at in range(8 * int(request.query["timeoutSeconds"])):
            await asyncio.sleep(0.1)
            for each in range(CHANGES_PER_SECOND // 10 * (plural == "pods" and churning.is_set())):
                changed = placed((at * 10 + each) * 7 % PLACED, f"{100 + at % 100}m")
                event = {"type": "MODIFIED", "object": changed}
                await stream.write(json.dumps(event).encode() + b"\n")
        return stream
    start = int(request.query.get("continue", 0))
    total = {"nodes": NODES, "pods": PLACED + PENDING}.get(plural, 0)
    end = min(total, start + 500)
    metadata = {"resourceVersion": "1", "continue": str(end) if end < total else ""}
    items = [listed(plural, at) for at in range(start, end)]
    return web.json_response({"metadata": metadata, "items": items, "resources": []})


def start_stand_in(kubeconfig, churning):
    async def listen():
        server = web.Server(lambda request: answer(request, churning), handler_cancellation=True)
        return await loop.create_server(server, "127.0.0.1", 0)

    loop = asyncio.new_event_loop()
    port = loop.run_until_complete(listen()).sockets[0].getsockname()[1]
    threading.Thread(target=loop.run_forever, daemon=True).start()
    clusters = [{"name": "c", "cluster": {"server": f"http://127.0.0.1:{port}"}}]
    contexts = [{"name": "c", "context": {"cluster": "c"}}]
    config = {"current-context": "c", "clusters": clusters, "contexts": contexts}
    kubeconfig.write_text(json.dumps(config))


def measure(ui, page, churning):
    process, session = psutil.Process(ui.process.pid), page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def cpu():
        metrics = session.send("Performance.getMetrics")["metrics"]
        browser = next(each["value"] for each in metrics if each["name"] == "TaskDuration")
        return sum(process.cpu_times()[:2]), browser

    def report(what, before, per=1):
        server, browser = ((now - then) / per for now, then in zip(cpu(), before, strict=True))
        print(f"{what}: {server:.2f} s of CPU, and {browser:.2f} s in the browser")

    while b"loading" in urlopen(f"{ui.url}internal/status").read():
        time.sleep(0.5)
    report(f"reading the cluster, into {process.memory_info().rss >> 20} MiB", (0, 0))
    for view in VIEWS:
        before = cpu()
        report(f"{view}, {len(urlopen(f'{ui.url}internal/{view}').read()):,} bytes", before)
    before = cpu()
    page.goto(f"{ui.url}#pod=default/job-1")
    for part in (".cell", ".cause", ".verdict"):
        page.wait_for_selector(part)
    report("opening the page", before)
    churning.set()
    for what in ("open", "closed"):
        before = cpu()
        page.wait_for_timeout(30_000)
        report(f"a second of changes, with the page {what}", before, 30)
        page.goto("about:blank")


def main():
    chromium, churning = Chromium(), threading.Event()
    with tempfile.TemporaryDirectory() as folder:
        start_stand_in(kubeconfig := Path(folder, "kubeconfig"), churning)
        with serving("--kubeconfig", kubeconfig) as ui, chromium.open_page() as page:
            measure(ui, page, churning)
    chromium.close()


if __name__ == "__main__":
    main()
