"""The chart must read a configuration as Berth does."""

import json

import pytest
import yaml

from release.generated import generated
from scheduler.config.extending import extender_settings, upstream_configuration
from scheduler.config.load import load_config
from scheduler.engine.engine import Engine
from tests.builders import configuration, enabling
from tests.support.rendering import rendered

BUILT_IN = ["InterPodAffinity", "PodTopologySpread", "DefaultPreemption"]
WRITES = {("create", "pods/binding"), ("patch", "pods/status")}


def test_the_generated_files_have_not_drifted():
    drifted = [path.name for path, content in generated() if path.read_text() != content]
    assert not drifted, "run `make manifests`"


def reads(settings):
    return {(verb, kind.plural) for kind in Engine(settings).kinds for verb in ("list", "watch")}


def lists(**by_name):
    return {kind: [{"name": name} for name in names] for kind, names in by_name.items()}


@pytest.mark.parametrize(
    "profiles",
    [
        [{}],
        [{"multiPoint": lists(disabled=BUILT_IN)}],
        [{"multiPoint": lists(disabled=BUILT_IN)}, {"postFilter": lists(disabled=["*"])}],
        [{"multiPoint": lists(disabled=["*"], enabled=["PrioritySort", "DefaultBinder"])}],
        [{"multiPoint": lists(disabled=BUILT_IN), "postFilter": lists(enabled=BUILT_IN[2:])}],
        [{"score": lists(disabled=["*"])}],
        [{"multiPoint": lists(disabled=["VolumeBinding", "DynamicResources"])}],
        [{"score": lists(disabled=["*"]), "filter": lists(disabled=["InterPodAffinity"])}],
        [{"multiPoint": lists(enabled=["DaemonSetHeadroom"]), "filter": None}],
        [{"filter": lists(enabled=["DaemonSetHeadroom"])}],
    ],
)
def test_rbac_is_exactly_what_the_plugins_use(profiles):
    check_rbac(profiles)


@pytest.mark.parametrize("preset", ["pack", "borg", "nova"])
def test_rbac_follows_the_preset_and_what_a_profile_takes_from_it(preset):
    check_rbac([{"multiPoint": lists(disabled=BUILT_IN)}], preset=preset)


def config_in(objects):
    """With the preset on the Deployment's command line."""
    arguments = objects.pod["spec"]["containers"][0]["args"]
    flags = dict(each.partition("=")[::2] for each in arguments[1:])
    return load_config(objects.config, preset=flags.get("--preset"))


def check_rbac(profiles, **values):
    named = [{"schedulerName": f"s{n}", "plugins": each} for n, each in enumerate(profiles)]
    objects = rendered({"config": {"profiles": named}, "resizing": {"enabled": False}, **values})
    settings = config_in(objects).settings
    assert settings == load_config(objects.config, preset=values.get("preset")).settings
    needed = reads(settings) | {
        ("patch", f"{kind.plural}/{subresource}" if subresource else kind.plural)
        for plugin in settings.plugins()
        for kind, subresource in getattr(plugin, "patches", ())
    }
    if ("patch", "resourceclaims/status") in needed:
        needed.add(("patch", "resourceclaims/binding"))
        needed |= {("get", "resourceclaims"), ("update", "resourceclaims")}
    if ("list", "podgroups") in needed:
        needed |= {("patch", "podgroups"), ("patch", "podgroups/status")}
    if ("list", "queues") in needed:
        needed.add(("patch", "queues/status"))
    if any(plugin.name in ("DefaultPreemption", "Gangs") for plugin in settings.plugins()):
        needed.add(("delete", "pods"))
    assert objects.grants == needed | WRITES | {("create", "events")}


@pytest.mark.parametrize("preset", ["default", "nova"])
def test_an_extender_may_not_evict_lead_or_touch_volumes_and_devices(preset):
    objects = rendered({"mode": "extender", "preset": preset})
    assert objects.grants == reads(extender_settings(config_in(objects))) | WRITES
    assert not objects.of("Role")


