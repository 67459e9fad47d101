import json

import pytest

from scheduler.adapters.secrets import hide, redact
from scheduler.live.federation.faults import FaultError
from scheduler.live.federation.fleet import MAX_MEMBERS
from scheduler.live.federation.kubeconfigs import Kubeconfigs

SERVER = "https://127.0.0.1:1"
TOKEN = "a-token-that-must-stay-secret"
COMMAND = {"command": "true", "apiVersion": "client.authentication.k8s.io/v1"}


def kubeconfig(user=None, cluster=None, **fields):
    return json.dumps(
        {
            "clusters": [{"name": "c", "cluster": {"server": SERVER, **(cluster or {})}}],
            "users": [{"name": "u", "user": user or {"token": TOKEN}}],
            "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
            **fields,
        }
    ).encode()


def opened(content, *, trusted=False):
    return Kubeconfigs(None, "berth", are_trusted=trusted).open("east", content)


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (kubeconfig({"exec": COMMAND}), "exec, which runs a command"),
        (kubeconfig({"token": TOKEN, "exec": COMMAND}), "exec"),
        (kubeconfig({"auth-provider": {"name": "gcp"}}), "auth-provider"),
        (kubeconfig({"tokenFile": "absent"}), "tokenFile, which names a local file"),
        (kubeconfig({"client-certificate": "absent"}), "client-certificate"),
        (kubeconfig({"client-key": "absent"}), "client-key"),
        (kubeconfig(cluster={"certificate-authority": "absent"}), "certificate-authority"),
        (kubeconfig(users=[{"name": "u"}, {"name": "idle", "user": {"exec": COMMAND}}]), "'idle'"),
    ],
)
def test_what_reaches_into_this_machine_is_refused_before_it_is_read(content, named):
    with pytest.raises(FaultError, match=f"{named}.*--trust-kubeconfigs") as caught:
        opened(content)
    assert caught.value.reason == "KubeconfigRefused"


async def test_a_trusted_kubeconfig_may_name_a_file(tmp_path):
    (tmp_path / "token").write_text(TOKEN)
    credentials = opened(kubeconfig({"tokenFile": str(tmp_path / "token")}), trusted=True)
    assert (await credentials.obtain()).token == TOKEN


def test_an_only_context_needs_no_naming_and_empty_fields_do_no_harm():
    assert opened(kubeconfig({"token": TOKEN, "exec": None, "tokenFile": ""})).server == SERVER


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "defines no context"),
        (b"\xff\xfe", "not UTF-8"),
        (TOKEN.encode(), "not a kubeconfig"),
        (f"users: [{{token: {TOKEN}".encode(), "not valid YAML"),
        (kubeconfig({"TokenFile": TOKEN}), "unknown field"),
        (kubeconfig({"client-key-data": TOKEN}), "PEM text in base64"),
        (kubeconfig(cluster={"server": f"https://me:{TOKEN}@host"}), "must not hold a user"),
        (kubeconfig(contexts=[{"name": "a"}, {"name": "b"}]), r"no current-context \(it has a, b"),
    ],
)
def test_a_mistake_is_named_without_the_credential(content, cause):
    with pytest.raises(FaultError, match=cause) as caught:
        opened(content)
    assert caught.value.reason == "InvalidKubeconfig"
    assert TOKEN not in str(caught.value)


def test_the_tokens_of_a_whole_fleet_are_kept_out_of_messages():
    tokens = [f"{number:03}-member-token-of-a-test" for number in range(MAX_MEMBERS)]
    for token in tokens:
        hide(token)
    assert redact(f"it said {tokens[0]}") == "it said [redacted]"
