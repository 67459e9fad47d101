"""What `berth ui` answers and refuses."""

import http.client
import socket
import subprocess
import sys
import zipfile
from contextlib import ExitStack, closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from e2e.support.containers import BERTH
from scheduler.model.errors import BerthError
from scheduler.server.exposure import resolve_loopback
from scheduler.server.page.service import MAX_CONNECTIONS

ROOT = Path(__file__).parents[3]


def ask(ui, path="/internal/map", method="GET", body=None, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    with closing(http.client.HTTPConnection(urlsplit(ui.url).netloc, timeout=60)) as connection:
        connection.request(method, path, body, headers)
        reply = connection.getresponse()
        reply.body = reply.read()
        return reply


@pytest.mark.parametrize("path", ["/", "/internal/map", "/metrics"])
@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8080"}, 200),
        ({"Host": "LOCALHOST"}, 200),
        ({"Host": "[::1]:1", "Origin": "http://[::1]:1", "Sec_Fetch_Site": "same-origin"}, 200),
        ({"Host": "rebound.example"}, 421),
        ({"Host": "localhost.example:80"}, 421),
        ({"Host": "127.0.0.1.example"}, 421),
        ({"Host": "localhost:80@rebound.example"}, 421),
        ({"Host": "0.0.0.0"}, 421),
        ({"Host": ""}, 421),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ({"Sec_Fetch_Site": "cross-site"}, 403),
        ({"Sec_Fetch_Site": "same-site"}, 403),
    ],
)
def test_only_its_own_origin_is_answered(ui, path, headers, status):
    reply = ask(ui, path, **headers)
    assert reply.status == status
    policy = reply.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        *(("GET", path, None, 200) for path in ("/healthz", "/livez", "/readyz")),
        ("HEAD", "/", None, 200),
        ("GET", "/internal/map?resource=unheard-of", None, 200),
        ("GET", "/internal/pod?name=%ff%00", None, 200),
        ("GET", "/internal/search?text=%ed%a0%80", None, 200),
        *((method, "/", None, 405) for method in ("POST", "PUT", "DELETE", "OPTIONS")),
        ("GET", "/", b"body", 400),
        ("GET", "/static/../site.py", None, 404),
        pytest.param("GET", f"/internal/search?text={'x' * 513}", None, 400, id="long text"),
        pytest.param("GET", f"/?{'x' * 9000}", None, 400, id="long line"),
    ],
)
def test_statuses(ui, method, path, body, status):
    assert ask(ui, path, method, body).status == status


def test_an_answer_that_has_not_changed_is_not_sent_again(ui):
    first = ask(ui)
    again = ask(ui, If_None_Match=first.headers["ETag"])
    assert (again.status, again.body) == (304, b"")
    assert ask(ui, "/internal/map?resource=pods", If_None_Match=first.headers["ETag"]).status == 200


def test_idle_connections_give_way(ui):
    address = urlsplit(ui.url)
    with ExitStack() as stack:
        idle = [
            stack.enter_context(socket.create_connection((address.hostname, address.port), 60))
            for _ in range(MAX_CONNECTIONS)
        ]
        assert [ask(ui).status for _ in range(2)] == [200, 200]
        assert idle[0].recv(1) == b""


@pytest.mark.parametrize("listen", [":8080", "0.0.0.0:8080", "[::]:8080", "192.0.2.1:8080"])
def test_it_listens_only_on_loopback(listen):
    with pytest.raises(BerthError, match="is not loopback, and the page has no login"):
        resolve_loopback(listen)


def test_a_port_that_is_taken_is_named(ui, sample_file):
    command = [*BERTH, "ui", "--from", sample_file, "--listen", urlsplit(ui.url).netloc]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert "address already in use; see --listen" in result.stderr


def test_the_wheel_has_the_pages_files(tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    wanted = {str(each.relative_to(ROOT)) for each in ROOT.glob("scheduler/server/page/static/*")}
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert wanted and wanted <= set(wheel.namelist())