def test_a_rollback_keeps_the_presets_args_of_upstreams_plugins():
    fit = {"name": "NodeResourcesFit", "args": {"ignoredResources": ["a.io/b"]}}
    config = configuration(profiles=[{"schedulerName": "berth", "pluginConfig": [fit]}])
    objects = rendered({"preset": "binpack", "rollback": True, "config": config})
    (profile,) = config_in(objects).resolved_profiles
    assert {each.name: each.args for each in profile.given_args} == {
        "NodeResourcesFit": fit["args"] | {"scoringStrategy": {"type": "MostAllocated"}},
        "PodTopologySpread": {"defaultingType": "List"},
    }
    assert "FewestVictims" not in profile.plugins


@pytest.mark.parametrize(
    "config",
    [
        configuration(),
        configuration(profiles=[{"schedulerName": "My_Batch.v2"}]),
        configuration(profiles=[{"schedulerName": name} for name in ("a", "berth")]),
        configuration(
            profiles=[{"schedulerName": name} for name in ("berth", "default-scheduler")]
        ),
        configuration(leaderElection={"resourceName": "own", "resourceNamespace": "123"}),
    ],
)
@pytest.mark.parametrize("rollback", [False, True])
def test_the_lease_is_the_one_that_berth_run_would_take(config, rollback):
    lease = load_config(json.dumps(config)).leader_election
    objects = rendered({"config": config, "rollback": rollback})
    written = yaml.safe_load(objects.config)["leaderElection"]
    role = objects.one("Role", "berth-lease")
    assert written["resourceName"] == role["rules"][1]["resourceNames"][0] == lease.name
    assert written["resourceNamespace"] == role["metadata"]["namespace"] == lease.namespace


def test_further_names_are_flags_for_berth_and_profiles_for_a_rollback():
    values = {"alsoServe": ["volcano", "berth"], "preset": "borg"}
    values["config"] = {"profiles": [{"schedulerName": "a"}]}
    arguments = rendered(values).pod["spec"]["containers"][0]["args"]
    assert {"--also-serve=volcano", "--also-serve=berth"} <= set(arguments)
    written = yaml.safe_load(rendered(values | {"rollback": True}).config)
    first = written["profiles"][0]
    assert written["profiles"][1:] == [first | {"schedulerName": n} for n in values["alsoServe"]]
    assert written["leaderElection"]["resourceName"] == "berth-a"
    assert "Reservations" not in json.dumps(written)


def test_only_a_change_that_pods_read_starts_a_rollout():
    def pod(source="a", **values):
        return rendered({"plugins": {"files": {"a.py": source}}, **values}).pod

    assert pod() == pod(replicas=3)
    assert pod() != pod("b")
    assert pod() != pod(config={"parallelism": 2})


def test_plugin_files_stay_text_and_only_python_is_loaded():
    files = {"a.py": '"""{{ .Values }}\r\n---\n\tü"""  \n\n', "prices.json": "{}"}
    plugins = {"files": files, "load": ["own.module", "/opt/own.py", "a.py"]}
    objects = rendered({"plugins": plugins, "config": enabling("InTheImage")})
    assert files in [each["data"] for each in objects.of("ConfigMap")]
    arguments = objects.pod["spec"]["containers"][0]["args"]
    assert [each.removeprefix("--plugin=") for each in arguments if "--plugin" in each] == [
        "/etc/berth/plugins/a.py",
        "own.module",
        "/opt/own.py",
    ]


@pytest.mark.parametrize(
    ("version", "tag"), [("v1.31.4-eks-2d5f260", "v1.31.4"), ("1.30", "v1.30.0")]
)
def test_a_rollback_runs_the_clusters_own_version_and_stops_berth_at_once(version, tag):
    values = {"rollback": True, "resources": {"limits": {"memory": "300Mi"}}}
    objects = rendered(values, f"--kube-version={version}")
    [container] = objects.pod["spec"]["containers"]
    assert container["image"].endswith(f"/kube-scheduler:{tag}")
    assert list(container["resources"]) == ["requests"]
    assert (
        objects.one("Deployment")["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"] == "100%"
    )


