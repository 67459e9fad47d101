"""The Queue resource on a real cluster. An installed chart leaves it behind for later tests."""

import yaml

from e2e.support.api import RequestError, wait_until
from e2e.support.pod_groups import DEFINITIONS
from release.helm import ROOT
from scheduler.model.kinds import QUEUE


def define_queues(api):
    if not _is_served(api):
        definition = yaml.safe_load((ROOT / "manifests/crds/queues.yaml").read_text())
        api.request("POST", DEFINITIONS, definition)
        wait_until(lambda: _is_served(api), "queues to be served")


def undefine_queues(api):
    def is_defined():
        return api.find("customresourcedefinitions", QUEUE.full_name)

    if is_defined():
        api.request("DELETE", f"{DEFINITIONS}/{QUEUE.full_name}")
    wait_until(lambda: not (is_defined() or _is_served(api)), "queues to go")


def _is_served(api):
    try:
        return any(
            each["name"] == QUEUE.plural for each in api.request("GET", QUEUE.root)["resources"]
        )
    except RequestError as error:
        if error.status != 404:
            raise
        return False
