"""Stored values render, and each still has its effect."""

import json
import re

import pytest
import yaml

from tests.compatibility import SAMPLES, sample
from tests.support.rendering import rendered

TLS = "--tls-cert-file=/etc/berth/tls/tls.crt", "--tls-private-key-file=/etc/berth/tls/tls.key"
VALUES = sample("values-scheduler.yaml")


def chart(name):
    served = "monitoring.coreos.com/v1", "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy"
    flags = (f"--api-versions={each}" for each in served)
    return rendered(sample(f"values-{name}.yaml"), "--kube-version=1.34.3", *flags)


@pytest.fixture(scope="module")
def objects():
    return chart("scheduler")


def names(objects):
    """By kind, and without the hash of a ConfigMap's content."""
    found = {}
    for each in objects:
        name = re.sub("-[0-9a-f]{10}$", "", each["metadata"]["name"])
        found.setdefault(each["kind"], set()).add(name)
    return found


def container(objects, name="berth"):
    [only] = objects.one("Deployment", name)["spec"]["template"]["spec"]["containers"]
    return only


def test_the_names_of_the_objects(objects):
    two = {"berth", "berth-federation"}
    with_webhook, with_reader = two | {"berth-webhook"}, two | {"berth-metrics-reader"}
    own = {f"{each}.berth.dev" for each in ("memberclusters", "queues", "resizepolicies")}
    assert names(objects) == {
        **dict.fromkeys(("Deployment", "Service", "PodDisruptionBudget"), with_webhook),
        **dict.fromkeys(("ServiceAccount", "ClusterRole", "ClusterRoleBinding"), with_reader),
        **dict.fromkeys(("Role", "RoleBinding"), frozenset({"berth-federation", "berth-lease"})),
        "Secret": {"berth-metrics-reader"},
        "ConfigMap": {"berth-config", "berth-plugins"},
        "CustomResourceDefinition": own | {"podgroups.scheduling.x-k8s.io"},
        "FlowSchema": {"berth", "berth-lease"},
        "MutatingWebhookConfiguration": {"berth"},
        "ValidatingAdmissionPolicy": {"berth-queue-label"},
        "ValidatingAdmissionPolicyBinding": {"berth-queue-label"},
        "PrometheusRule": {"berth"},
        "ServiceMonitor": two,
    }


def test_what_an_upgrade_cannot_change(objects):
    deployment = objects.one("Deployment")
    assert deployment["spec"]["selector"]["matchLabels"] == {
        "app.kubernetes.io/name": "berth",
        "app.kubernetes.io/instance": "berth",
        "app.kubernetes.io/component": "scheduler",
    }
    *_, installed = yaml.safe_load_all((SAMPLES / "annotations.yaml").read_text())
    assert deployment["metadata"]["annotations"] == installed["metadata"]["annotations"]


def test_the_scheduler(objects):
    main, metadata, spec = container(objects), objects.pod["metadata"], objects.pod["spec"]
    assert main["args"] == [
        *("run", "--listen=:10265", "--log-format=json", "--preset=load"),
        *("--prometheus-config=/etc/berth/config/prometheus.yaml", "--also-serve=volcano"),
        *("--config=/etc/berth/config/config.yaml", "--plugin=/etc/berth/plugins/rules.py"),
        *("--plugin=acme.rules", *TLS),
    ]
    assert (main["image"], main["imagePullPolicy"]) == (
        "registry.example.com/berth:1.2.3",
        "Always",
    )
    assert main["resources"] == VALUES["resources"]
    passed_on = "imagePullSecrets", "priorityClassName", "nodeSelector", "tolerations", "affinity"
    assert {name: spec[name] for name in passed_on} == {name: VALUES[name] for name in passed_on}
    assert VALUES["podSecurityContext"].items() <= spec["securityContext"].items()
    assert metadata["annotations"] == VALUES["podAnnotations"]
    assert VALUES["podLabels"].items() <= metadata["labels"].items()
    assert VALUES["config"].items() <= yaml.safe_load(objects.config).items()
    secrets = {v["name"]: v["secret"]["secretName"] for v in spec["volumes"] if "secret" in v}
    assert {m["mountPath"]: secrets.get(m["name"]) for m in main["volumeMounts"]} == {
        "/etc/berth/config": None,
        "/etc/berth/plugins": None,
        "/etc/berth/tls": "own-tls",
        "/etc/berth/prometheus": "prometheus-access",
        "/etc/berth/extenders/gpu-tls": "gpu-tls",
    }
    assert {("patch", "pods/resize"), ("patch", "queues/status")} <= objects.grants
    replicas = {d["metadata"]["name"]: d["spec"]["replicas"] for d in objects.of("Deployment")}
    assert replicas == {"berth": 5, "berth-federation": 3, "berth-webhook": 4}


def test_federation(objects):
    main = container(objects, "berth-federation")
    assert main["args"] == [
        *("federate", "--namespace=berth-system", "--strategy=pack", "--start-timeout=10m"),
        *("--trust-kubeconfigs", "--listen=:10267", "--log-format=json", *TLS),
    ]
    assert main["resources"] == VALUES["federation"]["resources"]


def test_routing(objects):
    main, routing = container(objects, "berth-webhook"), VALUES["routing"]
    assert "--listen=:9443" in main["args"]
    assert main["resources"] == routing["webhook"]["resources"]
    route = json.loads(main["args"][-1].removeprefix("--route="))
    assert route == {k: routing[k] for k in ("schedulerName", "nodeSelector", "tolerations")}
    [hook] = objects.one("MutatingWebhookConfiguration")["webhooks"]
    of_namespaces = {"key": "berth.dev/scheduler", "operator": "In", "values": ["services"]}
    assert of_namespaces in hook["namespaceSelector"]["matchExpressions"]
    of_pods = {"key": "berth.dev/route", "operator": "NotIn", "values": ["false"]}
    assert of_pods in hook["objectSelector"]["matchExpressions"]


def test_metrics(objects):
    [reader] = VALUES["metrics"]["readers"]
    subjects = objects.one("ClusterRoleBinding", "berth-metrics-reader")["subjects"]
    assert {"kind": "ServiceAccount", **reader} in subjects
    for kind in ("ServiceMonitor", "PrometheusRule"):
        assert objects.one(kind)["metadata"]["labels"]["release"] == "monitoring"


def test_an_extender():
    objects = chart("extender")
    assert container(objects)["args"] == [
        *("extender", "--listen=:10264", "--log-format=text"),
        *("--config=/etc/berth/config/config.yaml", "--plugin=/etc/berth/plugins/rules.py"),
        *(*TLS, "--client-ca-file=/etc/berth/tls/ca.crt"),
    ]
    assert {"name": "plugins", "configMap": {"name": "own-rules"}} in objects.pod["spec"]["volumes"]
    found = names(objects)
    assert found["ConfigMap"] == {"berth-config", "berth-kube-scheduler"}
    assert found["Secret"] == {"berth-tls"}
    assert not {"PodDisruptionBudget", "FlowSchema"} & set(found)


def test_a_rollback():
    objects = chart("rollback")
    assert container(objects)["image"] == "registry.example.com/kube-scheduler:v1.34.3"
    assert not {"CustomResourceDefinition", "ValidatingAdmissionPolicy"} & set(names(objects))
