import json
import textwrap
from pathlib import Path

import pytest

from scheduler.config.election import LeaderElection
from scheduler.config.load import load_config
from scheduler.model.errors import BerthError
from tests.config_text import HEADER, args, plugins

EXAMPLES = Path(__file__).parents[2] / "examples" / "config"
NAMED = HEADER + "profiles: [{schedulerName: mine}]\n"
CONFIG_MAP = "kind: ConfigMap\ndata:\n  notes: '{'\n  any.yaml: |\n" + textwrap.indent(
    NAMED, "    "
)


def load(body):
    return load_config(HEADER + body, "f")


def names(instances):
    return [type(plugin).__name__ for plugin in instances]


def weights(profile):
    return {type(plugin).__name__: weight for plugin, weight in profile.scores}


def test_with_no_file_berth_serves_berth_with_the_default_plugins():
    config = load_config(None)
    (profile,) = config.settings.profiles
    assert profile.name == "berth"
    assert names(profile.gates) == ["SchedulingGates"]
    assert names(profile.filters)[:3] == ["NodeUnschedulable", "NodeName", "TaintToleration"]
    assert len(profile.filters) == 15
    assert names(profile.post_filters) == ["DynamicResources", "DefaultPreemption"]
    assert weights(profile) == {
        "TaintToleration": 3,
        "NodeAffinity": 2,
        "NodeResourcesFit": 1,
        "PodTopologySpread": 2,
        "InterPodAffinity": 2,
        "NodeResourcesBalancedAllocation": 1,
        "ImageLocality": 1,
        "Gangs": 100,
        "Locality": 100,
    }
    assert (config.kubeconfig, config.qps, config.burst, config.notices) == (None, None, None, ())
    assert config.leader_election == LeaderElection("kube-system", "berth", 15, 10, 2)


def test_a_plugin_is_one_instance_at_all_its_points():
    (profile,) = load_config(None).settings.profiles
    assert profile.scores[0][0] is profile.filters[2]


def test_the_default_order_is_by_priority():
    assert names([load_config(None).settings.queue_order]) == ["PrioritySort"]


def test_a_file_that_names_no_scheduler_replaces_the_default_one():
    config = load("")
    assert config.settings.profiles[0].name == "default-scheduler"
    assert config.leader_election.name == "kube-scheduler"


def test_general_settings():
    config = load(
        "parallelism: 2\npodInitialBackoffSeconds: 3\npodMaxBackoffSeconds: 30\n"
        "clientConnection: {kubeconfig: k}\npercentageOfNodesToScore: 40\n"
        "leaderElection: {resourceName: a.b, resourceNamespace: c, leaseDuration: 1m30s, "
        "renewDeadline: 0s, retryPeriod: 500ms}\n"
        "profiles: [{schedulerName: a}, {schedulerName: b, percentageOfNodesToScore: 0}]"
    )
    settings = config.settings
    assert (settings.parallelism, settings.initial_backoff, settings.max_backoff) == (2, 3, 30)
    assert [profile.percentage_of_nodes_to_score for profile in settings.profiles] == [40, 0]
    assert config.kubeconfig == "k"
    assert config.leader_election == LeaderElection("c", "a.b", 90, 10, 0.5)
    assert load("leaderElection: {leaderElect: false}").leader_election is None


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("qps: 0.5", (0.5, 100)),
        ("qps: 200, burst: 7", (200, 7)),
        ("qps: 0, burst: 0", (None, None)),
        ("qps: -1", (None, None)),
        ("burst: 7", (None, None)),
    ],
)
def test_throttling(given, expected):
    config = load(f"clientConnection: {{{given}}}")
    assert (config.qps, config.burst) == expected


def test_zero_and_empty_in_args():
    def plugin(name, text):
        return load(args(name, text)).resolved_profiles[0].plugins[name]

    assert plugin("InterPodAffinity", "hardPodAffinityWeight: 0").hard_pod_affinity_weight == 0
    assert plugin("InterPodAffinity", "hardPodAffinityWeight: ~").hard_pod_affinity_weight == 1
    balanced = plugin("NodeResourcesBalancedAllocation", "resources: [{name: cpu, weight: 0}]")
    assert [resource.weight for resource in balanced.resources] == [1]
    assert plugin("NodeResourcesFit", "scoringStrategy: {}") == plugin("NodeResourcesFit", "")
    nowhere = "addedAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {}}"
    assert plugin("NodeAffinity", nowhere).added_affinity.required.node_selector_terms == ()


