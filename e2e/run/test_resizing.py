"""ResizePolicy with the chart's account, simulated nodes and the real pods/resize."""

import json
import time
from contextlib import ExitStack
from functools import partial

import numpy as np
import pytest
import yaml

from e2e.run.test_queue_status import endpoint_of
from e2e.support import chart
from e2e.support.api import RequestError, wait_until
from e2e.support.berth import QUICK, run_berth
from e2e.support.pod_groups import DEFINITIONS
from e2e.support.prometheus import container_series, run_prometheus
from e2e.support.usage import USE, measured_cluster, set_use
from release.helm import ROOT
from scheduler.model.resize_record import ANNOTATION
from tests.builders import pod

POLICIES = "/apis/berth.dev/v1alpha1/namespaces/default/resizepolicies"
MERGE = "application/merge-patch+json"
LARGE = {"requests": {"cpu": "800m", "memory": "800Mi"}, "limits": {"memory": "1600Mi"}}
MAX = {"cpu": 2, "memory": "2Gi"}


@pytest.fixture(scope="module")
def api():
    with measured_cluster(nodes=2) as api:
        yield api


def start(api, name, resources=LARGE, use="cpu=100m,memory=100Mi", **spec):
    body = pod(name, labels={"app": name.partition("-")[0]}, **spec)
    body["spec"]["containers"][0]["resources"] = resources
    body["metadata"]["annotations"] = {USE: use}
    api.create(body)


def play_kubelet(api, name):
    """For a container that is older than Prometheus's window, as no simulated one can be here."""
    state = {"running": {"startedAt": "2020-01-01T00:00:00Z"}}
    container = {"name": "main", "state": state, "resources": resources(api, name)}
    status = {"phase": "Running", "containerStatuses": [container]}
    api.patch("pods", name, {"status": status}, subresource="status")
    return container["resources"]


def create(api, name, labels=None, **spec):
    selector = {"matchLabels": labels or {"app": name}}
    spec = {"selector": selector, "stepInterval": "1s", "max": MAX} | spec
    body = {"apiVersion": "berth.dev/v1alpha1", "kind": "ResizePolicy", "spec": spec}
    api.request("POST", POLICIES, body | {"metadata": {"name": name}})


def change(api, name, **spec):
    api.request("PATCH", f"{POLICIES}/{name}", {"spec": spec}, content_type=MERGE)


def shown(api, name, **fields):
    """Its status, once that is current and has these. A condition is given by its reason."""

    def matching():
        policy = api.request("GET", f"{POLICIES}/{name}")
        status = policy.get("status", {})
        seen = status | {each["type"]: each["reason"] for each in status.get("conditions", ())}
        seen["skips"] = {each["reason"] for each in status.get("skipped", ())}
        wanted = fields | {"observedGeneration": policy["metadata"]["generation"]}
        return all(seen.get(key) == value for key, value in wanted.items()) and status

    return wait_until(matching, f"the policy {name} to show {fields}")


def resources(api, name):
    return api.get("pods", name)["spec"]["containers"][0]["resources"]


def record(api, name):
    return json.loads(api.get("pods", name)["metadata"]["annotations"].get(ANNOTATION, "null"))


def notes(api, name):
    events = api.list("events", fieldSelector=f"involvedObject.name={name},reason=Resized")
    return [each["message"] for each in events]


