"""`make e2e-kind`: these tests with the real image and real kubelets."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from e2e.support.api import wait_until
from release.helm import ROOT
from scheduler.sandbox.binaries import kubernetes_version

CLUSTER, IMAGE = "berth-e2e", "berth:e2e"

# Built for kind 0.31.0. Only the digest ties a node image to a release of kind.
KUBERNETES = "1.34.3"
_DIGEST = "sha256:08497ee19eace7b4b5348db5c6a1591d7752b164530a36f855cb0f2bdcbadd48"

_NODE = f"{CLUSTER}-control-plane"
_MANIFEST = "/etc/kubernetes/manifests/kube-scheduler.yaml"
_ADMIN = "/etc/kubernetes/admin.conf"
_FOLDER = "/etc/kubernetes/berth"


def _run(*command, given=None):
    return subprocess.run(
        command, input=given, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def with_extender(manifest):
    """kubeadm's static pod, with the folder mounted and its config.yaml as the configuration.

    kube-scheduler then ignores --kubeconfig, so that file must name scheduler.conf itself.
    """
    pod = yaml.safe_load(manifest)
    [container] = pod["spec"]["containers"]
    container["command"].append(f"--config={_FOLDER}/config.yaml")
    container["volumeMounts"].append({"name": "berth", "mountPath": _FOLDER, "readOnly": True})
    pod["spec"]["volumes"].append({"name": "berth", "hostPath": {"path": _FOLDER}})
    return yaml.safe_dump(pod)


@contextmanager
def rewire(folder):
    def scheduler_ids():
        return set(
            _run("docker", "exec", _NODE, "crictl", "ps", "-q", "--name=kube-scheduler").split()
        )

    def restart_with(manifest):
        old = scheduler_ids()
        _run("docker", "exec", "-i", _NODE, "tee", _MANIFEST, given=manifest)
        wait_until(
            lambda: (now := scheduler_ids()) and not now & old, "a new kube-scheduler", timeout=180
        )

    original = _run("docker", "exec", _NODE, "cat", _MANIFEST)
    _run("docker", "exec", _NODE, "mkdir", "-p", _FOLDER)
    for file in folder.iterdir():
        _run("docker", "exec", "-i", _NODE, "tee", f"{_FOLDER}/{file.name}", given=file.read_text())
    restart_with(with_extender(original))
    try:
        yield
    finally:
        restart_with(original)


def main():
    if missing := [name for name in ("docker", "kind") if not shutil.which(name)]:
        return f"make e2e-kind needs {' and '.join(missing)} on PATH"
    if kubernetes_version() != KUBERNETES:
        return f"make e2e-kind runs only Kubernetes {KUBERNETES}, not {kubernetes_version()}"
    if CLUSTER in _run("kind", "get", "clusters").split():
        return (
            f"the cluster {CLUSTER} exists; remove it with `kind delete cluster --name {CLUSTER}`"
        )
    _run("docker", "build", f"--tag={IMAGE}", ROOT)
    with TemporaryDirectory() as directory:
        target = [f"--name={CLUSTER}", f"--kubeconfig={directory}/kubeconfig"]
        config = Path(__file__).with_name("kind.yaml")
        image = f"--image=kindest/node:v{KUBERNETES}@{_DIGEST}"
        try:
            _run("kind", "create", "cluster", *target, image, f"--config={config}")
            # kind's own --wait ignores the workers, and only warns when it runs out.
            kubectl = ["docker", "exec", _NODE, "kubectl", f"--kubeconfig={_ADMIN}"]
            _run(*kubectl, "wait", "nodes", "--all", "--for=condition=Ready", "--timeout=5m")
            _run("kind", "load", "docker-image", IMAGE, target[0])
            site = {"KUBECONFIG": f"{directory}/kubeconfig", "IMAGE": IMAGE, "KIND": "yes"}
            environment = os.environ | {f"BERTH_E2E_{name}": site[name] for name in site}
            tests = [sys.executable, "-m", "pytest", Path(__file__).parent, *sys.argv[1:]]
            return subprocess.run(tests, env=environment, check=False).returncode
        finally:
            _run("kind", "delete", "cluster", *target)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except subprocess.CalledProcessError as error:
        sys.exit(f"{' '.join(map(str, error.cmd))} failed")