@pytest.mark.parametrize(
    ("schedulers", "lease"),
    [
        (["batch", "default-scheduler"], "kube-scheduler"),
        (["batch", "berth"], "berth"),
        (["GPU_pool", "batch"], "berth-gpu-pool"),
        (["kube-scheduler"], "berth-kube-scheduler"),
        (["cafe\u0301s"], "berth-caf-s"),
    ],
)
def test_the_default_lease(schedulers, lease):
    profiles = json.dumps([{"schedulerName": name} for name in schedulers])
    assert load(f"profiles: {profiles}").leader_election.name == lease


@pytest.mark.parametrize(
    "text",
    [
        NAMED,
        "kind: Namespace\n---\n" + NAMED + "---\n---\nplain text",
        CONFIG_MAP,
        "kind: List\nitems:\n-\n" + textwrap.indent(CONFIG_MAP, "  "),
        json.dumps({"kind": "ConfigMap", "data": {"config": NAMED}}, indent="\t"),
    ],
)
def test_the_configuration_is_found(text):
    assert load_config(text).settings.profiles[0].name == "mine"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "f holds no KubeSchedulerConfiguration: one starts with 'apiVersion"),
        ("kind: Deployment", "it has only 'Deployment'"),
        ("kind: Config", "it is a kubeconfig"),
        ("kind: Policy", "Policy was removed"),
        (NAMED + "---\n" + CONFIG_MAP, "holds 2 documents"),
        (NAMED.replace("/v1", "/v1beta3"), "v1beta3' has been removed from Kubernetes; change it"),
        (NAMED.replace("Configuration", "Config"), "kind: must be KubeSchedulerConfiguration"),
        ("kind: KubeSchedulerConfiguration", "apiVersion: must be kubescheduler.config.k8s.io/v1"),
        (CONFIG_MAP + "    kind: x", "f (ConfigMap key 'any.yaml'), line 4: duplicate key"),
    ],
)
def test_a_file_without_one_usable_configuration(text, message):
    with pytest.raises(BerthError) as caught:
        load_config(text, "f")
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("paralelism: 1", "f: paralelism: unknown field; did you mean parallelism?"),
        ("parallelism: '1'", "parallelism: must be a whole number, not the text '1'"),
        ("parallelism: true", "parallelism: must be a whole number, not true"),
        ("clientConnection: {qps: .nan}", "clientConnection.qps: must be a number, not nan"),
        ("leaderElection: {leaseDuration: 15}", "leaseDuration: must be a duration with its unit"),
        ("leaderElection: {retryPeriod: 9s}", "renewDeadline: must be more than 1.2 times"),
        ("leaderElection: {resourceName: ../x}", "resourceName: '../x' cannot name a Lease"),
        ("profiles: [{schedulerName: 5}]", "schedulerName: must be text, not 5; put it in quotes"),
        ('"\\e[2J": 1', r"'\x1b[2J': unknown field"),
        (
            plugins("score: {enabled: [{name: NodeResourceFit}]}"),
            "profiles[0].plugins.score.enabled[0].name: unknown plugin 'NodeResourceFit'; "
            "did you mean NodeResourcesFit?",
        ),
        (plugins("postFilter: {disabled: [{name: DefaultPremption}]}"), "mean DefaultPreemption?"),
        (plugins("score: {disabled: [{name: imagelocality}]}"), "did you mean ImageLocality?"),
        (args("NodeResourceFit", ""), "did you mean NodeResourcesFit?"),
        (plugins("score: {enabled: [{nmae: NodeAffinity}]}"), "did you mean name?"),
        (plugins("permit: {enabled: [{name: Coscheduling}]}"), "kubernetes-sigs/scheduler-plugins"),
        (plugins("score: {enabled: [{name: SelectorSpread}]}"), "use PodTopologySpread"),
        (plugins("score: {enabled: [{name: NodePorts}]}"), "NodePorts does not run at score"),
        (plugins("preScore: {disabled: [{name: '*'}]}"), "TaintToleration (at score)"),
        (plugins("filter: {disabled: [{name: NodeAffinity}]}"), "NodeAffinity (at preFilter)"),
        (plugins("reserve: {disabled: [{name: VolumeBinding}]}"), "VolumeBinding (at filter)"),
        (
            args("NodeResourcesFit", "scoringStrategy: {type: MostAlocated}"),
            "args.scoringStrategy.type: 'MostAlocated' is not valid; did you mean MostAllocated?",
        ),
        (
            args("InterPodAffinity", "hardPodAffinityWeight: 101"),
            "profiles[0].pluginConfig[0].args.hardPodAffinityWeight: ",
        ),
        (args("DefaultPreemption", "minCandidateNodeAbsolute: 1"), "minCandidateNodesAbsolute?"),
    ],
)
def test_a_mistake_is_one_line_that_names_its_field(body, message):
    with pytest.raises(BerthError) as caught:
        load(body)
    assert message in str(caught.value)
    assert str(caught.value).isprintable()


