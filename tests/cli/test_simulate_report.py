"""The report, in real Chromium."""

from scheduler.analysis.simulation.result import Comparison, Variant
from scheduler.cli.simulate_report import MAX_ROWS, render
from tests.builders import node
from tests.support.browser import page as page
from tests.support.simulation import rehearse, replica

HOSTILE = "</title></svg></style><img src=x onerror=alert(1)>'><script>alert(2)</script>{{7*7}}"
HEADER = "name,arrival,duration,cpu\n"


def show(page, tmp_path, *variants, steps=("Start",), caveats=()):
    file = tmp_path / "report.html"
    file.write_text(render(Comparison(0, list(variants), list(caveats)), list(steps)), "utf-8")
    page.goto(file.as_uri())
    return file


def test_variants_stand_side_by_side_in_the_table_and_the_plots(page, tmp_path):
    trace = HEADER + "a,0,100,4\nb,0,100,4\nhuge,0,1,9"
    one = Variant("one", rehearse(node("a"), trace=trace))
    two = Variant("two", rehearse(node("a"), node("b"), trace=trace))
    show(page, tmp_path, one, two)
    longest = page.locator("#figures tr", has_text="Longest").locator("td")
    assert longest.all_inner_texts() == ["100 s", "0 s"]
    lines = page.get_by_role("img", name="Share of CPU requested").locator("path")
    slow, quick = (line.evaluate("path => path.getBBox().width") for line in lines.all())
    assert slow == 2 * quick > 0
    bars = page.get_by_role("img", name="how long they waited").locator("rect")
    assert bars.all_text_contents() == ["one: 1", "one: 1", "one: 1", "two: 2", "two: 1"]
    assert "Insufficient cpu" in page.locator(".details").first.inner_text()


def test_names_stay_text_and_the_page_fits_a_phone(page, tmp_path):
    tainted = node("b", taints=[{"key": "k", "value": HOSTILE, "effect": "NoSchedule"}])
    result = rehearse(
        node(HOSTILE, labels={"pool": "old"}),
        tainted,
        replica(f"{HOSTILE}-a", HOSTILE),
        drain=["pool=old"],
        trace=f"name,cpu\n{HOSTILE}\u202e,1",
    )
    page.set_viewport_size({"width": 380, "height": 800})
    variants = Variant(HOSTILE, result), Variant("plain", result)
    show(page, tmp_path, *variants, steps=[HOSTILE], caveats=[HOSTILE])
    assert page.locator("img, script").count() == 0
    for part in ("header", ".verdict", "#figures", ".details table", ".caveat"):
        assert HOSTILE in page.locator(part).first.inner_text()
    assert "\u202e" not in page.content()
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_a_long_trace_makes_a_small_page(page, tmp_path):
    rows = "".join(f"p{n},{n * 100},150,4,{n % 2}\n" for n in range(1500))
    result = rehearse(node("a"), trace=f"name,arrival,duration,cpu,priority\n{rows}")
    assert len(result.evictions) > MAX_ROWS
    assert show(page, tmp_path, Variant("current", result)).stat().st_size < 50_000
    assert f"And {len(result.evictions) - MAX_ROWS} more" in page.inner_text("body")


def test_an_empty_cluster_has_a_report_too(page, tmp_path):
    show(page, tmp_path, Variant("current", rehearse()))
    assert page.inner_text(".verdict") == "The scenario leaves no pod pending or lost."
    assert "nan" not in page.content()
