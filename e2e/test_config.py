"""Berth's reading of a configuration, held against the real kube-scheduler's."""

import json
import random
import subprocess
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml

from e2e.support.api import wait_until
from e2e.support.extender import run_kube_scheduler
from release.helm import HelmError
from scheduler.config.describe import describe
from scheduler.config.load import load_config
from scheduler.config.registry import DEFAULTS
from scheduler.model.errors import BerthError
from scheduler.sandbox.binaries import find_binary
from tests.config_text import HEADER, args, plugins
from tests.support.rendering import rendered

pytestmark = pytest.mark.newest

EXAMPLES = sorted((Path(__file__).parents[1] / "examples" / "config").glob("*.yaml"))
ON_IN_BERTH_ALONE = ("Gangs", "Reservations", "Queues", "Locality")


def strategy(text):
    return args("NodeResourcesFit", f"scoringStrategy: {{{text}}}")


def shape(*points):
    listed = ", ".join(f"{{utilization: {used}, score: {score}}}" for used, score in points)
    return strategy(
        f"type: RequestedToCapacityRatio, requestedToCapacityRatio: {{shape: [{listed}]}}"
    )


def constraints(*texts, defaulting="List"):
    listed = ", ".join(f"{{{text}}}" for text in texts)
    return args(
        "PodTopologySpread", f"defaultingType: {defaulting}, defaultConstraints: [{listed}]"
    )


def added_affinity(expression):
    terms = f"{{nodeSelectorTerms: [{{matchExpressions: [{{{expression}}}]}}]}}"
    return args(
        "NodeAffinity",
        f"addedAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {terms}}}",
    )


def extenders(*texts):
    listed = ", ".join(f"{{urlPrefix: 'https://127.0.0.1:1', {text}}}" for text in texts)
    return f"extenders: [{listed}]\n"


def managing(*names):
    listed = ", ".join(f"{{name: {name}, ignoredByScheduler: true}}" for name in names)
    return f"managedResources: [{listed}]"


WITHOUT_FIT = "plugins: {multiPoint: {disabled: [{name: NodeResourcesFit}]}}"
ZONE = "maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule"

