"""The page in Chromium, from a file."""

import re

import pytest
from playwright.sync_api import expect

from scheduler.analysis.explain import explain_pod, overview
from scheduler.analysis.world import World
from scheduler.cli.sources import read_cluster
from tests.support.browser import page as page
from tests.support.ui import serving
from tests.support.ui_picture import FEATURED, GPU


@pytest.fixture(scope="module")
def world(sample_file):
    return World(read_cluster([sample_file], None, None, None)[0])


def cell(page, name):
    return page.locator(f"[data-node='{name}']")


def test_the_map_shows_zones_fill_and_marks(page, ui):
    page.goto(ui.url)
    expect(page.locator(".zone h3 > :first-child")).to_have_text([f"eu-west-1{z}" for z in "abc"])
    expect(page.locator(".cells .cell")).to_have_count(60)
    expect(page.locator(".cells .cordoned")).to_have_attribute("data-node", "node-b07")
    expect(page.locator(".cells .not-ready")).to_have_attribute("data-node", "node-c12")
    expect(page.locator("header")).to_contain_text("cluster.json, as of 2026-03-09 14:30 UTC")
    cell(page, "node-b07").hover()
    expect(page.locator("#tip")).to_contain_text("CPU: 2 of 16 requested (12%)")

    page.get_by_label("Fill by").select_option(GPU)
    expect(page.locator(".cells .lacks")).to_have_count(54)
    page.reload()
    expect(page.locator(".cells .fill4")).to_have_text(["100"] * 6)
    expect(page.get_by_label("Fill by")).to_have_value(GPU)

    cell(page, "gpu-a1").click()
    detail = page.locator("#detail")
    memory = detail.locator("tbody tr", has_text="memory").locator("td")
    expect(memory).to_have_text(["memory", "96Gi", "32Gi", "128Gi", ""])
    expect(detail).to_contain_text(f"{GPU}=present:NoSchedule")
    detail.get_by_role("link", name="ml/trainer-").click()
    expect(detail.locator(".verdict")).to_contain_text("Placed on gpu-a1")


def test_pending_pods_are_listed_as_explain_groups_them(page, ui, world):
    page.goto(ui.url)
    causes = overview(world).causes
    assert len(causes) == 6
    expect(page.locator(".cause > summary")).to_have_text(
        [f"{each.pod_count}{each.cause}" for each in causes]
    )
    expect(page.locator(".cause a")).to_have_text([key for each in causes for key in each.pods])
    expect(page.locator("li", has_text=FEATURED)).to_contain_text("47m")


@pytest.mark.parametrize(
    ("key", "parts"),
    [
        (FEATURED, ["groups", "survivors", "fixes"]),
        ("default/small", ["ranking"]),
        ("default/urgent", ["preemption"]),
    ],
)
def test_a_pods_link_shows_all_of_its_explanation(page, ui, world, key, parts):
    answer = explain_pod(world, key)
    assert all(getattr(answer, part) for part in parts)
    rules = [rule for group in answer.groups for rule in group.rules]
    texts = [
        *(*answer.verdict, *answer.caveats, answer.judged_by),
        *(text for rule in rules for text in (rule.name, rule.detail, *rule.pods_in_the_way)),
        *(name for group in answer.groups for name in group.nodes),
        *(f"{each.plugin}{each.passing}{each.left}" for each in answer.survivors),
        *(step.text for fix in answer.fixes for step in fix.steps),
        *(f"{each.kind} {each.key}" for fix in answer.fixes for each in fix.changes),
        *(f"{each.rank}. {each.node}{each.total:,}" for each in answer.ranking),
        *(f"{s.plugin}{s.score}\xd7 {s.weight}" for each in answer.ranking for s in each.scores),
        *((answer.preemption.text, *answer.preemption.victims) if answer.preemption else ()),
    ]
    page.goto(f"{ui.url}#pod={key}")
    page.wait_for_selector(".verdict")
    shown = page.text_content("#detail")
    assert [text for text in texts if text not in shown] == []


def test_a_group_is_outlined_on_the_map_and_an_unknown_name_is_said_to_be(page, ui):
    page.goto(f"{ui.url}#pod={FEATURED}")
    page.locator(".group", has_text="cordoned").hover()
    expect(page.locator(".outlined")).to_have_attribute("data-node", "node-b07")
    page.goto(f"{ui.url}#pod=shop/nobody")
    expect(page.locator("#detail .notice")).to_contain_text("shop/nobody")
    page.goto(f"{ui.url}#node=nowhere")
    expect(page.locator("#detail .notice")).to_have_text("There is no such node.")


def test_it_works_by_keyboard(page, ui):
    page.goto(ui.url)
    page.get_by_label("Fill by").focus()
    for key in ("Tab", "Tab", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#detail h2")).to_have_text("node node-b01")
    expect(page.locator("#detail")).to_be_focused()
    page.keyboard.press("Escape")
    expect(cell(page, "node-b01")).to_be_focused()

    page.keyboard.type("/POSTGRES")
    expect(page.locator("#matches a")).to_have_text(
        [
            "shop/postgres-3pending",
            *(f"shop/postgres-{n}on node-{z}01" for n, z in enumerate("abc")),
        ]
    )
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page).to_have_url(f"{ui.url}#pod=shop/postgres-0")
    expect(page.locator("#matches")).to_be_hidden()
    page.keyboard.type("/node-c03\n")
    expect(page.locator("#detail h2")).to_have_text("node node-c03")


def test_it_fits_a_narrow_window_and_has_a_dark_look(page, ui):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(ui.url)
    page.get_by_role("link", name=FEATURED).click()
    expect(page.locator(".verdict")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_label("Close").click()
    expect(page.get_by_role("link", name=FEATURED)).to_be_in_viewport()
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 20, 27)")


def test_it_says_that_the_server_is_gone_and_recovers(page, sample_file):
    page.complaints.allow("net::ERR_(CONNECTION|EMPTY)")
    with serving("--from", sample_file) as ui:
        page.goto(f"{ui.url}#pod={FEATURED}")
        page.wait_for_selector(".verdict")
    expect(page.locator("#freshness")).to_have_text("Disconnected")
    expect(page.locator(".verdict")).to_be_visible()
    with serving("--from", sample_file, "-n", "ml", listen=re.search(r"127[^/]*", ui.url)[0]):
        expect(page.locator("#pending .heading")).to_have_text("8 pending podsin ml")
        expect(page.locator(".notice")).to_have_count(0)
        page.goto("about:blank")
