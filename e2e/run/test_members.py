"""One real API server is hub and member, so a fleet in process is told of another hub."""

import asyncio
import base64
import urllib.request
from contextlib import asynccontextmanager, closing
from pathlib import Path

import pytest
import yaml

from e2e.support.api import Api, RequestError, wait_until
from e2e.support.berth import running
from e2e.support.containers import BERTH
from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.credentials import load_credentials
from scheduler.live.federation import fleet as fleets
from scheduler.live.federation import kubeconfigs, link, probing, view
from scheduler.model.errors import BerthError
from scheduler.model.federation.member import MEMBER_CLUSTER
from scheduler.model.federation.wishes import ORIGIN
from scheduler.operators.federation import reporting
from scheduler.operators.federation.prerequisites import check_hub
from scheduler.sandbox.control_plane import free_ports
from tests.builders import node, pod

DEFINITION = Path(__file__).parents[2] / "manifests/crds/memberclusters.yaml"
PROBE = "namespaces.fieldSelector"


@pytest.fixture(scope="module")
def defined(control_plane):
    with closing(Api(control_plane)) as api:
        definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
        api.request("POST", definitions, yaml.safe_load(DEFINITION.read_text()))
        wait_until(lambda: is_defined(api))
        yield
        api.request("DELETE", f"{definitions}/{MEMBER_CLUSTER.full_name}")
        wait_until(lambda: not is_defined(api))


def is_defined(api):
    try:
        return "memberclusters" in str(api.request("GET", MEMBER_CLUSTER.root))
    except RequestError:
        return False


@pytest.fixture
def hub(defined, cluster, monkeypatch):
    for name in ("SECRET_SECONDS", "PROBE_SECONDS", "RETRY_SECONDS"):
        monkeypatch.setattr(link, name, 0.1)
    monkeypatch.setattr(reporting, "FIGURES_SECONDS", 0.0)
    monkeypatch.setattr(reporting, "_POLL_SECONDS", 0.02)
    yield cluster
    cluster.request("DELETE", MEMBER_CLUSTER.path)


@asynccontextmanager
async def following(hub):
    fleet = fleets.Fleet()
    async with ApiClient(load_credentials(hub.kubeconfig, None)) as client:
        secrets = kubeconfigs.Kubeconfigs(client, "default", are_trusted=False)
        work = fleet.run(client, link.Hub("another", secrets, lambda: True))
        running = asyncio.gather(work, reporting.Reporter(client, fleet).run())
        try:
            yield fleet, client
            assert not running.done()
        finally:
            running.cancel()
            await asyncio.gather(running, return_exceptions=True)
            await asyncio.sleep(0.05)


async def until(condition):
    async with asyncio.timeout(30):
        while not (value := condition()):
            await asyncio.sleep(0.02)
    return value


def encoded(content, key="kubeconfig"):
    return {key: base64.b64encode(content).decode()}


def register(hub, name, content=None, key="kubeconfig", **spec):
    if content is not None:
        hub.create({"kind": "Secret", "metadata": {"name": name}, "data": encoded(content, key)})
    header = {"apiVersion": "berth.dev/v1alpha1", "kind": "MemberCluster"}
    body = {**header, "metadata": {"name": name}, "spec": {"secretName": name, **spec}}
    hub.request("POST", MEMBER_CLUSTER.path, body)


def status(hub, name):
    return hub.request("GET", f"{MEMBER_CLUSTER.path}/{name}").get("status", {})


def ready(hub, name):
    return status(hub, name).get("conditions", [{}])[0]


async def reason(hub, name, expected):
    await until(lambda: ready(hub, name).get("reason") == expected)
    return ready(hub, name)["message"]


def access(hub, tmp_path, user, server=None):
    return hub.plane.write_kubeconfig(tmp_path / "member", user, server).read_bytes()


def job(name, origin):
    spec = {"restartPolicy": "Never", "containers": [{"name": "main", "image": "none"}]}
    metadata = {"name": name, "labels": {ORIGIN: origin} if origin else {}}
    return {"kind": "Job", "metadata": metadata, "spec": {"template": {"spec": spec}}}


