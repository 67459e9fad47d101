"""Runs the real `berth ui`."""

import json
import re
from contextlib import ExitStack, contextmanager

import pytest

from e2e.support.berth import running
from e2e.support.containers import BERTH


@contextmanager
def serving(*arguments, listen="127.0.0.1:0"):
    """Yields the process, with the page's address as its `url`."""
    with running([*BERTH, "ui", "--listen", listen, *map(str, arguments)], "Ctrl-C") as berth:
        berth.url = re.search(r"http://\S+", berth.log)[0]
        yield berth
        assert "Traceback" not in berth.log


@pytest.fixture
def serve(page):
    """`serving` until the test ends. The page leaves first, or it would find its server gone."""
    with ExitStack() as servers:
        yield lambda *arguments: servers.enter_context(serving(*arguments))
        page.goto("about:blank")


def write_list(path, objects):
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": list(objects)}))
    return path
