import asyncio
import logging
import time

import pytest
import yaml

from e2e.adapters.helpers import connect, running, until, user_who_may
from scheduler.adapters.kube.errors import Refused
from scheduler.adapters.kube.lease import SETTLED, Lease, LeaseLost
from scheduler.sandbox.binaries import find_binary
from scheduler.sandbox.processes import ProcessGroup

BRIEF = {"duration": 2, "renew_deadline": 1.5}


def lease(client, identity, duration=60, renew_deadline=40):
    return Lease(
        client,
        namespace="default",
        name="leader",
        identity=identity,
        duration=duration,
        renew_deadline=renew_deadline,
        retry_period=0.05,
    )


def spec(cluster):
    return cluster.get("leases", "leader")["spec"]


@pytest.fixture
async def client(proxy):
    async with connect(proxy.kubeconfig) as client:
        yield client


@pytest.mark.parametrize("settled", [True, False])
async def test_a_standby_takes_over_on_release(cluster, proxy, client, caplog, settled):
    caplog.set_level(logging.INFO, "scheduler")
    first, second = lease(client, "first"), lease(client, "second")
    assert not first.held
    assert await first.acquire() is True
    async with running(second.acquire()) as standby:
        async with running(first.keep()):
            await until(lambda: len(proxy.requests("GET")) > 4)
        assert first.held and not second.held and not standby.done()
        await first.release(settled)
        assert await standby is settled
    assert second.held and not first.held
    assert (spec(cluster)["holderIdentity"], spec(cluster)["leaseTransitions"]) == ("second", 1)
    assert SETTLED not in cluster.get("leases", "leader")["metadata"].get("annotations", {})
    assert caplog.text.count("first holds the Lease default/leader") == 1


async def test_a_leader_that_is_cut_off_stops_before_the_standby_starts(cluster, proxy, client):
    first = lease(client, "first", **BRIEF)
    await first.acquire()
    proxy.hold("PUT", "leases", drop_client=False, times=None)
    keeping = asyncio.create_task(first.keep())
    async with connect(cluster.kubeconfig) as other:
        assert await lease(other, "second").acquire() is False
    assert not first.held
    with pytest.raises(LeaseLost, match=r"not renewed for 1\.5 s: no reply in time"):
        await keeping


async def test_a_paused_process_knows_without_running_its_loop(client):
    first = lease(client, "first", **BRIEF)
    await first.acquire()
    time.sleep(BRIEF["renew_deadline"])
    assert not first.held
    with pytest.raises(LeaseLost, match="paused"):
        await first.keep()


async def test_renewal_survives_faults_and_keeps_other_fields(cluster, proxy, client):
    first = lease(client, "first")
    await first.acquire()
    cluster.patch("leases", "leader", {"metadata": {"labels": {"team": "a"}}})
    proxy.answer("PUT", "leases", 500)
    proxy.lose_reply("PUT", "leases", times=3)
    async with running(first.keep()):
        await until(lambda: [put.status for put in proxy.requests("PUT")[6:]].count(200) >= 2)
    assert first.held
    assert cluster.get("leases", "leader")["metadata"]["labels"] == {"team": "a"}


async def test_a_lease_taken_by_another_is_lost_and_left_alone(cluster, client):
    first = lease(client, "first")
    await first.acquire()
    cluster.patch("leases", "leader", {"spec": {"holderIdentity": "other"}})
    with pytest.raises(LeaseLost, match="other holds it"):
        await first.keep()
    assert not first.held
    await first.release(True)
    assert spec(cluster)["holderIdentity"] == "other"


async def test_a_deleted_lease_is_not_new_to_a_standby(cluster, proxy, client):
    first = lease(client, "first", **BRIEF)
    await first.acquire()
    async with running(lease(client, "second").acquire()) as standby:
        await until(lambda: len(proxy.requests("GET")) > 2)
        cluster.delete("leases", "leader")
        assert await standby is False
    assert not first.held


async def test_a_claim_whose_reply_is_lost_is_recognised(cluster, proxy, client):
    proxy.lose_reply("POST", "leases")
    await lease(client, "first").acquire()
    assert (spec(cluster)["holderIdentity"], spec(cluster)["leaseTransitions"]) == ("first", 0)


@pytest.mark.parametrize("missing", ["get", "create", "update"])
async def test_a_missing_permission_is_raised(cluster, missing):
    verbs = [verb for verb in ("get", "create", "update") if verb != missing]
    kubeconfig = user_who_may(cluster, f"no-{missing}", verbs, "leases", "coordination.k8s.io")
    async with connect(kubeconfig) as client:
        with pytest.raises(Refused, match=rf"grant that user {missing} on leases \(coordination"):
            await lease(client, "first").acquire()


async def test_takes_turns_with_kube_scheduler(cluster, client, tmp_path):
    config = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": str(cluster.kubeconfig)},
        "leaderElection": {
            "resourceNamespace": "default",
            "resourceName": "leader",
            "leaseDuration": "3s",
            "renewDeadline": "2500ms",
            "retryPeriod": "100ms",
        },
    }
    (tmp_path / "config").write_text(yaml.safe_dump(config))
    program = find_binary("kube-scheduler", pinned=True)
    command = [str(program), f"--config={tmp_path / 'config'}", "--secure-port=0"]
    log = tmp_path / "log"

    first = lease(client, "berth-1", duration=3, renew_deadline=2.5)
    await first.acquire()
    with ProcessGroup() as processes:
        rival = processes.start("kube-scheduler", command, log=log)
        async with running(first.keep()):
            await until(lambda: "attempting to acquire leader lease" in log.read_text().lower())
            await asyncio.sleep(3.5)  # Longer than the Lease lasts without renewals.
        assert (spec(cluster)["holderIdentity"], first.held) == ("berth-1", True)

        await first.release(settled=True)
        await until(lambda: spec(cluster)["holderIdentity"])
        async with running(lease(client, "berth-2").acquire()) as standby:
            await asyncio.sleep(3.5)
            assert not standby.done()
            # kube-scheduler kept the mark of berth-1's release, but made no such promise itself.
            assert SETTLED in cluster.get("leases", "leader")["metadata"]["annotations"]
            rival.process.terminate()
            assert await standby is False
    assert (spec(cluster)["holderIdentity"], spec(cluster)["leaseTransitions"]) == ("berth-2", 2)