async def test_each_bad_member_names_its_cause_and_holds_up_no_other(hub, proxy, tmp_path):
    admin, token = hub.kubeconfig.read_bytes(), {"token": hub.plane.token}
    pair = hub.plane.issue_client_certificate("viewer", ["nobody"])
    viewer = encoded(pair.certificate.read_bytes(), "client-certificate-data")
    viewer |= encoded(pair.key.read_bytes(), "client-key-data")
    stranger = yaml.safe_load(admin)
    authority = encoded(hub.plane.etcd_ca.read_bytes(), "certificate-authority-data")
    stranger["clusters"][0]["cluster"] |= authority
    proxy.reply("GET", PROBE, {"hello": "world"})
    closed = f"https://127.0.0.1:{free_ports(1)[0]}"
    cases = {
        "absent": (None, "SecretMissing", "default/absent does not exist"),
        "huge": (b"#" * (kubeconfigs.MAX_BYTES + 1), "InvalidKubeconfig", "256 KiB"),
        "file": (access(hub, tmp_path, {"tokenFile": "x"}), "KubeconfigRefused", "tokenFile"),
        "old": (access(hub, tmp_path, {"token": "bygone-token"}), "CredentialRejected", "expired"),
        "weak": (access(hub, tmp_path, viewer), "Forbidden", "list on namespaces"),
        "off": (access(hub, tmp_path, token, closed), "Unreachable", "connection refused"),
        "odd": (proxy.kubeconfig.read_bytes(), "BadReply", "as an API server does"),
        "forged": (yaml.dump(stranger).encode(), "UntrustedCertificate", "not trusted"),
        "good": (admin, "Connected", ""),
        "twin": (admin, "Duplicate", "same cluster as the member good"),
    }
    for name, (content, *_) in cases.items():
        register(hub, name, content)
    register(hub, "misnamed", admin, key="config")
    async with following(hub) as (fleet, _):
        assert "(it has config)" in await reason(hub, "misnamed", "KeyMissing")
        for name, (_, expected, words) in cases.items():
            assert words in await reason(hub, name, expected)
        assert [name for name, each in fleet.links.items() if not each.site.obstacle] == ["good"]

        hub.patch("secrets", "old", {"data": encoded(admin)})
        hub.request("DELETE", f"{MEMBER_CLUSTER.path}/good")
        await reason(hub, "old", "Connected")
        assert "good" not in fleet.links
    assert hub.plane.token not in str(hub.request("GET", MEMBER_CLUSTER.path))


async def test_a_silent_member_is_current_again_only_with_fresh_lists(hub, proxy, monkeypatch):
    hub.create(node("a", "4", extra={"example.com/gpu": "2"}))
    hub.create(node("cordoned", "2", unschedulable=True))
    hub.create(pod("busy", "1500m", nodeName="a"))
    for each in (job("copy", "uid-1"), job("unrelated", "")):
        hub.create(each)
    register(hub, "east", proxy.kubeconfig.read_bytes())
    async with following(hub) as (fleet, client):
        changes = []
        fleet.copy_changed = lambda *change: changes.append(change)
        await reason(hub, "east", "Connected")
        shown, east = status(hub, "east"), fleet.links["east"]
        assert (shown["nodes"], shown["copies"], shown["capacity"]["cpu"]) == (2, 1, "6")
        assert (shown["free"]["cpu"], shown["free"]["example.com/gpu"]) == ("2500m", "2")
        assert not proxy.requests("GET", "events|deployments|cronjobs|secrets|services")
        await asyncio.sleep(0.1)
        writes, site = client.replies["200", "PATCH"], east.site
        await asyncio.sleep(0.2)
        assert client.replies["200", "PATCH"] == writes

        proxy.stall_watches()
        black_hole = proxy.hold("GET", "", drop_client=False, times=None)
        with monkeypatch.context() as patch:
            patch.setattr(probing, "PATIENCE_SECONDS", 0.3)
            assert "has not answered" in await reason(hub, "east", "Unreachable")
            assert east.silent_seconds > 0
            assert (east.is_current, east.client, bool(site.obstacle)) == (False, None, True)
            assert "free" not in status(hub, "east")
            hub.delete("pods", "busy")
            hub.patch("jobs", "copy", {"metadata": {"labels": {ORIGIN: "uid-2"}}})
            changes.clear()
            black_hole.clear()
            await until(lambda: east.client)
        await until(lambda: east.is_current)
        assert (list(east.copies), east.site, site.obstacle) == (["uid-2"], site, "")
        assert set(changes) == {("east", "uid-1"), ("east", "uid-2")}
        await until(lambda: status(hub, "east").get("free", {}).get("cpu") == "4")


