"""Which file, context and user are chosen, and what a mistake in them looks like."""

import base64
import os

import pytest

from scheduler.adapters.kube import credentials
from scheduler.adapters.kube.credentials import load_credentials
from scheduler.model.errors import BerthError
from scheduler.sandbox.certificates import Authority

SECRET = "s3cret"
ENCODED_SECRET = base64.b64encode(SECRET.encode()).decode()


async def token(path=None, context=None):
    return (await load_credentials(path, context).obtain()).token


def refusal(path=None, context=None):
    with pytest.raises(BerthError) as caught:
        load_credentials(path, context)
    message = str(caught.value)
    assert message.isprintable()
    assert SECRET not in message
    return message


@pytest.fixture
def listed(monkeypatch):
    return lambda *paths: monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, paths)))


@pytest.fixture
def in_a_pod(monkeypatch):
    credentials.SERVICE_ACCOUNT.mkdir()
    Authority(credentials.SERVICE_ACCOUNT / "ca.crt")
    (credentials.SERVICE_ACCOUNT / "token").write_text("pod")
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "::1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "1")


async def test_the_order_of_sources(kubeconfig, listed, in_a_pod, monkeypatch):
    kubeconfig("home/.kube/config", name="home")
    listed(kubeconfig("listed", name="listed"))
    assert await token(kubeconfig("flag", name="flag")) == "flag"
    assert await token() == "listed"
    listed("", "")
    assert await token() == "pod"
    assert load_credentials(None, None).server == "https://[::1]:1"
    assert await token(context="home") == "home"
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST")
    assert await token() == "home"


def test_with_no_source_the_fix_is_named(listed, tmp_path):
    assert "pass --kubeconfig or set KUBECONFIG" in refusal()
    listed(tmp_path / "a", tmp_path / "b")
    assert "no file in KUBECONFIG exists" in refusal()


def test_a_pods_namespace_is_its_own(in_a_pod):
    assert load_credentials(None, None).namespace == "default"
    (credentials.SERVICE_ACCOUNT / "namespace").write_text("shop\n")
    assert load_credentials(None, None).namespace == "shop"


def test_a_pod_without_a_token(in_a_pod):
    (credentials.SERVICE_ACCOUNT / "token").unlink()
    assert "automountServiceAccountToken" in refusal()


def test_a_missing_file_is_not_replaced_by_another_cluster(kubeconfig, tmp_path):
    kubeconfig("home/.kube/config")
    assert "absent does not exist" in refusal(tmp_path / "absent")


async def test_the_first_file_to_set_a_value_wins(kubeconfig, listed, tmp_path):
    (tmp_path / "empty").touch()
    first = kubeconfig("first", user={"token": "first"}, current_context="")
    second = kubeconfig("second", cluster={"server": "https://127.0.0.1:2"})
    third = kubeconfig("third", name="other")
    listed(tmp_path / "absent", "", tmp_path / "empty", first, second, third, first)
    assert (await token(), load_credentials(None, None).server) == ("first", "https://127.0.0.1:1")
    assert await token(context="other") == "other"


async def test_a_path_is_relative_to_the_file_that_holds_it(kubeconfig, listed):
    users = kubeconfig("b/config", user={"tokenFile": "token"})
    (users.parent / "token").write_text("from-b\n")
    listed(kubeconfig("a/config", users=None), users)
    assert await token() == "from-b"


async def test_a_token_file_wins_over_a_token_while_it_can_be_read(kubeconfig, tmp_path):
    path = kubeconfig(user={"token": "inline", "tokenFile": "token"})
    assert await token(path) == "inline"
    (tmp_path / "token").write_text("rotated")
    assert await token(path) == "rotated"


async def test_entries_that_are_not_used_are_not_checked(kubeconfig):
    users = [
        {"name": "old", "user": {"auth-provider": {"name": "gcp"}}},
        {"name": "main", "user": {"token": "main", "username": "", "exec": None}},
    ]
    assert await token(kubeconfig(users=users, preferences={})) == "main"


