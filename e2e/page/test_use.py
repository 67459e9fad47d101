"""Use beside requests, in Chromium and in `berth explain`, from the sandbox's metrics API."""

import json
import re

import pytest
from playwright.sync_api import expect

from e2e.explain.asking import berth
from e2e.page.test_live import THEIRS, grant, kubeconfig_of
from e2e.support.api import wait_until
from e2e.support.usage import USE, measured_cluster, set_use
from scheduler.sandbox.control_plane import free_ports
from tests.builders import pod
from tests.support.browser import page as page
from tests.support.ui import serve as serve


@pytest.fixture(scope="module")
def api():
    with measured_cluster(nodes=2) as api:
        for name, on in (("web", "simulated-1"), ("db", "simulated-2")):
            body = pod(name, "7", extra={"memory": "2Gi"}, nodeName=on)
            body["metadata"]["annotations"] = {USE: "cpu=400m,memory=1Gi"}
            api.create(body)
        wait_until(lambda: all(each["status"]["phase"] == "Running" for each in api.list("pods")))
        api.create(pod("big", "2", **THEIRS))
        yield api


def test_explain_shows_use(api):
    [use] = json.loads(berth(api, "explain", "big", "-o", "json"))["nodeUse"]
    assert (use["used"], use["requested"], use["allocatable"]) == (800, 14_000, 16_000)
    assert "It uses 0.4 CPU (request 7, no limit) and 1Gi memory" in berth(api, "explain", "web")


def test_explain_answers_when_prometheus_is_down(api):
    url = f"http://127.0.0.1:{free_ports(1)[0]}"
    found = json.loads(berth(api, "explain", "big", "-o", "json", "--prometheus", url))
    assert (found["state"], found["nodeUse"]) == ("blocked", [])
    assert [line for line in found["caveats"] if re.match("No use is shown: .*Prometheus", line)]


def test_the_page_says_why_it_may_not_show_use(api, page, serve, tmp_path):
    for resource in ("nodes", "pods"):
        grant(api, "guest", resource, ["list", "watch"])
    page.goto(serve("--kubeconfig", kubeconfig_of(api, tmp_path, "guest")).url)
    expect(page.locator("#map > p")).to_have_text(re.compile("No use is shown: .*metrics.k8s.io"))
    expect(page.locator("[data-node=simulated-1]")).to_have_text("87")
    expect(page.get_by_label("in use")).to_have_count(0)


def test_the_page_shows_use_and_follows_it(api, page, serve):
    page.goto(serve("--kubeconfig", api.kubeconfig).url)
    cell = page.locator("[data-node=simulated-1]")
    expect(page.locator("#map .heading")).to_contain_text("87% requested · 5% used")
    expect(cell).to_have_attribute("aria-label", re.compile(r"0\.4 used \(5%\)"))
    cell.click()
    row = page.locator("#detail tr", has_text="default/web")
    expect(row).to_contain_text("0.4 of 7")
    expect(page.locator("#detail tbody tr").first).to_have_text("CPU0.4718")
    page.get_by_label("in use").check()
    expect(cell).to_have_text("5")
    set_use(api, "pods", "web", "cpu=6")
    expect(cell).to_have_text("75", timeout=60_000)
    expect(row).to_contain_text("6 of 7", timeout=60_000)
