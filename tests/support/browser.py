"""A page in real Chromium: `from tests.support.browser import page as page`.

A test that takes `page` must be synchronous, and cannot call `asyncio.run` on its own thread.
Run as a module, this file installs Chromium if there is none.
"""

import asyncio
import os
import platform
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

# Chrome first: Ubuntu's Chromium is a snap, which cannot open the tests' temporary files.
PROGRAMS = (
    *("google-chrome", "google-chrome-stable", "chromium", "chromium-browser"),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
# Playwright itself turns off background networking. With these, nothing can leave loopback.
FLAGS = (
    *("--disable-gpu", "--disable-quic", "--no-proxy-server"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE ::1, EXCLUDE localhost",
)
PATIENCE_MS = 60_000
_CHROMIUM = pytest.StashKey()


def find_chromium(playwright):
    if named := os.environ.get("BERTH_TEST_CHROMIUM"):
        return shutil.which(named) or sys.exit(f"BERTH_TEST_CHROMIUM is no program: {named}")
    downloaded = playwright.chromium.executable_path
    return next(filter(None, map(shutil.which, (*PROGRAMS, downloaded))), None)


class Chromium:
    """One browser for many tests.

    Playwright leaves its event loop marked as running on the caller's thread, where no other
    could then start. So the mark is there only within `in_use`.
    """

    def __init__(self):
        self._playwright = sync_playwright().start()
        self._loop, self._browser = asyncio.get_running_loop(), None
        asyncio._set_running_loop(None)

    @contextmanager
    def in_use(self):
        asyncio._set_running_loop(self._loop)
        try:
            yield
        finally:
            asyncio._set_running_loop(None)

    @contextmanager
    def open_page(self, **options):
        with self.in_use():
            if self._browser is None or not self._browser.is_connected():
                program = find_chromium(self._playwright)
                assert program, "there is no Chromium: run `python -m tests.support.browser`"
                self._browser = self._playwright.chromium.launch(
                    executable_path=program, args=FLAGS
                )
            options = {"viewport": {"width": 1280, "height": 800}} | options
            with self._browser.new_context(**options) as context:
                context.set_default_timeout(PATIENCE_MS)
                expect.set_options(timeout=PATIENCE_MS)
                yield context.new_page()

    def close(self):
        with self.in_use():
            if self._browser is not None:
                self._browser.close()
            self._playwright.stop()


class Complaints:
    """What a page must never do. `page.complaints.allow(PATTERN)` lets expected ones pass."""

    def __init__(self, page):
        self._page, self._home = page, None
        self._all, self._allowed = [], []
        page.on("console", self._note_console)
        page.on("pageerror", lambda error: self._all.append(f"uncaught: {error}"))
        page.on("dialog", self._note_dialog)
        page.on("websocket", lambda socket: self._all.append(f"web socket: {socket.url}"))
        page.context.on("request", self._note_request)

    def allow(self, pattern):
        self._allowed.append(pattern)

    def unexpected(self):
        self._page.evaluate("0")  # Events are delivered only during a call.
        return [text for text in self._all if not any(re.search(p, text) for p in self._allowed)]

    def _note_console(self, message):
        if message.type == "error":
            self._all.append(f"console: {message.text}")

    def _note_dialog(self, dialog):
        self._all.append(f"dialog: {dialog.message}")
        dialog.dismiss()

    def _note_request(self, request):
        """The first page that is opened is home. A file's origin is that file alone."""
        url = urlsplit(request.url)
        origin = url.scheme, url.path if url.scheme == "file" else url.netloc
        if url.scheme not in ("data", "blob"):
            self._home = self._home or origin
            if origin != self._home:
                self._all.append(f"foreign request: {request.url}")


@pytest.fixture
def page(pytestconfig):
    """It fails the test on a console error, a dialog, or a request to another origin."""
    if _CHROMIUM not in pytestconfig.stash:
        pytestconfig.stash[_CHROMIUM] = Chromium()
        pytestconfig.add_cleanup(pytestconfig.stash[_CHROMIUM].close)
    with pytestconfig.stash[_CHROMIUM].open_page() as page:
        page.complaints = Complaints(page)
        yield page
        unexpected = page.complaints.unexpected()
        assert not unexpected, "\n".join(unexpected)


def install_commands():
    with suppress(OSError):
        if platform.freedesktop_os_release()["ID"] == "debian" and os.geteuid() == 0:
            return [
                ["apt-get", "update", "-qq"],
                ["apt-get", "install", "-qqy", "--no-install-recommends", "chromium"],
            ]
    return [[sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"]]


def install():
    with sync_playwright() as playwright:
        if find_chromium(playwright):
            return
    print("Installing Chromium for the tests", flush=True)
    for command in install_commands():
        environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        if subprocess.run(command, env=environment, check=False).returncode:
            sys.exit(
                f"{Path(command[0]).name} could not install Chromium. Put Chromium or Chrome "
                "on PATH, or name it in BERTH_TEST_CHROMIUM"
            )


if __name__ == "__main__":
    install()
