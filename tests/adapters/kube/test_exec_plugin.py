import asyncio
import json
import time
from contextlib import suppress

import psutil
import pytest

from scheduler.adapters.kube import exec_plugin
from scheduler.adapters.kube.credentials import load_credentials
from scheduler.adapters.kube.errors import Unreachable
from scheduler.adapters.kube.renewal import Renewal
from scheduler.model.errors import BerthError

VERSION = "client.authentication.k8s.io/v1"


def prints(version=VERSION, **status):
    return f"echo '{json.dumps({'apiVersion': version, 'status': status})}'"


@pytest.fixture
def plugin(kubeconfig, tmp_path):
    """Credentials whose plugin is this shell script, which runs in `tmp_path`."""

    def load(script, **settings):
        (tmp_path / "plugin").write_text(f'#!/bin/sh\ncd "{tmp_path}"\n{script}\n')
        (tmp_path / "plugin").chmod(0o700)
        user = {"exec": {"apiVersion": VERSION, "command": "./plugin", **settings}}
        return load_credentials(kubeconfig(user=user), None)

    return load


async def test_a_plugin_gets_its_args_variables_and_cluster(plugin, tmp_path):
    script = f'echo "$1 $REGION" > given; echo "$KUBERNETES_EXEC_INFO" > info; {prints(token="t")}'
    env = [{"name": "REGION", "value": "west"}]
    proof = await plugin(script, args=["a b"], env=env, provideClusterInfo=True).obtain()
    assert proof.token == "t"
    assert (tmp_path / "given").read_text() == "a b west\n"
    assert json.loads((tmp_path / "info").read_text())["spec"] == {
        "interactive": False,
        "cluster": {"server": "https://127.0.0.1:1"},
    }


@pytest.mark.parametrize(
    ("script", "settings", "message"),
    [
        ("echo 'log in\nfirst' >&2; exit 3", {}, "exited with code 3: log in first; run it"),
        ("echo s3cret; exit 1", {}, "exited with code 1: it gave no reason"),
        ("echo s3cret", {}, "did not print an ExecCredential"),
        ("", {}, "did not print an ExecCredential"),
        ("yes s3cret", {}, "printed more than 1,048,576 bytes"),
        (prints(), {}, "neither a token nor a certificate"),
        (prints(clientKeyData="s3cret"), {}, "only one of a certificate and its key"),
        (prints(token="s3cret", expirationTimestamp="soon"), {}, "expirationTimestamp"),
        (prints(VERSION + "beta1", token="s3cret"), {}, "v1beta1; set its apiVersion"),
        ("", {"command": "./absent"}, "was not found: install it"),
        ("", {"command": "./absent", "installHint": "Ask\nIT"}, "was not found: Ask IT"),
        ("", {"command": "./config"}, "cannot start: Permission denied"),
        ("", {"args": ["\0"]}, "illegal character"),
        ("", {"apiVersion": VERSION + "alpha1"}, f"use {VERSION}"),
        ("", {"interactiveMode": "Always"}, "no terminal"),
    ],
)
async def test_a_failure_is_one_line_without_the_output(plugin, script, settings, message):
    with pytest.raises(BerthError, match=message) as caught:
        await plugin(script, **settings).obtain()
    assert "the exec plugin './" in str(caught.value)
    assert str(caught.value).isprintable()
    assert "s3cret" not in str(caught.value)


async def test_a_plugin_that_hangs_is_given_up(plugin, monkeypatch):
    monkeypatch.setattr(exec_plugin, "TIMEOUT_SECONDS", 0.05)
    with pytest.raises(BerthError, match=r"did not finish in 0\.05 s"):
        await plugin("sleep 600").obtain()


WITH_CHILD = "sleep 600 & echo $! > new; mv new pid"


async def until_the_child_is_dead(tmp_path):
    with suppress(psutil.NoSuchProcess):
        child = psutil.Process(int((tmp_path / "pid").read_text()))
        try:
            async with asyncio.timeout(20):
                while child.status() != psutil.STATUS_ZOMBIE:
                    await asyncio.sleep(0.01)
        finally:
            child.kill()


async def test_a_plugin_is_stopped_with_its_children(plugin, tmp_path):
    task = asyncio.create_task(plugin(f"{WITH_CHILD}; wait").obtain())
    async with asyncio.timeout(60):
        while not (tmp_path / "pid").exists():
            await asyncio.sleep(0.01)
    task.cancel()
    await until_the_child_is_dead(tmp_path)
    await asyncio.wait([task])
    assert task.cancelled()


async def test_a_plugin_is_stopped_with_its_children_while_it_starts(plugin, tmp_path):
    earlier = set(psutil.Process().children())
    task = asyncio.create_task(plugin(f"{WITH_CHILD}; wait").obtain())
    while set(psutil.Process().children()) <= earlier and not task.done():
        await asyncio.sleep(0)
    # The loop stands still, so it has yet to connect the pipes.
    deadline = time.monotonic() + 60
    while not (tmp_path / "pid").exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    task.cancel()
    await until_the_child_is_dead(tmp_path)
    await asyncio.wait([task])
    assert task.cancelled()


async def test_a_child_that_outlives_the_plugin_and_keeps_it_waiting_is_stopped(plugin, tmp_path):
    script = "(while kill -0 $$; do sleep 0.01; done; touch alone; exec sleep 600) & echo $! > pid"
    task = asyncio.create_task(plugin(script).obtain())
    async with asyncio.timeout(60):
        while not (tmp_path / "alone").exists():
            await asyncio.sleep(0.01)
    await asyncio.sleep(0.05)  # for the loop to hear of the exit
    task.cancel()
    await until_the_child_is_dead(tmp_path)
    await asyncio.wait([task])
    assert task.cancelled()


async def test_a_failing_plugin_is_not_run_for_every_request(plugin, tmp_path, monkeypatch):
    monkeypatch.setattr("scheduler.adapters.kube.renewal.MIN_INTERVAL_SECONDS", 600)
    renewal = Renewal(plugin("echo run >> runs; exit 1"))
    for _ in range(3):
        with pytest.raises(Unreachable, match="exited with code 1"):
            await renewal.current()
    assert (tmp_path / "runs").read_text() == "run\n"
