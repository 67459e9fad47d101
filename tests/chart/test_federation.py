import pytest
import yaml

from release.helm import ROOT
from scheduler.live.federation.needs import WATCHED_KINDS, to_follow
from scheduler.model.errors import BerthError
from scheduler.model.federation.lease import LEASE
from scheduler.operators.federation.prerequisites import HUB_RIGHTS
from tests.support.rendering import Rendered, rendered

NAME = "berth-federation"


def grants(role):
    return {
        (verb, resource, group)
        for rule in role["rules"]
        for verb in rule["verbs"]
        for resource in rule["resources"]
        for group in rule["apiGroups"]
    }


def as_grants(permissions):
    return {(each.verb, each.resource, each.group) for each in permissions}


def test_it_only_adds_objects_and_has_no_more_rights_than_it_uses():
    off, on = rendered({"federation": None}), rendered({"federation": {"enabled": True}})
    assert [each for each in off if each not in on or "federat" in each["metadata"]["name"]] == []
    assert on.one("Deployment", NAME)["spec"]["template"]["spec"]["serviceAccountName"] == NAME
    for kind in ("ClusterRoleBinding", "RoleBinding"):
        assert [each["name"] for each in on.one(kind, NAME)["subjects"]] == [NAME]
    assert grants(on.one("ClusterRole", NAME)) == as_grants(HUB_RIGHTS) | {
        ("get", "namespaces", "")
    }
    role = on.one("Role", NAME)
    assert role["metadata"]["namespace"] == "berth-system"
    assert {each for each in grants(role) if each[1] != "leases"} == {("get", "secrets", "")}
    assert role["rules"][-1]["resourceNames"] == [LEASE]


def test_values_become_flags_and_its_metrics_are_scraped():
    given = {"enabled": True, "strategy": "pack", "startTimeout": "90s", "trustKubeconfigs": True}
    objects = rendered({"federation": given, "metrics": {"enabled": True, "serviceMonitor": True}})
    pod = objects.one("Deployment", NAME)["spec"]["template"]
    [container] = pod["spec"]["containers"]
    flags = "--strategy=pack", "--start-timeout=90s", "--trust-kubeconfigs"
    assert {*flags, "--namespace=berth-system"} <= set(container["args"])
    assert container["readinessProbe"]["httpGet"]["scheme"] == "HTTPS"
    service, monitor = objects.one("Service", NAME), objects.one("ServiceMonitor", NAME)
    assert (
        monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    )
    assert service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
    assert not service["spec"]["selector"].items() <= objects.pod["metadata"]["labels"].items()


@pytest.mark.parametrize("timeout", ["0s", "soon"])
def test_a_wrong_timeout_stops_the_install(timeout):
    with pytest.raises(BerthError, match="startTimeout"):
        rendered({"federation": {"enabled": True, "startTimeout": timeout}})


def test_across_a_member_the_hub_may_only_watch_and_it_reads_no_secret():
    objects = Rendered(yaml.safe_load_all((ROOT / "manifests/federation-member.yaml").read_text()))

    def bound_by(kind):
        [binding] = objects.of(kind)
        return grants(objects.one("ClusterRole", binding["roleRef"]["name"]))

    assert bound_by("ClusterRoleBinding") == as_grants(to_follow(*WATCHED_KINDS))
    in_a_namespace = bound_by("RoleBinding")
    assert {resource for verb, resource, _ in in_a_namespace if verb != "get"} == {"jobs"}
    assert ("get", "secrets", "") not in in_a_namespace