async def test_a_server_without_tls_gets_no_token(kubeconfig):
    assert await token(kubeconfig(cluster={"server": "http://127.0.0.1:1"})) == ""


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"current_context": None}, "sets no current-context; pass --context (it has main)"),
        ({"current_context": "prod"}, "has no context 'prod' (it has main)"),
        ({"contexts": None}, "defines no context; get a kubeconfig"),
        ({"clusters": []}, "has no cluster 'main' (it has none)"),
        ({"users": [{"name": "main"}] * 2}, "defines the user 'main' twice"),
        ({"users": {"main": {"token": SECRET}}}, "is not a kubeconfig"),
        ({"contexts": [{"name": "main"}]}, "names no cluster"),
        ({"kind": "KubeSchedulerConfiguration"}, "is not a kubeconfig: its kind is"),
        ({"cluster": {"server": ""}}, "server must be a URL"),
        ({"cluster": {"server": "https://127.0.0.1:99999"}}, "server must be a URL"),
        ({"cluster": {"server": f"https://me:{SECRET}@127.0.0.1"}}, "must not hold a user"),
        ({"cluster": {"proxy-url": f"socks5://me:{SECRET}@127.0.0.1"}}, "SOCKS proxy"),
        ({"cluster": {"insecure-skip-tls-verify": "yes"}}, "insecure-skip-tls-verify"),
        ({"cluster": {"certificate-authority": "absent"}}, "absent does not exist"),
        ({"user": {"token": "REDACTED"}}, "kubectl config view --raw"),
        ({"cluster": {"certificate-authority-data": "DATA+OMITTED"}}, "view --raw"),
        ({"cluster": {"certificate-authority-data": ENCODED_SECRET}}, "is not PEM text"),
        (
            {"cluster": {"certificate-authority": "a", "certificate-authority-data": "YQ=="}},
            "has both certificate-authority and certificate-authority-data",
        ),
        (
            {"cluster": {"certificate-authority-data": "YQ==", "insecure-skip-tls-verify": True}},
            "both a certificate authority and insecure-skip-tls-verify",
        ),
        ({"user": {"token-file": "a"}}, "did you mean tokenFile?"),
        ({"user": {f"token:{SECRET}": "x"}}, "put a space after its colon"),
        ({"user": {f"token:{SECRET}": None}}, "put a space after its colon"),
        ({"user": {"token": f"{SECRET}\nmore"}}, "the token has a line break"),
        ({"user": {"tokenFile": f"eyJ{SECRET}"}}, "must be a path"),
        ({"user": {"username": "me", "password": SECRET}}, "use a token or a certificate"),
        ({"user": {"auth-provider": {"name": "oidc"}}}, "use an exec plugin"),
        ({"user": {"client-key-data": ENCODED_SECRET}}, "needs both a client-certificate and"),
        ({"user": {"client-key-data": f"-----{SECRET}"}}, "must be PEM text in base64"),
        ({"user": {"as-groups": ["a"]}}, "need `as` too"),
        ({"user": {"exec": {"command": "x"}}}, "apiVersion"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_names_its_file_and_no_secret(kubeconfig, changes, message):
    path = kubeconfig(**changes)
    assert message in refusal(path)
    assert str(path) in refusal(path)


def test_a_key_of_another_certificate(kubeconfig, tmp_path):
    authority = Authority(tmp_path / "ca.crt")
    authority.issue("a", "a")
    authority.issue("b", "b")
    path = kubeconfig(user={"client-certificate": "a.crt", "client-key": "b.key"})
    assert "the client certificate and key do not match" in refusal(path)


@pytest.mark.parametrize(
    ("server", "no_proxy", "direct"),
    [
        ("api.example.test", "", False),
        ("127.0.0.1", "", True),
        ("api.example.test", "other.test, example.test", True),
        ("api.example.test", "ample.test", False),
        ("example.test", ".example.test", False),
        ("api.example.test:6443", "api.example.test:443", False),
        ("192.0.2.7", "192.0.2.0/24", True),
        ("[2001:db8::1]", "2001:db8::/32", True),
        ("192.0.2.7", "*", True),
    ],
)
def test_the_proxy_of_the_environment(kubeconfig, monkeypatch, server, no_proxy, direct):
    monkeypatch.setenv("https_proxy", "127.0.0.1:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    proxy = load_credentials(kubeconfig(cluster={"server": f"https://{server}"}), None).proxy
    assert str(proxy or "") == ("" if direct else "http://127.0.0.1:3128")