def scaler(api, name):
    target = {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": name}
    spec = {"scaleTargetRef": target, "maxReplicas": 3}
    api.create(
        {
            "apiVersion": "autoscaling/v2",
            "kind": "HorizontalPodAutoscaler",
            "metadata": {"name": name},
            "spec": spec,
        }
    )


def define_vertical_autoscalers(api):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    metadata = {
        "name": "verticalpodautoscalers.autoscaling.k8s.io",
        "annotations": {"api-approved.kubernetes.io": "unapproved"},
    }
    spec = {
        "group": "autoscaling.k8s.io",
        "scope": "Namespaced",
        "names": {"kind": "VerticalPodAutoscaler", "plural": "verticalpodautoscalers"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    api.request("POST", DEFINITIONS, {"metadata": metadata, "spec": spec})
    wait_until(lambda: api.serves("VerticalPodAutoscaler"))


def test_a_policy_says_what_this_version_of_the_api_server_can_do(api):
    minor = int(api.request("GET", "/version")["minor"])
    reason = "Allowed" if minor > 33 else "MemoryLimitsOnlyRise" if minor == 33 else "NotSupported"
    with run_berth(api, QUICK, values={"resizing": {"apply": True}}):
        create(api, "none", mode="Apply")
        shown(api, "none", Applying=reason, pods=0)
    api.request("DELETE", POLICIES)


@pytest.mark.newest
def test_from_prometheus_it_recommends_steps_outlasts_an_outage_and_restores(api):
    times = np.r_[
        time.time() - np.arange(2 * 86_400, 300, -120), time.time() + np.arange(-280, 0, 15)
    ]
    webs = [f"web-{n}" for n in range(4)]
    history = [
        s
        for n in (*webs, "later")
        for s in container_series("default", n, "main", times, 0.1, 100 * 2**20)
    ]
    for name in (*webs, "later"):
        start(api, name, nodeName="played")
        play_kubelet(api, name)
    start(api, "leak")
    template = {"metadata": {"labels": {"app": "scaled"}}, "spec": pod("scaled")["spec"]}
    spec = {"selector": {"matchLabels": {"app": "scaled"}}, "template": template}
    api.create(
        {
            "apiVersion": "apps/v1",
            "kind": "StatefulSet",
            "metadata": {"name": "scaled"},
            "spec": spec,
        }
    )
    scaler(api, "scaled")
    with ExitStack() as prometheus:
        values = {
            "prometheus": {"url": prometheus.enter_context(run_prometheus(history=history)).url}
        }
        with run_berth(api, QUICK, values=values) as berth:
            for name in ("web", "later"):
                create(api, name, maxStepPercent=70, min={"cpu": "200m"})
            for name in ("scaled", "leak"):
                create(api, name, mode="Apply")
            status = shown(
                api, "web", Applying="RecommendOnly", UsageAvailable="Fresh", skips=set()
            )
            advice = status["recommendations"][0]
            assert (advice["workload"], advice["requests"]["memory"]) == ("Pod/web-0", "100Mi")
            assert advice["limits"]["memory"] == "160Mi"

            change(api, "web", mode="Apply")
            shown(api, "web", Applying="Forbidden", skips={"Forbidden"})
            assert (resources(api, "web-0"), record(api, "web-0")) == (LARGE, None)

            values |= {"config": QUICK, "resizing": {"apply": True}}
            chart.install(api.kubeconfig, values, "--disable-openapi-validation")
            shown(api, "web", resized=3, skips={"ResizeInProgress", "AwaitsTurn"})
            assert resources(api, "web-3") == LARGE
            small = {"requests": {"cpu": "200m", "memory": "100Mi"}, "limits": {"memory": "160Mi"}}
            wait_until(lambda: [play_kubelet(api, name) for name in webs] == [small] * 4)
            wait_until(lambda: len(notes(api, "web-0")) == 2)
            assert notes(api, "web-0")[0].endswith(
                "main cpu request 800m to 240m, main memory request 800Mi to 240Mi, "
                "main memory limit 1600Mi to 480Mi"
            )
            assert record(api, "web-0")["original"] == {"main": LARGE}
            shown(api, "scaled", Applying="Allowed", skips={"Autoscaled"}, resized=0)
            assert "WARNING" not in berth.log

            assert len(shown(api, "later")["recommendations"]) == 1
            prometheus.close()
            shown(api, "later", UsageAvailable="Down")
            change(api, "later", mode="Apply")
            shown(api, "later", Applying="Allowed", skips={"NoFreshReading"})
            assert resources(api, "later") == LARGE
            assert berth.log.count("cannot read use for resizing") == 1
            assert endpoint_of(berth).value('berth_usage_up{reader="resizing"}') == 0

            set_use(api, "pods", "leak", "memory=1700Mi")
            change(api, "web", mode="Restore")
            wait_until(lambda: resources(api, "leak")["limits"]["memory"] == "2Gi")
            wait_until(lambda: [play_kubelet(api, name) for name in webs] == [LARGE] * 4)
            shown(api, "web", resized=0, skips=set())
            assert record(api, "web-0") is None
    api.request("DELETE", POLICIES)


@pytest.mark.newest
def test_from_the_metrics_api_it_samples_and_keeps_to_its_guards(api):
    def sized(cpu, memory):
        return dict.fromkeys(("requests", "limits"), {"cpu": cpu, "memory": memory})  # noqa: RUF024

    with run_berth(api, QUICK, values={"resizing": {"apply": True}}) as berth:
        define_vertical_autoscalers(api)
        spec = {"targetRef": {"kind": "Pod", "name": "vertical"}}
        api.create(
            {
                "apiVersion": "autoscaling.k8s.io/v1",
                "kind": "VerticalPodAutoscaler",
                "metadata": {"name": "vertical"},
                "spec": spec,
            }
        )
        apply = partial(create, api, mode="Apply", minHistory="1s", maxStepPercent=100)
        start(api, "vertical")
        start(api, "shared")
        start(api, "whole", sized("1500m", "1Gi"))
        start(api, "killed", sized("100m", "200Mi"), "memory=250Mi")
        start(api, "huge", {"requests": {"memory": "1Gi"}})
        create(api, "rival", {"app": "shared"})
        create(api, "crossed", min={"memory": "3Gi"})
        for name in ("vertical", "shared", "whole"):
            apply(name)
        apply("killed", minHistory="7d", stepInterval="1h")
        wait_until(lambda: api.get("pods", "huge")["status"]["phase"] == "Running")
        # No node has a petabyte, and a kill is the quickest way to ask for it.
        kill = {"main": {"at": int(time.time()), "memory": 2**50}}
        uid = api.get("pods", "huge")["metadata"]["uid"]
        text = json.dumps({"uid": uid, "original": {}, "oomKills": kill})
        api.patch("pods", "huge", {"metadata": {"annotations": {ANNOTATION: text}}})
        apply("huge", max={"cpu": 1, "memory": "100Ti"}, minHistory="24h")

        wait_until(lambda: resources(api, "killed") == sized("100m", "300Mi"))
        wait_until(lambda: resources(api, "whole") == sized("160m", "160Mi"))
        whole = api.get("pods", "whole")["status"]
        assert (whole["qosClass"], whole["containerStatuses"][0]["restartCount"]) == (
            "Guaranteed",
            0,
        )
        wait_until(lambda: len(notes(api, "huge")) == 2)
        shown(api, "huge", skips={"CannotRaise"})
        assert resources(api, "huge") == {"requests": {"memory": "1Gi"}}
        shown(api, "vertical", skips={"Autoscaled"})
        shown(api, "shared", skips={"TwoPolicies"})
        shown(api, "crossed", Ready="Invalid")
        assert resources(api, "vertical") == resources(api, "shared") == LARGE
        assert "WARNING" not in berth.log

        rules = [
            r
            for r in api.get("clusterroles", "berth")["rules"]
            if r["apiGroups"] != ["autoscaling.k8s.io"]
        ]
        api.patch("clusterroles", "berth", {"rules": rules})
        status = shown(api, "vertical", Ready="CannotCheck")
        assert "list on verticalpodautoscalers" in status["conditions"][0]["message"]
        assert resources(api, "vertical") == LARGE

        for spec, message in [
            ({"mode": "Apply", "max": {"cpu": 1}}, "Apply needs max.cpu and max.memory"),
            ({"stepInterval": "1 day"}, "must be a duration"),
            ({"minHistory": "0s"}, "must be a duration"),
            ({"minHistory": "14d1s"}, "must be a duration"),
            ({"max": {"memory": "512m"}}, "max.memory"),
        ]:
            with pytest.raises(RequestError, match=message):
                create(api, "bad", **spec)
        example = yaml.safe_load((ROOT / "examples/resize-policy.yaml").read_text())
        api.request("POST", f"{POLICIES}?dryRun=All&fieldValidation=Strict", example)
