"""A cluster to install into."""

import json
import subprocess

from e2e.support import chart
from release.helm import HELM_4, NAMESPACE
from scheduler.sandbox.binaries import find_binary


class Site:
    def __init__(self, kubeconfig, image, rewire=None):
        """`rewire(folder)` gives kube-scheduler the files in a folder for the length of a block."""
        self.kubeconfig, self.image, self.rewire = kubeconfig, image, rewire
        self._kubectl = [find_binary("kubectl", pinned=True), f"--kubeconfig={kubeconfig}"]

    def kubectl(self, *arguments, given=None):
        result = subprocess.run(
            [*self._kubectl, *arguments], input=given, capture_output=True, text=True, check=False
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    def get(self, *arguments):
        found = json.loads(self.kubectl("get", *arguments, "--output=json"))
        return found.get("items", found)

    def create(self, *objects, dry_run=False):
        """The objects as they were stored, or would have been."""
        given = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        flags = ["--dry-run=server"] * dry_run
        flags += ["--validate=false", "--output=jsonpath={@}{'\\n'}"]
        printed = self.kubectl("create", "--filename=-", *flags, given=given)
        return [json.loads(line) for line in printed.splitlines()]

    def install(self, values, *flags):
        repository, _, tag = self.image.rpartition(":")
        values = values | {"image": {"repository": repository, "tag": tag}}
        return chart.install(self.kubeconfig, values, *flags, version=HELM_4)

    def uninstall(self):
        chart.uninstall(self.kubeconfig, "--ignore-not-found", "--wait", version=HELM_4)

    def lease_holder(self):
        query = ["--ignore-not-found", "--output=jsonpath={.spec.holderIdentity}"]
        return self.kubectl("get", "lease/berth", "--namespace=kube-system", *query)

    def own(self, *arguments):
        return self.get(f"--namespace={NAMESPACE}", *arguments)
