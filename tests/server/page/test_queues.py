"""The page's queues, in Chromium."""

from playwright.sync_api import expect

from tests.builders import node
from tests.queue_builders import queued, real_queue
from tests.support.browser import page as page
from tests.support.ui import serve as serve
from tests.support.ui import write_list

MARKUP = "<b>bold</b>"


def test_there_is_no_section_without_a_queue(page, ui):
    with page.expect_response("**/internal/queues?*"):
        page.goto(ui.url)
    expect(page.locator("#pending h2")).to_be_visible()
    expect(page.locator("#queues")).to_be_hidden()


def test_of_a_thousand_it_shows_those_that_need_a_look_and_finds_any(page, serve, tmp_path):
    objects = [node("n1", "16"), real_queue(MARKUP, parent=MARKUP)]
    objects += [real_queue(f"org{n}") for n in range(9)]
    objects += [real_queue(f"team{n}", parent=f"org{n % 9}", max={"cpu": 4}) for n in range(990)]
    objects += [*queued("team989", 4, nodeName="n1"), *queued("team989", 2, prefix="new")]
    file = write_list(tmp_path / "cluster.json", [*objects, *queued("typo", 1)])
    page.goto(serve("--from", file).url)
    section, names = page.locator("#queues"), page.locator("#queues tbody th")
    expect(section.locator("h2")).to_have_text("1,000 queues")
    busy = section.locator("tbody", has_text="team989").locator("td")
    expect(busy).to_have_text(["1", "25%", "2", "cpu", "4", "-", "4", ""])
    expect(names).to_have_count(50)
    expect(names.last).to_have_text(MARKUP)
    expect(section.locator(".problem")).to_contain_text(f"cycle: {MARKUP} > {MARKUP}")
    expect(section.locator("b")).to_have_count(0)
    expect(section).to_contain_text("And 950 more")

    section.get_by_role("searchbox").press_sequentially(" Team500")
    expect(names).to_have_text(["org5", "team500"])
    expect(section.get_by_role("searchbox")).to_be_focused()
    section.get_by_role("link", name="default/typo-0").click()
    expect(page.locator(".verdict")).to_contain_text("queue typo does not exist")
