"""`berth ui` in Chromium, following the real API server."""

import subprocess

from playwright.sync_api import expect

from e2e.support.api import wait_until
from e2e.support.containers import BERTH
from tests.builders import ZONE, node, pod
from tests.support.browser import page as page
from tests.support.ui import serve as serve

THEIRS = {"schedulerName": "default-scheduler"}
RBAC = "rbac.authorization.k8s.io"


def add_node(cluster, name, cpu="4"):
    cluster.create(node(name, cpu, labels={ZONE: "east"}))
    cluster.patch("nodes", name, {"spec": {"taints": None}})


def kubeconfig_of(cluster, tmp_path, user):
    pair = cluster.plane.issue_client_certificate(user)
    credentials = {"client-certificate": str(pair.certificate), "client-key": str(pair.key)}
    return cluster.plane.write_kubeconfig(tmp_path / "kubeconfig", credentials)


def grant(cluster, user, resource, verbs, namespace=None):
    role, header = "Role" if namespace else "ClusterRole", {"apiVersion": f"{RBAC}/v1"}
    header["metadata"] = {"name": f"{user}-{resource}", "namespace": namespace}
    rules = [{"apiGroups": [""], "resources": [resource], "verbs": verbs}]
    cluster.create({**header, "kind": role, "rules": rules})
    reference = {"apiGroup": RBAC, "kind": role, "name": f"{user}-{resource}"}
    subjects = [{"apiGroup": RBAC, "kind": "User", "name": user}]
    cluster.create({**header, "kind": f"{role}Binding", "roleRef": reference, "subjects": subjects})
    wait_until(lambda: cluster.allows(user, "list", resource, namespace=namespace or ""))


def test_a_pod_goes_pending_and_is_bound_while_the_page_is_open(cluster, proxy, page, serve):
    add_node(cluster, "small")
    page.goto(serve("--kubeconfig", proxy.kubeconfig).url)
    expect(page.locator("#freshness")).to_have_text("Live")
    expect(page.locator("#pending h2")).to_have_text("No pending pods")
    expect(page.locator(".notice")).to_have_count(0)

    cluster.create(pod("web", "6", **THEIRS))
    page.get_by_role("link", name="default/web").click()
    expect(page.locator(".verdict .badge")).to_have_text("Blocked")
    expect(page.locator(".group")).to_contain_text("6 CPU")
    add_node(cluster, "large", "8")
    expect(page.locator(".verdict")).to_contain_text("Fits on large")
    cluster.bind("web", "large")
    expect(page.locator(".verdict")).to_contain_text("Placed on large")
    expect(page.locator("[data-node=large]")).to_have_text("75")
    expect(page.locator("#pending h2")).to_have_text("No pending pods")

    assert {request.method for request in proxy.requests()} == {"GET"}
    narrowed = proxy.requests("GET", "/(events|leases)")
    assert narrowed and narrowed == proxy.requests("GET", "/(events|leases).*fieldSelector=")


def test_an_update_leaves_the_reader_where_they_were(cluster, page, serve):
    add_node(cluster, "small", "8")
    cluster.create(pod("first", "3", nodeName="small"))
    for at in range(30):
        cluster.create(pod(f"big-{at:02}", "6", **THEIRS))
    page.set_viewport_size({"width": 1100, "height": 400})
    page.goto(f"{serve('--kubeconfig', cluster.kubeconfig).url}#pod=default/big-00")
    page.locator(".fixes summary").first.click()
    page.get_by_text("27 more").click()
    link = page.get_by_role("link", name="default/big-20")
    link.focus()
    link.evaluate("link => getSelection().selectAllChildren(link)")
    page.evaluate("document.getElementById('detail').scrollTop = 50")
    place = "[scrollY, document.getElementById('detail').scrollTop, String(getSelection())]"
    before = page.evaluate(place)
    assert all(before)

    cluster.create(pod("newest", "6", **THEIRS))
    cluster.create(pod("placed", "1", nodeName="small"))
    expect(page.get_by_text("28 more")).to_be_attached()
    expect(page.locator(".cells .cell")).to_have_text("50")
    expect(page.locator(".group")).to_contain_text("default/placed")
    expect(link).to_be_focused()
    expect(page.locator(".fixes pre").first).to_be_visible()
    assert page.evaluate(place)[::2] == before[::2]
    assert page.evaluate(place)[1] >= before[1]  # the browser follows text that has moved down


def test_it_says_that_it_is_stale_and_recovers_by_a_new_list(cluster, proxy, page, serve):
    add_node(cluster, "small")
    cluster.create(pod("placed", "2", nodeName="small"))
    cluster.create(pod("leaves", "6", **THEIRS))
    ui = serve("--kubeconfig", proxy.kubeconfig)
    page.goto(ui.url)
    expect(page.locator(".cells .cell")).to_have_text("50")

    outage = proxy.answer("GET", "/pods", 503, times=None)
    wait_until(lambda: proxy.cut_watches("/pods"))
    expect(page.locator("#freshness")).to_have_text("Stale")
    expect(page.locator("#notices")).to_contain_text("nothing of pods since")
    assert page.request.get(f"{ui.url}readyz").status == 503
    cluster.delete("pods", "placed")
    cluster.delete("pods", "leaves")
    cluster.create(pod("comes", "6", **THEIRS))
    expired = proxy.answer("GET", r"/pods\?watch", 410)
    outage.clear()
    expired.wait()
    expect(page.locator("#freshness")).to_have_text("Live")
    expect(page.locator("#pending a")).to_have_text(["default/comes"])
    expect(page.locator(".cells .cell")).to_have_text("0")


def test_an_outage_is_one_line_in_the_terminal(cluster, proxy, page, serve):
    ui = serve("--kubeconfig", proxy.kubeconfig)
    page.goto(ui.url)
    expect(page.locator("#freshness")).to_have_text("Live")
    proxy.answer("GET", "", 503, times=None)
    proxy.cut_connections()
    expect(page.locator("#notices")).to_contain_text("nothing of the cluster since")
    assert ui.log.count("WARNING") == 1


def test_a_user_with_little_access_is_told_what_is_missing(cluster, page, serve, tmp_path):
    add_node(cluster, "small")
    grant(cluster, "dev", "nodes", ["list"])
    grant(cluster, "dev", "pods", ["list", "watch"], "default")
    page.goto(serve("--kubeconfig", kubeconfig_of(cluster, tmp_path, "dev")).url)
    notices = page.locator("#notices")
    expect(notices).to_contain_text("pods (you may list them only in default)")
    expect(notices).to_contain_text("leases (you may not list them)")
    expect(notices).to_contain_text("You may not watch nodes")
    expect(page.locator("#freshness")).to_have_text("Live")
    expect(page.locator(".cells .cell")).to_have_count(1)
    cluster.create(pod("web", "6", **THEIRS))
    expect(page.locator("#pending a")).to_have_text(["default/web"])


def test_a_user_with_no_access_gets_an_error_and_no_address(cluster, tmp_path):
    kubeconfig = kubeconfig_of(cluster, tmp_path, "nobody")
    command = [*BERTH, "ui", "--listen", "127.0.0.1:0", "--kubeconfig", kubeconfig]
    result = subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)
    assert (result.returncode, result.stdout) == (1, "")
    [line] = result.stderr.splitlines()
    assert 'cannot list resource "pods"' in line