def test_extenders_and_their_secrets_carry_over_to_a_rollback():
    files = {"caFile": "/etc/berth/extenders/gpu.tls/ca.crt"}
    extenders = [{"urlPrefix": "https://gpu", "filterVerb": "filter", "tlsConfig": files}]
    values = {"config": {"extenders": extenders}, "extenderSecrets": ["gpu.tls"]}
    objects = rendered(values | {"rollback": True})
    assert yaml.safe_load(objects.config)["extenders"] == extenders
    spec = objects.pod["spec"]
    mount, volume = spec["containers"][0]["volumeMounts"][-1], spec["volumes"][-1]
    assert mount["mountPath"] == "/etc/berth/extenders/gpu.tls"
    assert volume == {"name": mount["name"], "secret": {"secretName": "gpu.tls"}}


def test_pods_with_device_claims_are_routed_only_where_berth_can_allocate():
    def spares_them(*flags):
        objects = rendered({"routing": {"enabled": True}}, *flags)
        [webhook] = objects.one("MutatingWebhookConfiguration")["webhooks"]
        return "resourceClaims" in json.dumps(webhook["matchConditions"])

    assert spares_them("--api-versions=resource.k8s.io/v1beta1/ResourceClaim")
    assert not spares_them("--api-versions=resource.k8s.io/v1/ResourceClaim")


@pytest.mark.parametrize(("preset", "replaces"), [("default", False), ("spread", True)])
def test_the_extenders_wiring_is_what_print_config_gives(preset, replaces):
    objects = rendered({"mode": "extender", "preset": preset})
    wiring = objects.one("ConfigMap", "berth-kube-scheduler")
    document = yaml.safe_load(wiring["data"]["config.yaml"])
    where = {
        key: document["extenders"][0][key] for key in ("urlPrefix", "enableHTTPS", "tlsConfig")
    }
    config = load_config(None, default_name="default-scheduler", preset=preset)
    kubeconfig = document["clientConnection"]["kubeconfig"]
    printed = upstream_configuration(config, where, kubeconfig, replace_scores=replaces)
    del printed["leaderElection"]  # kube-scheduler's default
    assert document == printed


def test_the_service_monitor_names_a_port_and_secrets_that_exist():
    objects = rendered({"metrics": {"enabled": True, "serviceMonitor": True, "labels": {"a": "b"}}})
    monitor, service = objects.one("ServiceMonitor"), objects.one("Service")
    [endpoint] = monitor["spec"]["endpoints"]
    assert monitor["metadata"]["labels"]["a"] == "b"
    assert (
        monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    )
    assert endpoint["port"] == service["spec"]["ports"][0]["name"]
    authority = endpoint["tlsConfig"]["ca"]["secret"]
    assert authority["key"] in objects.one("Secret", authority["name"])["data"]
    token = objects.one("Secret", endpoint["authorization"]["credentials"]["name"])
    [reader] = objects.one("ClusterRoleBinding", "berth-metrics-reader")["subjects"]
    assert token["metadata"]["annotations"] == {
        "kubernetes.io/service-account.name": reader["name"]
    }


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({}, (1, 1, True)),
        ({"queues": None}, (1, 1, True)),  # as --reuse-values gives it after an older chart
        ({"queues": {"definition": False}}, (0, 1, True)),
        ({"queues": {"labelPolicy": False, "status": False}}, (1, 0, False)),
        ({"mode": "extender"}, (0, 0, False)),
    ],
)
def test_each_part_for_queues_has_its_switch(values, expected):
    policy = "ValidatingAdmissionPolicy"
    objects = rendered(
        values | {"resizing": {"enabled": False}},
        f"--api-versions=admissionregistration.k8s.io/v1/{policy}",
    )
    counts = (len(objects.of(kind)) for kind in ("CustomResourceDefinition", policy))
    assert (*counts, ("patch", "queues/status") in objects.grants) == expected


def test_resizing_gets_what_recommending_needs_and_the_right_to_resize_only_when_asked():
    off, default, applying = (
        rendered({"resizing": each}).grants for each in ({"enabled": False}, {}, {"apply": True})
    )
    lists = "resizepolicies", "limitranges"
    others = {("watch", "resizepolicies"), ("patch", "resizepolicies/status")}
    assert default - off == {("list", each) for each in lists} | others
    scalers = {("list", f"{each}podautoscalers") for each in ("horizontal", "vertical")}
    assert applying - default == {("patch", "pods/resize"), *scalers}
