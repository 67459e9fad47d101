"""Pods that can really run: they sleep in Berth's own image, which the nodes have."""

from e2e.support.api import wait_until
from tests import builders

PATIENCE = 180


class Workloads:
    def __init__(self, site, namespace):
        self._site, self.namespace = site, namespace
        wait_until(lambda: self.get("serviceaccounts"), "the namespace's account")

    def get(self, *arguments):
        return self._site.get(f"--namespace={self.namespace}", *arguments)

    def kubectl(self, *arguments):
        return self._site.kubectl(f"--namespace={self.namespace}", *arguments)

    def pod(self, name, cpu="1m", **fields):
        """Like the builder's. With `schedulerName=None` it names no scheduler."""
        fields = {"namespace": self.namespace, "terminationGracePeriodSeconds": 1} | fields
        pod = builders.pod(name, cpu, **fields)
        pod["spec"]["containers"][0] |= {"image": self._site.image, "command": ["sleep", "3600"]}
        return pod

    def deployment(self, name, replicas, **fields):
        labels = {"app": name}
        template = {"metadata": {"labels": labels}, "spec": self.pod(name, **fields)["spec"]}
        return {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": name, "namespace": self.namespace},
            "spec": {
                "replicas": replicas,
                "selector": {"matchLabels": labels},
                "template": template,
            },
        }

    def run(self, deployment):
        """Its pods, once all of them are ready."""
        self._site.create(deployment)
        name = deployment["metadata"]["name"]
        self.kubectl("rollout", "status", f"deployment/{name}", f"--timeout={PATIENCE}s")
        return self.get("pods", f"--selector=app={name}")

    def wait(self, name, condition):
        return wait_until(lambda: condition(self.get("pod", name)), name, timeout=PATIENCE)
