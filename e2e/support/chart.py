"""The chart, installed with the real Helm."""

from release.helm import CHART, HELM_3, NAMESPACE, RELEASE, helm

ACCOUNT = f"system:serviceaccount:{NAMESPACE}:{RELEASE}"
HOST = f"{RELEASE}.{NAMESPACE}.svc"


def install(kubeconfig, values, *flags, version=HELM_3):
    """Installs or upgrades, and returns the notes."""
    command = ["upgrade", "--install", "--create-namespace", RELEASE, CHART, *flags]
    return helm(*command, *_target(kubeconfig), values=values, version=version)


def uninstall(kubeconfig, *flags, version=HELM_3):
    helm("uninstall", RELEASE, *flags, *_target(kubeconfig), version=version)


def _target(kubeconfig):
    return [f"--kubeconfig={kubeconfig}", f"--namespace={NAMESPACE}"]
