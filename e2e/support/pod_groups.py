"""The two PodGroup APIs on a real cluster. They share a kind, so each is reached by its path."""

import yaml

from e2e.support.api import RequestError, wait_until
from release.helm import ROOT
from scheduler.model.kinds import POD_GROUPS
from tests.gang_builders import COSCHEDULING, VOLCANO

DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


def _typed(name, *fields):
    return {field: {"type": name} for field in fields}


def _volcano_definition(has_subresource):
    """It prunes or refuses what Volcano's status has no place for."""
    condition = _typed("string", "type", "status", "reason", "message", "transitionID")
    condition["lastTransitionTime"] = {"type": "string", "format": "date-time"}
    status = _typed("string", "phase") | _typed("integer", "running", "succeeded", "failed")
    status["conditions"] = {"type": "array", "items": {"type": "object", "properties": condition}}
    parts = {
        "spec": {"type": "object", "x-kubernetes-preserve-unknown-fields": True},
        "status": {"type": "object", "properties": status},
    }
    version = {"name": "v1beta1", "served": True, "storage": True}
    version["schema"] = {"openAPIV3Schema": {"type": "object", "properties": parts}}
    version["subresources"] = {"status": {}} if has_subresource else {}
    names = {"kind": "PodGroup", "plural": "podgroups"}
    return {
        "metadata": {"name": f"podgroups.{VOLCANO}"},
        "spec": {"group": VOLCANO, "scope": "Namespaced", "names": names, "versions": [version]},
    }


class PodGroups:
    def __init__(self, api):
        self._api = api

    def define(self, api, *, has_subresource=True):
        if api == COSCHEDULING:
            definition = yaml.safe_load((ROOT / "manifests/crds/podgroups.yaml").read_text())
        else:
            definition = _volcano_definition(has_subresource)
        self._api.request("POST", DEFINITIONS, definition)
        wait_until(lambda: self.is_served(api), f"{api} to be served")

    def undefine(self, api):
        path = f"{DEFINITIONS}/podgroups.{api}"
        if self._find(path):
            self._api.request("DELETE", path)
            wait_until(lambda: not self._find(path) and not self.is_served(api), f"{api} to go")

    def is_served(self, api):
        return bool(self._find(POD_GROUPS[api].root))

    def create(self, group):
        self._api.request("POST", _path(group["apiVersion"].partition("/")[0]), group)

    def status(self, api, name):
        return self._api.request("GET", f"{_path(api)}/{name}").get("status", {})

    def wait_for(self, api, name, **fields):
        def shown():
            status = self.status(api, name)
            return fields.items() <= status.items() and status

        return wait_until(shown, f"{name} of {api} to show {fields}")

    def _find(self, path):
        try:
            return self._api.request("GET", path)
        except RequestError as error:
            if error.status != 404:
                raise
            return None


def _path(api):
    return f"{POD_GROUPS[api].root}/namespaces/default/podgroups"
