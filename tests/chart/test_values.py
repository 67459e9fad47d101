"""Values that must be refused, with the reason."""

import pytest
import yaml

from release.helm import CHART, HELM_3, HELM_4, ROOT, HelmError, helm, template

ROUTING, OFF = {"enabled": True}, {"disabled": [{"name": "*"}]}


def profile(**fields):
    return {"config": {"profiles": [{"schedulerName": "berth", **fields}]}}


def enabled(point, *names):
    return profile(plugins={point: {"enabled": [{"name": name} for name in names]}})


def election(**fields):
    return {"config": {"leaderElection": fields}}


def fit(**args):
    return profile(pluginConfig=[{"name": "NodeResourcesFit", "args": args}])


def calling(*extenders):
    called = {"urlPrefix": "https://me:secret@[::1]:8443/path", "filterVerb": "filter"}
    return {"config": {"extenders": [called | each for each in extenders]}}


def managing(name):
    return {"managedResources": [{"name": name, "ignoredByScheduler": True}]}


WITHOUT_FIT = profile(plugins={"multiPoint": {"disabled": [{"name": "NodeResourcesFit"}]}})[
    "config"
]


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ({"mode": "both"}, "mode"),
        ({"preset": "tight"}, "preset"),
        (profile(pluginConfig=[{"name": "PriorityMix", "args": {"from": 1}}]), "from"),
        (enabled("multiPoint", "Alternates") | {"mode": "extender"}, "Alternates cannot run"),
        (profile(plugins={"queueSort": OFF}) | {"preset": "pack"}, "queueSort needs a plugin"),
        (enabled("multiPoint", "Gangs") | {"mode": "extender"}, "Gangs cannot run"),
        ({"alsoServe": ["berth"]}, "name already"),
        ({"alsoServe": ["default-scheduler"]}, "needs kube-scheduler's Lease"),
        ({"alsoServe": ["volcano"], "mode": "extender"}, "alsoServe contradicts"),
        ({"rollback": "yes"}, "rollback"),
        ({"replicas": 0}, "replicas"),
        ({"image": {"repository": "berth:1"}}, "repository"),
        ({"resources": {"limits": {"memory": "1GB"}}}, "memory"),
        ({"mode": "extender", "rollback": True}, "rollback contradicts"),
        ({"mode": "extender", "routing": ROUTING}, "routing.enabled contradicts"),
        ({"routing": ROUTING | {"schedulerName": "other"}}, "no profile has that name"),
        ({"routing": ROUTING | {"nodeSelector": {"a": '" + "'}}}, "nodeSelector"),
        ({"routing": {"tolerations": [{"value": "a"}]}}, "needs a key"),
        ({"tolerations": [{"key": "a", "operator": "Exists", "value": "b"}]}, "takes no value"),
        ({"routing": ROUTING, "tls": {"existingSecret": "own"}}, "needs tls.caBundle"),
        ({"metrics": {"serviceMonitor": True}}, "needs metrics.enabled"),
        ({"plugins": {"files": {"a.py": ""}, "configMap": "own"}}, "not both"),
        ({"plugins": {"configMap": "own"}}, "needs plugins.load"),
        ({"plugins": {"load": ["absent.py"]}}, "absent.py is in neither"),
        ({"plugins": {"files": {"a.py": "#" * 500_001}}}, "over 500,000 bytes"),
        ({"config": {"paralelism": 2}}, "paralelism"),
        ({"config": {"profiles": [{}]}}, "schedulerName"),
        ({"config": {"profiles": [{"schedulerName": "a"}] * 2}}, "used twice"),
        ({"config": {"podInitialBackoffSeconds": 11}}, "podMaxBackoffSeconds"),
        ({"config": {"clientConnection": {"kubeconfig": "/a"}}}, "have their ServiceAccount"),
        (calling({}) | {"mode": "extender"}, "config.extenders contradicts"),
        (calling({"urlPrefix": "host:80"}), "urlPrefix must be a URL"),
        (calling({"prioritizeVerb": "p"}), "weight must be at least 1"),
        (calling({"bindVerb": "b"}, {"bindVerb": "b"}), r"\[1\].bindVerb: only one"),
        (calling(managing("cpu")), "cpu is not an extended resource"),
        (calling(managing("a.io/b"), managing("a.io/b")), "a.io/b is already managed"),
        ({"config": calling(managing("a.io/b"))["config"] | WITHOUT_FIT}, "needs NodeResourcesFit"),
        (calling({"tlsConfig": {"insecure": True, "caFile": "/a"}}), "insecure contradicts"),
        (calling({"tlsConfig": {"keyData": "-----BEGIN"}}), "keyData must be PEM text in base64"),
        (calling({"tlsConfig": {"keyFile": "tls.key"}}), "keyFile must be an absolute path"),
        (calling({"tlsConfig": {"caFile": "/etc/berth/extenders/a/ca"}}), "no Secret in extenderS"),
        (election(leaderElect=False), "needs replicas=1"),
        (election(leaseDuration="9s"), r"leaseDuration \(9s"),
        (election(leaseDuration="1m", renewDeadline="1m30s"), r"renewDeadline \(90s"),
        (election(resourceName="kube-scheduler"), "no profile is default-scheduler"),
        (election(retryPeriod=2), "retryPeriod"),
        (enabled("multiPoint", "NodeAfinity"), "NodeAfinity is neither"),
        (profile(plugins={"preFilter": OFF}), "must be on at preFilter"),
        (profile(plugins={"multiPoint": OFF}), "needs DefaultBinder"),
        (profile(plugins={"queueSort": OFF}), "queueSort needs a plugin"),
        ({"resources": {"limits": {"memory": "0.2Gi"}}}, "0.2Gi, is below its request of 256Mi"),
        ({"resources": {"limits": {"cpu": 0.2}}}, "0.2, is below its request of 250m"),
        ({"podSecurityContext": {"runAsUser": 0}}, "contradicts runAsNonRoot"),
        ({"podSecurityContext": {"runAsUsr": 5}}, "runAsUsr"),
        (enabled("score", "NodePorts"), "NodePorts does not run there"),
        (enabled("score", "ImageLocality", "ImageLocality"), "listed twice"),
        (fit(scoringStrategy={"type": "Most"}), "MostAllocated"),
        (fit(ignored=[]), "ignored"),
    ],
)
def test_a_mistake_is_named(values, reason):
    with pytest.raises(HelmError, match=reason):
        template(values)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "latin-1"])
