"""The chart with its default values, for kustomize."""

from typing import Any

import yaml

from release.federation_member import member_manifest
from release.helm import NAMESPACE, template

_CONFIG_MAP = "berth-config"
_POLICY_API = "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy"
_NAMESPACE = {
    "apiVersion": "v1",
    "kind": "Namespace",
    "metadata": {"name": NAMESPACE, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}},
}


def manifests() -> dict[str, str]:
    """Contents by file name. kustomize makes the ConfigMap, so that a change starts a rollout."""
    rendered = template({})
    [config] = [each for each in _objects(rendered) if each["kind"] == "ConfigMap"]
    renamed = _objects(rendered.replace(config["metadata"]["name"], _CONFIG_MAP))
    generator = {"name": _CONFIG_MAP, "namespace": NAMESPACE, "files": ["config.yaml"]}
    kustomization = {
        "apiVersion": "kustomize.config.k8s.io/v1beta1",
        "kind": "Kustomization",
        "resources": ["berth.yaml"],
        "configMapGenerator": [generator],
    }
    # No definition, so that `kubectl delete -k` does not delete every Queue and ResizePolicy.
    left_out = "ConfigMap", "CustomResourceDefinition"
    objects = [_NAMESPACE, *(each for each in renamed if each["kind"] not in left_out)]
    return {
        "kustomization.yaml": yaml.safe_dump(kustomization, sort_keys=False),
        "berth.yaml": yaml.safe_dump_all(objects, sort_keys=False),
        "config.yaml": config["data"]["config.yaml"],
        "crds/memberclusters.yaml": _alone("member-cluster-definition.yaml"),
        "crds/podgroups.yaml": _alone("pod-group-definition.yaml"),
        "crds/queues.yaml": _alone("queue-definition.yaml"),
        "crds/resizepolicies.yaml": _alone("resize-policy-definition.yaml"),
        "queue-label-policy.yaml": _alone("queue-label-policy.yaml"),
        "federation-member.yaml": member_manifest(),
    }


def _alone(name: str) -> str:
    flags = f"--show-only=templates/{name}", f"--api-versions={_POLICY_API}"
    values = {"podGroupDefinition": True, "federation": {"enabled": True}}
    objects = _objects(template(values, *flags))
    for each in objects:
        each["metadata"].pop("annotations", None)  # they are for Helm
    text: str = yaml.safe_dump_all(objects, sort_keys=False)
    return text


def _objects(text: str) -> list[Any]:
    return [each for each in yaml.safe_load_all(text) if each]
