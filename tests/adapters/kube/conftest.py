import os

import pytest
import yaml

from scheduler.adapters.kube import credentials


@pytest.fixture(autouse=True)
def bare_machine(monkeypatch, tmp_path):
    """No test may find the credentials or the proxy of the machine that runs it."""
    for name in list(os.environ):
        if name.upper().startswith("KUBE") or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr(credentials, "SERVICE_ACCOUNT", tmp_path / "serviceaccount")


@pytest.fixture
def kubeconfig(tmp_path):
    """Writes a file whose context, cluster and user are all called `name`."""

    def write(path="config", *, name="main", cluster=None, user=None, **top):
        cluster = {"server": "https://127.0.0.1:1"} | (cluster or {})
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name,
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": {"token": name} if user is None else user}],
        } | {key.replace("_", "-"): value for key, value in top.items()}
        path = tmp_path / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(yaml.safe_dump(config))
        return path

    return write