ACCEPTED = [
    "",
    "profiles: []\nextenders: []\nleaderElection: {}\nclientConnection: {}",
    "profiles:\nparallelism:\nleaderElection:\npercentageOfNodesToScore:",
    "profiles: [null]",
    "profiles: [{schedulerName: null, plugins: null, pluginConfig: null}]",
    "profiles: [{schedulerName: a}, {schedulerName: b, percentageOfNodesToScore: 0}]",
    "parallelism: 4.0\npodInitialBackoffSeconds: 10\npercentageOfNodesToScore: 1e2",
    "clientConnection: {qps: 0.5, burst: 0, contentType: application/json}",
    "clientConnection: {qps: -1, kubeconfig: ''}",
    "enableProfiling: no\nenableContentionProfiling: yes\ndelayCacheUntilActive: true",
    "leaderElection: {leaseDuration: 1m30s, renewDeadline: 0s, retryPeriod: '0', resourceLock: ''}",
    "leaderElection: {leaderElect: false, leaseDuration: 1s, resourceLock: endpoints}",
    plugins("preScore: {disabled: [{name: '*'}]}, score: {disabled: [{name: '*'}]}"),
    plugins("score: {disabled: [{name: '*'}], enabled: [{name: ImageLocality, weight: 7}]}"),
    plugins("score: {enabled: [{name: InterPodAffinity}, {name: NodeAffinity, weight: 0}]}"),
    plugins("score: {enabled: [{name: NodeAffinity}], disabled: [{name: NodeAffinity}]}"),
    plugins("multiPoint: {enabled: [{name: TaintToleration}]}"),
    plugins("multiPoint: {enabled: [{name: NodeName}], disabled: [{name: NodeName}]}"),
    plugins("multiPoint: {disabled: [{name: SelectorSpread}, {name: EBSLimits}, {name: Typo}]}"),
    plugins(
        "multiPoint: {disabled: [{name: '*'}], enabled: [{name: DefaultBinder}, "
        "{name: PrioritySort}, {name: NodeResourcesFit, weight: 9}, {name: NodeName}]}, "
        "filter: {enabled: [{name: TaintToleration}, {name: NodeName}]}"
    ),
    plugins("postFilter: {disabled: [{name: '*'}]}"),
    plugins("filter: {disabled: [{name: NodePorts}]}, permit: {disabled: [{name: NodePorts}]}"),
    "profiles: [{pluginConfig: [{name: NodeResourcesFit}, {name: InterPodAffinity, args: null}]}]",
    args("Unheard", "of: 1"),
    args("TaintToleration", ""),
    args("InterPodAffinity", "kind: InterPodAffinityArgs, hardPodAffinityWeight: 0"),
    args("InterPodAffinity", "hardPodAffinityWeight: ~, ignorePreferredTermsOfExistingPods: true"),
    args("DefaultPreemption", "minCandidateNodesPercentage: 0"),
    args("VolumeBinding", "bindTimeoutSeconds: 0, shape: null"),
    args("DynamicResources", "filterTimeout: 0s"),
    args("NodeResourcesFit", "ignoredResources: [a.io/b], ignoredResourceGroups: [a.io]"),
    args("NodeResourcesBalancedAllocation", "resources: []"),
    args("NodeResourcesBalancedAllocation", "resources: [{name: cpu, weight: 0}, {name: a.io/b}]"),
    strategy("type: MostAllocated, resources: []"),
    strategy("type: MostAllocated, resources: [{name: cpu, weight: 0}, {name: a.io/b, weight: 5}]"),
    shape((0, 10), (100, 0)),
    strategy("type: RequestedToCapacityRatio, requestedToCapacityRatio: {shape: [{score: 3}]}"),
    constraints(defaulting="''"),
    constraints(ZONE, ZONE.replace("DoNotSchedule", "ScheduleAnyway")),
    constraints(ZONE + ", minDomains: 2, nodeTaintsPolicy: Honor"),
    constraints(ZONE + ", minDomains: 0, nodeTaintsPolicy: null, matchLabelKeys: []"),
    added_affinity("key: pool, operator: In, values: [a, '']"),
    args("NodeAffinity", "addedAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {}}"),
    extenders(
        "filterVerb: f, prioritizeVerb: p, weight: 3, preemptVerb: e, bindVerb: b, ignorable: true",
        "weight: -1, httpTimeout: 0s, nodeCacheCapable: true, enableHTTPS: true, tlsConfig: {}",
        "httpTimeout: 1m, tlsConfig: {insecure: true, serverName: a, caData: ''}",
    ),
    extenders(managing("a.io/b")) + args("NodeResourcesFit", "ignoredResources: [a.io/own]"),
    f"extenders: [{{{managing('a.io/b')}}}]",
]

