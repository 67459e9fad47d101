"""The browser fixture notices what it promises to."""

import asyncio

import pytest

from tests.support.browser import page as page


@pytest.mark.parametrize(
    ("html", "complaint"),
    [
        ("<script>console.error('oh')</script>", "console: oh"),
        ("<script>throw Error('oh')</script>", "uncaught: oh"),
        ("<script>alert('oh')</script>", "dialog: oh"),
        ("<link rel=stylesheet href=other.css>", "foreign request: file:"),
    ],
)
def test_a_misbehaving_page_is_noticed(page, tmp_path, html, complaint):
    (tmp_path / "other.css").write_text("")
    (tmp_path / "page.html").write_text(html)
    page.goto((tmp_path / "page.html").as_uri())
    [noticed] = page.complaints.unexpected()
    assert noticed.startswith(complaint)
    page.complaints.allow(complaint)


async def test_an_async_test_can_follow_a_page():
    assert await asyncio.sleep(0, "slept") == "slept"


def test_a_page_can_follow_an_async_test(page):
    assert page.evaluate("6 * 7") == 42