def test_several_mistakes_are_reported_together():
    with pytest.raises(BerthError) as caught:
        load("parallelism: 0\nprofile: []\n" + plugins("score: {enabled: [{name: Nope}]}"))
    heading, *lines = str(caught.value).splitlines()
    assert heading == "f has 3 mistakes:"
    assert [line.split(":")[0].strip() for line in lines] == [
        "profile",
        "parallelism",
        "profiles[0].plugins.score.enabled[0].name",
    ]


@pytest.mark.parametrize(
    ("body", "notice"),
    [
        (
            "profiles: [{schedulerName: 'berth '}]",
            "refuses events from a scheduler called 'berth '",
        ),
        ("enableProfiling: true", "enableProfiling: no effect"),
        ("delayCacheUntilActive: true", "delayCacheUntilActive: no effect"),
        ("clientConnection: {contentType: a/b}", "clientConnection.contentType: no effect"),
        ("clientConnection: {burst: 5}", "clientConnection.burst: no effect"),
        ("clientConnection: {qps: 50}", "holds Berth to 50 requests a second"),
        (
            "leaderElection: {resourceName: kube-scheduler}\nprofiles: [{schedulerName: a}]",
            "kube-scheduler's own Lease",
        ),
        (plugins("score: {disabled: [{name: OurOwn}]}"), "disables nothing: unknown plugin"),
        (plugins("score: {disabled: [{name: DefaultPodTopologySpread}]}"), "has been removed"),
        (args("NodeResourcesAllocatable", ""), "configures nothing: NodeResourcesAllocatable"),
        (args("DefaultPreemption", "minCandidateNodesAbsolute: 5"), "considers every node"),
        (args("VolumeBinding", "shape: []"), "shape: no effect"),
        (
            "profiles: [{plugins: {multiPoint: {disabled: [{name: NodeAffinity}]}}, "
            "pluginConfig: [{name: NodeAffinity}]}]",
            "NodeAffinity is disabled",
        ),
    ],
)
def test_notices(body, notice):
    (given,) = load(body).notices
    assert notice in given


def test_the_bin_packing_example():
    config = load_config((EXAMPLES / "bin-packing.yaml").read_text())
    (profile,) = config.settings.profiles
    fit, weight = profile.scores[0]
    assert (fit.scoring_strategy.type, weight) == ("MostAllocated", 5)
    assert "NodeResourcesBalancedAllocation" not in weights(profile)
    assert config.notices == ()


def test_the_two_profiles_example():
    default, batch = load_config((EXAMPLES / "two-profiles.yaml").read_text()).settings.profiles
    assert (default.preempts, batch.preempts) == (True, False)
    (term,) = batch.filters[3].added_affinity.required.node_selector_terms
    assert term.match_expressions[0].values == ("batch",)
    assert default.filters[3] != batch.filters[3]


def test_the_config_map_example():
    (profile,) = load_config((EXAMPLES / "config-map.yaml").read_text()).resolved_profiles
    (constraint,) = profile.plugins["PodTopologySpread"].default_constraints
    assert constraint.topology_key == "topology.kubernetes.io/zone"