REFUSED = [
    "metadata: {name: a}",
    "Parallelism: 2",
    "parallelism: 0",
    "parallelism: '2'",
    "parallelism: 2.5",
    "parallelism: 2147483648",
    "parallelism: 2\nparallelism: 3",
    "percentageOfNodesToScore: 101",
    "podInitialBackoffSeconds: 0",
    "podInitialBackoffSeconds: 11",
    "healthzBindAddress: ''",
    "clientConnection: {burst: -1}",
    "leaderElection: {leaderElect: 'true'}",
    "leaderElection: {leaseDuration: 15}",
    "leaderElection: {leaseDuration: 1d}",
    "leaderElection: {leaseDuration: 10s}",
    "leaderElection: {retryPeriod: -1s}",
    "leaderElection: {resourceLock: endpoints}",
    "profiles: {schedulerName: a}",
    "profiles: [{schedulerName: a}, {schedulerName: a}]",
    "profiles: [{schedulerName: a}, {}]",
    "profiles: [{schedulerName: 1}]",
    "profiles: [{percentageOfNodesToScore: -1}]",
    "profiles: [{pluginConfig: [{name: NodeAffinity}, {name: NodeAffinity}]}]",
    plugins("scoring: {}"),
    plugins("score: {disabled: ['*']}"),
    plugins("score: {enabled: [{name: '*'}]}"),
    plugins("score: {enabled: [{weight: 2}]}"),
    plugins("score: {enabled: [{name: NodePorts}]}"),
    plugins("score: {enabled: [{name: NodeAffinity}, {name: NodeAffinity}]}"),
    plugins("multiPoint: {enabled: [{name: NodeName}, {name: NodeName}]}"),
    plugins("multiPoint: {enabled: [{name: Coscheduling}]}"),
    plugins("multiPoint: {enabled: [{name: EBSLimits}]}"),
    plugins("multiPoint: {disabled: [{name: '*'}]}"),
    plugins("queueSort: {disabled: [{name: PrioritySort}]}"),
    plugins("bind: {disabled: [{name: '*'}]}"),
    args("InterPodAffinity", "hardPodAffinityWeight: 101"),
    args("InterPodAffinity", "hardPodAffinityWeigth: 1"),
    args("InterPodAffinity", "kind: NodeAffinityArgs"),
    args("InterPodAffinity", "apiVersion: kubescheduler.config.k8s.io/v1beta3"),
    args("DefaultPreemption", "minCandidateNodesPercentage: 0, minCandidateNodesAbsolute: 0"),
    args("DefaultPreemption", "minCandidateNodesPercentage: 101"),
    args("VolumeBinding", "bindTimeoutSeconds: -1"),
    args("DynamicResources", "filterTimeout: -1s"),
    args("NodeResourcesFit", "ignoredResources: ['a b']"),
    args("NodeResourcesFit", "ignoredResourceGroups: [a.io/b]"),
    args("NodeResourcesBalancedAllocation", "resources: [{name: cpu, weight: 2}]"),
    args("NodeResourcesBalancedAllocation", "resources: [{name: cpu}, {name: cpu}]"),
    strategy("resources: [{name: cpu}]"),
    strategy("type: mostAllocated"),
    strategy("type: MostAllocated, resources: [{name: cpu, weight: 101}]"),
    strategy("type: MostAllocated, resources: [{name: cpu, weight: -1}]"),
    shape(),
    shape((50, 1), (50, 2)),
    shape((101, 1)),
    shape((0, 11)),
    constraints(ZONE, defaulting="System"),
    constraints(ZONE, ZONE),
    constraints(ZONE + ", labelSelector: {}"),
    constraints(ZONE.replace("1", "0")),
    constraints(ZONE.replace("zone", "'a b'")),
    constraints("maxSkew: 1, topologyKey: zone"),
    added_affinity("key: pool, operator: Is, values: [a]"),
    added_affinity("key: pool, operator: In"),
    added_affinity("key: pool, operator: Gt, values: [1]"),
    extenders("enableHttps: true"),
    extenders("prioritizeVerb: p"),
    extenders("bindVerb: b", "bindVerb: b"),
    extenders("httpTimeout: 30"),
    extenders("tlsConfig: {caData: 'not base64'}"),
    extenders("tlsConfig: {caData: dGV4dA==}"),
    extenders("tlsConfig: {insecure: true, caFile: /dev/null}"),
    extenders(managing("a.io/b"), managing("a.io/b")),
    *(extenders(managing(name)) for name in ("cpu", "kubernetes.io/a", "requests.a.io/b", "a/b/c")),
    extenders(managing("a.io/b")) + f"profiles: [{{{WITHOUT_FIT}}}]",
]

# docs/configuration.md lists these two kinds of difference.
ONLY_BERTH_ACCEPTS = [
    "profiles: [{schedulerName: ''}]",
    "leaderElection: {leaseDuration: ''}",
    strategy(""),
    args("VolumeBinding", "shape: [{utilization: 0, score: 0}]"),
    "profiles: [{schedulerName: a}, "
    "{schedulerName: b, plugins: {queueSort: {enabled: [{name: PrioritySort}]}}}]",
]
ONLY_BERTH_REFUSES = [
    "extenders: [{urlPrefix: '127.0.0.1:1', filterVerb: filter}]",
    extenders("httpTimeout: -1s"),
    "leaderElection: {retryPeriod: 9s}",
    "leaderElection: {resourceName: Not_A_Name}",
    plugins("preScore: {disabled: [{name: '*'}]}"),
    plugins("filter: {disabled: [{name: VolumeBinding}]}"),
    plugins("multiPoint: {enabled: [{name: ImageLocality, weight: -1}]}"),
    plugins("postFilter: {disabled: [{name: DefaultPremption}]}"),
    args("NodeResourceFit", ""),
    args("TaintToleration", "weight: 1"),
    strategy("type: MostAllocated, resources: [{weight: 2}]"),
    added_affinity("key: pool, operator: In, values: [null]"),
]


