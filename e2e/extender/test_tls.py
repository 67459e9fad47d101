import shutil
import ssl
from contextlib import closing
from datetime import timedelta

import pytest

from e2e.support.api import wait_until
from e2e.support.berth import running
from e2e.support.containers import BERTH
from e2e.support.extender import exchange, extended, run_extender
from e2e.support.pods import node_of, wait_for_node, wait_for_refusal
from scheduler.sandbox import certificates
from scheduler.sandbox.certificates import Authority
from tests.builders import configuration, node, pod, priority_class

QUESTION = {"Pod": pod("web"), "NodeNames": ["a"]}


class Pki:
    """An authority with a server's and a client's pair, in a folder of its own."""

    def __init__(self, folder):
        folder.mkdir()
        authority = Authority(folder / f"{folder.name}.crt")
        self.authority = authority.certificate
        self.server, self.client = (
            authority.issue("server", "berth"),
            authority.issue("client", "ks"),
        )

    def install(self, folder):
        """Copies the server's files, and returns the flags that name them."""
        flags = ("tls-cert-file", "tls-private-key-file", "client-ca-file")
        files = zip(flags, (*self.server, self.authority), strict=True)
        return [f"--{flag}={shutil.copy(file, folder / flag)}" for flag, file in files]

    def context(self, client=None):
        context = ssl.create_default_context(cafile=self.authority)
        if client:
            context.load_cert_chain(*client)
        return context


@pytest.fixture
def pki(tmp_path):
    return Pki(tmp_path / "first")


@pytest.mark.parametrize("by_name", [True, False], ids=["names", "nodes"])
def test_kube_scheduler_calls_every_verb_over_mutual_tls(cluster, pki, tmp_path, by_name):
    for obj in (priority_class("urgent", 9), node("a", "2"), node("b", "3"), pod("low", "2")):
        cluster.create(obj)
    files = {"caFile": pki.authority, "certFile": pki.client[0], "keyFile": pki.client[1]}
    fields = {"tlsConfig": {k: str(v) for k, v in files.items()}, "nodeCacheCapable": by_name}
    with extended(
        cluster, configuration(), tls_flags=pki.install(tmp_path), role="replace", **fields
    ) as berth:
        assert berth.url.startswith("https://")
        assert wait_for_node(cluster, "low") == "b"
        cluster.create(pod("high", "3", priorityClassName="urgent"))
        wait_until(lambda: "deletionTimestamp" in cluster.get("pods", "low")["metadata"])
        cluster.delete("pods", "low")
        assert wait_for_node(cluster, "high") == "b"


def test_kube_scheduler_without_a_certificate_is_refused(cluster, pki, tmp_path):
    cluster.create(node("a"))
    cluster.create(pod("web"))
    tls = {"caFile": str(pki.authority)}
    with extended(
        cluster, configuration(), tls_flags=pki.install(tmp_path), tlsConfig=tls
    ) as extender:
        wait_for_refusal(cluster, "web", "code 401")
        assert "a client certificate is required" in extender.berth.log


def test_only_probes_are_open_without_a_trusted_certificate(cluster, pki, tmp_path):
    cluster.create(node("a"))
    uid = cluster.create(pod("web"))["metadata"]["uid"]
    bind = {"PodName": "web", "PodNamespace": "default", "PodUID": uid, "Node": "a"}
    with run_extender(cluster, tls_flags=pki.install(tmp_path)) as extender:
        assert extender.call("/readyz", tls=pki.context()) == (200, "ok")
        for path in ("/filter", "/prioritize", "/preempt", "/bind"):
            assert extender.call(path, bind, tls=pki.context())[0] == 401
        for wrong in (pki.context(Pki(tmp_path / "stranger").client), None):
            with pytest.raises(OSError):
                extender.call("/bind", bind, tls=wrong)
        assert node_of(cluster, "web") is None
        assert extender.call("/bind", bind, tls=pki.context(pki.client)) == (200, {"Error": ""})
    assert node_of(cluster, "web") == "a"


def test_an_expired_certificate_neither_starts_nor_replaces_a_good_one(
    cluster, pki, tmp_path, monkeypatch
):
    monkeypatch.setattr(certificates, "_LIFETIME", timedelta(minutes=-1))
    with run_extender(cluster, tls_flags=pki.install(tmp_path)) as extender:
        flags = Pki(tmp_path / "expired").install(tmp_path)
        wait_until(lambda: "keeping the last certificates" in extender.berth.log)
        assert extender.call("/readyz", tls=pki.context()) == (200, "ok")
    with running(
        [*BERTH, "extender", *flags, "--listen=127.0.0.1:0", f"--kubeconfig={cluster.kubeconfig}"]
    ) as berth:
        assert berth.process.wait(60) == 1
    assert berth.log.endswith("the server certificate has expired\n")


def test_certificates_rotate_and_a_withdrawn_authority_loses_its_connections(
    cluster, pki, tmp_path
):
    cluster.create(node("a"))
    with (
        run_extender(cluster, tls_flags=pki.install(tmp_path)) as extender,
        closing(extender.connect(pki.context(pki.client))) as kept_open,
    ):
        assert exchange(kept_open, "/filter", QUESTION)[0] == 200
        (tmp_path / "tls-private-key-file").write_text("half written")
        extender.berth.wait_for_log("keeping the last certificates")
        assert extender.call("/filter", QUESTION, tls=pki.context(pki.client))[0] == 200

        second = Pki(tmp_path / "second")
        second.install(tmp_path)

        def accepts(client):
            try:
                return extender.call("/filter", QUESTION, tls=second.context(client))[0] == 200
            except OSError:
                return False

        wait_until(lambda: accepts(second.client))
        assert not accepts(pki.client)
        with pytest.raises(OSError):
            exchange(kept_open, "/filter", QUESTION)
