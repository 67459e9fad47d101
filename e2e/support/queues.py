"""The Queue resource on a real cluster, before the chart is installed."""

import yaml

from e2e.support.api import RequestError, wait_until
from e2e.support.pod_groups import DEFINITIONS
from release.helm import ROOT
from scheduler.model.kinds import QUEUE


def define_queues(api):
    def is_served():
        try:
            return api.request("GET", QUEUE.path)
        except RequestError as error:
            if error.status != 404:
                raise
            return False

    if not is_served():
        definition = yaml.safe_load((ROOT / "manifests/crds/queues.yaml").read_text())
        api.request("POST", DEFINITIONS, definition)
        wait_until(is_served, "queues to be served")