class Upstream(NamedTuple):
    accepted: bool
    log: str
    lists: list
    """For each profile, the names and weights at each point."""
    written: str


@pytest.fixture(scope="module")
def ask_upstream(tmp_path_factory):
    """kube-scheduler builds its profiles, prints them and exits, without calling any server."""
    directory = tmp_path_factory.mktemp("upstream")
    given, written = directory / "given.yaml", directory / "written.yaml"
    command = [find_binary("kube-scheduler", pinned=True), "--master=http://127.0.0.1:1"]
    command += ["--config", given, "--write-config-to", written, "--secure-port=0"]

    def ask(text):
        given.write_text(text)
        written.write_text("")
        result = subprocess.run(
            [*command, "--logging-format=json", "-v=2"], capture_output=True, text=True, check=False
        )
        lines = [json.loads(line) for line in result.stderr.splitlines() if '"Plugins":' in line]
        lists = [
            {
                point[0].lower() + point[1:]: [
                    (entry["Name"], entry["Weight"]) for entry in entries["Enabled"] or []
                ]
                for point, entries in line["Plugins"].items()
                if point != "MultiPoint"
            }
            for line in lines
        ]
        return Upstream(result.returncode == 0, result.stderr[-1000:], lists, written.read_text())

    return ask


def lists_of(config):
    return [
        {
            point: [
                (name, weight if point == "score" else 0)
                for name, weight in entries.items()
                if name not in ON_IN_BERTH_ALONE
            ]
            for point, entries in profile.upstream_lists.items()
        }
        for profile in config.resolved_profiles
    ]


def berth_accepts(text):
    try:
        load_config(text)
    except BerthError as error:
        print(error)
        return False
    return True


def without_zeros(value):
    """Go leaves some zero values out when it writes, and not others."""
    if isinstance(value, list):
        return [without_zeros(item) for item in value]
    if not isinstance(value, dict):
        return value
    fields = {k: without_zeros(v) for k, v in value.items() if k not in ("apiVersion", "kind")}
    return {name: item for name, item in fields.items() if item}


def assert_same_reading(text, upstream):
    """The same plugins; and upstream's own defaulting of the file changes nothing for Berth."""
    assert upstream.accepted, upstream.log
    config, defaulted = load_config(text), load_config(upstream.written)
    assert lists_of(config) == upstream.lists
    assert describe(config)["profiles"] == describe(defaulted)["profiles"]
    assert describe(config)["extenders"] == describe(defaulted)["extenders"]
    theirs = yaml.safe_load(upstream.written)["profiles"]
    for profile, written in zip(describe(config)["profiles"], theirs, strict=True):
        written_args = {entry["name"]: entry["args"] for entry in written["pluginConfig"]}
        for entry in (e for e in profile["pluginConfig"] if e["name"] not in ON_IN_BERTH_ALONE):
            assert without_zeros(entry["args"]) == without_zeros(written_args[entry["name"]])
    for field in ("parallelism", "initial_backoff", "max_backoff"):
        assert getattr(config.settings, field) == getattr(defaulted.settings, field)
    for field in ("namespace", "duration", "renew_deadline", "retry_period"):
        ours, theirs = config.leader_election, defaulted.leader_election
        assert getattr(ours, field, None) == getattr(theirs, field, None)


@pytest.mark.parametrize("body", ACCEPTED)
def test_both_accept_and_read_alike(ask_upstream, body):
    assert_same_reading(HEADER + body, ask_upstream(HEADER + body))


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_the_examples_mean_the_same_upstream(ask_upstream, path):
    text = path.read_text()
    bare = yaml.safe_load(text).get("data", {}).get("config.yaml", text)
    assert_same_reading(text, ask_upstream(bare))


@pytest.mark.parametrize("body", REFUSED)
def test_both_refuse(ask_upstream, body):
    assert (ask_upstream(HEADER + body).accepted, berth_accepts(HEADER + body)) == (False, False)


@pytest.mark.parametrize("body", ONLY_BERTH_ACCEPTS + ONLY_BERTH_REFUSES)
def test_the_documented_differences(ask_upstream, body):
    ours = body in ONLY_BERTH_ACCEPTS
    assert (ask_upstream(HEADER + body).accepted, berth_accepts(HEADER + body)) == (not ours, ours)


