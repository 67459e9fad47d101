"""`berth run --shadow` beside the real kube-scheduler."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial
from urllib.request import urlopen

import pytest

from e2e.differential.rounds import PodHistory, without_unchecked_ports
from e2e.differential.store import ApiStore
from e2e.support.api import Api, wait_until
from e2e.support.berth import running
from e2e.support.containers import BERTH
from e2e.support.extender import run_kube_scheduler
from e2e.support.pods import condition, wait_for_node, wait_for_refusal
from e2e.support.proxy import FaultProxy
from scheduler.model.snapshot import DECIDING, dig
from tests.builders import ZONE, configuration, node, pod, priority_class
from tests.generate import configs
from tests.generate.dice import Dice
from tests.generate.history import Claims


@contextmanager
def stock(cluster, config=None, qps=-1):
    fixed = {
        "percentageOfNodesToScore": 100,
        "leaderElection": {"leaderElect": False},
        "clientConnection": {"kubeconfig": str(cluster.kubeconfig), "qps": qps},
    }
    with run_kube_scheduler((config or configuration()) | fixed):
        cluster.create(pod("probe", schedulerName=first_name(config), nodeSelector={"no": "node"}))
        wait_for_refusal(cluster, "probe")
        cluster.delete("pods", "probe")
        yield


def first_name(config):
    return (config or configuration())["profiles"][0]["schedulerName"]


@contextmanager
def shadowing(target, *flags):
    command = [*BERTH, "run", "--shadow", f"--kubeconfig={target.kubeconfig}", "--log-format=json"]
    with running([*command, "--listen=127.0.0.1:0", *flags], "Shadowing by") as berth:
        yield berth


def logged(berth, field):
    entries = map(json.loads, berth.log.splitlines())
    return [entry[field] for entry in entries if field in entry]


def counted(berth):
    """The counters that are above zero, from /metrics."""
    address = re.search(r"Listening on (http://[\d.:]+)", berth.log)[1]
    with urlopen(f"{address}/metrics") as reply:
        series = r'berth_shadow_decisions_total\{decision="(\w+)",verdict="(\w+)"\} (\d+)'
        found = re.findall(series, reply.read().decode())
    return {f"{decision} {verdict}": int(count) for decision, verdict, count in found if int(count)}


def wait_for_verdicts(berth, count):
    wait_until(lambda: sum(counted(berth).values()) >= count, f"{count} verdicts")
    return counted(berth)


def submit(cluster, new):
    """Plays the kubelet of any victims. Returns how many decisions the pod took."""
    where = new["metadata"]["name"], new["metadata"]["namespace"]
    cluster.create(new)
    decided = wait_until(
        lambda: condition(now := cluster.get("pods", *where), "PodScheduled") and now
    )
    if decided["spec"].get("nodeName"):
        return 1
    if nominated := decided["status"].get("nominatedNodeName"):

        def is_bound():
            for each in cluster.list("pods", fieldSelector=f"spec.nodeName={nominated}"):
                if (meta := each["metadata"]).get("deletionTimestamp"):
                    cluster.delete("pods", meta["name"], meta["namespace"])
            return cluster.get("pods", *where)["spec"].get("nodeName")

        with suppress(AssertionError):  # kube-scheduler may leave it for its sweep, in 5 minutes
            wait_until(is_bound, timeout=5)
            return 2
    cluster.delete("pods", *where)
    return int(condition(decided, "PodScheduled")["reason"] == "Unschedulable")


def has_negative_namespace_selector(value):
    if isinstance(value, list):
        return any(map(has_negative_namespace_selector, value))
    if not isinstance(value, dict):
        return False
    selector = json.dumps(value.get("namespaceSelector"))
    is_negative = "NotIn" in selector or "DoesNotExist" in selector
    return is_negative or has_negative_namespace_selector(list(value.values()))


def is_a_known_difference(new, store):
    """Where kube-scheduler departs from its own rules; see docs/differences.md."""
    names = (dig(v, "persistentVolumeClaim", "claimName") for v in new["spec"].get("volumes", ()))
    keys = (f"{new['metadata']['namespace']}/{name}" for name in names)
    claims = [store.cluster.get("PersistentVolumeClaim", key) for key in keys]
    return "ReadWriteOncePod" in json.dumps(claims) or has_negative_namespace_selector(new)


def shadow_random_pods(cluster, directory, seed, count):
    dice, store = Dice(seed), ApiStore(cluster)
    store.install_admission_objects()
    config = configs.config(dice) | {"podMaxBackoffSeconds": 1}
    history = PodHistory(dice, store, for_upstream=True, claims=Claims.SETTLED)
    history.begin()
    (directory / "config.json").write_text(json.dumps(config))
    with stock(cluster, config):
        store.refresh_image_counts()
        with shadowing(cluster, f"--config={directory / 'config.json'}") as berth:
            pods = (without_unchecked_ports(history.next_pod(), config) for _ in range(count))
            made = sum(submit(cluster, p) for p in pods if not is_a_known_difference(p, store))
            verdicts = wait_for_verdicts(berth, made)
    return berth, verdicts


@pytest.mark.newest
def test_stock_kube_scheduler_is_agreed_with_on_random_pods(cluster, tmp_path):
    berth, verdicts = shadow_random_pods(cluster, tmp_path, "shadow/0", 80)
    assert logged(berth, "disagreement") == []
    (totals,) = logged(berth, "totals")[-1:]
    assert totals["disagreed"] == 0
    assert totals["inconclusive"] <= totals["agreed"] // 20
    assert verdicts.keys() >= {"bind agreed", "refusal agreed", "preemption agreed"}


def reader(cluster):
    """The token of an account that may only list and watch."""
    rbac = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": "reader"}}
    rules = [
        {"apiGroups": [kind.group], "resources": [kind.plural], "verbs": ["list", "watch"]}
        for kind in DECIDING.values()
    ]
    account = {"kind": "ServiceAccount", "name": "reader", "namespace": "default"}
    role = {"kind": "ClusterRole", "name": "reader"}
    cluster.create({"kind": "ServiceAccount", "metadata": {"name": "reader"}})
    cluster.create(rbac | {"kind": "ClusterRole", "rules": rules})
    cluster.create(rbac | {"kind": "ClusterRoleBinding", "roleRef": role, "subjects": [account]})
    wait_until(lambda: cluster.allows("system:serviceaccount:default:reader", "list", "pods"))
    path = cluster.path("serviceaccounts", "reader", "default", "token")
    return cluster.request("POST", path, {"spec": {}})["status"]["token"]


@pytest.mark.newest
def test_other_rules_are_reported_by_a_reader_that_sends_only_gets(cluster, tmp_path):
    off = ["TaintToleration", "DefaultPreemption"]
    lists = {"multiPoint": {"disabled": [{"name": name} for name in off]}}
    config = configuration(profiles=[{"schedulerName": "berth", "plugins": lists}])
    (tmp_path / "config.json").write_text(json.dumps(config))
    tainted = node("tainted", cpu="8", taints=[{"key": "gpu", "effect": "NoSchedule"}])
    for each in (node("empty"), node("used"), tainted, pod("old", nodeName="used")):
        cluster.create(each)
    cluster.create(priority_class("high", 10))
    only = {name: {"kubernetes.io/hostname": name} for name in ("used", "tainted")}
    flags = f"--config={tmp_path / 'config.json'}", "--preset=binpack"
    with (
        stock(cluster),
        FaultProxy(cluster.plane, reader(cluster)) as proxy,
        shadowing(proxy, *flags) as berth,
    ):
        submit(cluster, pod("spread"))
        submit(cluster, pod("refused", nodeSelector=only["tainted"]))
        submit(cluster, pod("urgent", "4", nodeSelector=only["used"], priorityClassName="high"))
        verdicts = wait_for_verdicts(berth, 4)
    assert verdicts == dict.fromkeys(
        ("bind disagreed", "refusal disagreed", "preemption disagreed", "bind agreed"), 1
    )
    bind, refusal, preemption = logged(berth, "disagreement")
    assert bind == {
        "decision": "bind",
        "pod": "default/spread",
        "schedulerName": "berth",
        "node": "empty",
        "berthNode": "used",
        "plugins": ["NodeResourcesFit"],
        "points": {"NodeResourcesFit": 13},
    }
    assert (refusal["node"], refusal["berthNode"]) == (None, "tainted")
    assert (preemption["node"], preemption["berthNode"]) == ("used", None)
    assert "preempts default/old on used for default/urgent; Berth would evict nothing" in berth.log
    assert logged(berth, "totals")[-1] == {"agreed": 1, "disagreed": 3, "inconclusive": 0}
    assert {each.method for each in proxy.requests()} == {"GET"}
    assert not proxy.requests("GET", "leases")


def shadow_burst(cluster, nodes, pods, *flags, qps=-1):
    for n in range(nodes):
        cluster.create(node(f"node-{n}", cpu=str(16 + 8 * (n % 3)), labels={ZONE: f"z{n % 3}"}))
    service = {"selector": {"app": "0"}, "clusterIP": "None"}
    cluster.create({"kind": "Service", "metadata": {"name": "web"}, "spec": service})
    burst = [
        pod(f"p{n}", f"{100 + 150 * (n % 4)}m", labels={"app": str(n % 2)}) for n in range(pods)
    ]
    with stock(cluster, qps=qps), shadowing(cluster, *flags) as berth:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(partial(create_apart, cluster.plane), (burst[n::8] for n in range(8))))
        wait_for_node(cluster, f"p{pods - 1}")
        return wait_for_verdicts(berth, pods)


def create_apart(plane, pods):
    with closing(Api(plane)) as api:
        for each in pods:
            api.create(each)


@pytest.mark.newest
def test_a_burst_brings_no_flood_of_false_disagreements(cluster):
    verdicts = shadow_burst(cluster, 20, 200)
    assert verdicts.get("bind disagreed", 0) <= 2 < verdicts["bind agreed"]
