"""The page in Chromium, for clusters with odd text, with a user's plugin, and of full size."""

import json
from pathlib import Path

from playwright.sync_api import expect

from scheduler.server.page.pods import MAX_PODS_OF_A_CAUSE
from tests.builders import ZONE, enabling, node, pod
from tests.support.browser import page as page
from tests.support.ui import serve as serve
from tests.support.ui import write_list

MARKUP = "\"'><img src=x onerror=alert(1)><script>alert(2)</script>{{7*7}}&amp;#?a=%41+"
CHEAPEST = Path(__file__).parents[3] / "examples" / "plugins" / "cheapest.py"


def test_names_and_messages_stay_text(page, serve, tmp_path):
    name, resource = MARKUP.replace("/", ""), "example.com/<b>"
    taints = [{"key": MARKUP, "value": MARKUP, "effect": "NoSchedule"}]
    event = {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": "said", "namespace": "default"},
        "involvedObject": {"kind": "Pod", "namespace": "default", "name": name},
        "reason": "NotTriggerScaleUp",
        "message": f"said {MARKUP}",
    }
    objects = [
        node(name, labels={ZONE: MARKUP, MARKUP: MARKUP}, extra={resource: "1"}, taints=taints),
        node("javascript:alert(3)", "1m"),
        node("__proto__", "1m", labels={ZONE: "constructor"}),
        pod("x" * 250, nodeName=name),
        pod(name, "4"),
        event,
    ]
    ui = serve("--from", write_list(tmp_path / "<i>.json", objects))
    page.goto(ui.url)
    expect(page.locator(".zone h3 > :first-child")).to_have_text([MARKUP, "constructor", "No zone"])
    page.get_by_label("Fill by").select_option(resource)
    page.get_by_role("link", name="javascript:").click()
    expect(page.locator("#detail h2")).to_have_text("node javascript:alert(3)")
    page.locator(".cell").first.click()
    expect(page.locator("#tip > :first-child")).to_have_text(name)
    expect(page.locator("#detail")).to_contain_text(f"{MARKUP}={MARKUP}:NoSchedule")
    page.locator(".cause a").click()
    page.reload()
    expect(page.locator("#detail h2")).to_have_text(f"pod default/{name}")
    expect(page.locator(".verdict")).to_contain_text(f"said {MARKUP}")
    page.get_by_role("searchbox").fill("<img")
    expect(page.locator("#matches a > :first-child")).to_have_text([f"default/{name}", name])
    expect(page.locator("img, script, b, i")).to_have_count(2)  # the logo, and main.js
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_plugin_is_given_fresh_data(page, serve, tmp_path):
    prices, config = tmp_path / "prices.json", tmp_path / "config.json"
    prices.write_text('{"a": 1, "b": 2}')
    config.write_text(json.dumps(enabling("Cheapest", prices=str(prices), refreshSeconds=1)))
    nodes = [node(each, labels={"node.kubernetes.io/instance-type": each}) for each in "ab"]
    file = write_list(tmp_path / "cluster.json", [*nodes, pod("web")])
    ui = serve("--from", file, "--config", config, "--plugin", CHEAPEST)
    page.goto(f"{ui.url}#pod=default/web")
    best = page.locator(".ranked").first
    expect(best).to_contain_text("Cheapest100")
    expect(best).to_contain_text("1. a")
    prices.write_text('{"a": 2, "b": 1}')
    expect(best).to_contain_text("1. b")


def test_five_thousand_nodes(page, serve, tmp_path):
    nodes = [node(f"n{at:04}", labels={ZONE: f"z{at % 3}"}) for at in range(5000)]
    placed = [pod(f"placed-{at}", f"{1 + at % 3}", nodeName=f"n{at:04}") for at in range(5000)]
    pending = [pod(f"waits-{at}", f"{4001 + at % 20}m") for at in range(2000)]
    ui = serve("--from", write_list(tmp_path / "big.json", [*nodes, *placed, *pending]))
    page.goto(ui.url)
    expect(page.locator(".cells .cell")).to_have_count(5000)
    expect(page.locator("#pending h2")).to_have_text("2,000 pending pods")
    expect(page.locator("#pending a")).to_have_count(MAX_PODS_OF_A_CAUSE)
    expect(page.locator("#pending h2")).to_be_in_viewport()
    assert len(page.request.get(f"{ui.url}internal/map").body()) < 250_000
    page.locator("[data-node=n4999]").click()
    expect(page.locator("#detail")).to_contain_text("default/placed-4999")
    page.keyboard.type("/waits-1999\n")
    expect(page.locator(".group .count")).to_have_text("5,000")
    assert page.locator("*").count() < 6000
