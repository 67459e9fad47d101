"""Real Queues, as `berth queues`, `explain`, a snapshot and the page show them."""

import json
import subprocess

import pytest
from playwright.sync_api import expect

from e2e.explain.asking import berth
from e2e.page.test_live import add_node, grant, kubeconfig_of
from e2e.support.containers import BERTH
from e2e.support.queues import define_queues, undefine_queues
from scheduler.model.kinds import QUEUE
from tests.queue_builders import queued, real_queue
from tests.support.browser import page as page
from tests.support.ui import serve as serve

NAME, QUEUES = "queues.berth.dev", f"{QUEUE.root}/queues"


@pytest.fixture
def bare(cluster):
    """An installed chart leaves the definition behind."""
    undefine_queues(cluster)
    yield cluster
    undefine_queues(cluster)


def test_from_no_definition_to_a_fix_that_is_applied(bare, page, serve, tmp_path):
    assert f"does not have the resource {NAME}" in berth(bare, "queues")
    define_queues(bare)
    page.goto(serve("--kubeconfig", bare.kubeconfig).url)
    expect(page.locator("#freshness")).to_have_text("Live")

    add_node(bare, "n1", "8")
    bare.request("POST", QUEUES, real_queue("team", weight=2, max={"cpu": 2}))
    for each in (*queued("team", 2, nodeName="n1"), *queued("team", 1, prefix="new")):
        bare.create(each)
    row = page.locator("#queues tbody td")
    expect(row).to_have_text(["2", "25%", "1", "cpu", "2", "-", "2", ""])
    table, file = berth(bare, "queues"), tmp_path / "snapshot.json"
    assert table.splitlines()[1].split() == ["team", "2", "25%", "1", "cpu", "2", "-", "2"]
    berth(bare, "snapshot", file)
    assert berth(bare, "queues", "--from", file) == table

    found = json.loads(berth(bare, "explain", "new-0", "-o", "json"))
    assert "It is held by queue team: 2 of 2 CPU in use." in found["verdict"]
    [change] = found["fixes"][0]["changes"]
    bare.patch("queues", change["key"], change["body"], kind="json")
    expect(row.nth(6)).to_have_text("3")
    page.get_by_role("link", name="default/new-0").click()
    expect(page.locator(".verdict")).to_contain_text("It fits on 1 of 1 node")

    grant(bare, "viewer", "pods", ["list"])
    command = [*BERTH, "queues", "--kubeconfig", kubeconfig_of(bare, tmp_path, "viewer")]
    refused = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert f"cannot read {NAME}: you may not list" in refused.stderr

    bare.request("DELETE", f"{QUEUES}/team")
    expect(page.locator("#queues")).to_be_hidden()