def random_plugins(rng):
    def entries(names, most):
        chosen = rng.sample(names, rng.randint(0, min(most, len(names))))
        return [{"name": name, "weight": rng.choice([None, 0, 1, 7])} for name in chosen]

    sets = {"multiPoint": {"enabled": entries([*DEFAULTS], 8), "disabled": entries([*DEFAULTS], 4)}}
    for point in ("preEnqueue", "preFilter", "filter", "postFilter", "preScore", "score", "bind"):
        names = [name for name, entry in DEFAULTS.items() if point in entry.points]
        if rng.random() < 0.5:
            sets[point] = {"enabled": entries(names, 4), "disabled": entries([*names, "*"], 1)}
    return sets


def test_random_plugin_lists_merge_alike(ask_upstream):
    rng = random.Random(7)
    candidates = (random_plugins(rng) for _ in range(1000))
    usable = (
        sets for sets in candidates if berth_accepts(HEADER + plugins(json.dumps(sets)[1:-1]))
    )
    kept = list(islice(usable, 100))
    assert len(kept) == 100
    profiles = [{"schedulerName": f"s{i}", "plugins": sets} for i, sets in enumerate(kept)]
    text = HEADER + yaml.safe_dump({"profiles": profiles})
    assert_same_reading(text, ask_upstream(text))


def test_a_missing_first_stage_is_refused_exactly_where_upstream_fails_pods(cluster):
    profiles = [
        {"schedulerName": f"{point}-{name}".lower(), "plugins": {point: {"disabled": [entry]}}}
        for name, registration in DEFAULTS.items()
        for point in ("preFilter", "preScore")
        if point in registration.points and (entry := {"name": name})
    ]
    for name in ("a", "b"):  # With one node, nothing would be scored.
        room = {"cpu": "4", "memory": "8Gi", "pods": "110"}
        cluster.create({"kind": "Node", "metadata": {"name": name}, "status": {"capacity": room}})
        cluster.patch("nodes", name, {"spec": {"taints": None}})
    for name in (profile["schedulerName"] for profile in profiles):
        spec = {"schedulerName": name, "containers": [{"name": "main", "image": "pause"}]}
        cluster.create({"kind": "Pod", "metadata": {"name": name}, "spec": spec})
    file = {
        "profiles": profiles,
        "leaderElection": {"leaderElect": False},
        "clientConnection": {"kubeconfig": str(cluster.kubeconfig)},
    }
    with run_kube_scheduler(yaml.safe_load(HEADER) | file):
        wait_until(lambda: all(pod["status"].get("conditions") for pod in cluster.list("pods")))
    bound = {pod["metadata"]["name"] for pod in cluster.list("pods") if "nodeName" in pod["spec"]}
    assert 0 < len(bound) < len(profiles)
    assert bound == {
        profile["schedulerName"]
        for profile in profiles
        if berth_accepts(HEADER + yaml.safe_dump({"profiles": [profile]}))
    }


def test_a_rollback_with_further_names_and_a_preset_is_accepted(ask_upstream):
    values = {"rollback": True, "preset": "borg", "alsoServe": ["volcano"]}
    upstream = ask_upstream(rendered(values).config)
    assert upstream.accepted, upstream.log
    assert len(upstream.lists) == 2


def test_whatever_the_chart_runs_it_can_roll_back(ask_upstream):
    rng = random.Random(11)
    lists = (plugins(json.dumps(random_plugins(rng))[1:-1]) for _ in range(40))
    texts = [HEADER + body for body in (*ACCEPTED, *ONLY_BERTH_ACCEPTS, *lists)]
    texts += [path.read_text() for path in EXAMPLES]
    failures, tried = [], 0
    for text in filter(berth_accepts, texts):
        config = yaml.safe_load(text)
        for profile in filter(None, config.get("profiles") or []):
            profile.setdefault("schedulerName", "berth")
        try:
            rendered({"config": config, "replicas": 1})
        except HelmError:
            continue
        tried += 1
        upstream = ask_upstream(
            rendered({"config": config, "replicas": 1, "rollback": True}).config
        )
        failures += [(text, upstream.log)] * (not upstream.accepted)
    assert failures == []
    assert tried > len(ACCEPTED) / 2