def test_a_plugin_file_that_helm_would_garble_is_refused(tmp_path, encoding):
    (tmp_path / "a.py").write_text("# für", encoding)
    with pytest.raises(HelmError, match=r"a\.py is not UTF-8"):
        template({}, f"--set-file=plugins.files.a\\.py={tmp_path / 'a.py'}")


def paths(values):
    for key, value in values.items():
        yield key
        if isinstance(value, dict):
            yield from (f"{key}.{path}" for path in paths(value))


def test_any_value_that_is_null_works_or_is_named():
    everything_on = {
        "routing": ROUTING,
        "metrics": {"enabled": True, "serviceMonitor": True},
        "tls": {"existingSecret": "own", "caBundle": "-----BEGIN CERTIFICATE-----"},
        "resources": {"limits": {"memory": "1e9", "cpu": 1}},
    }
    template(everything_on)
    unnamed = []
    for path in paths(yaml.safe_load((CHART / "values.yaml").read_text())):
        try:
            template(everything_on, f"--set={path}=null")
        except HelmError as error:
            if "executing" in str(error) or path.rpartition(".")[2] not in str(error):
                unnamed.append(f"{path}: {error}")
    assert not unnamed


def test_an_older_kubernetes_is_refused():
    with pytest.raises(HelmError, match=r"1\.29"):
        template({}, "--kube-version=1.28.9")


@pytest.mark.parametrize("name", ["bin-packing", "two-profiles"])
def test_the_example_configurations_are_taken(name):
    config = yaml.safe_load((ROOT / "examples" / "config" / f"{name}.yaml").read_text())
    assert "kind: Deployment" in template({"config": config})


@pytest.mark.parametrize("version", [HELM_3, HELM_4])
def test_helm_finds_nothing_to_lint(version):
    assert "0 chart(s) failed" in helm("lint", "--strict", CHART, version=version)