async def test_a_member_needs_the_essential_rights_and_can_do_without_the_rest(hub, tmp_path):
    def rules(*verbs):
        viewed = ["nodes", "pods", "namespaces"]
        return [
            {"apiGroups": [""], "resources": viewed, "verbs": ["list", "watch"]},
            {"apiGroups": ["batch"], "resources": ["jobs"], "verbs": verbs},
        ]

    named = {"metadata": {"name": "hub"}}
    hub.create({"kind": "ClusterRole", **named, "rules": rules("list")})
    binding = {"roleRef": {"kind": "ClusterRole", "name": "hub"}}
    binding["subjects"] = [{"kind": "User", "name": "hub"}]
    hub.create({"kind": "ClusterRoleBinding", **named, **binding})
    register(hub, "east", access(hub, tmp_path, {"token": hub.plane.token, "as": "hub"}))
    async with following(hub):
        await until(lambda: "user watch on jobs with" in ready(hub, "east").get("message", ""))
        hub.patch("clusterroles", "hub", {"rules": rules("list", "watch")})
        assert "resourcequotas" in await reason(hub, "east", "Connected")


async def test_the_limits_on_members_and_their_objects(hub, monkeypatch):
    monkeypatch.setattr(fleets, "MAX_MEMBERS", 1)
    monkeypatch.setattr(view, "MAX_OBJECTS", 2)
    for name in ("first", "second"):
        register(hub, name, hub.kubeconfig.read_bytes())
    async with following(hub):
        assert "limit of 2" in await reason(hub, "first", "TooLarge")
        await reason(hub, "second", "TooManyMembers")


@pytest.mark.parametrize("spec", [{"secretName": ""}, {"secretName": "a/b"}, {"weight": 0}])
def test_the_definition_refuses_a_bad_spec(hub, spec):
    with pytest.raises(RequestError, match=next(iter(spec))):
        register(hub, "east", **spec)


async def test_a_hub_without_the_definition_is_told_how_to_get_it(proxy):
    proxy.answer("GET", MEMBER_CLUSTER.root, 404)
    async with ApiClient(load_credentials(proxy.kubeconfig, None)) as client:
        with pytest.raises(BerthError, match=r"does not define memberclusters.*enabled=true"):
            await check_hub(client)


def test_the_command_hands_over_its_lease_and_never_follows_the_hub_itself(hub, tmp_path):
    def federate(kubeconfig, *flags):
        return [*BERTH, "federate", f"--kubeconfig={kubeconfig}", *flags]

    def get(path):
        with urllib.request.urlopen(f"http://{address}{path}") as reply:
            return reply.read().decode()

    address = f"127.0.0.1:{free_ports(1)[0]}"
    register(hub, "itself", hub.kubeconfig.read_bytes())
    access(hub, tmp_path, {"token": hub.plane.token, "as": "nobody"})
    with (
        running(federate(tmp_path / "member")) as weak,
        running(federate(hub.kubeconfig, f"--listen={address}"), "leading") as leader,
    ):
        wait_until(lambda: ready(hub, "itself").get("reason") == "IsTheHub")
        assert get("/readyz") == get("/livez") == "ok"
        assert 'berth_federation_member_ready{member="itself"} 0.0' in get("/metrics")
        assert leader.stop() == 0
        assert not hub.get("leases", "berth-federation")["spec"].get("holderIdentity")
        assert weak.process.wait(60) == 1
        assert "patch on memberclusters/status" in weak.log
