"""Each fault breaks something, waits, and mends it."""

import signal
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from random import Random

from e2e.chaos.history import History
from e2e.chaos.replicas import LEASE_SECONDS, Replicas
from scheduler.sandbox.control_plane import ControlPlane

_WRITES = "POST|PUT|PATCH|DELETE"
# Claims have the names of their pods.
_ANY_POD = r"/(pods|resourceclaims)/p\d+|/persistentvolumes/"
_HALF_THE_PODS = r"/(pods|resourceclaims)/p\d*[13579]\b|/persistentvolumes/n[13579]"
_HALF_THE_ALLOCATIONS = r"/resourceclaims/p\d*[13579]/status"


@dataclass
class Stage:
    plane: ControlPlane
    replicas: Replicas
    history: History
    dice: Random
    noise: list = field(default_factory=list)

    @property
    def proxies(self):
        return [replica.proxy for replica in self.replicas.all]

    def wait(self, least, most):
        time.sleep(self.dice.uniform(least, most))


def add_noise(stage):
    """A few of the next writes fail, before or after they have landed."""
    noise, few = stage.noise, lambda: stage.dice.randint(0, 2)
    while noise:  # a standby writes nothing, so its failures would add up to a long outage
        noise.pop().clear()
    for proxy in stage.proxies:
        for status in stage.dice.sample([429, 500], 2):
            noise.append(proxy.lose_reply(_WRITES, _ANY_POD, status=status, times=few()))
            noise.append(proxy.answer(_WRITES, _ANY_POD, status, retry_after=0, times=few()))
        noise.append(proxy.lose_reply(_WRITES, _ANY_POD, times=few()))


@contextmanager
def _delaying(stage, pods, *, half_open=False):
    """The writes land when the block ends, the leader's first, long after they were given up."""
    leader = stage.replicas.leader()
    proxies = sorted(stage.proxies, key=lambda proxy: proxy is not leader.proxy)
    held = [proxy.hold(_WRITES, pods, drop_client=not half_open, times=None) for proxy in proxies]
    yield leader
    for fault in held:
        fault.deliver()
    for proxy, fault in zip(proxies, held, strict=True):
        fault.clear()
        fault.deliver()
        if half_open:
            proxy.cut_connections()


@contextmanager
def _paused(process):
    process.send_signal(signal.SIGSTOP)
    yield
    process.send_signal(signal.SIGCONT)


def kill_leader(stage):
    stage.replicas.leader().process.kill()


def stop_leader(stage):
    stage.replicas.leader().process.terminate()


def pause_leader(stage):
    with _paused(stage.replicas.leader().process):
        stage.wait(1, LEASE_SECONDS + 2)


def delay_writes(stage):
    with _delaying(stage, _HALF_THE_PODS):
        stage.wait(2, 3)


def delay_allocations(stage):
    with _delaying(stage, _HALF_THE_ALLOCATIONS):
        stage.wait(2, 3)


def half_open_writes(stage):
    with _delaying(stage, _ANY_POD, half_open=True):
        stage.wait(1, 2)


def kill_leader_with_writes_delayed(stage):
    with _delaying(stage, _HALF_THE_PODS) as leader:
        stage.wait(0.5, 1)
        leader.process.kill()
        stage.wait(LEASE_SECONDS + 1.5, LEASE_SECONDS + 2.5)


def kill_leader_with_allocations_under_way(stage):
    with _delaying(stage, _HALF_THE_ALLOCATIONS, half_open=True) as leader:
        stage.wait(0.5, 1)
        leader.process.kill()
        stage.wait(LEASE_SECONDS + 1.5, LEASE_SECONDS + 2.5)


def land_then_fail_every_retry(stage):
    """The first answer says 429 though the write landed, while the watch shows nothing."""
    proxy = stage.replicas.leader().proxy
    proxy.stall_watches("/pods")
    proxy.lose_reply("POST", "/binding$", status=429, times=3)
    refusals = proxy.answer(_WRITES, _ANY_POD, stage.dice.choice([403, 500]), times=None)
    stage.wait(1.5, 2.5)
    refusals.clear()
    proxy.cut_watches("/pods")


def fail_everything(stage):
    status = stage.dice.choice([429, 500])
    faults = [proxy.answer(".*", "", status, times=None) for proxy in stage.proxies]
    for proxy in stage.proxies:
        proxy.cut_watches()
    stage.wait(0.5, LEASE_SECONDS)
    for fault in faults:
        fault.clear()


def drop_connections(stage):
    for _ in range(3):
        stage.dice.choice(stage.proxies).cut_connections()
        stage.wait(0.1, 0.5)


def hand_over_to_a_stale_standby(stage):
    leader = stage.replicas.leader()
    [standby] = (each for each in stage.replicas.all if each is not leader)
    standby.proxy.stall_watches("/pods")
    stage.wait(0.5, 1)
    leader.process.terminate()
    stage.wait(2, 3)
    standby.proxy.cut_watches()


def kill_api_server(stage):
    stage.replicas.leader()
    stage.plane.stop_api_server()
    stage.history.compact()
    stage.plane.start_api_server()


def pause_api_server(stage):
    with _paused(stage.plane.api_server.process):
        stage.wait(1, LEASE_SECONDS + 1)


def kill_etcd(stage):
    stage.plane.stop_etcd()
    stage.wait(0, 1)
    stage.plane.start_etcd()


def pause_etcd(stage):
    with _paused(stage.plane.etcd.process):
        stage.wait(1, LEASE_SECONDS + 1)


def compact_etcd(stage):
    stage.history.compact()
    for proxy in stage.proxies:
        proxy.cut_watches()


FAULTS = [
    kill_leader,
    stop_leader,
    pause_leader,
    delay_writes,
    delay_allocations,
    half_open_writes,
    kill_leader_with_writes_delayed,
    kill_leader_with_allocations_under_way,
    land_then_fail_every_retry,
    fail_everything,
    drop_connections,
    hand_over_to_a_stale_standby,
    kill_api_server,
    pause_api_server,
    kill_etcd,
    pause_etcd,
    compact_etcd,
]
